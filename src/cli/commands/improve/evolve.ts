import path from 'node:path';
import { REPORT_FILE } from '../../../report/site/write.js';
import { evolve } from '../../../workflows/evolve/evolve.js';
import { planEvolution } from '../../../workflows/evolve/plan/plan.js';
import { budgetFromFlags, type SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderPlan } from '../../render/evolve/plan.js';
import { renderRunSummary } from '../../render/evolve/summary.js';
import { createCostQuestion } from '../../terminal/cost-question.js';

interface Flags extends SharedFlags {
  iterations?: number;
  adopt: boolean;
  branch?: string;
  skipCheck?: boolean;
  notes?: string[];
  plan?: boolean;
  yes?: boolean;
}

export async function evolveCommand(flags: Flags, invocation: Invocation): Promise<void> {
  // A run remembers which of its limits came from the config, so these are kept out of it.
  const { budgetUsd: _usd, budgetTrials: _trials, budgetMinutes: _minutes, variants, keep, ...settings } = flags;
  const config = await configFor(flags.plan ? { ...settings, variants, keep } : settings, invocation);
  const request = {
    runName: flags.run,
    iterations: flags.iterations,
    variants,
    keep,
    budget: budgetFromFlags(flags),
    reportFile: REPORT_FILE,
    shouldAdopt: flags.adopt,
    branch: flags.branch,
    notes: flags.notes?.map((given) => path.resolve(given)),
    shouldCheck: !flags.skipCheck,
    askAboutCost: flags.yes ? async () => true : createCostQuestion(invocation),
  };
  if (flags.plan) {
    const plan = await runWorkflow(config, invocation, (command) => planEvolution(command, request));
    return printResult(flags, invocation, plan, renderPlan);
  }
  await withMonitoring(config, invocation, async (invocation) => {
    printResult(
      flags,
      invocation,
      await runWorkflow(config, invocation, (command) => evolve(command, request)),
      renderRunSummary,
    );
  });
}
