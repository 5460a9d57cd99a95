import { loadHarness } from '../../agent/agent.js';
import type { Config } from '../../config/config.js';
import { externalSolver, harnessSolver, type Solver } from '../../evaluation/solvers.js';
import { layoutSpecFor } from '../../harness/external/spec.js';
import { harnessId, type Snapshot } from '../../harness/snapshot.js';
import { maskModel } from '../../model/masked.js';
import type { Model } from '../../model/model.js';
import { requireHarnessedAgent } from '../inputs.js';
import { harnessMasksOf, withPassedSecrets } from '../secrets/secrets.js';

/** The config's agent, with this harness around this model. Only here does a harness get the secrets that are passed. */
export async function solverOf(config: Config, stored: Snapshot, given: Model): Promise<Solver> {
  const agent = requireHarnessedAgent(config);
  const files = withPassedSecrets(config, stored);
  const model = maskModel(given, harnessMasksOf(config));
  const solver =
    agent.name === 'ahe'
      ? harnessSolver(await loadHarness(files), model, config)
      : externalSolver(agent, files, model, config, await layoutSpecFor(config));
  return { ...solver, id: harnessId(stored) };
}
