// Plans a batch: a few mixtures of the open changes, the tasks that would tell the most, and which goes with which.

import { type Random, seededRandom, shuffled } from '../effects/random.js';
import { sum } from '../intervals.js';
import type { Lab, Order, Trial } from '../policy.js';
import { MAX_ERRORS } from './open-changes.js';
import type { CandidateChange, ChangeSelection } from './selection.js';

/** Each is a harness to build and to store, and a prompt for the server to cache. */
const MAX_MIXTURES = 16;
const TRIES = 12;
/** The share of mixtures that carry a change. Half tells the most, but one that breaks tasks hides the others. */
const CARRIED = { unsettled: 0.5, suspect: 0.18, chosen: 0.75 };
const SUSPECT_RISK = 0.4;
/** Among more than a few changes, fewer are carried at once where their moves would hide one another. */
const FEW_CHANGES = 4;
const MOVES_A_TASK = 0.45;
/** What a trial is worth beside its task's noise: on a task that could break, and on one that a change may have moved. */
const WORTH = { passing: 0.02, variance: 0.6, critical: 0.25 };

/** An open change, with the share of the mixtures that is to carry it. */
interface Planned {
  change: CandidateChange;
  share: number;
}

export async function planChangeBatch(
  selection: ChangeSelection,
  lab: Pick<Lab, 'trials' | 'compatibleAmong'>,
  size: number,
): Promise<Order[]> {
  const random = seededRandom(lab.trials.length);
  const planned = withShares(selection.all.filter(({ revertReason }) => !revertReason));
  const mixtures: string[][] = [];
  for (const [index, row] of rowsFor(planned, size, random).entries()) {
    // A change that needs another brings it along, or goes without, by turns.
    const wanted = row.flatMap(({ id, needs = [] }) => (index % 2 === 0 ? [...needs, id] : id));
    mixtures.push(await lab.compatibleAmong([...selection.fit.kept, ...new Set(wanted)]));
  }
  return assign(shuffled([...trialsByTask(selection, lab, size, random)], random), mixtures, planned);
}

function withShares(open: readonly CandidateChange[]): Planned[] {
  const moves = ({ alone: { estimate } }: CandidateChange) =>
    sum([...estimate.rose, ...estimate.fell]) / estimate.rose.length;
  const isCrowded = open.length > FEW_CHANGES;
  const usual = Math.min(CARRIED.unsettled, Math.max(CARRIED.suspect, MOVES_A_TASK / sum(open.map(moves))));
  return open.map((change) => {
    const { isUnsettled, isChosen, alone } = change;
    if (!isUnsettled && isChosen) return { change, share: CARRIED.chosen };
    if (!isCrowded) return { change, share: CARRIED.unsettled };
    return { change, share: !isUnsettled || alone.estimate.breaksTasks >= SUSPECT_RISK ? CARRIED.suspect : usual };
  });
}

/** Each change goes in its share of the rows, placed so as to go with no other change more often than by chance. */
function rowsFor(planned: readonly Planned[], trials: number, random: Random): CandidateChange[][] {
  const length = Math.max(2, Math.min(MAX_MIXTURES, 2 ** (planned.length + 1), trials));
  const columns: number[][] = [];
  for (const { share } of planned) {
    const carried = Math.max(1, Math.round(length * share));
    const centred = Array.from({ length }, (_, row) => Number(row < carried) - carried / length);
    const tries = Array.from({ length: TRIES }, () => shuffled(centred, random));
    const overlaps = tries.map((own) => sum(columns.map((other) => dot(own, other) ** 4)));
    columns.push(tries[overlaps.indexOf(Math.min(...overlaps))] ?? centred);
  }
  return Array.from({ length }, (_, row) =>
    planned.flatMap(({ change }, column) => ((columns[column]?.[row] ?? 0) >= 0 ? change : [])),
  );
}

/** The mixtures get equally many trials, and each trial the one that brings its task nearest to every change's share. */
function assign(
  trials: readonly [string, number][],
  mixtures: readonly string[][],
  planned: readonly Planned[],
): Order[] {
  const quota = Math.ceil(sum(trials.map(([, count]) => count)) / mixtures.length);
  const choices = mixtures.map((changes) => ({
    changes,
    steps: planned.map(({ change, share }) => Number(changes.includes(change.id)) - share),
    uses: 0,
  }));
  return trials.flatMap(([task, count]) => {
    let leads = planned.map((each) => leadOf(each, task));
    const weights = planned.map(({ change }) =>
      !change.isUnsettled ? 0 : change.expectedFixes.includes(task) ? 3 : 1,
    );
    const after = (steps: number[]) => leads.map((lead, at) => lead + (steps[at] ?? 0));
    return Array.from({ length: count }, () => {
      const costs = choices.map(({ steps, uses }) =>
        uses < quota
          ? dot(
              after(steps).map((lead) => lead ** 2),
              weights,
            )
          : Number.POSITIVE_INFINITY,
      );
      const best = choices[costs.indexOf(Math.min(...costs))];
      if (!best) throw new Error('A batch has no mixture');
      best.uses += 1;
      leads = after(best.steps);
      return { changes: best.changes, task };
    });
  });
}

/** How many more of a task's trials have carried a change than its share. Those from before it was made count for one at most. */
function leadOf({ change: { record }, share }: Planned, task: string): number {
  return Math.max(
    -0.5,
    record.with.rewardsOf(task).length * (1 - share) - record.without.rewardsOf(task).length * share,
  );
}

const dot = (one: readonly number[], other: readonly number[]) => sum(one.map((value, at) => value * (other[at] ?? 0)));

function trialsByTask(
  selection: ChangeSelection,
  lab: Pick<Lab, 'trials'>,
  size: number,
  random: Random,
): Map<string, number> {
  const { tasks, criticalTasks } = selection.fit.round;
  const unsettled = selection.all.filter(({ isUnsettled }) => isUnsettled);
  const givenUp = tasksWithOnlyRecentErrors(lab.trials);
  const worths = selection.fit.base.rates().map(({ rate, noise }, task) => {
    const name = tasks[task] ?? '';
    if (givenUp.has(name)) return 0;
    const variance =
      sum(unsettled.map(({ grade }) => grade.estimate.variance[task] ?? 0)) / Math.sqrt(unsettled.length);
    return noise + rate * (criticalTasks.includes(name) ? WORTH.critical : WORTH.passing) + WORTH.variance * variance;
  });
  return allocateTrials(size, tasks, worths, random);
}

/** Those whose latest trials have all ended in errors. */
export function tasksWithOnlyRecentErrors(trials: readonly Trial[]): Set<string> {
  const errorsInARow = new Map<string, number>();
  for (const { task, status } of trials)
    errorsInARow.set(task, status === 'error' ? (errorsInARow.get(task) ?? 0) + 1 : 0);
  return new Set([...errorsInARow].flatMap(([task, errors]) => (errors >= 2 * MAX_ERRORS ? task : [])));
}

/** How many of a batch's trials each task gets, in proportion to what a trial of it is worth. */
export function allocateTrials(
  size: number,
  tasks: readonly string[],
  worths: readonly number[],
  random: Random,
): Map<string, number> {
  const step = sum(worths) / size;
  const counts = new Map<string, number>();
  let reached = random();
  for (const [task, worth] of worths.entries()) {
    const before = Math.floor(reached);
    reached += worth / step;
    if (Math.floor(reached) > before) counts.set(tasks[task] ?? '', Math.floor(reached) - before);
  }
  return counts;
}
