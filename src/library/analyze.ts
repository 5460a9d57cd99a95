import { type AnalysisReport, analysisReportOf, analyzeTraces } from '../workflows/analyze/analyze.js';
import {
  booleanSchema,
  callWorkflow,
  checkOptions,
  optionsFormat,
  PROJECT_OPTIONS,
  type ProjectOptions,
  textSchema,
} from './call.js';

export interface AnalyzeOptions extends ProjectOptions {
  /** A run's name or folder, a Harbor job's folder, a trace file, or a folder of them. */
  path: string;
  /** Where the digests go. The default is the run's `analysis/`, or a folder in `runs/`. */
  out?: string;
  /** Of a run, this harness's trials. The default is its newest verified one. */
  harness?: string;
  /** False runs only the first pass, which costs nothing. */
  model?: boolean;
}

const format = optionsFormat(
  { ...PROJECT_OPTIONS, path: textSchema, out: textSchema, harness: textSchema, model: booleanSchema },
  ['path'],
);

/** `ahe analyze`. If a budget or an outage stops it, it writes the digests that it has and then throws. */
export async function analyzeApi(options: AnalyzeOptions): Promise<AnalysisReport> {
  checkOptions('analyze', format, options ?? {});
  const { path: target, out, harness, model: usesModel = true } = options;
  return callWorkflow(options, async (command) => {
    const result = await analyzeTraces(command, { target, out, harness, usesModel });
    if (result.stoppedBy) throw result.stoppedBy;
    return analysisReportOf(result);
  });
}
