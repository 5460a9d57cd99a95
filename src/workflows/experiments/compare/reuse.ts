import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { linkTo, type TrialResult, TrialStore } from '../../../evaluation/store/store.js';
import type { Run } from '../../../run/run.js';
import type { RunWithModel } from '../../../run/trials/trials.js';
import { type ComparedIds, reuseAmong } from '../comparison/reused-trials.js';
import { describeReuse, describeSkipped } from '../comparison/text.js';
import { findReusableTrials, type ReusableTrial } from './reusable-trials.js';

/** Once a run has a folder of trials, even an empty one, what it reuses is settled. */
export function hasChosenTrials(run: Run): boolean {
  return existsSync(run.trials.dir);
}

/** Copies them into the run, all or none, so that neither a resume nor the loss of an earlier run changes the choice. */
export async function reuseTrials(
  { run, config, tasks, emit }: RunWithModel,
  sides: ComparedIds,
  isFresh: boolean,
): Promise<void> {
  if (hasChosenTrials(run)) return;
  await run.save({ compared: sides });
  const { trials, skipped } = isFresh
    ? { trials: [], skipped: [] }
    : await findReusableTrials(config, { sides, tasks, inputs: run.state.inputs });
  const copies = new TrialStore(`${run.trials.dir}.partial`);
  await rm(copies.dir, { recursive: true, force: true });
  await mkdir(copies.dir);
  for (const stored of trials) await copies.copyFrom(stored.run.trials, asReused(stored));
  await rename(copies.dir, run.trials.dir);

  const reuse = reuseAmong(trials.map(asReused), sides);
  if (reuse) emit({ type: 'notice', message: `Reusing ${describeReuse(reuse)}. --fresh buys new ones.` });
  for (const message of describeSkipped(skipped)) emit({ type: 'notice', message });
}

export function asReused({ run, trial }: ReusableTrial): TrialResult {
  return { ...trial, reused_from: trial.reused_from ?? run.name };
}

/** Those of both sides' first `k` trials that are scored, whatever gaps lie between them. */
export async function scoredFirstTrials(
  { trials, state: { inputs } }: Run,
  sides: ComparedIds,
): Promise<TrialResult[]> {
  const scored: TrialResult[] = [];
  for (const harness of [sides.a, sides.b]) {
    for (const task of Object.keys(inputs.tasks)) {
      for (let n = 1; n <= inputs.k; n += 1) {
        const trial = await trials.result(linkTo({ harness, task, n }));
        if (trial && trial.status !== 'error') scored.push(trial);
      }
    }
  }
  return scored;
}
