import { manifestPath } from '../../../harness/manifest/manifest.js';
import type { Run } from '../../../run/run.js';
import { type RoundState, roundName } from '../../../run/state.js';
import { toJson } from '../../../support/files/files.js';
import { renderHistory } from './history.js';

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
