import { type Dirent, readdirSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { isFolder } from '../../support/files/files.js';
import { asUnreadableFault } from '../../trace/files/files.js';
import type { TraceResult } from '../../trace/source.js';
import type { Trajectory } from '../../trace/trace.js';
import type { ListedTrial } from '../trial-set.js';
import type { SkippedInputCounter } from './skipped.js';

/** A trial that has been listed, and not yet read. */
export interface FoundTrial extends Pick<ListedTrial, 'usage' | 'isTraceOnly'> {
  result: TraceResult;
  harness: string;
  /** Only ahe's own trials come with a number. */
  n?: number;
  trajectory(): Promise<Trajectory | undefined>;
  verifierLog(): Promise<string>;
}

export type OnDamage = (damage: string) => void;

/** Where a search for traces tells of what it does not list. */
export interface TraceSearch {
  onDamage: OnDamage;
  leftOut: SkippedInputCounter;
  signal?: AbortSignal;
}

/** Does some work on one file. If the file is at fault, that is reported and the rest go on. */
export function reportingDamage<T>(file: string, onDamage: OnDamage, work: () => T): T | undefined {
  try {
    return work();
  } catch (caught) {
    const error = asUnreadableFault(file, caught);
    if (!(error instanceof InputError)) throw error;
    onDamage(error.message);
    return undefined;
  }
}

/** In the same order on every machine. */
export function sortedEntries(dir: string): Dirent[] {
  return readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The files in a folder and in the subfolders that `enters` allows. No link is followed. */
export function listFilesBelow(
  dir: string,
  enters: (folder: string) => boolean,
  onDamage: OnDamage = () => {},
): string[] {
  return (isFolder(dir) ? (reportingDamage(dir, onDamage, () => sortedEntries(dir)) ?? []) : []).flatMap((entry) => {
    const file = path.join(dir, entry.name);
    if (entry.isDirectory()) return enters(file) ? listFilesBelow(file, enters, onDamage) : [];
    return entry.isFile() ? file : [];
  });
}
