// Two harnesses on the same tasks. compare, ablate, transfer and the confirmation of prune are all made of this.

import { rewardsOf, talliesOf } from '../../../evaluation/store/results.js';
import { linkTo, type TrialResult } from '../../../evaluation/store/store.js';
import { harnessId, type Snapshot } from '../../../harness/snapshot.js';
import { labTrialOf } from '../../../run/judging/round-lab.js';
import { harnessAsStoredIn } from '../../../run/secrets/former-ids.js';
import { type PairedScores, pairedScoresOf } from '../../../run/trials/paired-scores.js';
import { paidTrials, type RunWithModel } from '../../../run/trials/trials.js';
import { BudgetSpent, InfrastructureError } from '../../../support/errors.js';
import { listSome } from '../../../support/text/text.js';
import { formatLink } from '../../../trace/link.js';
import { sum } from '../../../verdict/intervals.js';
import { type Lab, NO_TRIALS, scoredCount, type Tally } from '../../../verdict/policy.js';
import { judgeTwoHarnesses, SECOND_HARNESS, type TwoHarnessVerdict } from '../../../verdict/two-harnesses.js';
import { type Reuse, reuseAmong } from './reused-trials.js';

interface TaskCounts {
  task: string;
  before: Tally;
  after: Tally;
}

export interface HarnessComparison extends PairedScores {
  conclusion: TwoHarnessVerdict['conclusion'];
  tasks: number;
  /** The tasks shown to differ, with all their trials, and a link to a failure on the worse side. */
  differences: (TaskCounts & { trace?: string; mean_reward?: { before: number; after: number } })[];
  /** The tasks on which most trials of a side ended in errors, so that little is known of them. */
  obscured: TaskCounts[];
  /** They count in the scores and the cost, and not in what the run spent. */
  reused?: Reuse;
  /** The budget ran out while some tasks were still in doubt. */
  is_cut_short?: boolean;
}

interface ComparisonOptions {
  /** A budget that covers the first trials, and not all that follow, still gives a conclusion. */
  mayStopEarly?: boolean;
}

/** The scores and intervals are of the first `k` trials of each task. The conclusion also rests on those that follow. */
export async function compareHarnesses(
  context: RunWithModel,
  label: string,
  from: Snapshot,
  to: Snapshot,
  { mayStopEarly }: ComparisonOptions = {},
): Promise<HarnessComparison> {
  const source = paidTrials(context, { isPartial: true });
  const [a, b] = [harnessAsStoredIn(context, from), harnessAsStoredIn(context, to)];
  const { k, critical_tasks: critical = [] } = context.config;
  const tasks = context.tasks.map(({ name }) => name);
  const wanted = Array.from({ length: k }, (_, index) =>
    tasks.flatMap((task) => [a, b].map((files) => ({ files, task, n: index + 1 }))),
  );
  const first = await source(label, wanted.flat());
  const seen = new Map(first.map((trial) => [formatLink(linkTo(trial)), trial]));
  const of = (files: Snapshot, trials: Iterable<TrialResult>) => {
    const id = harnessId(files);
    return [...trials].filter(({ harness }) => harness === id);
  };
  const challenger = harnessId(b);
  const asTrial = (trial: TrialResult) => labTrialOf(trial, trial.harness === challenger ? [SECOND_HARNESS] : []);
  let isCutShort: true | undefined;
  const lab: Pick<Lab, 'roll'> = {
    async roll(batch) {
      const more = batch.map(({ changes, task, n = 1 }) => ({ files: changes.length > 0 ? b : a, task, n }));
      // The likeliest tasks come first, each with a trial of both sides, so a shorter batch is still of use.
      for (let size = more.length; size > 0; size -= 2) {
        try {
          const trials = await source('More trials where the result is unclear', more.slice(0, size));
          for (const trial of trials) seen.set(formatLink(linkTo(trial)), trial);
          return trials.map(asTrial);
        } catch (error) {
          if (!mayStopEarly || !(error instanceof BudgetSpent)) throw error;
        }
      }
      isCutShort = true;
      return undefined;
    },
  };
  const criticalTasks = critical.filter((task) => tasks.includes(task));
  const { conclusion, gained, lost } = await judgeTwoHarnesses(
    { tasks, criticalTasks, first: first.map(asTrial) },
    lab,
  );

  const [before, after] = [of(a, seen.values()), of(b, seen.values())];
  const [was, is] = [talliesOf(before), talliesOf(after)];
  const countsOf = (task: string) => ({ task, before: was.get(task) ?? NO_TRIALS, after: is.get(task) ?? NO_TRIALS });
  const obscured = tasks
    .map(countsOf)
    .filter((counts) => [counts.before, counts.after].some((tally) => tally.errors > scoredCount(tally)));
  if (obscured.length === tasks.length) {
    const cause = [...seen.values()].findLast(({ status }) => status === 'error')?.reason;
    throw new InfrastructureError(
      `Errors kept every task from being compared: ${cause}\nRun the same command to try those trials again.`,
    );
  }
  const differences = [...lost, ...gained].map((task) => {
    const failure = (lost.includes(task) ? after : before).find((each) => each.task === task && each.status === 'fail');
    const trace = failure && formatLink(linkTo(failure));
    const meanOf = (trials: TrialResult[]) => {
      const rewards = rewardsOf(trials.filter((each) => each.task === task));
      return sum(rewards) / Math.max(1, rewards.length);
    };
    return { ...countsOf(task), trace, mean_reward: { before: meanOf(before), after: meanOf(after) } };
  });
  const reused = reuseAmong(first, { a: harnessId(a), b: harnessId(b) });
  const paired = pairedScoresOf(of(a, first), of(b, first));
  return { conclusion, tasks: tasks.length, ...paired, differences, obscured, reused, is_cut_short: isCutShort };
}

/** A gate must not open because errors hid a regression. A task that neither side can run counts only if critical. */
export function refuseHiddenRegression({ conclusion, obscured }: HarnessComparison, critical: readonly string[]): void {
  const hidden = obscured.filter(({ task, before, after }) => {
    if (scoredCount(before) + scoredCount(after) === 0) return critical.includes(task);
    return (before.passes > 0 || before.failures === 0) && (after.failures > 0 || after.passes === 0);
  });
  if (conclusion === 'worse' || hidden.length === 0) return;
  throw new InfrastructureError(
    `Errors kept ${listSome(hidden.map(({ task }) => task))} from being compared, so a regression could go unseen.\n` +
      'Run the same command to try those trials again, or start over without the tasks by --exclude-task.',
  );
}
