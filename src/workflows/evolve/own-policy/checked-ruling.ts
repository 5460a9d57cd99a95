// What a caller's policy returns goes into manifests and run.json, so nothing is taken on trust.

import { isKept, manifestSchema } from '../../../harness/manifest/manifest.js';
import { InputError, messageOf } from '../../../support/errors.js';
import type { Verdict, VerdictOutcome } from '../../../support/events.js';
import { isRecord, Schema } from '../../../support/formats/schema.js';
import { listSome } from '../../../support/text/text.js';
import {
  DEPENDS_ON_REVERTED_VERDICT,
  idsOf,
  type Judgement,
  type Lab,
  type Prediction,
  type Round,
  type Ruling,
  type Trial,
  tallyOf,
} from '../../../verdict/policy.js';
import { compareEvaluations, judgeEvaluation } from '../../../verdict/spec.js';
import { taskCountsOf } from '../../../verdict/task-counts.js';
import type { OwnJudgement, OwnRuling } from './types.js';

const OUTCOMES_OF: Record<Verdict, readonly VerdictOutcome[]> = {
  keep: ['kept'],
  partial: ['kept', 'open'],
  revert: ['unproven', 'refuted', 'outdone'],
};
const TASK_LISTS = ['fixesVerified', 'falsePredictions', 'unexpectedFixes', 'regressions'] as const;

const { verdict, outcome, confidence, effect, fired, counts } = manifestSchema.properties.changes.items.properties;
const names = { type: 'array', items: { type: 'string' } } as const;
const flag = { type: 'boolean' } as const;

const rulingFormat = new Schema<OwnRuling>({
  type: 'object',
  required: ['judgements'],
  properties: {
    isFinal: flag,
    unscored: names,
    judgements: {
      type: 'array',
      items: {
        type: 'object',
        required: ['id', 'verdict', 'reason'],
        properties: {
          id: { type: 'string' },
          reason: { type: 'string', pattern: '\\S', maxLength: 10_000 },
          ...{ verdict, outcome, confidence, effect, fired, counts },
          ...{ isBlockedByErrors: flag, isCutShort: flag, isSuspect: flag },
          ...Object.fromEntries(TASK_LISTS.map((key) => [key, names])),
        },
      },
    },
  },
});

interface Setting {
  round: Round;
  lab: Lab;
  isPooled: boolean;
  /** Names the policy in errors. */
  source: string;
}

export async function checkedRuling(answer: unknown, setting: Setting): Promise<Ruling> {
  const { round, lab, source } = setting;
  const given = parseRuling(answer, source);
  const open = round.changes.filter(({ closed }) => !closed);
  const isFinal = given.isFinal ?? !given.judgements.some((each) => each.outcome === 'open');
  const problem = findProblem({ ...given, isFinal }, idsOf(open), setting);
  if (problem) throw new InputError(`${source} ${problem} Fix the policy and call evolve again: the trials are kept.`);

  const judgements = open.flatMap((change) =>
    given.judgements.filter(({ id }) => id === change.id).map((own) => withDefaults(own, change, round, lab.trials)),
  );
  const compatible = await lab.compatibleAmong(idsOf(judgements.filter(isKept)));
  const asReverted = { ...DEPENDS_ON_REVERTED_VERDICT, confidence: undefined };
  const mustRevert = (each: Judgement) => isFinal && isKept(each) && !compatible.includes(each.id);
  return {
    judgements: judgements.map((each) => (mustRevert(each) ? { ...each, ...asReverted } : each)),
    isFinal,
    unscored: given.unscored,
  };
}

/** As it would be stored, where NaN is no number. */
function parseRuling(answer: unknown, source: string): OwnRuling {
  const ruling = Array.isArray(answer) ? { judgements: answer } : answer;
  if (!isRecord(ruling) || !('judgements' in ruling))
    throw new InputError(`${source} must return a list with { id, verdict, reason } for each of round.changes.`);
  let stored: unknown;
  try {
    stored = JSON.parse(JSON.stringify(ruling));
  } catch (error) {
    throw new InputError(`${source} returned something that cannot be stored as JSON: ${messageOf(error)}`);
  }
  return rulingFormat.parse(stored, `${source} returned a bad verdict`);
}

/** Completes a sentence that begins with the policy's name. */
function findProblem(ruling: OwnRuling, open: readonly string[], { round, isPooled }: Setting): string | undefined {
  const { judgements, isFinal, unscored = [] } = ruling;
  const judged = idsOf(judgements);
  const unknown = judged.find((id) => !open.includes(id));
  if (unknown !== undefined) return `judged ${unknown}, which is not on trial. The changes are ${listSome(open)}.`;
  const repeated = judged.find((id, index) => judged.indexOf(id) < index);
  if (repeated) return `judged ${repeated} twice.`;
  const missing = open.filter((id) => !judged.includes(id));
  if (missing.length > 0) return `gave no verdict on ${listSome(missing)}.`;

  for (const { id, verdict, outcome } of judgements) {
    if (outcome && !OUTCOMES_OF[verdict].includes(outcome))
      return `gave ${id} the verdict ${verdict} and the outcome ${outcome}. That verdict takes ${OUTCOMES_OF[verdict].join(' or ')}.`;
    if (outcome === 'open' && isFinal) return `left ${id} open in a ruling that it called final.`;
  }
  if (!isFinal && !isPooled) return 'left its verdicts open, which only a policy with isPooled may do.';
  if (!isFinal && round.roundsLeft === 0) return 'left its verdicts open when round.roundsLeft was 0.';
  const tasks = judgements.flatMap((each) => [
    ...TASK_LISTS.flatMap((key) => each[key] ?? []),
    ...(each.counts ?? []).map(({ task }) => task),
  ]);
  const unknownTask = [...tasks, ...unscored].find((task) => !round.tasks.includes(task));
  return unknownTask === undefined ? undefined : `named ${unknownTask}, which is not a training task of this run.`;
}

/** The Evolve Agent is told which of its predictions held, so those are read from the trials if the policy is silent. */
function withDefaults(own: OwnJudgement, change: Prediction, round: Round, trials: readonly Trial[]): Judgement {
  const scoresOf = (side: readonly Trial[]) =>
    new Map(
      [...new Set(side.map(({ task }) => task))].map((task) => [
        task,
        tallyOf(side.flatMap((trial) => (trial.task === task ? trial.status : []))),
      ]),
    );
  const withIt = trials.filter(({ changes }) => changes.includes(change.id));
  // Trials of other changes say nothing of this one, unless those were always beside it.
  const isControl = ({ changes }: Trial) =>
    !changes.includes(change.id) && changes.every((id) => withIt.every((trial) => trial.changes.includes(id)));
  const comparison = compareEvaluations(scoresOf(trials.filter(isControl)), scoresOf(withIt));
  const [seen] = judgeEvaluation([change], comparison, round.criticalTasks);
  const { fixesVerified = [], falsePredictions = [], unexpectedFixes = [], regressions = [], counts = [] } = seen ?? {};
  const outcome = own.verdict === 'revert' ? 'unproven' : 'kept';
  const judgement = { outcome, fixesVerified, falsePredictions, unexpectedFixes, regressions, counts, ...own } as const;
  const uncounted = TASK_LISTS.flatMap((key) => judgement[key]).filter(
    (task) => !judgement.counts.some((each) => each.task === task),
  );
  return { ...judgement, counts: [...judgement.counts, ...taskCountsOf(uncounted, comparison)] };
}
