// Puts what is known of a change into a verdict, in words and figures.

import { describeChance, describeInterval } from '../../support/text/intervals.js';
import { count, listSome } from '../../support/text/text.js';
import { costEffectInterval } from '../effects/costs.js';
import { mixtureInterval, mixtureMean } from '../effects/effects.js';
import {
  type ChangeEffect,
  DEPENDS_ON_REVERTED,
  DEPENDS_ON_REVERTED_VERDICT,
  idsOf,
  type Judgement,
  outOfBudgetJudgement,
  revertWithoutTrials,
  scoredCount,
} from '../policy.js';
import { type ChangeGrade, REGRESSED_CHANCE, type Refutation } from './grade.js';
import type { CandidateChange, ChangeSelection } from './selection.js';

/** The chance from which a task is said to have moved, if that was predicted and if not; to have stayed put; and to be worth showing. */
const NAMING = { predicted: 0.5, unforeseen: REGRESSED_CHANCE, unmoved: 0.15, suspected: 0.25 };

/** While rounds are left, a change is called kept only from this chance, or close cases would flip with every batch. */
const KEPT_EARLY = 0.8;

const REFUTATION_REASONS: Record<Refutation, string> = {
  breaks_critical: 'it breaks a critical task',
  breaks_tasks: 'it breaks other tasks',
  harms: 'it does more harm than good',
  no_gain: 'it gains nothing worthwhile on these tasks',
  too_costly: 'it does not repay what it costs',
};

/** How the run's last step went for a change. */
interface FinalStep {
  wasChosen: boolean;
  /** Tasks that errors kept from being scored with the chosen changes. */
  hidden: readonly string[];
  /** Those that could not be scored without them either. */
  unscored: readonly string[];
}

type Decision = Pick<
  Judgement,
  'verdict' | 'outcome' | 'confidence' | 'reason' | 'cause' | 'isCutShort' | 'isBlockedByErrors' | 'isSuspect'
>;

/** With no `finalStep`, later trials may revise the verdict. */
export function toJudgement(candidate: CandidateChange, selection: ChangeSelection, finalStep?: FinalStep): Judgement {
  const { id, revertReason, record, expectedFixes, atRisk, isForCost } = candidate;
  if (record.with.tasks.length === 0 && revertReason)
    return { ...revertWithoutTrials(id, 'unproven', DEPENDS_ON_REVERTED), ...DEPENDS_ON_REVERTED_VERDICT };
  if (record.with.tasks.length === 0 && finalStep) return outOfBudgetJudgement(id);

  const isOutdone = finalStep && !candidate.isChosen && candidate.conflicts.length > 0;
  const grade = revertReason === 'refuted' || isOutdone ? candidate.alone : candidate.grade;
  const { tasks } = selection.fit.round;
  const { rose, fell } = grade.estimate;
  const tried = (holds: (index: number, task: string) => boolean) =>
    tasks.filter((task, index) => record.with.rewardsOf(task).length > 0 && holds(index, task));
  const isNamed = (task: string) => expectedFixes.includes(task);
  const dependants = candidate.isChosen ? selection.chosen.filter(({ needs }) => needs?.includes(id)) : [];
  const isFixedByDependant = (index: number) =>
    dependants.some((other) => (other.grade.estimate.rose[index] ?? 0) >= NAMING.predicted);
  const findings = {
    fixesVerified: tried((index, task) => isNamed(task) && (rose[index] ?? 0) >= NAMING.predicted),
    falsePredictions: tried((index, task) => isNamed(task) && (rose[index] ?? 0) < NAMING.unmoved),
    unexpectedFixes: tried((index, task) => !isNamed(task) && (rose[index] ?? 0) >= NAMING.unforeseen),
    regressions: tried((index) => (fell[index] ?? 0) >= REGRESSED_CHANCE && !isFixedByDependant(index)),
  };
  const suspected = tried((index, task) => (fell[index] ?? 0) >= NAMING.suspected || record.broken.includes(task));
  const counts = [...new Set([...expectedFixes, ...atRisk, ...findings.unexpectedFixes, ...suspected])].map((task) => ({
    task,
    before: record.without.tallyOf(task),
    after: record.with.tallyOf(task),
  }));
  const effect = record.isScored && record.fired?.trials !== 0 ? effectOf(candidate, grade) : undefined;
  const decision = decide(candidate, selection, { ...findings, suspected }, finalStep);
  const verdict = decision.verdict === 'keep' && findings.regressions.length > 0 ? 'partial' : decision.verdict;
  const sentences = [
    decision.reason,
    ...(findings.regressions.length > 0 ? [`Regressed: ${listSome(findings.regressions)}.`] : []),
    ...(decision.outcome === 'kept' && finalStep?.unscored.length
      ? [`Errors left ${listSome(finalStep.unscored)} unscored, with it and without.`]
      : []),
    ...(effect ? describeEffect(effect, isForCost) : []),
    ...(effect && grade.isOnlyOnNamed
      ? ['The gain is on the tasks that it was written for, so it does not count as proven.']
      : []),
    ...(record.fired?.trials ? [`It fired in ${record.fired.trials} of ${count(record.fired.of, 'trial')}.`] : []),
  ];
  return { id, ...decision, verdict, reason: sentences.join(' '), ...findings, counts, effect, fired: record.fired };
}

