// What a policy is told of a round. It all comes from the run's record, so that verdicts can be worked out again.

import { predictionOf } from '../../../evaluation/judged-change.js';
import type { ChangeSeries } from '../../../harness/merge/subset.js';
import type { Budget } from '../../../run/budget/budget.js';
import { layoutOfRun } from '../../../run/inputs.js';
import { MixtureLab } from '../../../run/judging/mixture-lab.js';
import { RoundLab } from '../../../run/judging/round-lab.js';
import type { Run } from '../../../run/run.js';
import { changesOf, currentHarness, type JudgingRecord, keptChangesOf, type RoundState } from '../../../run/state.js';
import type { TrialSource } from '../../../run/trials/trials.js';
import type { Round } from '../../../verdict/policy.js';

/** The rounds whose trials are pooled with this one's, and this one. */
function pooledRounds({ state }: Run, round: RoundState): RoundState[] {
  return [...state.rounds.slice(0, round.iteration - 1).filter(({ judgings }) => judgings), round];
}

const keptBefore = (run: Run, round: RoundState) => pooledRounds(run, round).slice(0, -1).flatMap(keptChangesOf);

/** A policy that does not pool its evidence needs no `judging`. */
export function policyRoundOf(run: Run, round: RoundState, judging?: JudgingRecord): Round {
  const { inputs } = run.state;
  const kept = keptBefore(run, round);
  const closedAs = (id: string) =>
    !judging || judging.changes.includes(id) ? undefined : kept.includes(id) ? 'kept' : 'dropped';
  return {
    changes: pooledRounds(run, round)
      .flatMap(changesOf)
      .map((change) => ({ ...predictionOf(change), closed: closedAs(change.change_id) })),
    tasks: Object.keys(inputs.tasks),
    criticalTasks: round.critical_tasks ?? [],
    k: inputs.k,
    rounds: round.iteration + (judging?.rounds_left ?? 0),
    roundsLeft: judging?.rounds_left ?? 0,
    keep: judging?.keep ?? 'likely',
    costPercentPerPoint: judging?.cost_percent_per_point ?? Number.POSITIVE_INFINITY,
  };
}

/** Its room is what the round recorded at its start, less the trials since. The budget itself refuses a batch. */
class LimitedLab extends RoundLab {
  most = Number.POSITIVE_INFINITY;

  override get room(): number {
    return Math.max(0, this.most - this.spent);
  }
}

export async function roundLabOf(run: Run, round: RoundState, source: TrialSource): Promise<RoundLab> {
  const ids = changesOf(round).map(({ change_id }) => change_id);
  const lab = new LimitedLab(layoutOfRun(run), await seriesOf(run, round, ids), source);
  return Object.assign(lab, { most: round.room ?? Number.POSITIVE_INFINITY });
}

/** With the trials of the round's first `judging.mixtures` read. With no `budget`, it has only those. */
export async function mixtureLabOf(
  run: Run,
  round: RoundState,
  judging: JudgingRecord,
  { source, budget }: { source: TrialSource; budget?: Budget },
): Promise<MixtureLab> {
  const series = await seriesOf(run, round, judging.changes);
  const setting = { run, iteration: round.iteration, judged: judging.mixtures, budget };
  return MixtureLab.open(setting, layoutOfRun(run), series, source, keptBefore(run, round));
}

/** Some changes, on the newest harness before this round that holds only final ones. */
async function seriesOf(run: Run, round: RoundState, ids: readonly string[]): Promise<ChangeSeries> {
  const changes = pooledRounds(run, round).flatMap((made) =>
    changesOf(made).flatMap(({ change_id: id, harness = '', variant }, index, all) => {
      const before = all.slice(0, index).findLast((other) => other.variant === variant)?.harness ?? made.base;
      return ids.includes(id) ? { id, harness, before } : [];
    }),
  );
  const base = currentHarness({ ...run.state, rounds: run.state.rounds.slice(0, round.iteration - 1) });
  const read = async ({ id, harness, before }: (typeof changes)[number]) => ({
    id,
    files: await run.harnesses.get(harness),
    before: await run.harnesses.get(before),
  });
  return { base: await run.harnesses.get(base), changes: await Promise.all(changes.map(read)) };
}
