// The run stores which revision of the project the Evolve Agent is shown, so that a resume sends the same requests.

import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { Split } from '../../../dataset/split.js';
import { ProjectFolder } from '../../../evolver/project/project.js';
import { chooseRevision, type Revision } from '../../../evolver/project/revision.js';
import type { ReadOnlyFolder } from '../../../evolver/run-view.js';
import { layoutOfRun } from '../../../run/inputs.js';
import type { OpenRun } from '../../../run/open/open.js';
import { FORMAT_VERSION, formatVersionSchema, readStored, writeJson } from '../../../support/files/files.js';
import { Schema } from '../../../support/formats/schema.js';
import { GitFailure, gitIn } from '../../../support/git.js';

const PIN_FILE = 'project.json';
const NO_PROJECT = 'The Evolve Agent is not shown the project';

interface Pin {
  /** From the run's folder. Absent if there is no project to show. */
  repository?: string;
  folder?: string;
  commit?: string;
  is_earlier?: boolean;
}

const pinFormat = new Schema<Pin>({
  type: 'object',
  required: ['format_version'],
  properties: {
    format_version: formatVersionSchema,
    repository: { type: 'string' },
    folder: { type: 'string' },
    commit: { type: 'string', pattern: '^[0-9a-f]+$' },
    is_earlier: { type: 'boolean' },
  },
});

export async function openProject(open: OpenRun, split: Split): Promise<ReadOnlyFolder | undefined> {
  const { run, config } = open;
  if (config.evolver?.sees_project === false) return undefined;
  const revision = await pinnedRevision(open, split);
  if (!revision) return undefined;
  return new ProjectFolder({
    ...split,
    revision,
    secrets: config.secrets,
    harnessSecrets: config.harnessSecrets,
    harness: { dir: run.userWorkspace, layout: layoutOfRun(run), seed: await run.harnesses.get(run.state.seed) },
    closed: [config.dataset, config.holdout, config.runs, config.file].filter((place) => typeof place === 'string'),
  });
}

async function pinnedRevision(open: OpenRun, split: Split): Promise<Revision | undefined> {
  const { run, emit } = open;
  const pin = await readStored(path.join(run.dir, PIN_FILE), pinFormat);
  if (!pin) return pinRevision(open, split);
  const { folder = '', commit, is_earlier: isEarlier = false } = pin;
  if (pin.repository === undefined || !commit) return undefined;
  const repository = path.resolve(await realpath(run.dir), pin.repository);
  try {
    await gitIn(repository)(['rev-parse', '--verify', `${commit}^{tree}`]);
    return { repository, folder, commit, isEarlier };
  } catch (error) {
    if (!(error instanceof GitFailure)) throw error;
    emit({
      type: 'warning',
      code: 'project_unavailable',
      message: `${NO_PROJECT}: ${repository} no longer has the commit ${commit.slice(0, 12)}.`,
    });
    return undefined;
  }
}

async function pinRevision({ run, config, emit }: OpenRun, split: Split): Promise<Revision | undefined> {
  const { spec } = layoutOfRun(run);
  // An external agent's harness lies among the project's files. Any other may be a repository of its own.
  const dirs = spec && !spec.is_whole ? [run.userWorkspace, config.root] : [config.root, run.userWorkspace];
  const { revision, problem } = await chooseRevision(dirs, split);
  if (problem) emit({ type: 'warning', code: 'project_unavailable', message: `${NO_PROJECT}: ${problem}` });
  const pin: Pin | undefined = revision && {
    repository: path.relative(await realpath(run.dir), revision.repository),
    folder: revision.folder,
    commit: revision.commit,
    is_earlier: revision.isEarlier,
  };
  await writeJson(path.join(run.dir, PIN_FILE), { format_version: FORMAT_VERSION, ...pin });
  return revision;
}
