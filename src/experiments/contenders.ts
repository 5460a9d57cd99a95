import path from 'node:path';
import { loadHarness } from '../agent/code-agent.js';
import type { Config } from '../config/config.js';
import { isFolder } from '../config/file.js';
import { loadWorkspace } from '../evolution/preflight.js';
import { listRuns } from '../evolution/run.js';
import { readSnapshot, refuseKeys, type Snapshot } from '../harness/snapshot.js';
import { readSnapshotAt } from '../harness/snapshot-at.js';
import { WorkTree } from '../harness/work-tree.js';
import { assetPath } from '../support/assets.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files.js';

/** A harness that loads, and what to call it. */
export interface Contender {
  name: string;
  files: Snapshot;
}

/** A folder, or else the workspace as it was at a git ref. */
export async function readContender(config: Config, given = displayPath(config.workspace)): Promise<Contender> {
  if (isFolder(given))
    return { name: given, files: (await loadWorkspace({ ...config, workspace: path.resolve(given) })).files };
  const { workspace, secrets } = config;
  const commit = isFolder(workspace) ? await (await WorkTree.find(workspace))?.resolve(given) : undefined;
  if (!commit) {
    throw new InputError(
      `${given} is neither a folder nor a git ref of the repository that holds ${displayPath(workspace)}. ` +
        'Check the name; in CI, fetch it first (fetch-depth: 0).',
    );
  }
  try {
    const files = await readSnapshotAt(workspace, commit);
    refuseKeys(files, secrets, workspace);
    return { name: given, files: (await loadHarness(files)).files };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`At ${given}, the workspace ${displayPath(workspace)} does not load.\n${error.message}`);
  }
}

/** By default, what the workspace was before its first `evolve` run; with no run, the seed that ahe ships. */
export async function readSeed(config: Config, given?: string): Promise<Contender> {
  if (given !== undefined) return readContender(config, given);
  const runs = await listRuns(config.runs, { onDamaged() {} });
  const first = runs.findLast(
    ({ state, userWorkspace }) => state.kind === 'evolve' && userWorkspace === config.workspace,
  );
  if (first) return { name: `the seed of ${first.name}`, files: await first.harnesses.get(first.state.seed) };
  return { name: "ahe's own seed", files: await readSnapshot(assetPath('workspace')) };
}
