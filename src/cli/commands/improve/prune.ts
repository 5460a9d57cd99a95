import { EXIT } from '../../../support/errors.js';
import type { PruneOutcome } from '../../../workflows/experiments/prune/findings/types.js';
import { planPrune } from '../../../workflows/experiments/prune/plan/plan.js';
import { prune } from '../../../workflows/experiments/prune/prune.js';
import { budgetFromFlags, type SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderPruning } from '../../render/experiments/pruning.js';
import { renderPruningPlan } from '../../render/experiments/pruning-plan.js';
import { terminalWidth } from '../../terminal/columns.js';
import { createCostQuestion } from '../../terminal/cost-question.js';

interface Flags extends SharedFlags {
  plan?: boolean;
  apply?: boolean;
  branch?: string;
  remove?: string[];
  skipCheck?: boolean;
  yes?: boolean;
}

const EXIT_CODES: Partial<Record<PruneOutcome, number>> = {
  worse: EXIT.checkFailed,
  undelivered: EXIT.badInput,
  unconfirmed: EXIT.infrastructure,
};

export async function pruneCommand(flags: Flags, invocation: Invocation): Promise<void> {
  // A run remembers which of its limits came from the config, so these are kept out of it.
  const { budgetUsd: _usd, budgetTrials: _trials, budgetMinutes: _minutes, ...settings } = flags;
  const config = await configFor(settings, invocation);
  const request = {
    runName: flags.run,
    budget: budgetFromFlags(flags),
    apply: flags.apply,
    branch: flags.branch,
    remove: flags.remove,
    shouldCheck: !flags.skipCheck,
    askAboutCost: flags.yes ? async () => true : createCostQuestion(invocation),
  };
  if (flags.plan) {
    const plan = await runWorkflow(config, invocation, (command) => planPrune(command, request));
    return printResult(flags, invocation, plan, () => renderPruningPlan(plan, terminalWidth()));
  }
  await withMonitoring(config, invocation, async (invocation) => {
    const report = await runWorkflow(config, invocation, (command) => prune(command, request));
    printResult(flags, invocation, report, () => renderPruning(report, terminalWidth()));
    if (report.problem) invocation.terminal.error(report.problem);
    process.exitCode = EXIT_CODES[report.outcome] ?? process.exitCode;
  });
}
