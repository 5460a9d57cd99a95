import type { Lab, Prediction } from '../policy.js';
import { Contest, type Weighing } from './contest.js';
import type { Hypothesis } from './effects.js';
import type { Ledger } from './ledger.js';
import type { Answer } from './question.js';

/** Why a change that had proved itself is not kept. `evidence` is its own, or that of a bundle that held it. */
export type Setback =
  | { kind: 'harmful'; contest: Contest; evidence: Weighing }
  | { kind: 'clashing'; contest: Contest; evidence: Weighing }
  | { kind: 'suspect'; contest: Contest; evidence: Weighing; answer: Answer }
  | { kind: 'outdone'; by: string[] }
  | { kind: 'unsupported' };

/** One change, and what the round has found out about it. */
export interface Entry extends Prediction {
  /** The change alone, against the incumbent. Both sides have any changes that it cannot stand without. */
  contest: Contest;
  /** Whether it does any good. */
  merit: Answer;
  /** The hypothesis on which it proved itself. */
  provenBy?: Hypothesis;
  setback?: Setback;
}

export async function enter(change: Prediction, ledger: Ledger, lab: Lab): Promise<Entry> {
  const ids = ledger.round.changes.map(({ id }) => id);
  const standsOn = async (others: string[]) => (await lab.standing([...others, change.id])).includes(change.id);
  let support = (await standsOn([])) ? [] : ids.slice(0, ids.indexOf(change.id));
  for (const other of support) {
    const fewer = support.filter((id) => id !== other);
    if (await standsOn(fewer)) support = fewer;
  }
  const contest = new Contest(ledger, ledger.arm(support), ledger.arm([...support, change.id]));
  const setback = (await standsOn(support)) ? undefined : { kind: 'unsupported' as const };
  return { ...change, contest, merit: 'no', setback };
}

/** The tasks that a change has gained, by task. */
export function gainsOf({ contest, provenBy }: Entry): Map<string, number> {
  return new Map(provenBy && contest.weigh(provenBy).findings.map(({ task, change }) => [task, change]));
}
