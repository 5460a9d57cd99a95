import { COMPARISON_NOTE } from '../../../workflows/experiments/comparison/text.js';
import { type TransferReport, transfer } from '../../../workflows/experiments/transfer/transfer.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { withMonitoring } from '../../monitoring/monitoring.js';
import { renderComparisonBlock, renderSpendingRows } from '../../render/experiments/comparison.js';
import type { Line } from '../../terminal/terminal.js';

interface Flags extends Omit<SharedFlags, 'model' | 'dataset'> {
  harness?: string;
  seed?: string;
  model?: string[];
  dataset?: string[];
}

export async function transferCommand({ model, dataset, ...flags }: Flags, invocation: Invocation): Promise<void> {
  const config = await configFor(flags, invocation);
  const request = { ...flags, models: model, datasets: dataset, runName: flags.run };
  await withMonitoring(config, invocation, async (invocation) => {
    printResult(
      flags,
      invocation,
      await runWorkflow(config, invocation, (command) => transfer(command, request)),
      render,
    );
  });
}

function render({ harness, seed, results }: TransferReport): Line[] {
  return [
    '',
    `From ${seed} to ${harness}:`,
    '',
    ...results.flatMap((result) =>
      renderComparisonBlock(`${result.model} on ${result.dataset}`, result, ['these_tasks', 'unseen_tasks']),
    ),
    COMPARISON_NOTE,
    '',
    ...renderSpendingRows(results),
  ];
}
