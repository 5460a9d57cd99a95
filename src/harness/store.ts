import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files/files.js';
import { applySnapshot, harnessId, readSnapshot, type Snapshot } from './snapshot.js';

/** Every harness that a run has known, each in a folder named by its id. */
export class HarnessStore {
  constructor(private readonly dir: string) {}

  async put(files: Snapshot): Promise<string> {
    const id = harnessId(files);
    const folder = path.join(this.dir, id);
    if (existsSync(folder)) return id;
    const partial = `${folder}.partial`;
    await rm(partial, { recursive: true, force: true });
    // An external agent's harness may have no file at all.
    await mkdir(partial, { recursive: true });
    await applySnapshot(partial, new Map(), files);
    await rename(partial, folder);
    return id;
  }

  async get(id: string): Promise<Snapshot> {
    const folder = path.join(this.dir, id);
    const files = existsSync(folder) ? await readSnapshot(folder) : undefined;
    if (files && harnessId(files) === id) return files;
    throw new InputError(`${displayPath(folder)} has been edited or removed. Restore it, or start a new run.`);
  }
}
