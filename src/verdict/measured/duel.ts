import { pairedInterval } from '../intervals.js';
import type { Lab, Pool, Tally } from '../policy.js';
import { Contest } from './contest.js';
import { anyGain, anyHarm, type Hypothesis } from './effects.js';
import { Ledger } from './ledger.js';
import { settle, test } from './question.js';
import { CRITICAL, inspectCritical } from './safety.js';
import { sweepWidth } from './sweep.js';

/** In a lab, the second harness goes by this id, as if it were a change to the first. */
const CHALLENGER = 'B';

const ODDS = { yes: 50, no: 0.5 };
/** When tasks move both ways, one side must be this many times the other to decide. */
const CLEAR_MARGIN = 1.5;

const capFor = (tasks: number) => 16 + tasks;

/** The trials that may follow the first `k`, but for a few controls: to look for a gain, a harm, and a broken critical task. */
export function followUpCap(tasks: number, criticalTasks: number): number {
  return 2 * capFor(tasks) + CRITICAL.cap * criticalTasks;
}

export interface Duel {
  conclusion: 'better' | 'worse' | 'mixed' | 'no_detectable_difference';
  gained: string[];
  lost: string[];
}

/** Two harnesses with no prediction: `k` trials of each on every task, then more wherever they seem to differ. */
export async function duel(
  { first, k, criticalTasks }: { first: Pool; k: number; criticalTasks: readonly string[] },
  lab: Pick<Lab, 'roll'>,
): Promise<Duel> {
  const tasks = [...first.keys()];
  const changes = [{ id: CHALLENGER, expectedFixes: [], atRisk: [] }];
  const ledger = new Ledger({ changes, tasks, criticalTasks, k, lineage: [first] }, lab);
  const contest = new Contest(ledger, ledger.incumbent, ledger.arm([CHALLENGER]));
  for (let n = 0; n < k; n += 1) await ledger.buy(tasks.map((task) => ({ arm: contest.challenger, task })));
  const rewards = ({ passes, failures }: Tally) => Array.from({ length: passes + failures }, (_, n) => +(n < passes));
  const pairs = [...first].map(([task, before]) => ({
    before: rewards(before),
    after: rewards(contest.challenger.tally(task)),
  }));
  const { low, high } = pairedInterval(pairs, 'these_tasks');

  const [gain, harm] = [anyGain(tasks), anyHarm(tasks)];
  const terms = { ...ODDS, cap: capFor(tasks.length), width: sweepWidth(tasks.length) };
  const answers = await settle(ledger, [test(contest, gain, terms), test(contest, harm, terms)]);
  const moved = (hypothesis: Hypothesis, isProven: boolean) => {
    const { change, findings } = contest.weigh(hypothesis);
    const named = findings.filter(
      ({ task, chance }) => chance > 0.5 && contest.oddsOn(task, change > 0 ? 'fix' : 'break') > 3,
    );
    return isProven ? { size: Math.abs(change), tasks: named.map(({ task }) => task) } : { size: 0, tasks: [] };
  };
  const [up, down] = [moved(gain, answers[0] === 'yes'), moved(harm, answers[1] === 'yes')];
  const critical = await inspectCritical(ledger, contest);
  const broken = critical?.answer === 'yes' ? critical.harm.tasks : [];
  const lists = { gained: up.tasks, lost: [...new Set([...broken, ...down.tasks])] };
  if (broken.length > 0 || down.size > CLEAR_MARGIN * up.size) return { conclusion: 'worse', ...lists };
  if (up.size > CLEAR_MARGIN * down.size) return { conclusion: 'better', ...lists };
  if (high < 0 || low > 0) return { conclusion: high < 0 ? 'worse' : 'better', ...lists };
  return { conclusion: up.size > 0 ? 'mixed' : 'no_detectable_difference', ...lists };
}
