// An earlier release stored harnesses with their secrets, and so under other ids. Their trials must still be found.

import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Config } from '../../config/config.js';
import { restoreSecrets, withoutSecrets } from '../../harness/secrets/secrets.js';
import { harnessId, type Snapshot } from '../../harness/snapshot.js';
import { InputError } from '../../support/errors.js';
import type { RunFinder } from '../finder.js';
import type { Run } from '../run.js';

/** The ids of the seeds and results of this workspace's runs that are this harness, but for its secrets. */
export async function formerIdsOf(config: Config, runs: RunFinder, files: Snapshot): Promise<string[]> {
  if (config.harnessSecrets.length === 0) return [];
  const id = harnessId(withoutSecrets(files));
  const ids: string[] = [];
  for (const { state, harnesses, userWorkspace } of await runs.all()) {
    if (userWorkspace !== config.workspace) continue;
    for (const each of new Set([state.seed, ...state.rounds.flatMap(({ result }) => result ?? [])])) {
      const stored = await harnesses
        .get(each)
        .catch((error) => (error instanceof InputError ? undefined : Promise.reject(error)));
      if (stored && harnessId(withoutSecrets(stored)) === id) ids.push(each);
    }
  }
  return ids;
}

/** The harness as the user saved it, with no placeholders. */
export function withAllSecrets({ harnessSecrets }: Config, files: Snapshot): Snapshot {
  return restoreSecrets(files, harnessSecrets);
}

/** The form of a harness under which this run has its trials. */
export function harnessAsStoredIn({ run, config }: { run: Run; config: Config }, files: Snapshot): Snapshot {
  if (config.harnessSecrets.length === 0) return files;
  const saved = withAllSecrets(config, files);
  return existsSync(path.join(run.trials.dir, harnessId(saved))) ? saved : files;
}
