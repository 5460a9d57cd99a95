import path from 'node:path';
import { analyzeTrials } from '../../../analysis/analysis.js';
import type { DebuggerOptions } from '../../../analysis/debugger/debugger.js';
import { renderCostOverview } from '../../../analysis/digest/cost-overview.js';
import { writeDigests } from '../../../analysis/digest/digest.js';
import { equalTrialsPerTask, resultsOf } from '../../../evaluation/store/results.js';
import { describeLimits } from '../../../evaluation/trial/limits.js';
import type { HarnessOutline } from '../../../harness/harness.js';
import { roundName } from '../../../run/state.js';
import { analysisDirOf, analysisInputOf, answersDirOf } from '../../../run/trials/analysis-input.js';
import { renderPrompt } from '../../../support/assets.js';
import { readOutputIfPresent, toJson } from '../../../support/files/files.js';
import type { EvolveContext } from '../context.js';
import type { RoundStart } from './start.js';

export function debuggerOptionsOf(
  { run, config, debugger: assistant }: EvolveContext,
  harness: HarnessOutline,
): DebuggerOptions {
  const mixtures = run.state.rounds.at(-1)?.open ? `\n\n${renderPrompt('debugger/mixtures')}` : '';
  const trialLimits = describeLimits(config.limits) + mixtures;
  return { ...assistant, harness, trialLimits, answersDir: answersDirOf(run), concurrency: config.concurrency };
}

/** Returns the overview. */
export async function analyzeRound(context: EvolveContext, start: RoundStart): Promise<string> {
  const { run, config, signal } = context;
  const folder = roundName(start.iteration);
  const outDir = analysisDirOf(run, start.iteration);
  const written = await readOutputIfPresent(path.join(outDir, 'overview.md'));
  if (written !== undefined) return written;
  const results = resultsOf(equalTrialsPerTask(start.trials), run.trials, path.join(run.dir, folder));
  await run.write(`${folder}/results.json`, toJson({ ...results, iteration: start.iteration }));
  if (config.goal === 'cost') {
    const overview = renderCostOverview(start.trials);
    await run.write(`${folder}/analysis/overview.md`, overview);
    return overview;
  }
  const { iteration, trials } = start;
  const { trialSet, previous } = await analysisInputOf(run, start.harness, trials, iteration);
  const { analysis, stoppedBy } = await analyzeTrials({
    trialSet,
    previous,
    iteration,
    debuggerOptions: debuggerOptionsOf(context, start.harness),
    secrets: config.secrets,
    signal,
  });
  if (stoppedBy) throw stoppedBy;
  return writeDigests(analysis, outDir, signal);
}
