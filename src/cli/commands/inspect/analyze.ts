import { analysisReportOf, analyzeTraces } from '../../../workflows/analyze/analyze.js';
import type { SharedFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { renderAnalysis } from '../../render/analysis.js';

interface Flags extends Omit<SharedFlags, 'model'> {
  /** False with `--no-model`. */
  model?: string | false;
  out?: string;
  harness?: string;
}

export async function analyzeCommand(
  target: string,
  { model, ...flags }: Flags,
  invocation: Invocation,
): Promise<void> {
  const usesModel = model !== false;
  const config = await configFor({ ...flags, model: model || undefined }, invocation);
  const request = { target, out: flags.out, harness: flags.harness, usesModel };
  const result = await runWorkflow(config, invocation, (command) => analyzeTraces(command, request));
  printResult(flags, invocation, analysisReportOf(result), () => renderAnalysis(result));
  if (result.stoppedBy) throw result.stoppedBy;
}
