import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { FileFault } from '../../support/files/file-fault.js';
import { isInside } from '../../support/files/files.js';
import { readJsonValues } from './files.js';

const MAX_COMPANIONS = 1000;

/** Opens the files that a trace names. A trace is untrusted, so none is read twice, or from outside `root`. */
export class CompanionFiles {
  /** What is wrong with each file that could not be read. */
  readonly damaged: string[] = [];
  readonly #opened = new Set<string>();

  constructor(private readonly root: string) {}

  /** The file's values, or a note to stand in their place: the trace is still worth reading without them. */
  async read(name: string, from: string): Promise<unknown[] | string> {
    const file = await locate(name, from);
    if (!file) return notReadNote(name, 'it does not exist');
    if (!isInside(await realpath(this.root), file)) return notReadNote(name, 'it is outside the folder being read');
    this.#opened.add(await realpath(from));
    if (this.#opened.has(file)) return notReadNote(name, 'it is already a part of this trace');
    if (this.#opened.size > MAX_COMPANIONS) return notReadNote(name, `this trace names over ${MAX_COMPANIONS} files`);
    this.#opened.add(file);
    return readJsonValues(file).catch((error) => {
      if (error instanceof FileFault) return this.noteDamage(name, error);
      throw error;
    });
  }

  noteDamage(name: string, fault: FileFault): string {
    this.damaged.push(fault.message);
    return notReadNote(name, fault.problem);
  }
}

export function notReadNote(name: string, cause: string): string {
  return `[ahe did not read ${name}: ${cause}]`;
}

function locate(name: string, from: string): Promise<string | undefined> {
  return realpath(path.resolve(path.dirname(from), name)).catch(() => undefined);
}
