import type { AssumedTrial, TrialCost } from '../../../run/budget/trial-cost.js';
import { count } from '../../../support/text/text.js';
import type { Plan } from '../../../workflows/evolve/plan/plan.js';
import { isPooledPolicy } from '../../../workflows/project/choices.js';
import { labelledRow } from '../../../workflows/text/labels.js';
import { formatDuration } from '../../terminal/figures.js';
import type { Line } from '../../terminal/terminal.js';
import { describeAdvice, describeEffect } from './advice.js';
import { describeCap } from './cap.js';

const BASELINE_UNAFFORDABLE = 'up to the budget. The run would stop before its baseline is done, and change nothing.';
const FEW_TRAINING_TASKS = 5;

const heading = (text: string): Line[] => ['', [{ text, tone: 'bold' }]];

export function renderPlan(plan: Plan): Line[] {
  const { rollouts, per_rollout: each, rounds_affordable: rounds, cap, advice } = plan;
  const price = (trials: number) => describeTrials(trials, each);
  const limit = plan.limited_by ? `, which is what --budget-${plan.limited_by} covers` : '';
  return [
    labelledRow('Tasks', `${plan.tasks} for training and ${plan.held_out} held out, with the ${plan.policy} policy`),
    labelledRow(
      'Baseline',
      `${price(rollouts.baseline)}${plan.is_baseline_affordable ? '' : ', which is more than the budget'}`,
    ),
    ...(rounds > 0 ? [labelledRow('A round', `about ${price(rollouts.per_round)}`)] : []),
    ...(rounds > 0 ? describeTries(plan) : []),
    ...(rollouts.closing > 0
      ? [labelledRow('Settling', `up to ${price(rollouts.closing)}, to judge the changes that are still open`)]
      : []),
    labelledRow('Reserved', `${price(rollouts.final)}, to compare the final harness with the seed`),
    [{ text: labelledRow('Affordable', `${rounds} of ${count(plan.iterations, 'round')}`), tone: 'bold' }, limit],
    labelledRow('In all', plan.is_baseline_affordable ? `about ${price(rollouts.total)}` : BASELINE_UNAFFORDABLE),
    ...(cap ? ['', describeCap(cap)] : []),
    ...heading('Detectable effects (each is found four times in five)'),
    ...(rounds > 0
      ? [
          labelledRow('One change', describePerChange(plan)),
          labelledRow('All together', describeComparison(plan)),
          ...fewTasksCaveats(plan.tasks),
        ]
      : ['Nothing, as no round would be made.']),
    ...(advice.length > 0 ? heading('To detect smaller effects') : []),
    ...advice.map((each) => `- ${describeAdvice(each, plan)}`),
    '',
    ...planFootnotes(
      each,
      plan.based_on && `The price, time and noise of a trial are those of the run ${plan.based_on}.`,
      true,
    ),
  ];
}

function describeTries({ tries: { max_tries: tries, max_commands: commands }, per_rollout: each }: Plan): Line[] {
  const dollars = each.usd === null ? '' : ` ($${(tries * each.usd).toFixed(2)})`;
  const parts = [
    ...(tries > 0 ? [`${count(tries, 'trial')}${dollars}`] : []),
    ...(commands > 0 ? [count(commands, 'command')] : []),
  ];
  const purpose = 'for the Evolve Agent to test its edits, if the budget can spare them. The total leaves these out.';
  return parts.length > 0 ? [labelledRow('Tries', `up to ${parts.join(' and ')} a round, ${purpose}`)] : [];
}

function describePerChange({ policy, goal, keep, detectable: { likely, proven } }: Plan): string {
  if (!isPooledPolicy(policy))
    return 'is judged on one evaluation, in which chance alone can make a task pass or fail.';
  if (likely === null) return 'cannot be told from noise, however large it is';
  if (keep === 'proven') {
    return proven === null
      ? 'cannot be proven, however large it is, so --keep proven would keep none.'
      : `is kept as proven with ${describeEffect(proven, goal)}. Smaller ones are often reverted as unproven.`;
  }
  const proof = proven === null ? 'None can be proven' : `It is proven with ${describeEffect(proven, goal)}`;
  return `is kept as likely with ${describeEffect(likely, goal)}. ${proof}. Smaller ones are often missed.`;
}

function describeComparison({ goal, tasks, held_out: heldOut, detectable: { comparison } }: Plan): string {
  const where = heldOut > 0 ? count(heldOut, 'held-out task') : `the ${count(tasks, 'training task')}`;
  const unseen = heldOut > 0 ? '' : ' That says nothing of unseen tasks.';
  const noun = goal === 'cost' ? 'saving' : 'gain';
  return comparison === null
    ? `no ${noun} of any size can be shown on ${where}.`
    : `${describeEffect(comparison, goal)} shows on ${where}. A smaller one often ends as "no detectable ${noun}".${unseen}`;
}

/** Many trials of one task detect a small effect on that task, which a reader would take for an effect on all. */
export function fewTasksCaveats(tasks: number): string[] {
  return tasks < FEW_TRAINING_TASKS
    ? [`An effect that is measured on only ${count(tasks, 'training task')} says little about other tasks.`]
    : [];
}

export function describeTrials(trials: number, each: TrialCost): string {
  const dollars = each.usd === null ? '' : `, $${(trials * each.usd).toFixed(2)}`;
  return `${count(trials, 'trial')}${dollars}, ${formatDuration(trials * each.minutes * 60_000)}`;
}

/** `basis` says where the cost of a trial was measured, if it was. */
export function planFootnotes({ usd, assumed }: TrialCost, basis: string | undefined, isEvolving = false): string[] {
  const lacksCachedPrice = usd !== null && assumed?.has_cached_price === false;
  return [
    basis,
    assumed && `${describeAssumed(assumed)}${isEvolving ? ', and the debugger and the Evolve Agent cost extra' : ''}.`,
    usd === null && 'Set model.price in ahe.yaml to see dollars.',
    lacksCachedPrice && 'Cached tokens are counted at the full price. Set model.price.cached_input if they cost less.',
    'Nothing was spent.',
  ].filter((line) => typeof line === 'string');
}

function describeAssumed(trial: AssumedTrial): string {
  const cached = Math.round((100 * trial.cached_tokens) / trial.input_tokens);
  return (
    `No earlier run has this model and these tasks, so a trial is assumed to take ${trial.minutes} minutes and ${trial.calls} calls: ` +
    `${count(trial.input_tokens, 'token')} in, ${cached}% of them cached, and ${trial.output_tokens.toLocaleString('en-US')} out. ` +
    `That includes the harness's ${count(trial.harness_tokens, 'token')} on each call. \`ahe eval\` measures it`
  );
}
