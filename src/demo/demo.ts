// `ahe demo`: an ordinary `evolve` whose model is a script, served on this machine. The other files script each role.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../config/config.js';
import type { ConfigFile } from '../config/schema/schema.js';
import { applySnapshot, readSnapshot } from '../harness/snapshot.js';
import { freshRunName, listRuns, runFolder } from '../run/run.js';
import { DEMO_MODEL } from '../run/state.js';
import { probeBackend } from '../sandbox/open.js';
import { assetPath } from '../support/assets.js';
import type { Emit } from '../support/events.js';
import { evolve } from '../workflows/evolve/evolve.js';
import type { RunSummary } from '../workflows/evolve/summary/summary.js';
import { DEMO_TASKS, replyAsAgent } from './agent.js';
import { replyAsDebugger, replyAsPatternFinder } from './debugger.js';
import { replyAsEvolveAgent } from './evolver.js';
import { type ModelScript, serveScript } from './scripted-model.js';

export const SCRIPTED_NOTICE =
  'The model in this demo is scripted. The commands and verifiers are real, but the scores say nothing about real models.';

/** Of these, 40 go to the final comparison. */
const TRIALS = 150;

/** Keeps no state: it tells which agent is asking by the tools on offer, and answers from the request alone. */
export const demoScript: ModelScript = (request) => {
  const offers = (name: string) => request.tools?.some((tool) => tool.function.name === name);
  if (offers('record_change')) return replyAsEvolveAgent(request);
  if (offers('submit_patterns')) return replyAsPatternFinder(request);
  return offers('submit_diagnosis') ? replyAsDebugger(request) : replyAsAgent(request);
};

interface DemoRequest {
  runName?: string;
  flags: ConfigFile;
  emit: Emit;
  signal: AbortSignal;
}

/** An ordinary `evolve`, on a copy of the seed workspace, with none of the user's config or keys. */
export async function runDemo({ runName, flags, emit, signal }: DemoRequest): Promise<RunSummary> {
  const runs = flags.runs ?? path.resolve('runs');
  const sandbox = flags.sandbox ?? (await offlineSandbox());
  const unfinished = (await listRuns(runs, { onDamaged() {} })).find(
    ({ state: { status, inputs } }) =>
      status === 'unfinished' && inputs.model?.name === DEMO_MODEL && inputs.sandbox === sandbox,
  );
  const name = runName ?? unfinished?.name ?? freshRunName('demo', runs);
  const workspace = `${runFolder(runs, name)}-workspace`;
  if (!existsSync(workspace)) await applySnapshot(workspace, new Map(), await readSnapshot(assetPath('workspace')));
  const server = await serveScript(demoScript);
  try {
    const settings: ConfigFile = {
      ...flags,
      runs,
      workspace,
      dataset: assetPath('datasets/starter'),
      tasks: DEMO_TASKS,
      iterations: 2,
      budget: { trials: TRIALS },
      sandbox,
      model: { name: DEMO_MODEL, base_url: server.baseUrl, price: { input: 0, output: 0 } },
    };
    const config = await loadConfig({ cwd: workspace, flags: settings, env: {} });
    // The starter tasks are known to be sound, and checking them would only make the demo longer.
    return await evolve({ config, emit, signal }, { runName: name, shouldAdopt: true, shouldCheck: false });
  } finally {
    server.close();
  }
}

/** Not Docker, which would first have to download an image. */
async function offlineSandbox() {
  return (await probeBackend('bubblewrap')).available ? 'bubblewrap' : 'process';
}
