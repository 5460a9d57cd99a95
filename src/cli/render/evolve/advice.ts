import type { BudgetLimits } from '../../../config/schema/schema.js';
import { count } from '../../../support/text/text.js';
import type { Advice } from '../../../workflows/evolve/plan/advice.js';
import type { DetectableEffects } from '../../../workflows/evolve/plan/forecast.js';
import type { Plan } from '../../../workflows/evolve/plan/plan.js';

export function describeEffect(effect: number, goal: string): string {
  const size = Math.max(1, Math.round(effect * 100));
  return goal === 'cost' ? `a saving of ${size}%` : `a gain of ${count(size, 'point')}`;
}

export function describeAdvice(advice: Advice, plan: Plan): string {
  const { goal, keep, rollouts, per_rollout: each } = plan;
  const describePurchase = (rounds: number) => {
    const effect = advice.detectable[keep];
    const kept = effect === null ? '' : `, and keeps a change with ${describeEffect(effect, goal)}`;
    return `That pays for ${count(rounds, 'round')}${kept}.`;
  };
  switch (advice.kind) {
    case 'more_tasks': {
      const { add, tasks, held_out: heldOut, holdout, can_mine, budget } = advice;
      const mining = can_mine ? ` (\`ahe tasks mine --count ${tasks + heldOut}\`, if your history has that many)` : '';
      const flags = [holdout && `--holdout ${holdout}`, budget && flagsFor(budget)].filter(Boolean).join(' ');
      const split = heldOut > 0 ? `, to train on ${tasks} and hold out ${heldOut}` : '';
      return `Add ${count(add, 'task')}${mining}${split}${flags && `, and pass ${flags}`}. ${describeDetectable(advice.detectable, goal, keep)}`;
    }
    case 'larger_budget':
      return `Pass ${flagsFor(advice.budget)}. ${describePurchase(advice.rounds)}`;
    case 'cheaper_model':
      return `Or use a model at which a trial costs $${roundedDown(advice.usd_per_trial)} in place of $${each.usd?.toFixed(2)}, which buys the same. A harness is fitted to its model, so choose one that you would work with.`;
    case 'fewer_rounds':
      return `Pass --iterations ${advice.iterations}. Each round then has ${count(advice.per_round, 'trial')} to learn from, in place of ${rollouts.per_round}.`;
    case 'cost_goal':
      return `Pass --goal cost, to make trials cheaper at the same pass rate. ${describeDetectable(advice.detectable, 'cost', keep)}`;
  }
}

function describeDetectable(detectable: DetectableEffects, goal: string, keep: Plan['keep']): string {
  const { [keep]: kept, comparison } = detectable;
  const parts = [
    kept !== null && `keeps a change with ${describeEffect(kept, goal)}`,
    comparison !== null && `shows ${describeEffect(comparison, goal)} from all changes together`,
  ];
  return `That ${parts.filter(Boolean).join(', and ')}.`;
}

function flagsFor(budget: BudgetLimits): string {
  return Object.entries(budget)
    .map(([unit, limit]) => `--budget-${unit} ${limit}`)
    .join(' ');
}

function roundedDown(usd: number): string {
  return usd < 0.01 ? usd.toPrecision(1) : (Math.floor(usd * 100) / 100).toFixed(2);
}
