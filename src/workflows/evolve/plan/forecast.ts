// What a run of a given size would spend, and how small an effect it could show. It reads nothing.

import type { Config } from '../../../config/config.js';
import type { IntervalScope } from '../../../support/events.js';
import { smallestDetectableGain } from '../../../verdict/intervals.js';
import type { TrialPlan } from '../../../verdict/policy.js';
import { savingFromLogFall, smallestDetectableSaving, smallestKeptEffect } from '../../../verdict/power.js';
import { getPolicy } from '../../../verdict/registry.js';

export interface RunDesign extends Pick<Config, 'policy' | 'goal' | 'k' | 'keep'> {
  tasks: number;
  heldOut: number;
  rounds: number;
  /** The trials still to come outside the rounds. */
  baseline: number;
  final: number;
  /** The variance of one trial's result, and of the log of its cost. */
  noise: Record<Config['goal'], number>;
}

/** The smallest effects that show four times in five: gains in pass rate or, for a cost goal, savings. From 0 to 1. */
export interface DetectableEffects {
  /** What one change needs for each confidence. Null if no effect would do, and with `spec`, which gives none. */
  likely: number | null;
  proven: number | null;
  /** What all the kept changes need together, in the final comparison. */
  comparison: number | null;
}

export const scopeOf = ({ heldOut }: RunDesign): IntervalScope => (heldOut > 0 ? 'unseen_tasks' : 'these_tasks');

/** `room` is the trials that are left after the baseline and the final comparison. */
export function trialPlanOf(design: Pick<RunDesign, 'policy' | 'tasks' | 'k' | 'rounds'>, room: number): TrialPlan {
  const { policy, tasks, k, rounds } = design;
  if (rounds === 0) return { rounds, perRound: 0, closing: 0 };
  return getPolicy(policy).plan({ tasks, k, rounds, room: Math.max(0, room) });
}

export const totalTrialsOf = ({ rounds, perRound, closing }: TrialPlan) => rounds * perRound + closing;

export function detectableWith(design: RunDesign, room: number): DetectableEffects {
  return { ...detectablePerChange(design, room), comparison: detectableInComparison(design) };
}

/** Of a change that is made half-way through the run. */
export function detectablePerChange(design: RunDesign, room: number): Omit<DetectableEffects, 'comparison'> {
  const { policy, goal, tasks, noise } = design;
  const { rounds, perRound, closing } = trialPlanOf(design, room);
  if (rounds === 0 || !getPolicy(policy).isPooled) return { likely: null, proven: null };
  const trials = closing + (perRound * (rounds + 1)) / 2;
  const { likely, proven } = smallestKeptEffect({ trials, tasks, noise: noise[goal] });
  const inUnit = (effect: number) => (goal === 'cost' ? savingFromLogFall(effect) : effect < 1 ? effect : null);
  return { likely: inUnit(likely), proven: inUnit(proven) };
}

export function detectableInComparison(design: RunDesign): number | null {
  const { goal, k } = design;
  const size = { tasks: design.heldOut || design.tasks, k, noise: design.noise[goal], scope: scopeOf(design) };
  return (goal === 'cost' ? smallestDetectableSaving(size) : smallestDetectableGain(size)) ?? null;
}
