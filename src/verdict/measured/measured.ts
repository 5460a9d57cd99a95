import type { Policy } from '../policy.js';
import { planTrials } from './allowance.js';
import { type Entry, enter } from './entry.js';
import { judgementOf } from './judgement.js';
import { Ledger } from './ledger.js';
import { screen, searchElsewhere } from './merit.js';
import { clear } from './safety.js';

/** Staged, sequential tests, which buy a rollout only where the answer is unclear. docs/verdicts.md has the method. */
export const measuredPolicy: Policy = {
  name: 'measured',
  isSequential: true,
  rolloutsPerRound: (tasks) => ({ least: tasks + 6, usual: Math.round(50 + 1.15 * tasks) }),
  plan: planTrials,
  async judge(round, lab) {
    const ledger = new Ledger(round, lab);
    const entries: Entry[] = [];
    for (const change of round.changes) entries.push(await enter(change, ledger, lab));
    const sound = entries.filter(({ setback }) => !setback);
    await screen(sound, ledger);
    // While predictions come true, a rollout is better spent on the next round's.
    if (!sound.some(({ merit }) => merit === 'yes')) await searchElsewhere(sound, ledger, lab);
    const clearance = await clear(sound, ledger, lab);
    return entries.map((entry) => judgementOf(entry, ledger, clearance));
  },
};
