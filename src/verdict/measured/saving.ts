import { sha256 } from '../../support/files.js';
import { costInterval, type Pair } from '../intervals.js';
import type { Contest } from './contest.js';
import type { Arm } from './ledger.js';
import type { Question } from './question.js';

const PAIRS_A_LOOK = 6;
const MOST_PAIRS = 36;
/** A saving smaller than this is not worth a change. */
const LEAST_SAVING = 0.02;

/** The costs of the trials that both sides ran, task by task. */
export function costPairs({ reference, challenger }: Contest, tasks: readonly string[]): Pair<number>[] {
  const costs = (arm: Arm, task: string) =>
    arm.observations(task).flatMap(({ status, cost }) => (status === 'error' ? [] : cost));
  return tasks.flatMap((task) => {
    const [before, after] = [costs(reference, task), costs(challenger, task)];
    return after.slice(0, before.length).map((cost, index) => ({ before: before[index] ?? 0, after: cost }));
  });
}

/** Does the challenger cost less? It takes up to six looks, so each must be sure at 99.5%. */
export function* saving(contest: Contest, tasks: readonly string[]): Question {
  // Shuffled, since neighbours in a dataset are often alike.
  const order = tasks.map((task) => ({ task, key: sha256(task) })).sort((a, b) => (a.key < b.key ? -1 : 1));
  for (let wanted = PAIRS_A_LOOK; wanted <= MOST_PAIRS; wanted += PAIRS_A_LOOK) {
    const missing = () =>
      order.flatMap(({ task }, index) =>
        [contest.reference, contest.challenger]
          .filter((arm) => arm.observations(task).length < Math.ceil((wanted - index) / order.length))
          .map((arm) => ({ arm, task })),
      );
    for (let wants = missing(); wants.length > 0; wants = missing()) yield wants;
    const pairs = costPairs(contest, tasks);
    if (pairs.length < PAIRS_A_LOOK - 1) continue;
    const [sure, likely] = [costInterval(pairs, 0.99), costInterval(pairs)];
    if (!sure || !likely) return 'no';
    if (sure.high < 0 && sure.estimate <= -LEAST_SAVING) return 'yes';
    if (likely.low > -LEAST_SAVING) return 'no';
  }
  return 'capped';
}
