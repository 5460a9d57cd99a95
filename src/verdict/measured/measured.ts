import { idsOf, type Lab, type Order, type Policy, type Round, type Ruling } from '../policy.js';
import { batchSize, leastTrials, planTrials, trialsForRound } from './allowance.js';
import { type Candidate, candidatesOf } from './candidates.js';
import { Confirmation } from './confirmation.js';
import { designBatch } from './design.js';
import { judgementOf } from './judgement.js';
import { EFFORT, Standings } from './standings.js';

/** Every trial carries a mixture of the open changes, and one model reads them all. docs/verdicts.md has the method. */
export const measuredPolicy: Policy = {
  name: 'measured',
  isPooled: true,
  leastTrials,
  plan: planTrials,
  async judge(round, lab) {
    const candidates = await candidatesOf(round, lab);
    for (let isFunded = true; ; ) {
      const step = await nextStep(round, candidates, lab, isFunded);
      if (!Array.isArray(step)) return step;
      isFunded = (await lab.roll(step)) !== undefined;
    }
  },
};

/** A batch to run, or the verdicts. It depends only on the trials and the budget, so a resume takes the same path. */
async function nextStep(round: Round, candidates: Candidate[], lab: Lab, isFunded: boolean): Promise<Order[] | Ruling> {
  const { tasks, k, rounds, roundsLeft } = round;
  const isLast = roundsLeft === 0;
  const confirmation = new Confirmation(round, lab.trials);
  const allowed = isLast
    ? lab.spent + lab.room - confirmation.reserve(lab.room, candidates.length)
    : trialsForRound({ tasks: tasks.length, k, rounds, room: lab.spent + lab.room }, roundsLeft);
  const size = isFunded ? batchSize(tasks.length, allowed, lab.spent) : 0;

  const rough = size > 0 ? await Standings.of(round, candidates, lab, EFFORT.batch) : undefined;
  const standings =
    rough && hasDoubts(rough)
      ? rough
      : await Standings.of(round, candidates, lab, isLast ? EFFORT.final : EFFORT.round);
  const batch = size > 0 && hasDoubts(standings) ? await designBatch(standings, lab, size) : [];
  if (batch.length > 0) return batch;

  // With too few trials for any mixture, the new changes are run together, as the paper does.
  const untried = standings.all.filter(({ exit, record }) => !exit && record.with.size === 0);
  const members = isLast && standings.chosen.length === 0 ? untried : standings.chosen;
  const harness = await lab.standing([...standings.kept, ...idsOf(members)]);
  const missing = members.length > 0 ? confirmation.missing(harness, lab.room) : [];
  const isAffordable = missing.length === 0 || lab.room - missing.length >= roundsLeft * k * tasks.length;
  if (!isLast && (hasDoubts(standings) || !isAffordable || !isFunded))
    return { judgements: standings.all.map((each) => judgementOf(each, standings)), isFinal: false };
  if (missing.length > 0 && isFunded) return missing;
  return conclude(standings, confirmation, harness);
}

function hasDoubts({ all }: Standings): boolean {
  return all.some(({ isInDoubt }) => isInDoubt);
}

/** If the best harness could not be run on every task, the newest that has been, and is still sound, takes its place. */
function conclude(standings: Standings, confirmation: Confirmation, best: readonly string[]): Ruling {
  const { kept, chosen } = standings;
  const hidden = chosen.length > 0 ? confirmation.hidden(best) : [];
  if (chosen.length > 0 && (hidden.length > 0 || confirmation.missing(best, 0).length > 0)) {
    const open = idsOf(standings.all);
    const isPossible = (changes: readonly string[]) =>
      kept.every((id) => changes.includes(id)) && changes.every((id) => kept.includes(id) || open.includes(id));
    [...confirmation.complete().filter(isPossible), []].some((changes) => standings.settleFor(changes));
  }
  const judgements = standings.all.map((each) =>
    judgementOf(each, standings, { wasChosen: chosen.includes(each), hidden }),
  );
  return { judgements, isFinal: true };
}
