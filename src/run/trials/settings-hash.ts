import type { Config } from '../../config/config.js';
import { priceFor } from '../../config/models/models.js';
import { baseUrlOf } from '../../config/models/vendors.js';
import { type Task, variablesOf } from '../../dataset/task/task.js';
import { backendFactsOf } from '../../sandbox/registry.js';
import { sha256 } from '../../support/files/files.js';
import { isRecord } from '../../support/formats/schema.js';
import { aheVersion } from '../../support/version.js';
import type { RunInputs } from '../state.js';

/**
 * Hashes all but the harness that can change a trial's outcome or cost. Each trial stores it, and not its run, because
 * the server, the prices and ahe itself may change before a run is resumed.
 */
export function settingsHasher(config: Config, inputs: RunInputs): (task: Task) => string {
  // What is left out is named, so that an input added later counts without a change here.
  const { tasks: _tasks, held_out: _heldOut, k: _k, policy: _policy, goal: _goal, ...ofEveryTrial } = inputs;
  const { labels: _labels, annotations: _annotations, max_wait_sec: _wait, ...cluster } = config.kubernetes ?? {};
  const settings = {
    ...ofEveryTrial,
    ahe: aheVersion(),
    server: baseUrlOf(config.model).replace(/\/+$/, ''),
    price: priceFor(config, 'agent'),
    cluster: backendFactsOf(inputs.sandbox).usesCluster ? cluster : undefined,
  };
  return (task) => {
    const all = { ...settings, task: task.checksum, variables: variablesOf(task) };
    return sha256(JSON.stringify(all, withSortedKeys)).slice(0, 16);
  };
}

function withSortedKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
