// The first two stages: does a change do any good, where it said that it would or elsewhere?
// Each leaves enough of the budget to run every task once, without which nothing could be kept.

import { idsOf, type Lab } from '../policy.js';
import { Contest } from './contest.js';
import { anyGain, onNamed } from './effects.js';
import type { Entry } from './entry.js';
import type { Ledger } from './ledger.js';
import { type Question, settle, type Terms, test } from './question.js';
import { saving } from './saving.js';
import { sweepWidth } from './sweep.js';

const SCREEN: Terms = { yes: 20, no: 0.1, cap: 40, width: 4 };
/** A bundle need only give a lead, since its members then prove themselves on trials of their own. */
const SEARCH_ODDS = { bundle: 4, member: 15, alone: 60, none: 0.25 };

/** Tries each change on the tasks that it predicted. */
export async function screen(entries: readonly Entry[], ledger: Ledger): Promise<void> {
  const { tasks } = ledger.round;
  const tried = entries.filter(({ isForCost, expectedFixes }) => isForCost || expectedFixes.length > 0);
  const questions = tried.map(({ isForCost, contest, expectedFixes }) =>
    isForCost ? saving(contest, tasks) : fixing(contest, expectedFixes),
  );
  const answers = await settle(ledger, questions, tasks.length);
  for (const [index, entry] of tried.entries()) {
    entry.merit = answers[index] ?? 'unfunded';
    if (entry.merit === 'yes' && !entry.isForCost) entry.provenBy = onNamed(entry.expectedFixes, 'fix');
  }
}

/** A prediction is not refuted while one of its tasks is untried. */
function* fixing(contest: Contest, tasks: readonly string[]): Question {
  const { challenger: arm } = contest;
  const hypothesis = onNamed(tasks, 'fix');
  const answer = yield* test(contest, hypothesis, SCREEN);
  const untried = tasks.filter((task) => arm.observations(task).length === 0);
  if (answer !== 'no' || untried.length === 0) return answer;
  yield untried.map((task) => ({ arm, task }));
  return yield* test(contest, hypothesis, SCREEN);
}

/** The changes that failed the screen share one search of the other tasks. A gain found there is traced to its owner. */
export async function searchElsewhere(entries: readonly Entry[], ledger: Ledger, lab: Lab): Promise<void> {
  const { tasks } = ledger.round;
  const failed = entries.filter(({ merit, isForCost }) => !isForCost && (merit === 'no' || merit === 'capped'));
  const standing = await lab.standing(idsOf(failed));
  const members = failed.filter(({ id }) => standing.includes(id));
  if (members.length === 0) return;
  const cap = 10 + Math.ceil(0.7 * tasks.length);
  const bundle = new Contest(ledger, ledger.incumbent, ledger.arm(standing));
  const anywhere = anyGain(tasks);
  const isAlone = members.length === 1;
  const yes = isAlone ? SEARCH_ODDS.alone : SEARCH_ODDS.bundle;
  const terms = { yes, no: SEARCH_ODDS.none, cap, width: sweepWidth(tasks.length) };
  const [found] = await settle(ledger, [test(bundle, anywhere, terms)], tasks.length);
  if (found !== 'yes') return;

  const lead = isAlone ? anywhere : bundle.weigh(anywhere).narrowed;
  const own = { ...terms, yes: SEARCH_ODDS.member, width: SCREEN.width };
  const questions = members.map(({ contest }) => test(contest, lead, own));
  const answers = await settle(ledger, questions, tasks.length);
  for (const [index, entry] of members.entries()) {
    if (answers[index] === 'yes') Object.assign(entry, { merit: 'yes', provenBy: lead });
    else if (answers[index] !== 'no') entry.merit = answers[index] ?? 'unfunded';
  }
}
