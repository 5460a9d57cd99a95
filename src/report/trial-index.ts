import { readdir } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import type { TrialResult, TrialStore } from '../evaluation/store/store.js';
import { InputError } from '../support/errors.js';
import { ifPresent } from '../support/files/files.js';
import { requireInside } from './require-inside.js';
import { parseLinkPath } from './traces.js';

const FOLDERS_AT_ONCE = 16;

/** Lists what a store holds. A scored trial never changes, so following a live run reads each only once. */
export class TrialIndex {
  readonly #scored = new Map<string, TrialResult>();

  /** By harness, in the order that each was first tried. */
  async read(store: TrialStore, onDamaged: (message: string) => void): Promise<Map<string, TrialResult[]>> {
    const namesIn = async (...place: string[]) => (await ifPresent(readdir(path.join(store.dir, ...place)))) ?? [];
    const trials: TrialResult[] = [];
    for (const harness of await namesIn()) {
      await pLimit(FOLDERS_AT_ONCE).map(await namesIn(harness), async (task) => {
        for (const n of await namesIn(harness, task)) {
          const trial = await this.#trialAt(store, `${harness}/${task}/${n}`).catch((error) => {
            if (!(error instanceof InputError)) throw error;
            onDamaged(error.message);
          });
          if (trial) trials.push(trial);
        }
      });
    }
    const groups = new Map<string, TrialResult[]>();
    for (const trial of trials.sort((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at))) {
      if (!groups.get(trial.harness)?.push(trial)) groups.set(trial.harness, [trial]);
    }
    return groups;
  }

  async #trialAt(store: TrialStore, place: string): Promise<TrialResult | undefined> {
    const link = parseLinkPath(place);
    if (!link) return undefined;
    const folder = store.folderOf(link);
    if (!this.#scored.has(folder)) await requireInside(path.dirname(store.dir), [store.filesOf(link).result]);
    const trial = this.#scored.get(folder) ?? (await store.result(link));
    if (trial && trial.status !== 'error') this.#scored.set(folder, trial);
    return trial;
  }
}
