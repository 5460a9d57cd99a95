import type { Run } from '../../../run/run.js';
import { finalTrialsToCome } from '../final-comparison.js';

/** The trials that a run still needs outside its rounds. */
export async function fixedTrialsToCome(run: Run): Promise<{ baseline: number; final: number }> {
  const { seed, inputs, rounds } = run.state;
  const scored = async () => (await run.trainingTrialsOf(seed, inputs.k)).filter(({ status }) => status !== 'error');
  const baseline = rounds.length > 0 ? 0 : Object.keys(inputs.tasks).length * inputs.k - (await scored()).length;
  return { baseline, final: await finalTrialsToCome(run) };
}
