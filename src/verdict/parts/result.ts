// What the trials say of each part, in figures and in words.

import { costEffectInterval } from '../effects/costs.js';
import { chanceAbove } from '../effects/effects.js';
import { scoredCount } from '../policy.js';
import { describeTaskCounts } from '../task-counts.js';
import { type RemovalPlan, removedGroups } from './choose-removals.js';
import { type PartsFit, scoreInterval } from './fit.js';
import { LOSS_BOUND, type ReasonToKeep, savingOfGroup } from './removal.js';
import type { MeasuredPart, PartsResult, PartToMeasure } from './types.js';
import { groupsIn, type PartGroup, partAndItsRules, partIdsIn } from './units.js';

/** The chance from which a task is named as one that a part helps or harms. */
const MOVED = 0.5;
const MAX_NAMED = 3;

const WHY_IT_STAYS: Record<ReasonToKeep, string> = {
  protected: 'It is protected, so it stays.',
  unmeasured: 'It stays.',
  errors: 'It stays, as trials without it ended in errors more often.',
  critical: 'It stays, as a critical task may need it.',
  needed: 'It stays, as some tasks need it.',
  no_saving: 'It stays, as removing it would save next to nothing.',
  nothing_solved: 'It stays, as no trial scored anything, so these tasks could show no loss.',
  unbounded: `It stays, as the trials do not rule out that it is worth ${100 * LOSS_BOUND} points.`,
  needed_with_others: 'It stays, as it may be needed once the other parts are removed.',
  does_not_load: 'It stays, as the lean harness does not load without it.',
  fell_short: 'It stays, as a harness without it and other parts did worse than expected.',
  not_run: 'It stays, as the trials ran out before every task had held up without it and the removed parts.',
};

export function toPartsResult(fit: PartsFit, plan: RemovalPlan, isCutShort: boolean): PartsResult {
  const gone = removedGroups(plan);
  const groups = fit.groups.flatMap(groupsIn);
  const rowsOf = (part: PartToMeasure, section?: string): MeasuredPart[] => {
    // The last is the smallest group that it was measured in.
    const group = groups.findLast(({ parts }) => parts.includes(part));
    if (!group) return [];
    const owner = gone.find(({ parts }) => parts.includes(part));
    const isCarried = !owner && gone.some(({ parts }) => parts.flatMap(partAndItsRules).includes(part));
    const removal = owner && (plan.harmful.includes(owner) ? 'harms' : 'saves');
    const { isScored, fired, ...sides } = fit.recordOf(group);
    const decision =
      isCarried || (owner && owner !== group)
        ? 'It goes with the rules that it was first measured with.'
        : describeDecision(fit, plan, group);
    const row: MeasuredPart = {
      ...{ id: part.id, section, fired, removal },
      score: isScored ? scoreInterval(fit.effectOfRemoving([group]), -1) : undefined,
      cost: isScored ? costIntervalOf(fit, [group], -1) : undefined,
      chanceOfHelping: isScored ? 1 - chanceAbove(fit.effectOfRemoving([group]).score, 0) : undefined,
      trialsWith: sides.with.total,
      trialsWithout: sides.without.total,
      conclusion: fit.conclusionOf(group),
      reason: [describeGrouping(group), describeEffect(fit, group), decision].filter(Boolean).join(' '),
    };
    return [row, ...(part.rules ?? []).flatMap((rule) => rowsOf(rule, part.id))];
  };
  const parts = fit.request.parts.flatMap((part) => rowsOf(part));
  const removed = parts.flatMap(({ id }) => (partIdsIn(gone).includes(id) ? id : []));
  if (gone.length === 0) return { parts, removed, isCutShort };
  const effect = {
    score: scoreInterval(fit.effectOfRemoving(gone, []), 1),
    cost: costIntervalOf(fit, gone, 1),
  };
  return { parts, removed, lean: effect, isCutShort };
}

function costIntervalOf(fit: PartsFit, groups: readonly PartGroup[], sign: 1 | -1) {
  const cost = fit.costWithout(groups);
  return cost && costEffectInterval(cost, sign);
}

function describeGrouping({ parts }: PartGroup): string | undefined {
  return parts.length > 1
    ? `Measured as one of ${parts.length} rules of its section that were left out together.`
    : undefined;
}

function describeEffect(fit: PartsFit, group: PartGroup): string {
  const { fired, isScored, without } = fit.recordOf(group);
  const conclusion = fit.conclusionOf(group);
  if (conclusion === 'not_exercised')
    return fired
      ? `It fired in none of ${fired.of} trials, so these tasks say nothing of it. It stays.`
      : 'No trace shows that it fired, so these tasks say nothing of it. It stays.';
  if (!isScored && group.pieces.length > 0) return 'It was never left out whole.';
  if (!isScored)
    return scoredCount(without.total) === 0 && without.total.errors > 0
      ? 'It could not be measured: every trial without it ended in an error.'
      : 'It could not be measured: no trials were scored both with it and without it.';
  const { rose, fell } = fit.effectOfRemoving([group]);
  const finding = {
    helps: 'The score is higher with it.',
    harms: 'The score is lower with it.',
    no_detectable_effect: 'The trials show no effect on the score as a whole.',
  }[conclusion];
  return [finding, describeMovedTasks(fit, group, fell, 'helps'), describeMovedTasks(fit, group, rose, 'harms')]
    .filter(Boolean)
    .join(' ');
}

function describeMovedTasks(
  fit: PartsFit,
  group: PartGroup,
  chances: Float64Array,
  verb: 'helps' | 'harms',
): string | undefined {
  const record = fit.recordOf(group);
  const tasks = fit.request.tasks.filter((_, at) => (chances[at] ?? 0) >= MOVED);
  const named = tasks.slice(0, MAX_NAMED).map((task) => {
    const counts = { task, before: record.without.tallyOf(task), after: record.with.tallyOf(task) };
    return `${task} (${describeTaskCounts(counts, verb === 'helps' ? 'fixed' : 'broke')})`;
  });
  const more = tasks.length > MAX_NAMED ? ` and ${tasks.length - MAX_NAMED} more` : '';
  return tasks.length > 0 ? `It ${verb} ${named.join(', ')}${more}.` : undefined;
}

function describeDecision(fit: PartsFit, plan: RemovalPlan, group: PartGroup): string | undefined {
  if (plan.saving.includes(group)) {
    const saving = (100 * savingOfGroup(fit, group)).toFixed(1);
    return `Removing it saves about ${saving}% of a trial's cost, and it is unlikely to be worth ${100 * LOSS_BOUND} points of score more than it costs.`;
  }
  if (plan.harmful.includes(group)) return group.pieces.length > 0 ? 'No one rule could be singled out.' : undefined;
  if (group.pieces.length > 0) return 'Its rules are judged apart.';
  const obstacle = plan.obstacles.get(group);
  return obstacle && fit.conclusionOf(group) !== 'helps' && fit.conclusionOf(group) !== 'not_exercised'
    ? WHY_IT_STAYS[obstacle]
    : undefined;
}
