import { count, listSome, oneLine } from '../../../support/text/text.js';
import type { IdenticalHarnesses } from '../../../workflows/experiments/compare/compare.js';
import type { ComparePlan } from '../../../workflows/experiments/compare/plan.js';
import { describeReuse, describeSkipped } from '../../../workflows/experiments/comparison/text.js';
import { labelledRow } from '../../../workflows/text/labels.js';
import type { Line } from '../../terminal/terminal.js';
import { describeTrials, planFootnotes } from '../evolve/plan.js';
import { renderComparison } from './comparison.js';
import { codeSpan } from './comparison-markdown.js';

type Quote = (name: string) => string;

export function renderComparisonPlan(plan: ComparePlan | IdenticalHarnesses): Line[] {
  if ('conclusion' in plan) return renderComparison(plan);
  return [...factsOf(plan, oneLine).map(([label, text]) => labelledRow(label, text)), '', ...notesOn(plan, oneLine)];
}

export function renderComparisonPlanMarkdown(plan: ComparePlan | IdenticalHarnesses): string[] {
  const heading = `### The plan for ${codeSpan(plan.b)} against ${codeSpan(plan.a)}`;
  if ('conclusion' in plan) return [heading, '', 'They are the same harness, so nothing would be run.'];
  const facts = factsOf(plan, codeSpan).map(([label, text]) => `- ${label}: ${text}`);
  return [heading, '', ...facts, '', notesOn(plan, codeSpan).join(' ')];
}

function factsOf(plan: ComparePlan, quote: Quote): [label: string, text: string][] {
  const { rollouts, per_rollout: each, continues, reused, limited_by: limit } = plan;
  const sides = `${rollouts.a} of the baseline and ${rollouts.b} of the challenger`;
  const shortfall = plan.is_affordable
    ? 'covers the trials to buy, but may run out in the follow-up, before there is a conclusion'
    : 'does not cover the trials to buy';
  const facts = {
    Tasks: `${plan.tasks}, with ${count(plan.k, 'trial')} of each harness on each`,
    Continues: continues && `the run ${quote(continues.run)}, which has bought ${count(continues.trials, 'trial')}`,
    Reused: reused ? describeReuse(reused, quote) : 'nothing',
    'To buy': `${describeTrials(rollouts.total, each)} (${sides})`,
    'Follow-up': `up to about ${describeTrials(rollouts.follow_up, each)}, only where the two seem to differ`,
    Budget: limit && `--budget-${limit} ${shortfall}`,
  };
  return Object.entries(facts).flatMap(([label, text]) => (text ? [[label, text]] : []));
}

function notesOn({ skipped_runs: skipped, based_on: runs, per_rollout: each }: ComparePlan, quote: Quote): string[] {
  const basis =
    runs.length > 0 ? `The price and time of a trial are from ${listSome(runs.map((run) => quote(run)))}.` : undefined;
  return [...describeSkipped(skipped, quote), ...planFootnotes(each, basis)];
}
