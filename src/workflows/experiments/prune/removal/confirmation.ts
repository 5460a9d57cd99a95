// The lean harness against the original, on trials that played no part in choosing it.

import { harnessId, type Snapshot } from '../../../../harness/snapshot.js';
import { FINAL_LINK_PREFIX } from '../../../../run/log/activity.js';
import { readSpending } from '../../../../run/log/log.js';
import type { Run } from '../../../../run/run.js';
import { BudgetSpent } from '../../../../support/errors.js';
import { formatLink, replaceLinks } from '../../../../trace/link.js';
import { Z } from '../../../../verdict/intervals.js';
import { compareHarnesses, type HarnessComparison, refuseHiddenRegression } from '../../comparison/comparison.js';
import { readComparisons, saveComparisons } from '../../comparison/file.js';
import type { PruneContext } from '../context.js';
import { describeConfirmingTasks } from '../findings/text.js';
import type { LeanConfirmation, PruneFindings } from '../findings/types.js';
import { confirmationK } from '../plan/sizing.js';

const taskSetOf = ({ state }: Run): LeanConfirmation['on'] => (state.inputs.held_out ? 'held_out' : 'training');

export async function storedConfirmation(run: Run, lean: string): Promise<LeanConfirmation | undefined> {
  const { comparison } = (await readComparisons(run))?.find((each) => each.comparison?.after.harness === lean) ?? {};
  return comparison ? { ...comparison, on: taskSetOf(run) } : undefined;
}

/** Throws `BudgetSpent` if the budget does not cover the first trials. */
export async function confirmLeanHarness(context: PruneContext, lean: Snapshot): Promise<LeanConfirmation> {
  const { run, config, budget, size, harness, emit } = context;
  const tasks = context.heldOut.length > 0 ? context.heldOut : context.tasks;
  const k = run.state.pruning?.confirmation_k ?? confirmationK(size, budget.room);
  const place = describeConfirmingTasks({ on: taskSetOf(run), tasks: tasks.length });
  const final = { ...context, tasks, evaluator: context.finalEvaluator, config: { ...config, k } };

  if (run.state.pruning?.confirmation_k === undefined) {
    if (budget.room < 2 * k * tasks.length)
      throw new BudgetSpent(await describeMissingTrials(context, 2 * tasks.length));
    await run.save({ pruning: { ...run.state.pruning, confirmation_k: k } });
  }
  emit({ type: 'notice', message: `Confirming the lean harness against the original on ${place}.` });
  const found = await compareHarnesses(final, 'Original against lean', harness.outline.files, lean, {
    mayStopEarly: true,
  });
  refuseHiddenRegression(found, config.critical_tasks ?? []);
  const differences = found.differences.map((each) => ({
    ...each,
    trace:
      each.trace &&
      replaceLinks(each.trace, (link) => formatLink({ ...link, harness: FINAL_LINK_PREFIX + link.harness })),
  }));
  const comparison = { ...found, differences };
  const id = harnessId(lean);
  const others = (await readComparisons(run))?.filter((each) => each.comparison?.after.harness !== id) ?? [];
  const title = `The lean harness ${id} against the original, on ${place}`;
  await saveComparisons(run, [{ title, comparison }, ...others]);
  return { ...comparison, on: taskSetOf(run) };
}

async function describeMissingTrials({ run, budget }: PruneContext, least: number): Promise<string> {
  const { trials } = await readSpending(run.dir);
  const fix = budget.isMetered
    ? 'Raise it, and run the same command'
    : `Pass a --budget-trials of ${trials + least} or more`;
  return `Confirming the lean harness takes at least ${least} trials, and the run's budget has room for ${budget.room} after the ${trials} so far. ${fix}.`;
}

/** Tasks that it gains do not make up for those that it loses, unless they keep the score level. */
export function isWorse({ conclusion, intervals }: HarnessComparison): boolean {
  return conclusion === 'worse' || (conclusion === 'mixed' && intervals.these_tasks.estimate < 0);
}

/** What `--apply` would still remove, and the flags that ask for just that. Nothing, once a confirmation has refuted it. */
export function pendingRemoval(
  { outcome, parts }: Pick<PruneFindings, 'outcome' | 'parts'>,
  confirmation?: HarnessComparison | null,
) {
  const due = parts.filter(({ removal, removed }) => removal && !removed);
  if (outcome !== 'measured' || due.length === 0 || (confirmation && isWorse(confirmation))) return undefined;
  const named = parts.flatMap(({ id, removal }) => (removal === 'named' ? ['--remove', id] : []));
  return { parts: due.length, flags: ['--apply', ...named] };
}

/** It trails by a standard error or more, and the budget ran out before the trials that would settle that. */
export function isInDoubt({ is_cut_short, intervals }: HarnessComparison): boolean {
  const { estimate, high } = intervals.these_tasks;
  return Boolean(is_cut_short) && -estimate >= (high - estimate) / Z[97.5];
}
