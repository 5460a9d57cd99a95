// A policy that a program passes to the library. It is wrapped so that all that it asks and answers is checked.

import { InputError, messageOf } from '../../../support/errors.js';
import { Schema } from '../../../support/formats/schema.js';
import { printable } from '../../../support/text/text.js';
import { type Lab, outOfBudgetJudgement, type Round, type Ruling, type TrialPlan } from '../../../verdict/policy.js';
import { getPolicy, isPolicyName, POLICY_NAMES, type PolicyName } from '../../../verdict/registry.js';
import { CheckedLab } from './checked-lab.js';
import { checkedRuling } from './checked-ruling.js';
import { OutOfTrials } from './helpers.js';
import type { CheckedPolicy, OwnPolicy } from './types.js';

const policyFormat = new Schema({
  type: 'object',
  required: ['name', 'judge'],
  properties: {
    name: { type: 'string', pattern: '\\S', maxLength: 64 },
    description: { type: 'string' },
    isPooled: { type: 'boolean' },
  },
});
const count = { type: 'integer', minimum: 0 } as const;
const countFormat = new Schema<number>(count);
const planFormat = new Schema<TrialPlan>({
  type: 'object',
  required: ['rounds', 'perRound', 'closing'],
  properties: { rounds: count, perRound: count, closing: count },
});

/** The config's `policy` for what a caller passed, and the caller's own policy unless it passed a shipped one. */
export function readPolicy(given: OwnPolicy | string): { like: PolicyName; own?: CheckedPolicy } {
  if (isPolicyName(given)) return { like: given };
  if (typeof given === 'string')
    throw new InputError(
      `No policy is named ${given}. Pass ${POLICY_NAMES.join(', ')}, or an object with a name and a judge.`,
    );
  if (typeof given === 'function')
    throw new InputError('policy: a run records the name of its policy, so pass the function as { name, judge }.');
  policyFormat.parse(given, 'policy');
  const { name, isPooled = false } = given;
  for (const key of ['judge', 'leastTrials', 'plan'] as const) {
    if (given[key] !== undefined && typeof given[key] !== 'function')
      throw new InputError(`policy: ${key} must be a function.`);
  }
  if (name.includes('\n') || printable(name) !== name) throw new InputError('policy: name must be one line of text.');
  if (!isPolicyName(name)) {
    const like = isPooled ? 'measured' : 'spec';
    return { like, own: checkedPolicyOf(given, like) };
  }

  const shipped = getPolicy(name);
  const keys = ['judge', 'leastTrials', 'plan', 'isPooled'] as const;
  if (keys.every((key) => given[key] === shipped[key]) && given.description === undefined) return { like: name };
  throw new InputError(
    `policy: ${name} is the name of a policy that ahe ships, so the run could be taken for one of that. Give yours another name.`,
  );
}

function checkedPolicyOf(own: OwnPolicy, like: CheckedPolicy['like']): CheckedPolicy {
  const { name, description } = own;
  const base = getPolicy(like);
  const source = `The policy "${name}"`;
  return {
    ...{ name, description, like },
    isPooled: base.isPooled,
    leastTrials: (size, round) =>
      own.leastTrials
        ? countFormat.parse(own.leastTrials({ ...size }, round), `${source} returned a bad count from leastTrials`)
        : base.leastTrials(size, round),
    plan: (size) => (own.plan ? planFormat.parse(own.plan(size), `${source} returned a bad plan`) : base.plan(size)),
    judge: (round, lab) => judge(own, { round, lab, isPooled: base.isPooled, source }),
  };
}

async function judge(own: OwnPolicy, setting: { round: Round; lab: Lab; isPooled: boolean; source: string }) {
  const { round, lab, isPooled, source } = setting;
  const open = round.changes.filter(({ closed }) => !closed);
  if (open.length === 0 && !isPooled) return { judgements: [], isFinal: true };
  const checkedLab = new CheckedLab(lab, round, source);
  if (!isPooled) await checkedLab.readBaseline();
  // Only a policy that reads the trials of earlier rounds has a use for the changes that are closed.
  const question = structuredClone(isPooled ? round : { ...round, changes: open });
  let answer: unknown;
  try {
    answer = await own.judge(question, checkedLab.view());
    // As `changes.map(async ...)` gives.
    if (Array.isArray(answer)) answer = await Promise.all(answer);
  } catch (error) {
    await checkedLab.close();
    if (error instanceof OutOfTrials) return cutShortRuling(open);
    if (!checkedLab.hasRunOut || !(error instanceof TypeError)) throw error;
    throw new InputError(
      `${source} failed after lab.roll had answered undefined, which means that the budget has run out: ${messageOf(error)}. ` +
        'Handle that answer, or ask with runTrials.',
      { cause: error },
    );
  }
  await checkedLab.close();
  return checkedRuling(answer, setting);
}

function cutShortRuling(changes: Round['changes']): Ruling {
  return { judgements: changes.map(({ id }) => outOfBudgetJudgement(id)), isFinal: true };
}
