// The Evolve Agent's tries are trials that decide nothing. The harness that it tries is often the one that is then
// verified, so they have a store of their own, and a name that no harness's id can have.

import path from 'node:path';
import { TrialStore } from './store.js';

const TRY = /^try_(\d+)[a-z]?_/;

export function triesIn(runDir: string): TrialStore {
  return new TrialStore(path.join(runDir, 'tries'));
}

/** Stands for the harness in a try's link. Each Evolve Agent numbers its own tries, whatever its rivals do. */
export function tryId(harness: string, iteration: number, variant = ''): string {
  return `try_${iteration}${variant}_${harness}`;
}

/** For a link, a trial's result or its event. */
export function isTry({ harness }: { harness: string }): boolean {
  return TRY.test(harness);
}

export function roundOfTry({ harness }: { harness: string }): number {
  return Number(TRY.exec(harness)?.[1]);
}
