import { listSome } from '../support/text/text.js';
import {
  DEPENDS_ON_REVERTED_VERDICT,
  idsOf,
  type Judgement,
  type Lab,
  ordersFor,
  outOfBudgetJudgement,
  type Prediction,
  type Round,
  type ShippedPolicy,
  type Tally,
  tallyOf,
} from './policy.js';
import { taskCountsOf } from './task-counts.js';

type Scores = ReadonlyMap<string, Tally>;
type Decision = Pick<Judgement, 'verdict' | 'reason' | 'isBlockedByErrors'>;

/** One evaluation of a harness, beside the one before its changes. */
export interface EvaluationPair {
  before?: Scores;
  after: Scores;
  regressions: readonly string[];
  fixed: readonly string[];
}

/** The rule of HARNESS.md v1.0: each change is judged by the tasks that flip in one evaluation. */
export const specPolicy: ShippedPolicy<'spec'> = {
  name: 'spec',
  summary: 'goes by which tasks pass in one evaluation',
  prompt: 'evolver/judging-spec',
  isPooled: false,
  leastTrials: ({ tasks, k }) => tasks * k,
  plan: ({ tasks, k, rounds, room }) => ({
    rounds: Math.max(0, Math.min(rounds, Math.floor(room / (tasks * k)))),
    perRound: tasks * k,
    closing: 0,
  }),
  async judge(round, lab) {
    const before = await evaluate(round, lab, []);
    const judgements = new Map<string, Judgement>();
    // What is left after a revert is a new harness, and must earn its own verdicts.
    for (let remaining = round.changes.filter(({ closed }) => !closed); remaining.length > 0; ) {
      const after = await evaluate(round, lab, idsOf(remaining));
      if (!before || !after) {
        for (const { id } of remaining) judgements.set(id, outOfBudgetJudgement(id));
        break;
      }
      const judged = judgeEvaluation(remaining, compareEvaluations(before, after), round.criticalTasks);
      const compatible = await lab.compatibleAmong(idsOf(judged.filter(({ verdict }) => verdict !== 'revert')));
      for (const each of judged) {
        const hasFallen = each.verdict !== 'revert' && !compatible.includes(each.id);
        judgements.set(each.id, hasFallen ? { ...each, ...DEPENDS_ON_REVERTED_VERDICT } : each);
      }
      if (compatible.length === remaining.length) break;
      remaining = remaining.filter(({ id }) => compatible.includes(id));
    }
    return { judgements: [...judgements.values()], isFinal: true };
  },
};

async function evaluate({ tasks, k }: Round, lab: Lab, changes: readonly string[]): Promise<Scores | undefined> {
  const trials = await lab.roll(ordersFor({ changes, tasks, k }));
  const statusesOf = (task: string) => trials?.flatMap((trial) => (trial.task === task ? trial.status : [])) ?? [];
  return trials && new Map(tasks.map((task) => [task, tallyOf(statusesOf(task))]));
}

/** A task passes when all of its scored trials do. One that has only errors neither passes nor fails. */
const passes = (tally?: Tally) => tally !== undefined && tally.passes > 0 && tally.failures === 0;
const fails = (tally?: Tally) => tally !== undefined && tally.failures > 0;

export function compareEvaluations(before: Scores, after: Scores): EvaluationPair {
  const tasks = [...after.keys()];
  return {
    before,
    after,
    regressions: tasks.filter((task) => passes(before.get(task)) && fails(after.get(task))),
    fixed: tasks.filter((task) => fails(before.get(task)) && passes(after.get(task))),
  };
}