function decide(
  candidate: CandidateChange,
  { all, chosen, fit: { round } }: ChangeSelection,
  { regressions, suspected }: Record<'regressions' | 'suspected', string[]>,
  finalStep?: FinalStep,
): Decision {
  const { revertReason, record, alone, grade, isChosen, neededBy, conflicts, clash, obstacle, isUnsettled, isForCost } =
    candidate;
  const revert = (outcome: Decision['outcome'], reason: string) => ({ verdict: 'revert' as const, outcome, reason });
  const blocked = (tasks: readonly string[]) => ({
    ...revert('unproven', `Unproven: errors left ${listSome(tasks)} unscored.`),
    isBlockedByErrors: true,
  });
  if (isChosen && (finalStep || (grade.chance >= KEPT_EARLY && candidate.needs?.length === 0))) {
    const dependants = all.filter(({ id }) => neededBy.includes(id));
    const confidence = dependants[0]?.grade.confidence ?? grade.confidence;
    const claim = `${confidence === 'proven' ? 'Proven' : 'Likely'} to ${isForCost ? 'cost less' : 'help'}`;
    const part =
      dependants.length > 0 ? `${listSome(neededBy)}, which needs it` : 'the harness that was run on every task';
    const reason = grade.isChosen && finalStep?.wasChosen !== false ? `${claim}.` : `${claim} as a part of ${part}.`;
    return { verdict: 'keep', outcome: 'kept', confidence, reason };
  }
  if (revertReason === 'unsupported') return DEPENDS_ON_REVERTED_VERDICT;
  if (revertReason === 'errors') return blocked(record.hidden);
  if (revertReason === 'refuted' && alone.refutation) {
    if (isForCost && alone.refutation === 'no_gain') return revert('refuted', 'Refuted: it does not cost less.');
    const isBroken = regressions.length > 0 && (alone.refutation === 'no_gain' || alone.refutation === 'harms');
    return revert('refuted', `Refuted: ${REFUTATION_REASONS[isBroken ? 'breaks_tasks' : alone.refutation]}.`);
  }
  if (revertReason === 'silent' || (finalStep && record.fired?.trials === 0))
    return revert('unproven', `It never fired in ${count(record.fired?.of ?? 0, 'trial')}, so its trigger failed.`);
  const beside = `beside ${listSome(idsOf(chosen))}`;
  if (revertReason === 'outdone' && grade.refutation)
    return revert('outdone', `Outdone: it helps alone, but ${beside} ${REFUTATION_REASONS[grade.refutation]}.`);
  if (!finalStep) {
    const silence = record.fired?.trials === 0 ? ` It has not fired in ${count(record.fired.of, 'trial')} so far.` : '';
    return { verdict: 'partial', outcome: 'open', reason: `Open: later trials will tell more.${silence}` };
  }

  if (finalStep.wasChosen && finalStep.hidden.length > 0) return blocked(finalStep.hidden);
  if (finalStep.wasChosen) {
    const reason = 'Unproven: the budget ran out before a harness with it had been run on every task.';
    return { ...revert('unproven', reason), isCutShort: true };
  }
  if (clash) {
    const partners = clash.changes.filter((id) => id !== candidate.id);
    const [both, one] = [clash.withBoth, clash.withOne].map((tally) => `${tally.passes} of ${scoredCount(tally)}`);
    return revert(
      'outdone',
      `Outdone: it helps, but together with ${listSome(partners)} it breaks ${listSome(clash.tasks)}. ` +
        `There, ${both} trials passed with both changes, and ${one} with one.`,
    );
  }
  if (conflicts.length > 0) return revert('outdone', `Outdone: it cannot be merged with ${listSome(conflicts)}.`);
  if (obstacle === 'overload')
    return revert('outdone', 'Outdone: a harness with all the helpful changes did worse than one with none.');
  const addsNothing = obstacle === 'no_own_gain' ? record.gained.size > 0 : alone.isChosen && !grade.isChosen;
  if (addsNothing && !isUnsettled) return revert('outdone', `Outdone: it adds nothing ${beside}.`);
  if (grade.isSuspect) {
    const names = suspected.map((task) => (round.criticalTasks.includes(task) ? `${task} (critical)` : task));
    const reason = `Unproven: it may break ${listSome(names) || 'other tasks'}.`;
    return { ...revert('unproven', reason), isCutShort: isUnsettled, isSuspect: suspected.length > 0 };
  }
  const shortfall = obstacle
    ? `no task did better with it${addsNothing ? ` ${beside}` : ''}`
    : whyUnproven(grade, round.keep);
  return { ...revert('unproven', `Unproven: ${shortfall}.`), isCutShort: isUnsettled };
}

function whyUnproven({ estimate, chance, worth, isChosen, isPromising }: ChangeGrade, keep: string): string {
  if (isChosen) return 'it helps, but not with the changes that it needs or that are kept';
  if (chance > 0.5 && worth <= 0 && mixtureMean(estimate.score) > 0) return 'it is not expected to repay what it costs';
  return keep === 'proven' && isPromising ? 'only a proven change is kept' : 'it is not likely enough to help';
}

function effectOf({ record }: CandidateChange, { estimate, cost, chance }: ChangeGrade): ChangeEffect {
  return {
    score: mixtureInterval(estimate.score),
    cost: cost && costEffectInterval(cost),
    chance_of_helping: chance,
    trials_with: record.with.total,
    trials_without: record.without.total,
  };
}

function describeEffect(
  { score, cost, chance_of_helping, trials_with, trials_without }: ChangeEffect,
  isForCost?: boolean,
) {
  const trials = `${count(scoredCount(trials_with), 'trial')} with it and ${scoredCount(trials_without)} without`;
  const costs = cost ? [`Cost: ${describeInterval(cost, '%')}.`] : [];
  const scores = [`Score: ${describeInterval(score)}.`];
  return [
    `Its chance of helping is ${describeChance(chance_of_helping)}, from ${trials}.`,
    ...(isForCost ? [...costs, ...scores] : [...scores, ...costs]),
  ];
}
