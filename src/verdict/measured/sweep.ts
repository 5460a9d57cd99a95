import { sum } from '../intervals.js';
import { scoredIn } from '../policy.js';
import type { Contest, Weighing } from './contest.js';
import type { Hypothesis } from './effects.js';
import type { Ledger, Want } from './ledger.js';
import { bestOf, isHopeless, missingControls, type Question } from './question.js';

/** The odds that a change does harm, before it has been swept. */
const PRIOR_ODDS = 0.5;
export const HARM_ODDS = 30;
/** A sweep ends once it expects no more than this many tasks to have been lost. */
const TOLERATED_LOSS = 0.15;
/** A regression may stay, as `partial`, if it is at most this share of the gain. */
const OUTWEIGHED_SHARE = 0.25;
const SURPRISE_ODDS = 4;
/** A task's first trial has to be bought sooner or later, so it goes ahead of others that would tell more. */
const FIRST_TRIAL_BONUS = 3;

export const sweepWidth = (tasks: number) => Math.max(4, Math.ceil(tasks / 8));

/**
 * Does the challenger do harm that counts against a gain of so many tasks? The tasks that would show it go first,
 * so a yes comes early. A no comes only once every task has been run.
 */
export function* sweep(ledger: Ledger, contest: Contest, harm: Hypothesis, gain: number): Question {
  const { tasks } = harm;
  const { challenger } = contest;
  const isUnrun = (task: string) => scoredIn(challenger.tally(task)) === 0;
  for (let repeats = 0; ; ) {
    const weighing = contest.weigh(harm);
    const { odds, change, leads } = weighing;
    const loss = (-change * PRIOR_ODDS * odds) / (1 + PRIOR_ODDS * odds);
    const isClear = odds >= HARM_ODDS;
    // Part of the loss is only a guess at tasks that have shown none, and a guess may not tip a close case.
    const isOutweighed = loss <= OUTWEIGHED_SHARE * gain || (isClear && outweighs(gain, weighing) && loss <= gain / 2);
    const room = repeatsAllowed(tasks.length) - repeats;
    const isSettled = loss <= TOLERATED_LOSS || (isClear && isOutweighed) || room <= 0;

    let wants: Want[] = [];
    if (isClear && !isOutweighed) {
      wants = missingControls(contest, weighing);
      if (wants.length === 0) return 'yes';
    } else if (!isSettled) {
      const ranked = leads.map((lead) =>
        lead.arm === challenger && isUnrun(lead.task) ? { ...lead, worth: lead.worth * FIRST_TRIAL_BONUS } : lead,
      );
      ranked.sort((a, b) => b.worth - a.worth);
      wants = bestOf(ranked, sweepWidth(tasks.length));
    }
    if (wants.length === 0) wants = firstTrials(ledger, contest, tasks.filter(isUnrun));
    if (wants.length === 0) wants = secondLooks(contest, tasks);
    if (wants.length === 0) {
      if (hiddenByErrors(ledger, contest).length > 0) return 'unscored';
      return odds < 1 || isOutweighed || loss <= TOLERATED_LOSS ? 'no' : 'capped';
    }
    repeats += wants.filter(({ arm, task }) => arm !== challenger || !isUnrun(task)).length;
    yield wants;
  }
}

/** Whether a gain of so many tasks makes up for the loss seen so far. */
export function outweighs(gain: number, { findings }: Weighing): boolean {
  return -sum(findings.filter(({ isWitness }) => isWitness).map(({ change }) => change)) <= OUTWEIGHED_SHARE * gain;
}

function repeatsAllowed(tasks: number): number {
  return 16 + tasks;
}

/** A task that no harness has had scored is tried once, and not held against the change. */
function firstTrials(ledger: Ledger, { challenger: arm }: Contest, unrun: readonly string[]): Want[] {
  const isScorable = (task: string) => ledger.round.lineage.some((pool) => scoredIn(pool.get(task) ?? arm.tally(task)));
  return unrun
    .map((task) => ({ arm, task }))
    .filter((want) => !isHopeless(want) && (arm.tally(want.task).errors === 0 || isScorable(want.task)));
}

/** A sweep does not end on a surprising failure that was never tried again. */
function secondLooks(contest: Contest, tasks: readonly string[]): Want[] {
  const { challenger: arm } = contest;
  return tasks
    .filter((task) => arm.observations(task).length === 1 && contest.oddsOn(task, 'break') >= SURPRISE_ODDS)
    .map((task) => ({ arm, task }));
}

/** Tasks that have passed before, and that errors keep from being scored with the change. */
function hiddenByErrors(ledger: Ledger, { challenger }: Contest): string[] {
  return ledger.round.tasks.filter((task) => {
    const tally = challenger.tally(task);
    return scoredIn(tally) === 0 && tally.errors > 0 && ledger.hasPassed(task);
  });
}
