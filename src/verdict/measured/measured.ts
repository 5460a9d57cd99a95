// The default policy. It buys trials in batches until each open change is settled or the budget is spent, and then runs
// the chosen changes together on every task.

import { idsOf, type Lab, type Order, type Round, type Ruling, type ShippedPolicy } from '../policy.js';
import { planChangeBatch } from './batch.js';
import { ConfirmationRuns } from './confirmation.js';
import { RoundFit, SWEEPS } from './fit.js';
import { toJudgement } from './judgement.js';
import { describeOpenChanges } from './open-changes.js';
import { type CandidateChange, ChangeSelection } from './selection.js';
import { batchSize, leastTrials, planTrials, trialsForRound } from './trial-budget.js';

/** Every trial carries a mixture of the open changes, and one model reads them all. docs/internals/verdicts.md has the method. */
export const measuredPolicy: ShippedPolicy<'measured'> = {
  name: 'measured',
  summary: "estimates each change's effect",
  prompt: 'evolver/judging-measured',
  isPooled: true,
  leastTrials,
  plan: planTrials,
  async judge(round, lab) {
    for (let hasBudget = true; ; ) {
      const step = await nextStep(round, lab, hasBudget);
      if (!Array.isArray(step)) return step;
      hasBudget = (await lab.roll(step)) !== undefined;
    }
  },
};

/** A batch to run, or the verdicts. It depends only on the trials and the budget, so a resume takes the same path. */
async function nextStep(round: Round, lab: Lab, hasBudget: boolean): Promise<Order[] | Ruling> {
  const { tasks, k, rounds, roundsLeft } = round;
  const isLast = roundsLeft === 0;
  const openChanges = await describeOpenChanges(round, lab);
  const confirmation = new ConfirmationRuns(round, lab.trials);
  const allowed = isLast
    ? lab.spent + lab.room - confirmation.reserve(lab.room, openChanges.length)
    : trialsForRound({ tasks: tasks.length, k, rounds, room: lab.spent + lab.room }, roundsLeft);
  const size = hasBudget
    ? Math.min(batchSize(tasks.length, allowed, lab.spent), lab.largestBatch ?? Number.POSITIVE_INFINITY)
    : 0;

  const selectWith = (sweeps: number) =>
    ChangeSelection.of(new RoundFit(round, openChanges, lab.trials, { sweeps, confirmation }), openChanges, lab);
  const rough = size > 0 ? await selectWith(SWEEPS.batch) : undefined;
  const selection = rough?.hasUnsettled ? rough : await selectWith(isLast ? SWEEPS.final : SWEEPS.round);
  const batch = size > 0 && selection.hasUnsettled ? await planChangeBatch(selection, lab, size) : [];
  if (batch.length > 0) return batch;

  const interim = () => ({ judgements: selection.all.map((each) => toJudgement(each, selection)), isFinal: false });
  if (!isLast && selection.hasUnsettled) return interim();
  // If too few trials were had to choose any change, the last of them run the hopeful ones together, as the paper does.
  const members = selection.chosen.length > 0 ? selection.chosen : selection.promising;
  if (members.length === 0) {
    // With no harness to run, the trials kept back for one go to the changes that are still unsettled.
    const left = hasBudget && selection.hasUnsettled ? batchSize(tasks.length, lab.room, 0) : 0;
    const last = left > 0 ? await planChangeBatch(selection, lab, left) : [];
    return last.length > 0 ? last : finalRuling(selection, confirmation, selection.fit.kept);
  }
  const harness = await lab.compatibleAmong([...selection.fit.kept, ...idsOf(members)]);
  const missing = confirmation.missing(harness);
  const spare = hasBudget ? Math.max(0, lab.room - roundsLeft * k * tasks.length) : 0;
  if (!isLast && missing.length > spare) return interim();

  const checks =
    missing.length > 0
      ? confirmationOrders(harness, selection, confirmation)
      : confirmation.repeatTrials(harness).slice(0, spare);
  return hasBudget && checks.length > 0 ? checks : finalRuling(selection, confirmation, harness);
}

/** A run of another harness that errors left unfinished is finished first, so that there is one to fall back on. */
function confirmationOrders(
  harness: readonly string[],
  selection: ChangeSelection,
  confirmation: ConfirmationRuns,
): Order[] {
  if (confirmation.exceedsConfirmationLimit(harness)) return [];
  const begun = confirmation.tried().filter((changes) => selection.allows(changes));
  return [harness, ...begun].map((changes) => confirmation.missing(changes)).findLast(({ length }) => length > 0) ?? [];
}

/** `harness` is that of the chosen changes. */
function finalRuling(selection: ChangeSelection, confirmation: ConfirmationRuns, harness: readonly string[]): Ruling {
  const { chosen } = selection;
  const [hidden, unscored] = [
    confirmation.tasksErroringOnlyWith(harness),
    chosen.length > 0 ? confirmation.unscoredTasks(harness) : [],
  ];
  if (chosen.length > 0 && !confirmation.isComplete(harness)) {
    const isFit = (changes: readonly string[]) => selection.allows(changes) && confirmation.isComplete(changes);
    selection.chooseBestTested(confirmation.tried().filter(isFit));
  }
  const ending = (each: CandidateChange) => ({ wasChosen: chosen.includes(each), hidden, unscored });
  return {
    judgements: selection.all.map((each) => toJudgement(each, selection, ending(each))),
    isFinal: true,
    unscored,
  };
}
