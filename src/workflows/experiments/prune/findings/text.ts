// The words for what pruning found. The report's pages use this too, so it loads nothing of Node's.

import { describeInterval } from '../../../../support/text/intervals.js';
import { count } from '../../../../support/text/text.js';
import { CONCLUSION_WORDS } from '../../comparison/text.js';
import type { PartFacts } from '../harness-parts.js';
import type { PrunePlan } from '../plan/plan.js';
import type { LeanConfirmation, PartFinding, PruneFindings, PruneOutcome } from './types.js';

/** In the order that they are shown in. */
export const PART_CONCLUSIONS = ['harms', 'helps', 'no_detectable_effect', 'not_exercised'] as const;

export const EFFECTS_NOTE =
  'Each effect is that of having the part, with a 95% interval, on the tasks that were measured. ' +
  '"No detectable effect" does not show that a part is idle: its interval says how much it could be worth.';

const KINDS: Record<string, string> = { mcp_server: 'MCP server', sub_agent: 'sub-agent' };
export const describePartKind = (kind: string) => KINDS[kind] ?? kind;
export const describeConclusion = (conclusion: string) => conclusion.replaceAll('_', ' ');
export const formatPartLocation = ({ file, line }: Pick<PartFacts, 'file' | 'line'>) =>
  line ? `${file}:${line}` : file;

/** By conclusion, and otherwise as the harness has them. */
export function inShownOrder(parts: readonly PartFinding[]): PartFinding[] {
  const rank = ({ conclusion }: PartFinding) => PART_CONCLUSIONS.indexOf(conclusion);
  return parts.toSorted((a, b) => rank(a) - rank(b));
}

export function countConclusions(parts: readonly PartFinding[]) {
  const counts = PART_CONCLUSIONS.map((each) => [each, parts.filter(({ conclusion }) => conclusion === each).length]);
  return Object.fromEntries(counts) as Record<PartFinding['conclusion'], number>;
}

export function describeConclusionCounts(counts: ReturnType<typeof countConclusions>): string {
  const { harms, helps, no_detectable_effect: idle, not_exercised: unused } = counts;
  const told = [
    count(harms, 'harms', 'harm'),
    count(helps, 'helps', 'help'),
    `${count(idle, 'has', 'have')} no detectable effect`,
    `${count(unused, 'was', 'were')} not exercised`,
  ];
  return `Of ${count(harms + helps + idle + unused, 'part')}, ${told.slice(0, -1).join(', ')} and ${told.at(-1)}.`;
}

export function describePartStatus({ removal, removed, protection }: PartFinding): string {
  if (removal) return removed ? 'removed' : 'to remove';
  return protection ? 'protected' : 'stays';
}

export function whyKept({ id, protection, conclusion }: Pick<PartFinding, 'id' | 'protection' | 'conclusion'>): string {
  const harm = conclusion === 'harms' ? ', even one that harms' : '';
  if (protection === 'protect') return `ahe removes no part that protect in ahe.yaml matches${harm}.`;
  if (protection === 'permission') return `ahe removes no part that holds a permission rule${harm}.`;
  const byName = ` --remove ${id} removes it.`;
  if (protection === 'secret')
    return `It holds a secret that would be lost, and no such part is removed by default${harm}.${byName}`;
  if (protection) return `It is a prohibition or a safeguard, and none is removed by default${harm}.${byName}`;
  return {
    helps: 'It helps.',
    harms: `It harms, but the trials do not show that the harness can do without it.${byName}`,
    no_detectable_effect: 'The trials do not show both a real saving and a bounded loss.',
    not_exercised: `These tasks never exercised it, so they cannot say that it is idle.${byName}`,
  }[conclusion];
}

export function describeLean({
  parts,
  tokens_saved_per_call: tokens,
  score,
  cost,
}: NonNullable<PruneFindings['lean']>) {
  return [
    `The lean harness lacks ${count(parts, 'part')}, and about ${count(tokens, 'token')} of each call.`,
    score && `On the training tasks, that changes the score by ${describeInterval(score)}.`,
    cost && `It changes the cost of a trial by ${describeInterval(cost, '%')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** `parts` is how many are to go. */
export function describePruneOutcome(outcome: PruneOutcome, parts: number): string {
  if (parts === 0) return 'No part is to be removed.';
  const them = count(parts, 'part');
  return {
    measured: `--apply or --branch would remove ${them}.`,
    nothing_to_remove: 'No part is to be removed.',
    removed: `${count(parts, 'part was', 'parts were')} removed.`,
    worse: `Nothing was removed: without ${them}, the harness did worse than the original.`,
    unconfirmed: `Nothing was removed: the budget ran out before the harness without ${them} was confirmed.`,
    undelivered: `Nothing was removed: the harness without ${them} was confirmed, but could not be written.`,
  }[outcome];
}

export function describeConfirmingTasks({ on, tasks }: Pick<LeanConfirmation, 'on' | 'tasks'>): string {
  return on === 'held_out'
    ? count(tasks, 'held-out task')
    : `fresh trials of the ${count(tasks, 'training task')}, as no task is held out`;
}

export function describeConfirmation(confirmation: LeanConfirmation): string {
  const finding = CONCLUSION_WORDS[confirmation.conclusion];
  const result = `The lean harness against the original, on ${describeConfirmingTasks(confirmation)}: ${finding}.`;
  return [result, ...confirmationCaveats(confirmation)].join(' ');
}

export function confirmationCaveats({ before, after }: Pick<LeanConfirmation, 'before' | 'after'>): string[] {
  return before.mean_reward === 0 && after.mean_reward === 0
    ? ['No trial passed with either harness, so this check could not have shown a loss.']
    : [];
}

export function describeStart(plan: PrunePlan): string {
  const { parts, tasks, held_out: heldOut, rollouts, cap, continues, limited_by: unit = 'trials' } = plan;
  if (continues?.is_measured)
    return 'The parts have been measured, and those trials are used again. A new name for --run starts again.';
  const rest = heldOut > 0 ? `, with ${heldOut} more held out` : '';
  const limit = cap
    ? ` With no budget, the run is capped at ${count(cap.trials, 'trial')}, its confirmation included.`
    : '';
  const isGuess = unit !== 'trials' && plan.per_rollout.assumed;
  const size = isGuess
    ? 'The first trials will show how many the budget buys.'
    : `Expect up to ${count(rollouts.total, 'trial')}.`;
  return `Measuring ${count(parts.length, 'part')} on ${count(tasks, 'task')}${rest}. ${size}${limit}`;
}

export function describeShortfall({
  least_trials: least,
  limited_by: unit,
  per_rollout: each,
  tasks,
}: PrunePlan): string {
  const amount = { trials: least, usd: least * (each.usd ?? 0), minutes: least * each.minutes }[unit ?? 'trials'];
  return (
    `The budget is too small to show anything. With ${count(tasks, 'training task')} this takes at least ${count(least, 'trial')}: ` +
    `pass a --budget-${unit ?? 'trials'} of ${Math.ceil(100 * amount) / 100} or more, or use fewer tasks with --task.`
  );
}
