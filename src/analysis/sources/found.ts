import { type Dirent, readdirSync } from 'node:fs';
import { InputError } from '../../support/errors.js';
import type { Trajectory } from '../../trace/atif.js';
import { unreadable } from '../../trace/readers/file.js';
import type { RolloutResult } from '../../trace/source.js';

/** A rollout that has been listed, and not yet read. */
export interface Found {
  result: RolloutResult;
  harness: string;
  /** Only ahe's own trials come with a number. */
  n?: number;
  trajectory(): Promise<Trajectory | undefined>;
  verifierLog(): Promise<string>;
}

export type Report = (damage: string) => void;

/** Does some work on one file. If the file is at fault, that is reported and the rest go on. */
export function attempt<T>(file: string, report: Report, work: () => T): T | undefined {
  try {
    return work();
  } catch (caught) {
    const error = unreadable(file, caught);
    if (!(error instanceof InputError)) throw error;
    report(error.message);
    return undefined;
  }
}

/** In the same order on every machine. */
export function entriesOf(dir: string): Dirent[] {
  return readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
}
