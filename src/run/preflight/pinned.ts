// What a run that may be continued has settled, which the machine's state of the moment must not change.

import type { Config } from '../../config/config.js';
import { fetchGitDataset } from '../../dataset/git-dataset.js';
import { AUTO_BACKENDS } from '../../sandbox/registry.js';
import { isGitSource, parseGitSource } from '../../support/services/dataset-source.js';
import type { CommandContext } from '../context.js';
import type { RunFinder } from '../finder.js';

/**
 * The same context, with a folder in place of each dataset that is in git. A run that may be continued keeps the
 * commit that it began with, wherever the branch has gone since.
 */
export async function checkOutDatasets(command: CommandContext, runs?: RunFinder): Promise<CommandContext> {
  const { emit, signal } = command;
  const config = { ...command.config };
  for (const key of ['dataset', 'holdout'] as const) {
    const given = config[key];
    if (typeof given !== 'string' || !isGitSource(given)) continue;
    const source = parseGitSource(given);
    const run = (await runs?.continuable())?.find(({ state }) => state.commits?.[source.name]);
    const onFetch = () => emit({ type: 'notice', message: `Fetching the dataset ${source.name}.` });
    const ref = run?.state.commits?.[source.name] ?? source.ref;
    const { dir, commit } = await fetchGitDataset({ ...source, ref }, { signal, onFetch });
    const pinned = run ? `, as when the run ${run.name} began` : '';
    emit({ type: 'notice', message: `The dataset ${source.name} is at commit ${commit.slice(0, 12)}${pinned}.` });
    config[key] = dir;
    config.commits = { ...config.commits, [source.name]: commit };
  }
  return { ...command, config };
}

/** With `auto`, an engine that is down for the moment must not move a run to another kind of sandbox. */
export async function pinnedSandbox(config: Config, runs: RunFinder) {
  const [run] = config.sandbox === 'auto' ? await runs.continuable() : [];
  const name = AUTO_BACKENDS.find((each) => each === run?.state.inputs.sandbox);
  return run && name && { name, run: run.name };
}
