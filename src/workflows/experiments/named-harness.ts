// Reads the harness that the user names for an experiment: a folder, a git ref, or a run's seed.

import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { chooseLayout } from '../../agent/layouts.js';
import type { Config } from '../../config/config.js';
import { locateProject } from '../../config/project.js';
import { WorkTree } from '../../harness/git/git.js';
import { readSnapshot, type Snapshot } from '../../harness/snapshot.js';
import { requireText } from '../../harness/text-files.js';
import { loadWorkspace } from '../../run/preflight/workspace.js';
import { listRuns } from '../../run/run.js';
import { hideHarnessSecrets } from '../../run/secrets/secrets.js';
import { assetPath } from '../../support/assets.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isFolder, isInside, pathSeenFrom } from '../../support/files/files.js';

/** A harness that loads, and what to call it. */
export interface NamedHarness {
  name: string;
  files: Snapshot;
}

/**
 * The two sides of a comparison. Beside a git ref, a folder that holds the workspace, such as `.`, stands for the
 * workspace as it is now: a ref is read there, and two different folders of a repository would not compare.
 */
export async function readHarnessPair(given: Config, { a, b }: { a: string; b: string }) {
  const [folder, another] = [a, b].map((name) => path.resolve(given.cwd, name)).filter(isFolder);
  const isProject = folder !== undefined && another === undefined && isInside(folder, given.workspace);
  const config = isProject ? { ...given, workspace: await workspaceOf(given) } : given;
  const read = (name: string) => readNamedHarness(config, name, isProject ? config.workspace : undefined);
  return { config, a: await read(a), b: await read(b) };
}

/** A repository that names no workspace, and has none in the default place, is its own. */
async function workspaceOf({ root, file, workspace }: Config): Promise<string> {
  if (workspace !== path.join(root, 'workspace')) return workspace;
  return (await locateProject({ dir: root, config: file })).workspace === root ? root : workspace;
}

/** A folder, or the workspace as it was at a git ref. By default, the workspace as it is. A folder is read at `readAt`, if that is given. */
export async function readNamedHarness(config: Config, given?: string, readAt?: string): Promise<NamedHarness> {
  const { workspace } = config;
  if (given === undefined)
    return { name: pathSeenFrom(config.cwd, workspace), files: (await loadWorkspace(config)).files };
  const place = path.resolve(config.cwd, given);
  if (!isFolder(place)) return { name: given, files: await readRef(config, given) };
  // To Claude Code and Codex it would be an empty harness, and any two runs would be identical.
  if (['run.json', 'events.jsonl'].every((name) => existsSync(path.join(place, name)))) {
    throw new InputError(`${given} is a run, not a harness. Name a folder in ${path.join(given, 'harnesses')}.`);
  }
  // A folder can be read even where git refuses the repository.
  const tree = await repositoryOf(workspace).catch(() => undefined);
  if (await tree?.resolve(given)) {
    throw new InputError(
      `${given} is both a folder and a git ref. Write ./${given} for the folder, or ${given}~0 for the ref.`,
    );
  }
  const folder = readAt ?? place;
  const { files } = await loadWorkspace({ ...config, workspace: folder });
  if (files.size === 0 && folder !== workspace && (await readdir(folder)).length > 0) {
    throw new InputError(
      `${given} holds no file of a harness. Name the folder that does, or an empty folder for no harness at all.`,
    );
  }
  return { name: given, files };
}

async function repositoryOf(workspace: string): Promise<WorkTree | undefined> {
  return isFolder(workspace) ? WorkTree.find(workspace) : undefined;
}

async function readRef(config: Config, ref: string): Promise<Snapshot> {
  const { workspace } = config;
  const layout = await chooseLayout(config);
  const shown = `${displayPath(workspace)}/`;
  const tree = await repositoryOf(workspace);
  if (!tree) {
    throw new InputError(
      `${ref} is not a folder, and cannot be a git ref, as ${shown} is not a folder of a git repository. ` +
        'Check the name, or pass --workspace.',
    );
  }
  const commit = await tree.resolve(ref);
  if (!commit) {
    throw new InputError(
      `${ref} is neither a folder nor a git ref of the repository at ${tree.root}. ` +
        'Check the name; in CI, fetch it first (fetch-depth: 0). For the files as they are now, write a dot.',
    );
  }
  try {
    const files = await layout.readAt(workspace, commit, {
      hide: (saved) => hideHarnessSecrets(config, requireText(saved, workspace), workspace),
    });
    if (files.size === 0 && !(await tree.hasFolderAt(commit)))
      throw new InputError('That commit has no such folder. Name one that has, or pass --workspace.');
    return (await layout.load(files)).files;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`At ${ref}, the harness in ${shown} does not load.\n${error.message}`);
  }
}

/** By default, what the workspace was before its first `evolve` run; with no run, what the agent starts out with. */
export async function readSeedHarness(config: Config, given?: string): Promise<NamedHarness> {
  if (given !== undefined) return readNamedHarness(config, given);
  const runs = await listRuns(config.runs, { onDamaged() {} });
  const first = runs.findLast(
    ({ state, userWorkspace }) =>
      state.kind === 'evolve' && state.inputs.agent === config.agent.name && userWorkspace === config.workspace,
  );
  if (first) {
    // An earlier release stored it with its secrets.
    const files = hideHarnessSecrets(config, await first.harnesses.get(first.state.seed), first.dir);
    return { name: `the seed of ${first.name}`, files };
  }
  if (config.agent.name === 'command') {
    throw new InputError(
      `${displayPath(config.runs)} holds no evolve run of this workspace to take the seed from. Name a folder or git ref with --seed.`,
    );
  }
  if (config.agent.name !== 'ahe') return { name: `${config.agent.name} with no harness`, files: new Map() };
  return { name: "ahe's own seed", files: await readSnapshot(assetPath('workspace')) };
}
