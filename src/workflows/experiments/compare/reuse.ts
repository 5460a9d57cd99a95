import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { linkTo, type TrialResult, TrialStore } from '../../../evaluation/store/store.js';
import type { Run } from '../../../run/run.js';
import type { RunWithModel } from '../../../run/trials/trials.js';
import { sumUsage, type Usage } from '../../../support/usage.js';
import { describeReuse, describeSkipped } from '../comparison/text.js';
import { type ComparedIds, findReusableTrials, type ReusableTrial } from './reusable-trials.js';

const DAY_MS = 86_400_000;

/** The trials of a comparison that earlier runs paid for. */
export interface Reuse {
  trials: number;
  /** How many of them are of each harness. */
  a: number;
  b: number;
  /** The runs that bought them. */
  runs: string[];
  oldest_started_at: string;
  newest_started_at: string;
  /** Of the oldest, when this was written. */
  age_days: number;
  usage: Usage;
}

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

export function reuseAmong(trials: readonly TrialResult[], sides: ComparedIds): Reuse | undefined {
  const reused = trials.filter(({ reused_from }) => reused_from !== undefined);
  const [oldest, ...later] = reused.map(({ started_at }) => started_at).sort();
  if (oldest === undefined) return undefined;
  const of = (id: string) => reused.filter(({ harness }) => harness === id).length;
  return {
    trials: reused.length,
    a: of(sides.a),
    b: of(sides.b),
    runs: [...new Set(reused.flatMap(({ reused_from }) => reused_from ?? []))],
    oldest_started_at: oldest,
    newest_started_at: later.at(-1) ?? oldest,
    age_days: Math.max(0, Math.round(((Date.now() - Date.parse(oldest)) / DAY_MS) * 100) / 100),
    usage: sumUsage(reused.map(({ usage }) => usage)),
  };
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
