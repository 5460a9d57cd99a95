// What leaving a part out may do, before any trial. Sizes are in logits, as in ../effects/priors.ts.

import type { Priors } from '../effects/priors.js';
import { sum } from '../intervals.js';

const SIZES = [0.15, 0.3, 0.45, 0.6, 0.8, 1, 1.3, 1.7, 2.3, 3.2, 4.5, 6.5, 9, 13];
const SHIFTS = [...SIZES.map((size) => -size).reverse(), 0, ...SIZES];
/** The deviation of a part's shift, among up to this many parts. More parts share no more of an effect between them. */
const USUAL = { deviation: 0.8, parts: 30 };
/** The weight of each shift beyond the usual ones: a few parts are essential, and a few ruin everything. */
const RARE = 0.001;

/**
 * No weight is heaped on "no effect", and the shifts' weights are not fitted to the run. A 95% interval then leaves
 * out zero for about one idle part in twenty, whatever the other parts do.
 */
export function priorsFor(parts: number): Priors {
  const deviation = USUAL.deviation * Math.min(1, Math.sqrt(USUAL.parts / parts));
  const usual = SHIFTS.map((shift, at) => {
    const width = (SHIFTS[at + 1] ?? shift) - (SHIFTS[at - 1] ?? shift);
    return width * Math.exp(-((shift / deviation) ** 2) / 2);
  });
  return {
    shifts: SHIFTS,
    shiftWeights: usual.map((weight) => weight / sum(usual) + RARE),
    // No small moves: effects are stated for these tasks, so there is no need to tell them from shifts.
    moves: [-12, -6, -3, 0, 0, 0, 3, 6, 12],
    takesJointSteps: true,
    moveWeights: [0.35, 0.3, 0.35, 1, 0, 0, 0.35, 0.3, 0.35],
    kinds: [
      { weight: 0.8, drop: 0.0003, jump: 0.0003 },
      // A few tasks need it, a group of them, or most.
      { weight: 0.03, drop: 0.04, jump: 0.0003 },
      { weight: 0.05, drop: 0.25, jump: 0.0003 },
      { weight: 0.02, drop: 0.9, jump: 0.0003 },
      // It breaks a few, a group, or most.
      { weight: 0.03, drop: 0.0003, jump: 0.04 },
      { weight: 0.04, drop: 0.0003, jump: 0.25 },
      { weight: 0.01, drop: 0.0003, jump: 0.9 },
      { weight: 0.02, drop: 0.2, jump: 0.2 },
    ].map((kind) => ({ ...kind, named: kind.jump })),
    strength: { shifts: 1e6, kinds: 10 },
    levels: { spread: 3.5, mostSpread: 10, tasks: 1.5 },
  };
}
