import type { Config } from '../../config/config.js';
import type { Run } from '../../run/run.js';
import { writeEvolveSummary } from '../evolve/summary/markdown.js';
import { writePruneSummary } from '../experiments/prune/findings/markdown.js';

/** Writes a stored run's `summary.md` again. Only `evolve` and `prune` runs have one. */
export async function writeRunSummary(run: Run, config: Config): Promise<void> {
  if (run.state.kind === 'evolve') await writeEvolveSummary(run, config);
  if (run.state.kind === 'prune') await writePruneSummary(run, config);
}
