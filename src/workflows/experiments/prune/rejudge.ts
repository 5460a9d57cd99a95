import path from 'node:path';
import type { Config } from '../../../config/config.js';
import { manifestPath } from '../../../harness/manifest/manifest.js';
import { layoutOfRun } from '../../../run/inputs.js';
import { loadSeed } from '../../../run/preflight/workspace.js';
import type { Run } from '../../../run/run.js';
import { changesOf } from '../../../run/state.js';
import type { RunVerification } from '../../verify-manifest/run-verification.js';
import { manifestVerdict } from '../../verify-manifest/verify.js';
import { readParts } from './harness-parts.js';
import { storedMeasurement } from './measure/measure.js';

/** Checks that a run's stored trials still speak against each part that it removed. It runs and writes nothing. */
export async function rejudgePruneRun(run: Run, config: Config): Promise<RunVerification> {
  const { rounds } = run.state;
  const manifests = rounds.flatMap(({ manifest }) =>
    manifest ? manifestVerdict(path.join(run.userWorkspace, manifestPath(manifest)), manifest) : [],
  );
  const report = { run: run.name, manifests, refuted: false, agrees: true, notes: [] };
  if (rounds.length === 0) return report;
  const subject = { layout: layoutOfRun(run), outline: await loadSeed(run, config), run };
  const harness = await readParts({ config, emit() {} }, subject, {});
  const { result, lab } = await storedMeasurement({ run, harness, config });
  const notes = rounds.flatMap((round) =>
    changesOf(round).flatMap(({ change_id, confidence }, index) => {
      // A part that was named with --remove has no confidence, and did not go on the trials' word.
      const isSupported = !confidence || !lab.isPresent(round.removed_parts?.[index] ?? '', result.removed);
      return isSupported ? [] : `The run removed a part in ${change_id}, but its stored trials would keep it.`;
    }),
  );
  return { ...report, agrees: notes.length === 0, notes };
}
