import { existsSync, statfsSync } from 'node:fs';
import path from 'node:path';
import { InfrastructureError } from '../errors.js';
import { displayPath } from './files.js';

const MB = 2 ** 20;
/** Left free, so that a run stops while it can still record what it has spent. A small disk keeps a share instead. */
const RESERVE = { bytes: 256 * MB, share: 0.05 };
/** Out of inodes, a disk takes no file however many bytes it has. Each one left counts for at most this much. */
const BYTES_PER_INODE = MB;

/** In bytes. */
export interface DiskSpace {
  free: number;
  size: number;
  reserve: number;
}

export class DiskFull extends InfrastructureError {
  constructor(place: string | undefined, state = 'is full') {
    super(
      `The disk ${place ? `that holds ${displayPath(place)} ` : ''}${state}. ` +
        'Free some space there, then run the same command to continue. Finished trials are kept.',
    );
  }
}

/** The bytes that can be written at `place`, which need not exist yet, and leave this many reserves free. */
export function usableBytesAt(place: string, reserves: number): number {
  const { free, reserve } = diskSpaceAt(place);
  return Math.max(0, free - reserves * reserve);
}

/** Throws `DiskFull` for the first place whose disk has less than its reserve free. */
export function requireDiskSpace(...places: (string | undefined)[]): void {
  for (const place of places) {
    if (place === undefined) continue;
    const { free, reserve } = diskSpaceAt(place);
    if (free >= reserve) continue;
    throw new DiskFull(place, `is full: it has ${describeBytes(free)} free, and ahe needs ${describeBytes(reserve)}`);
  }
}

/** Whether a program that wrote in `place` failed for lack of space. git often says only that it could not write. */
export function ranOutOfSpace(complaint: string, place: string): boolean {
  if (/No space left on device|Disk quota exceeded|Out of diskspace/i.test(complaint)) return true;
  return /\bwrit(e|ing)\b/i.test(complaint) && diskSpaceAt(place).free < MB;
}

export function diskSpaceAt(place: string): DiskSpace {
  let present = path.resolve(place);
  while (!existsSync(present)) present = path.dirname(present);
  const { bsize, blocks, bavail, files, ffree } = statfsSync(present);
  // Some file systems keep no count of blocks or of inodes, and give 0.
  const limits = [blocks > 0 && bavail * bsize, files > 0 && ffree * BYTES_PER_INODE];
  return {
    free: Math.min(...limits.filter((limit) => limit !== false)),
    size: blocks * bsize,
    reserve: Math.min(RESERVE.bytes, blocks * bsize * RESERVE.share),
  };
}

export function describeBytes(bytes: number): string {
  return `${Number((bytes / MB).toPrecision(3))} MB`;
}
