import path from 'node:path';
import { analyzeTrials } from '../../../analysis/analysis.js';
import type { DebuggerOptions } from '../../../analysis/debugger/debugger.js';
import { renderCostOverview } from '../../../analysis/digest/cost-overview.js';
import { writeDigests } from '../../../analysis/digest/digest.js';
import { equalTrialsPerTask, resultsOf, scoreOf } from '../../../evaluation/store/results.js';
import { describeLimits } from '../../../evaluation/trial/limits.js';
import type { Outline } from '../../../harness/harness.js';
import { manifestPath, newManifest } from '../../../harness/manifest/manifest.js';
import type { Run } from '../../../run/run.js';
import { currentHarness, type RoundState, roundName } from '../../../run/state.js';
import { analysisDirOf, analysisInputOf, answersDirOf } from '../../../run/trials/analysis-input.js';
import { renderPrompt } from '../../../support/assets.js';
import { readOutputIfPresent, toJson } from '../../../support/files.js';
import { oneLine } from '../../../support/text.js';
import type { EvolveContext } from '../context.js';
import { proposeChanges } from '../propose/propose.js';
import type { AnalyzedTrials } from './analyzed-trials.js';
import { NOTE_CHARS, renderHistory } from './history.js';

/** The harness that a round starts from, and up to `k` trials of each task with it or nearly so. */
export interface RoundStart extends AnalyzedTrials {
  iteration: number;
  harness: Outline;
}

export function consultationOf({ run, config, debugger: assistant }: EvolveContext, harness: Outline): DebuggerOptions {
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
  const { corpus, previous } = await analysisInputOf(run, start.harness, trials, iteration);
  const { analysis, stoppedBy } = await analyzeTrials({
    trialSet: corpus,
    previous,
    iteration,
    debuggerOptions: consultationOf(context, start.harness),
    secrets: config.secrets,
    signal,
  });
  if (stoppedBy) throw stoppedBy;
  return writeDigests(analysis, outDir, signal);
}

export async function improveRound(context: EvolveContext, start: RoundStart, overview: string): Promise<void> {
  const { run, tasks, config, policy, budget, emit } = context;
  const { iteration, harness, trials } = start;
  emit({ type: 'improvement_started', iteration });
  const { changes, note } = await proposeChanges(context, start, overview);

  const { passes, trials: total, mean_reward } = scoreOf(equalTrialsPerTask(trials));
  const round = { iteration, base: harness.id, score: { passes, trials: total, mean_reward }, note };
  if (changes.length > 0) {
    // Better to stop here than to revert them untried: under a higher budget the journal gives them again for nothing.
    budget.require(policy.leastTrials({ tasks: tasks.length, k: config.k }, iteration) - budget.openChangesReserve);
    const manifest = newManifest(iteration, `ahe evolve (${context.evolver.model.name})`, changes);
    await saveRound(run, { ...round, manifest: { ...manifest, run: run.name } });
  } else {
    // The reason may be one that only the user can act on, such as unfair tasks.
    const reason = note.trim() && ` The Evolve Agent's note: ${oneLine(note, NOTE_CHARS)}`;
    emit({ type: 'notice', message: `Round ${iteration} recorded no change.${reason}` });
    const { open, working, working_changes } = run.state.rounds.at(-1) ?? {};
    await saveRound(run, { ...round, result: currentHarness(run.state), open, working, working_changes });
    emit({ type: 'round_finished', iteration });
  }
}

/**
 * Writes out a round as it now stands, and those of the `earlier` ones whose manifests it revised. It has happened
 * only once `run.json`, which goes last, says so.
 */
export async function saveRound(run: Run, round: RoundState, earlier = run.state.rounds): Promise<void> {
  const rounds = earlier.toSpliced(round.iteration - 1, 1, round);
  let { head } = run.state;
  for (const { iteration, manifest, result } of rounds) {
    if (!manifest || manifest === run.state.rounds[iteration - 1]?.manifest) continue;
    const name = roundName(iteration);
    const verb = run.state.rounds[iteration - 1]?.result ? 'Revise' : 'Record';
    const subject = `${verb} the ${result ? 'verdicts' : 'manifest'} of ${name}`;
    head = await run.repository.commitManifest(manifestPath(manifest), manifest, subject);
    await run.write(`${name}/manifest.json`, toJson(manifest));
  }
  if (round.result) await run.repository.tag(roundName(round.iteration));
  await run.write('history.md', renderHistory({ ...run.state, rounds }));
  await run.save({ rounds, head });
}
