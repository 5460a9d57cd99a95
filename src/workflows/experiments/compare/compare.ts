// `ahe compare`: one harness against another, reusing the trials that earlier runs have paid for.

import { filesWithChangedText, harnessId } from '../../../harness/snapshot.js';
import type { CommandContext } from '../../../run/context.js';
import { refuseUnknownCriticalTasks } from '../../../run/preflight/tasks.js';
import { differingSecretsWarning } from '../../../run/secrets/secrets.js';
import { listSome } from '../../../support/text/text.js';
import { compareHarnesses, type HarnessComparison, refuseHiddenRegression } from '../comparison/comparison.js';
import { saveComparisons } from '../comparison/file.js';
import { reuseAmong } from '../comparison/reused-trials.js';
import { type Experiment, type ExperimentCost, runExperiment } from '../experiments.js';
import { readHarnessPair } from '../named-harness.js';
import { reuseTrials, scoredFirstTrials } from './reuse.js';

/** Two harnesses that are the same are not run. */
export type IdenticalHarnesses = { a: string; b: string; conclusion: 'identical' };
export type CompareReport = ({ a: string; b: string } & HarnessComparison & ExperimentCost) | IdenticalHarnesses;

export interface CompareRequest {
  a: string;
  b: string;
  runName?: string;
  /** No trial of an earlier run is reused. */
  isFresh?: boolean;
}

export async function compare(given: CommandContext, request: CompareRequest): Promise<CompareReport> {
  const { command, a, b, names, sides, experiment, isIdentical } = await readCompareRequest(given, request);
  if (isIdentical) return { ...names, conclusion: 'identical' };
  return runExperiment(command, experiment, async (context) => {
    await reuseTrials(context, sides, request.isFresh ?? false);
    const title = `${b.name} against ${a.name}`;
    const comparison = await compareHarnesses(context, title, a.files, b.files);
    refuseHiddenRegression(comparison, command.config.critical_tasks ?? []);
    await saveComparisons(context.run, [{ title, comparison }]);
    return { ...names, ...comparison };
  });
}

/** What a comparison and its plan both start from. */
export async function readCompareRequest(command: CommandContext, request: CompareRequest) {
  const { config, a, b } = await readHarnessPair(command.config, request);
  const unseen = differingSecretsWarning(config);
  if (unseen) command.emit({ type: 'warning', code: 'secrets_differ', message: unseen });
  const sides = { a: harnessId(a.files), b: harnessId(b.files) };
  const differing = filesWithChangedText(a.files, b.files);
  const isIdentical = differing.length === 0;
  if (!isIdentical) command.emit({ type: 'notice', message: `The harnesses differ in ${listSome(differing)}.` });
  const experiment: Experiment = {
    kind: 'compare',
    runName: request.runName,
    harnesses: [a.files, b.files],
    checkTasks: (tasks) => refuseUnknownCriticalTasks(config, tasks),
    async reasonToSkip(run) {
      const reused = request.isFresh && reuseAmong(await scoredFirstTrials(run, sides), sides);
      return reused ? 'it reuses trials of earlier runs, and --fresh asks for new ones' : undefined;
    },
  };
  return { command: { ...command, config }, a, b, names: { a: a.name, b: b.name }, sides, experiment, isIdentical };
}
