import type { Verdict } from '../../../support/events.js';
import type { Judgement, Lab, Policy, Round } from '../../../verdict/policy.js';

/** What a policy says of one change. The `outcome` is by default `unproven` for a revert, and otherwise `kept`. */
export interface OwnJudgement extends Partial<Omit<Judgement, 'cause'>> {
  id: string;
  verdict: Verdict;
  reason: string;
}

export interface OwnRuling {
  judgements: readonly OwnJudgement[];
  /** By default, it is final unless a change is `open`. */
  isFinal?: boolean;
  unscored?: string[];
}

/** A rule for keeping changes, from a program that calls the library. */
export interface OwnPolicy extends Partial<Pick<Policy, 'isPooled' | 'leastTrials' | 'plan'>> {
  /** The run records it, and continues only under a policy of that name. */
  name: string;
  /** Tells the Evolve Agent how its changes are judged. */
  description?: string;
  /** One judgement for each change of the round that is not `closed`. On a resume it is called again from the start. */
  judge(round: Round, lab: Lab): Promise<readonly OwnJudgement[] | OwnRuling> | readonly OwnJudgement[] | OwnRuling;
}

/** A caller's policy with its defaults filled in, and with all that it asks and answers checked. */
export interface CheckedPolicy extends Policy {
  /** The shipped policy that pools its trials in the same way. It gives the defaults, and sizes the run. */
  like: 'measured' | 'spec';
  description?: string;
}

export function isCheckedPolicy(policy: Policy): policy is CheckedPolicy {
  return 'like' in policy;
}
