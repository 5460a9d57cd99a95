// Which trials of earlier runs a comparison may take in place of buying its own. No rule here looks at a pass or a
// failure, and each shuts out a way in which trials come to be picked for theirs.

import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Config } from '../../../config/config.js';
import type { Task } from '../../../dataset/task/task.js';
import { linkTo, type TrialResult } from '../../../evaluation/store/store.js';
import { listRuns, type Run } from '../../../run/run.js';
import type { RunInputs } from '../../../run/state.js';
import { settingsHasher } from '../../../run/trials/settings-hash.js';
import { InputError } from '../../../support/errors.js';
import type { ComparedIds, SkippedRun } from '../comparison/reused-trials.js';

export interface ReusableTrial {
  run: Run;
  trial: TrialResult;
}

export interface ReusableTrials {
  trials: ReusableTrial[];
  skipped: SkippedRun[];
}

interface WantedTrials {
  sides: ComparedIds;
  tasks: readonly Task[];
  inputs: RunInputs;
}

export async function findReusableTrials(config: Config, wanted: WantedTrials): Promise<ReusableTrials> {
  const runs = inOrderOfUse(await listRuns(config.runs, { onDamaged() {} }), wanted);
  const hashOf = settingsHasher(config, wanted.inputs);
  const hashes = new Map(wanted.tasks.map((task) => [task.name, hashOf(task)]));
  const found: ReusableTrials = { trials: [], skipped: [] };
  for (const side of ['a', 'b'] as const) {
    const open = new Set(hashes.keys());
    const skipped: SkippedRun[] = [];
    for (const run of runs.filter(({ trials }) => existsSync(path.join(trials.dir, wanted.sides[side])))) {
      if (open.size === 0) break;
      const offered = await trialsOfferedBy(run, side, wanted, hashes);
      if (typeof offered === 'string') {
        skipped.push({ run: run.name, side, reason: offered });
        continue;
      }
      const taken = offered.filter(({ task, n }) => open.has(task) && n <= wanted.inputs.k);
      for (const { task } of taken) open.delete(task);
      // An error is bought again, as on a resume. No other run's trial stands in for it.
      found.trials.push(...taken.filter(({ status }) => status !== 'error').map((trial) => ({ run, trial })));
    }
    if (open.size > 0) found.skipped.push(...skipped);
  }
  return found;
}

/** The most tasks go first, so that running the failed tasks again does not replace their failures. Then the newest. */
function inOrderOfUse(newestFirst: readonly Run[], { tasks, inputs }: WantedTrials): Run[] {
  const shared = ({ state }: Run) => tasks.filter(({ name, checksum }) => state.inputs.tasks[name] === checksum).length;
  const depth = ({ state }: Run) => Math.min(state.inputs.k, inputs.k);
  return newestFirst.filter(shared).sort((one, other) => shared(other) - shared(one) || depth(other) - depth(one));
}

/** The run's first `k` trials of each task that is still the same. Any after those were bought for how these fell. */
async function trialsOfferedBy(
  run: Run,
  side: keyof ComparedIds,
  { sides, inputs }: WantedTrials,
  hashes: ReadonlyMap<string, string>,
): Promise<TrialResult[] | SkippedRun['reason']> {
  const { kind, compared, inputs: own } = run.state;
  if (kind !== 'eval' && kind !== 'compare') return 'other_command';
  // An older ahe stored neither the sides nor a trial's settings, and did not put the harness in place in a checkout.
  if (kind === 'compare' && !compared) return 'other_settings';
  // A harness is proposed, and then merged, because its trials went well. So a challenger's only repeat their comparison.
  if (kind === 'eval' ? side === 'b' : compared?.a !== sides.a) return 'challenger';
  // The tasks that are left may have been picked for how these trials fell.
  if (Object.keys(own.tasks).some((task) => !hashes.has(task))) return 'tasks_dropped';

  const trials = await run.trainingTrialsOf(sides[side], own.k).catch((error) => {
    if (error instanceof InputError) return [];
    throw error;
  });
  // A run that was cut short has only its quicker trials. Whether it went on to finish depends on their outcomes.
  const traced = trials.filter((trial) => existsSync(run.trials.filesOf(linkTo(trial)).trajectory));
  if (traced.length < Object.keys(own.tasks).length * own.k) return 'incomplete';
  const unchanged = trials.filter(({ task, task_checksum }) => inputs.tasks[task] === task_checksum);
  return unchanged.every(({ task, settings_hash }) => settings_hash === hashes.get(task))
    ? unchanged
    : 'other_settings';
}
