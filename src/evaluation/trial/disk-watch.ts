// Sandboxes have no quota. So when a disk fills, this finds out whether one trial did it, and stops that trial alone.

import type { Sandbox } from '../../sandbox/sandbox.js';
import { hasCode } from '../../support/errors.js';
import { DiskFull, type DiskSpace, describeBytes, diskSpaceAt, requireDiskSpace } from '../../support/files/disk.js';
import { shellQuote } from '../../support/text/text.js';
import { AS_ROOT } from './task-script.js';
import type { WatchedTrial } from './watched-trial.js';

const MB = 2 ** 20;
const CHECK_EVERY_MS = 200;
const WRITE_ATTEMPTS = 3;
/** What a trial may write and not be blamed, unless its task has `storage_mb`. A small disk allows a share instead. */
const DEFAULT_LIMIT = { bytes: 2000 * MB, share: 0.05 };
/** A trial is stopped once it has left only this share of the space that it could take, so that ahe can still write. */
const LAST_SHARE = 0.1;
/** With less than this free, any trial's writes may have failed. */
const FULL_BYTES = MB / 4;
/** Columns of `df -Pk`: the size, then what is used and what is free, in kilobytes. */
const DF_COLUMNS = / ([1-9]\d*) +\d+ +(\d+) +\d+% /g;

const hasSandbox = ({ sandboxes }: WatchedTrial) => sandboxes.size > 0;

export class DiskWatch {
  readonly #full = new AbortController();
  /** Aborts with `DiskFull` when a disk is full and no trial is to blame. */
  readonly signal: AbortSignal = this.#full.signal;
  readonly #trials = new Set<WatchedTrial>();
  /** The most that each place has had free since its trials were last measured. */
  readonly #mostFree = new Map<string, number>();
  #makingRoom?: Promise<void>;
  #timer?: NodeJS.Timeout;

  constructor(private readonly places: readonly string[]) {}

  add(trial: WatchedTrial): void {
    this.#trials.add(trial);
    this.#timer ??= setInterval(() => void this.check(), CHECK_EVERY_MS).unref();
    void trial.ended.promise.then(() => {
      this.#trials.delete(trial);
      if (this.#trials.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    });
  }

  /** Resolves once there is room again, or `signal` has aborted. It gives nothing to wait for while there is room. */
  check(): Promise<void> | undefined {
    if (this.#makingRoom || this.signal.aborted) return this.#makingRoom;
    const place = this.places.find((each) => this.#isRunningOut(each));
    if (place === undefined) return undefined;
    this.#makingRoom = this.#makeRoom(place).finally(() => {
      this.#makingRoom = undefined;
    });
    return this.#makingRoom;
  }

  /** A trial that fills the disk is about to be removed, so a write that meets it is made again. */
  async write<T>(write: () => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await write();
      } catch (error) {
        if (!hasCode(error, 'ENOSPC', 'EDQUOT') || attempt === WRITE_ATTEMPTS) throw error;
        await this.check();
        if (this.signal.aborted) throw error;
      }
    }
  }

  /** For the end of a trial that has not passed. Asked in the sandbox, as its disk may be on another machine. */
  async checkInside(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
    const places = [sandbox.paths.workdir, sandbox.paths.logs].map(shellQuote).join(' ');
    const answer = await sandbox.exec(`df -Pk ${places}`, { ...AS_ROOT, signal }).catch(() => undefined);
    const spaces = [...(answer?.stdout ?? '').matchAll(DF_COLUMNS)].map(([, size, free]) => ({
      size: Number(size) * 1024,
      free: Number(free) * 1024,
      reserve: FULL_BYTES,
    }));
    const full = spaces.find(({ free }) => free < FULL_BYTES);
    if (full) await this.#stopLargest(full);
  }

  #isRunningOut(place: string): boolean {
    const { free, reserve } = diskSpaceAt(place);
    const most = Math.max(free, this.#mostFree.get(place) ?? 0);
    this.#mostFree.set(place, most);
    return free < Math.max(reserve, most * LAST_SHARE);
  }

  async #makeRoom(place: string): Promise<void> {
    const before = diskSpaceAt(place);
    const largest = [...this.#trials].some(hasSandbox) ? await this.#stopLargest(before) : undefined;
    if (largest?.trial.fault) await largest.trial.ended.promise;
    await Promise.allSettled([...this.#trials].map(({ removal }) => removal));
    const after = diskSpaceAt(place);
    this.#mostFree.set(place, after.free);
    // It may have filled only while the trials were measured, or another trial may be filling it too.
    const hasChanged = largest?.trial.fault !== undefined || before.free >= before.reserve;
    if (hasChanged && after.free < after.reserve) return this.#makeRoom(place);
    try {
      requireDiskSpace(place);
    } catch (error) {
      if (largest && error instanceof DiskFull && largest.bytes > after.reserve)
        error.message += `\nA trial of ${largest.trial.task.name} had written ${describeBytes(largest.bytes)} there.`;
      this.#full.abort(error);
    }
  }

  /** Gives the trial that has written most, and stops it if that is more than it may and most of what was free. */
  async #stopLargest({ free, size, reserve }: DiskSpace) {
    const trials = [...this.#trials].filter(hasSandbox);
    const measure = async (trial: WatchedTrial) => {
      // One that is being removed cannot be measured, and need not be.
      const sizes = await Promise.all([...trial.sandboxes].map((each) => each.bytesOnDisk?.().catch(() => 0) ?? 0));
      return { trial, bytes: Math.max(0, ...sizes) };
    };
    const [largest] = (await Promise.all(trials.map(measure))).sort((a, b) => b.bytes - a.bytes);
    const least = Math.min(free, ...this.places.map((place) => diskSpaceAt(place).free));
    if (least < FULL_BYTES) for (const trial of this.#trials) trial.metFullDisk = true;
    if (!largest) return undefined;
    const { trial, bytes } = largest;
    const { storageMb } = trial.task.environment;
    const allowed = storageMb ? storageMb * MB : Math.min(DEFAULT_LIMIT.bytes, size * DEFAULT_LIMIT.share);
    if (bytes > allowed && free < Math.max(reserve, (free + bytes) * 2 * LAST_SHARE)) {
      trial.fault ??= `it filled the disk: its sandbox had grown to ${describeBytes(bytes)}`;
      trial.stopping.abort(new Error(trial.fault));
    }
    return largest;
  }
}
