// Two changes that break tasks only together. The model adds effects up, so it would blame each a little and keep both.

import { FEW_TASKS } from '../effects/effects.js';
import { sum } from '../intervals.js';
import { type Round, type Tally, type Trial, tallyOf } from '../policy.js';
import { logBinomialCoefficient } from '../task-counts.js';

/** A task is broken by a pair when its reward is always this low with both, and this high on average with either. */
const REWARD = { both: 0.25, either: 0.7 };
/** The odds against chance, after allowing for every pair and set of tasks that might have been picked. */
const ODDS = 10;

export interface Clash {
  changes: [string, string];
  tasks: string[];
  /** The trials of those tasks with both changes, and with just one. */
  withBoth: Tally;
  withOne: Tally;
}

export function findClashes(
  ids: readonly string[],
  { tasks, criticalTasks }: Round,
  trials: readonly Trial[],
): Clash[] {
  const byTask = new Map(tasks.map((task) => [task, [] as Trial[]]));
  for (const trial of trials) if (trial.reward !== undefined) byTask.get(trial.task)?.push(trial);
  const tables = [...byTask].map(([task, own]) => ({
    task,
    rewards: own.map(({ reward = 0 }) => reward),
    carried: ids.map((id) => own.map(({ changes }) => changes.includes(id))),
  }));
  const pairs = ids.flatMap((one, first) =>
    ids.slice(0, first).map((other, second) => ({ one, other, first, second })),
  );
  return pairs.flatMap(({ one, other, first, second }) => {
    const broken = tables.flatMap(({ task, rewards, carried }) => {
      const surprise = clashEvidence(rewards, carried[first] ?? [], carried[second] ?? []);
      return surprise > 0 ? { task, surprise } : [];
    });
    const critical = broken.filter(({ task }) => criticalTasks.includes(task));
    const isClear = (found: typeof broken, among: number) =>
      sum(found.map(({ surprise }) => surprise)) >=
      Math.log(ODDS * pairs.length) + logBinomialCoefficient(among, found.length);
    const isClash =
      (broken.length >= FEW_TASKS && isClear(broken, tasks.length)) ||
      (critical.length > 0 && isClear(critical, criticalTasks.length));
    if (!isClash) return [];
    const names = broken.map(({ task }) => task);
    const own = names.flatMap((task) => byTask.get(task) ?? []);
    const tallyWith = (carried: number) => {
      const some = own.filter(({ changes }) => [one, other].filter((id) => changes.includes(id)).length === carried);
      return tallyOf(some.map(({ status }) => status));
    };
    return { changes: [other, one], tasks: names, withBoth: tallyWith(2), withOne: tallyWith(1) };
  });
}

/** Minus the log of the chance that a task's trials with both would all be among its failures, if it fits a clash at all. */
function clashEvidence(rewards: readonly number[], one: readonly boolean[], other: readonly boolean[]): number {
  if (rewards.some((reward, at) => one[at] && other[at] && reward > REWARD.both)) return 0;
  const both = rewards.filter((_, at) => one[at] && other[at]).length;
  const isFineAlone = (own: readonly boolean[], rest: readonly boolean[]) => {
    const alone = rewards.filter((_, at) => own[at] && !rest[at]);
    return alone.length > 0 && sum(alone) >= REWARD.either * alone.length;
  };
  if (both === 0 || !isFineAlone(one, other) || !isFineAlone(other, one)) return 0;
  const failures = rewards.filter((reward) => reward <= REWARD.both).length;
  return logBinomialCoefficient(rewards.length, both) - logBinomialCoefficient(failures, both);
}

/** Less those that a clash explains. */
export function withoutClashes(trials: readonly Trial[], clashes: readonly Clash[]): readonly Trial[] {
  const isExplained = ({ task, changes }: Trial) =>
    clashes.some((clash) => clash.tasks.includes(task) && clash.changes.every((id) => changes.includes(id)));
  return trials.filter((trial) => !isExplained(trial));
}
