import { idsOf, type Lab, type Order, type Policy, type Round, type Ruling } from '../policy.js';
import { batchSize, leastTrials, planTrials, trialsForRound } from './allowance.js';
import { type Candidate, candidatesOf } from './candidates.js';
import { Confirmation } from './confirmation.js';
import { designBatch } from './design.js';
import { judgementOf } from './judgement.js';
import { EFFORT, type Standing, Standings } from './standings.js';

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

  // If too few trials were had to choose any change, the last of them run the hopeful ones together, as the paper does.
  const hopeful = standings.all.filter(
    ({ isInDoubt, record, grade }) => isInDoubt && (!record.isScored || grade.chance > 0.5),
  );
  const members = isLast && standings.chosen.length === 0 ? hopeful : standings.chosen;
  const harness = await lab.standing([...standings.kept, ...idsOf(members)]);
  const missing = members.length > 0 ? confirmation.missing(harness, lab.room) : [];
  const isAffordable = missing.length === 0 || lab.room - missing.length >= roundsLeft * k * tasks.length;
  if (!isLast && (hasDoubts(standings) || !isAffordable || !isFunded))
    return { judgements: standings.all.map((each) => judgementOf(each, standings)), isFinal: false };

  // A run that errors left unfinished is finished first, so that there is one to fall back on.
  const fallbacks = confirmation.tried().filter((changes) => standings.allows(changes));
  const unfinished = fallbacks.map((changes) => confirmation.missing(changes, 0)).findLast(({ length }) => length > 0);
  if (missing.length > 0 && isFunded && !confirmation.isOneTooMany(harness)) return unfinished ?? missing;

  const { chosen } = standings;
  const hidden = chosen.length > 0 ? confirmation.hidden(harness) : [];
  if (chosen.length > 0 && !confirmation.isComplete(harness))
    standings.settleForBestOf(fallbacks.filter((changes) => confirmation.isComplete(changes)));
  const ending = (each: Standing) => ({ wasChosen: chosen.includes(each), hidden });
  return { judgements: standings.all.map((each) => judgementOf(each, standings, ending(each))), isFinal: true };
}

function hasDoubts({ all }: Standings): boolean {
  return all.some(({ isInDoubt }) => isInDoubt);
}
