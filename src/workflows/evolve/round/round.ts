// The first half of a round: the debugger analyzes the trials, and the Evolve Agent makes changes. verify/ judges them.

import { equalTrialsPerTask, scoreOf } from '../../../evaluation/store/results.js';
import { newManifest } from '../../../harness/manifest/manifest.js';
import { currentHarness } from '../../../run/state.js';
import { oneLine } from '../../../support/text/text.js';
import type { EvolveContext } from '../context.js';
import { proposeChanges } from '../propose/propose.js';
import { analyzeRound } from './analysis.js';
import { NOTE_CHARS } from './history.js';
import { saveRound } from './save.js';
import type { RoundStart } from './start.js';

export async function analyzeAndPropose(context: EvolveContext, start: RoundStart): Promise<void> {
  const { run, tasks, config, policy, budget, emit } = context;
  const { iteration, harness, trials } = start;
  const overview = await analyzeRound(context, start);
  emit({ type: 'improvement_started', iteration });
  const { changes, note } = await proposeChanges(context, start, overview);

  const { passes, trials: total, mean_reward } = scoreOf(equalTrialsPerTask(trials));
  const round = { iteration, base: harness.id, score: { passes, trials: total, mean_reward }, note };
  if (changes.length > 0) {
    // Stopping here beats reverting them untried: under a higher budget, the cached replies make them again for free.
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
