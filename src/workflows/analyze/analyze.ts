// `ahe analyze`: finds what went wrong in a run's trials, or in traces from elsewhere.

import { existsSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { analyzeTrials } from '../../analysis/analysis.js';
import { writeDigests } from '../../analysis/digest/digest.js';
import { firstFewLines } from '../../analysis/digest/left-out.js';
import { ANALYSIS_FILE, type Analysis, analysisFormat, analysisTotals } from '../../analysis/record.js';
import { discoverTrials } from '../../analysis/sources/sources.js';
import type { Config } from '../../config/config.js';
import type { CommandContext } from '../../run/context.js';
import type { AnalysisInput } from '../../run/trials/analysis-input.js';
import { InputError } from '../../support/errors.js';
import { displayPath, readStored, sha256 } from '../../support/files/files.js';
import { slugOf } from '../../support/files/slug.js';
import { NO_USAGE, type Usage } from '../../support/usage.js';

export interface AnalyzeRequest {
  /** A run, a Harbor job or trace files. */
  target: string;
  out?: string;
  harness?: string;
  usesModel: boolean;
}

export interface AnalyzeResult {
  dir: string;
  analysis: Analysis;
  /** Of this command's model calls. */
  usage: Usage;
  stoppedBy?: Error;
}

/** What `--json` prints. */
export type AnalysisReport = Analysis &
  Pick<AnalyzeResult, 'dir' | 'usage'> & { totals: ReturnType<typeof analysisTotals> };

/** The code for runs and for models is loaded only when needed, as it would double a first pass's time. */
export async function analyzeTraces(command: CommandContext, request: AnalyzeRequest): Promise<AnalyzeResult> {
  const { config, signal } = command;
  const target = findTarget(request.target, config);
  const isRun = existsSync(path.join(target, 'run.json'));
  if (request.harness && !isRun)
    throw new InputError(`--harness picks from a run, and ${displayPath(target)} is not one.`);
  const ownName = `analysis-${slugOf(path.parse(target).name).slice(0, 40)}-${sha256(target).slice(0, 6)}`;
  const dir = path.resolve(
    config.cwd,
    request.out ?? (isRun ? path.join(target, 'analysis') : path.join(config.runs, ownName)),
  );
  refuseToOverwrite(dir);
  const input: AnalysisInput = isRun
    ? await (await import('../../run/trials/analysis-input.js')).readAnalysisInput(target, request.harness)
    : { trialSet: await discoverTrials(target, { skip: dir, signal }) };
  const previous =
    (await readStored(path.join(dir, ANALYSIS_FILE), analysisFormat).catch(() => undefined)) ?? input.previous;
  const debuggerAgent = request.usesModel
    ? await (await import('../../run/standalone-debugger.js')).openDebugger(
        command,
        dir,
        'the first pass runs without one',
      )
    : undefined;
  const { harness, answersDir = path.join(dir, 'diagnoses'), trialSet } = input;
  const debuggerOptions = debuggerAgent && {
    ...debuggerAgent.setting,
    harness,
    answersDir,
    concurrency: config.concurrency,
  };
  const { analysis, stoppedBy } = await analyzeTrials({
    trialSet,
    previous,
    debuggerOptions,
    secrets: config.secrets,
    signal,
  });
  refuseIfAllDamaged(analysis);
  analysis.source = path.relative(dir, target);
  await writeDigests(analysis, dir, signal);
  return { dir, analysis, usage: debuggerAgent?.spent() ?? NO_USAGE, stoppedBy };
}

export function analysisReportOf({ dir, analysis, usage }: AnalyzeResult): AnalysisReport {
  return { dir, totals: analysisTotals(analysis.tasks), usage, ...analysis };
}

function findTarget(named: string, { cwd, runs }: Config): string {
  const found = [path.resolve(cwd, named), path.resolve(runs, named)].find((each) => existsSync(each));
  if (found) return found;
  throw new InputError(`${named} does not exist. Name a run, a Harbor job folder, a trace file or a folder of them.`);
}

/** Stale digests are removed, so a folder in which the user keeps files of the same names is not written to. */
function refuseToOverwrite(dir: string): void {
  if (!existsSync(dir)) return;
  if (!statSync(dir).isDirectory()) throw new InputError(`${displayPath(dir)} is a file. Give --out a folder.`);
  const names = readdirSync(dir);
  const isOurs = names.includes(ANALYSIS_FILE) && !/^iteration_\d+$/.test(path.basename(path.dirname(dir)));
  const clash = ['run.json', ...(isOurs ? [] : ['overview.md', 'detail'])].find((name) => names.includes(name));
  if (clash)
    throw new InputError(
      `${displayPath(dir)} already holds ${clash}, which \`ahe analyze\` did not write. Give --out another folder.`,
    );
}

function refuseIfAllDamaged({ tasks, damaged }: Analysis): void {
  const isUseless = tasks.every(({ rollouts: trials }) =>
    trials.every(({ steps, status }) => steps === 0 && status === 'unscored'),
  );
  if (isUseless && damaged.length > 0) throw new InputError(firstFewLines(damaged).join('\n'));
}