export function judgeEvaluation(
  changes: readonly Prediction[],
  comparison: EvaluationPair,
  criticalTasks: readonly string[],
): Judgement[] {
  const { after } = comparison;
  const predicted = new Set(changes.flatMap((change) => change.expectedFixes));
  const risked = new Set(changes.flatMap((change) => change.atRisk));
  const hidden = hiddenRegressions(comparison);
  return changes.map((change) => {
    const isCritical = (task: string) => criticalTasks.includes(task);
    const regressions = comparison.regressions.filter(
      (task) => change.atRisk.includes(task) || isCritical(task) || !risked.has(task),
    );
    const findings = {
      fixesVerified: change.expectedFixes.filter((task) => passes(after.get(task))),
      falsePredictions: change.expectedFixes.filter((task) => fails(after.get(task))),
      unexpectedFixes: comparison.fixed.filter((task) => !predicted.has(task)),
      regressions,
    };
    const harmIf = (tasks: readonly string[]) =>
      describeHarm(change, tasks, isCritical, (task) => predicted.has(task) || risked.has(task));
    const harm = harmIf(regressions);
    const named = [...change.expectedFixes, ...change.atRisk, ...regressions, ...findings.unexpectedFixes];
    const counts = taskCountsOf(named, comparison);
    const decision = harm ? { verdict: 'revert' as const, reason: harm } : judgeFixes(change, findings, comparison);
    const isInDoubt = decision.verdict !== 'revert' && harmIf([...regressions, ...hidden]) !== undefined;
    const ruling: Decision = isInDoubt ? unproven(hidden) : decision;
    const outcome = ruling.isBlockedByErrors ? 'unproven' : ruling.verdict === 'revert' ? 'refuted' : 'kept';
    return { id: change.id, ...ruling, outcome, ...findings, counts };
  });
}

/** Tasks that errors left unscored on one side, and that may have regressed unseen. */
function hiddenRegressions({ before, after }: EvaluationPair): string[] {
  const isUnscored = (tally?: Tally) => tally !== undefined && !passes(tally) && !fails(tally);
  return [...after.keys()].filter((task) => {
    const [was, is] = [before?.get(task), after.get(task)];
    return (passes(was) && isUnscored(is)) || (isUnscored(was) && fails(is));
  });
}

function unproven(tasks: readonly string[]) {
  const reason = `Unproven: errors left ${listSome(tasks)} unscored.`;
  return { verdict: 'revert' as const, reason, isBlockedByErrors: true };
}

function describeHarm(
  change: Prediction,
  regressions: readonly string[],
  isCritical: (task: string) => boolean,
  isNamed: (task: string) => boolean,
): string | undefined {
  const critical = regressions.filter(isCritical);
  if (critical.length > 0) return `A critical task regressed: ${listSome(critical)}.`;
  if (change.isForCost && change.expectedFixes.length === 0 && regressions.length > 0)
    return `It was only meant to save tokens, and a task regressed: ${listSome(regressions)}.`;
  const foreseen = regressions.filter((task) => change.atRisk.includes(task));
  if (foreseen.length > 0) return `A task that it put at risk regressed: ${listSome(foreseen)}.`;
  const unnamed = regressions.filter((task) => !isNamed(task));
  return unnamed.length >= 2
    ? `${unnamed.length} tasks that no change named regressed: ${listSome(unnamed)}.`
    : undefined;
}

function judgeFixes(
  { expectedFixes }: Prediction,
  { fixesVerified, regressions }: Pick<Judgement, 'fixesVerified' | 'regressions'>,
  { after }: EvaluationPair,
): Decision {
  const unscored = [...after].filter(([, tally]) => !passes(tally) && !fails(tally)).map(([task]) => task);
  if (expectedFixes.length > 0 && fixesVerified.length === 0) {
    const blocked = expectedFixes.filter((task) => unscored.includes(task));
    return blocked.length > 0
      ? unproven(blocked)
      : { verdict: 'revert', reason: `No expected fix passes: ${listSome(expectedFixes)}.` };
  }
  const sentences = [
    expectedFixes.length > 0
      ? `${fixesVerified.length} of ${expectedFixes.length} expected fixes pass: ${listSome(fixesVerified)}.`
      : 'It named no expected fix.',
    regressions.length > 0 ? `Regressed: ${listSome(regressions)}.` : 'No regression counts against it.',
    ...(unscored.length > 0 ? [`Not scored, because of errors: ${listSome(unscored)}.`] : []),
  ];
  const isClean = fixesVerified.length === expectedFixes.length && regressions.length === 0;
  return { verdict: isClean ? 'keep' : 'partial', reason: sentences.join(' ') };
}
