import { ASSUMED, type Plan, type RolloutCost } from '../../evolution/plan.js';
import { count } from '../../support/text.js';
import { duration } from '../progress.js';
import type { Line } from '../terminal.js';
import { row } from './score.js';

export function renderPlan(plan: Plan): Line[] {
  const { rollouts, per_rollout: each, rounds_affordable: rounds, smallest_detectable_gain: gain } = plan;
  const price = (trials: number) => describeRollouts(trials, each);
  const limit = plan.limited_by ? `, which is what --budget-${plan.limited_by} covers` : '';
  const short = rollouts.short_round > 0 ? `, and a short one of ${count(rollouts.short_round, 'rollout')}` : '';
  const move = plan.goal === 'cost' ? 'change in pass rate' : 'gain';
  const where = plan.scope === 'unseen_tasks' ? 'on unseen tasks' : 'on these tasks';
  return [
    row('Tasks', `${plan.tasks} for training and ${plan.held_out} held out, with the ${plan.policy} policy`),
    row(
      'Baseline',
      `${price(rollouts.baseline)}${plan.is_baseline_affordable ? '' : ', which is more than the budget'}`,
    ),
    row('A round', `about ${price(rollouts.per_round)}`),
    row('Reserved', `${price(rollouts.final)}, for seed against final`),
    [{ text: row('Affordable', `${rounds} of ${count(plan.iterations, 'round')}${short}`), tone: 'bold' }, limit],
    row('In all', `about ${price(rollouts.total)}`),
    row(
      'Detectable',
      gain === null
        ? `no ${move} ${where}: the final comparison has too few tasks`
        : `a ${move} of about ${Math.round(gain * 100)} points or more ${where}, four times in five`,
    ),
    '',
    ...planFootnotes(
      each,
      plan.based_on && `The price, time and noise of a rollout are those of the run ${plan.based_on}.`,
    ),
  ];
}

export function describeRollouts(trials: number, each: RolloutCost): string {
  const dollars = each.usd === null ? '' : `, $${(trials * each.usd).toFixed(2)}`;
  return `${count(trials, 'rollout')}${dollars}, ${duration(trials * each.minutes * 60_000)}`;
}

/** `basis` says where the cost of a rollout was measured, if it was. */
export function planFootnotes(each: RolloutCost, basis: string | undefined): string[] {
  return [
    basis ??
      `No earlier run has this model and these tasks, so a rollout is assumed to take ${count(ASSUMED.inputTokens, 'token')} in, ` +
        `${ASSUMED.outputTokens.toLocaleString('en-US')} out and ${ASSUMED.minutes} minutes. \`ahe eval\` measures it.`,
    ...(each.usd === null ? ['Set model.price in ahe.yaml to see dollars.'] : []),
    'Nothing was spent.',
  ];
}
