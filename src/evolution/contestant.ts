import { loadHarness } from '../agent/code-agent.js';
import type { Config } from '../config/config.js';
import { type Contestant, externalContestant, harnessContestant } from '../evaluation/contestants.js';
import { specFor } from '../harness/outside/spec.js';
import type { Snapshot } from '../harness/snapshot.js';
import type { Model } from '../model/model.js';
import { harnessedAgent } from '../run/inputs.js';

/** The config's agent, with this harness around this model. */
export async function contestantOf(config: Config, files: Snapshot, model: Model): Promise<Contestant> {
  const agent = harnessedAgent(config);
  if (agent.name === 'ahe') return harnessContestant(await loadHarness(files), model, config);
  return externalContestant(agent, files, model, config, await specFor(config));
}
