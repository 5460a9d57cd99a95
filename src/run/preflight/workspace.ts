import path from 'node:path';
import { type LoadedHarness, loadHarness } from '../../agent/agent.js';
import { builtInLayout, chooseLayout } from '../../agent/layouts.js';
import type { Config } from '../../config/config.js';
import type { HarnessOutline, Layout } from '../../harness/harness.js';
import { harnessId, type Snapshot } from '../../harness/snapshot.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isInside } from '../../support/files/files.js';
import { isGitSource } from '../../support/services/dataset-source.js';
import { layoutOfRun } from '../inputs.js';
import type { Run } from '../run.js';
import { hideHarnessSecrets, type SecretSettings, withPassedSecrets } from '../secrets/secrets.js';

type ProjectFolders = Pick<Config, 'workspace' | 'runs' | 'holdout'> & SecretSettings & { dataset?: string };

export async function loadWorkspace(config: Config): Promise<HarnessOutline> {
  const layout = await chooseLayout(config);
  return readAndLoad(config, layout, layout.load);
}

/** Ready for the built-in agent to run. */
export function loadOwnWorkspace(folders: ProjectFolders): Promise<LoadedHarness> {
  return readAndLoad(folders, builtInLayout, async (files) => ({
    ...(await loadHarness(withPassedSecrets(folders, files))),
    id: harnessId(files),
  }));
}

async function readAndLoad<T>(
  folders: ProjectFolders,
  layout: Layout,
  load: (files: Snapshot) => Promise<T>,
): Promise<T> {
  const { workspace, runs, dataset, holdout } = folders;
  for (const [folder, flag] of [
    [runs, '--runs-dir'],
    [dataset, '--dataset'],
    [holdout, '--holdout'],
  ] as const) {
    if (typeof folder !== 'string' || isGitSource(folder)) continue;
    if (!isInside(workspace, folder) || !layout.covers(workspace, path.relative(workspace, folder))) continue;
    throw new InputError(
      `${displayPath(folder)} lies inside the workspace, where the agent's harness could read it. ` +
        `Give ${flag} a folder outside it, or --workspace a folder that holds only the harness.`,
    );
  }
  const files = await layout.read(workspace, { hide: (saved) => hideHarnessSecrets(folders, saved, workspace) });
  return load(files).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`The workspace ${displayPath(workspace)} does not load.\n${error.message}`);
  });
}

/** A run that exists has its own copy, so later edits to the user's workspace do not concern it. */
export async function loadSeed(run: Run | undefined, config: Config): Promise<HarnessOutline> {
  return run ? layoutOfRun(run).load(await run.harnesses.get(run.state.seed)) : loadWorkspace(config);
}
