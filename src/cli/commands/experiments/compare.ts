import { EXIT } from '../../../support/errors.js';
import { compare } from '../../../workflows/experiments/compare/compare.js';
import { planComparison } from '../../../workflows/experiments/compare/plan.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderComparison } from '../../render/experiments/comparison.js';
import { renderComparisonMarkdown } from '../../render/experiments/comparison-markdown.js';
import { renderComparisonPlan, renderComparisonPlanMarkdown } from '../../render/experiments/comparison-plan.js';

interface Flags extends SharedFlags {
  format?: 'text' | 'json' | 'markdown';
  markdown?: boolean;
  plan?: boolean;
  fresh?: boolean;
}

export async function compareCommand(a: string, b: string, flags: Flags, invocation: Invocation): Promise<void> {
  const config = await configFor(flags, invocation);
  const request = { a, b, runName: flags.run, isFresh: flags.fresh };
  const output = { json: flags.json || flags.format === 'json' };
  const isMarkdown = flags.markdown || flags.format === 'markdown';
  if (flags.plan) {
    const plan = await runWorkflow(config, invocation, (command) => planComparison(command, request));
    return printResult(output, invocation, plan, isMarkdown ? renderComparisonPlanMarkdown : renderComparisonPlan);
  }
  await withMonitoring(config, invocation, async (invocation) => {
    const report = await runWorkflow(config, invocation, (command) => compare(command, request));
    printResult(output, invocation, report, isMarkdown ? renderComparisonMarkdown : renderComparison);
    if (report.conclusion === 'worse') process.exitCode = EXIT.checkFailed;
  });
}
