// Has a policy judge a round's changes. The labs beside this file give the policy the trials that it asks for.

import type { Snapshot } from '../../harness/snapshot.js';
import { changedFiles } from '../../harness/snapshot.js';
import { BudgetSpent } from '../../support/errors.js';
import { listSome } from '../../support/text/text.js';
import { findDependencies } from '../../verdict/dependencies.js';
import {
  idsOf,
  type Judgement,
  type Policy,
  type Round,
  type Ruling,
  revertWithoutTrials,
} from '../../verdict/policy.js';
import type { TrialSource } from '../trials/trials.js';
import type { RoundLab } from './round-lab.js';

/** Text that only a model reads. An edit to anything else may change what the harness's code does. */
const PROSE = /\.(md|tool\.yaml)$/;

/**
 * One judgement for each change that is not closed, in order, and the changes that the policy was asked about. One
 * whose code does a task by itself never reaches it.
 */
export async function judgeRound(
  round: Round,
  { policy, lab, idle }: { policy: Policy; lab: RoundLab; idle: TrialSource },
): Promise<Ruling & { asked: string[] }> {
  const refuted: Judgement[] = [];
  for (const { id, closed } of round.changes) {
    // With no trial to be had nothing is kept, so nothing needs checking.
    if (lab.fundedBatches === 0) break;
    if (closed || lab.trials.some(({ changes }) => changes.includes(id))) continue;
    const solved = await tasksPassedWithoutModel(id, round.tasks, lab, idle).catch((error) => {
      if (!(error instanceof BudgetSpent)) throw error;
      lab.fundedBatches = 0;
      return [];
    });
    const reason = `Refuted: its code passes ${listSome(solved)} with a model that does nothing, so it holds the answer.`;
    if (solved.length > 0) refuted.push(revertWithoutTrials(id, 'refuted', reason));
  }
  const changes = round.changes.map((change) =>
    idsOf(refuted).includes(change.id) ? { ...change, closed: 'dropped' as const } : change,
  );
  const { judgements, ...ruling } = await policy.judge({ ...round, changes }, lab);
  const all = [...refuted, ...judgements];
  return {
    judgements: round.changes.flatMap(({ id }) => all.find((judgement) => judgement.id === id) ?? []),
    ...ruling,
    asked: idsOf(judgements),
  };
}

/** The tasks that pass with the change and a model that does nothing, and do not without the change. */
async function tasksPassedWithoutModel(id: string, tasks: readonly string[], lab: RoundLab, idle: TrialSource) {
  const ids = idsOf(lab.series.changes);
  const support = (await findDependencies(id, ids.slice(0, ids.indexOf(id)), lab)) ?? [];
  const [before, after] = [(await lab.subset(support)).files, (await lab.subset([...support, id])).files];
  if (changedFiles(before, after).every((file) => PROSE.test(file))) return [];

  const passing = async (label: string, files: Snapshot, among: readonly string[]) => {
    const trials = await idle(
      `${label} for a built-in answer, with a model that does nothing`,
      among.map((task) => ({ files, task, n: 1 })),
    );
    return trials.filter(({ status }) => status === 'pass').map(({ task }) => task);
  };
  const solved = await passing(`Checking ${id}`, after, tasks);
  const trivial = await passing(`Checking the harness without ${id}`, before, solved);
  return solved.filter((task) => !trivial.includes(task));
}
