// What `measureParts` is asked, and what it answers.

import type { Interval } from '../../support/text/intervals.js';
import type { Tally } from '../policy.js';

export interface PartToMeasure {
  id: string;
  /** What it adds to every model call. A section's includes its rules'. */
  tokensPerCall: number;
  /** Short rules that have the same may go for what they save together. */
  heading?: string;
  /** A protected part is measured, and never removed. Nor is a section that has one, though its other rules may be. */
  isRemovable: boolean;
  /** Its use shows in a trace. */
  canFire: boolean;
  /** A section is tested whole first. Leaving it out leaves these out, and they may have rules in turn. */
  rules?: readonly PartToMeasure[];
}

export interface PartsRequest {
  parts: readonly PartToMeasure[];
  tasks: readonly string[];
  criticalTasks: readonly string[];
  /** The rise in a trial's cost, in percent, that a point of score is worth. */
  costPercentPerPoint: number;
}

export type PartConclusion = 'helps' | 'harms' | 'no_detectable_effect' | 'not_exercised';
export type MeasuredRemoval = 'harms' | 'saves';

export interface MeasuredPart {
  id: string;
  /** The id of the section that it is a rule of. */
  section?: string;
  /** The effects of its being present, on these tasks. There is no score unless trials were scored with it and without. */
  score?: Interval;
  cost?: Interval;
  /** The chance that its presence raises the score. */
  chanceOfHelping?: number;
  trialsWith: Tally;
  trialsWithout: Tally;
  fired?: { trials: number; of: number };
  conclusion: PartConclusion;
  reason: string;
  /** Why it should go. A section has one only if it goes whole, and its rules then have none. */
  removal?: MeasuredRemoval;
}

export interface PartsResult {
  /** Every part that was asked for, in order. A section that was split is followed by its rules. */
  parts: MeasuredPart[];
  /** The ids of the parts that have a `removal`. They can be left out together. */
  removed: string[];
  /** What leaving them all out does, so a cost under 0 is a saving. */
  lean?: { score: Interval; cost?: Interval };
  /** The trials ran out while some part was unsettled. */
  isCutShort: boolean;
}

export interface PartsSize {
  /** Sections count as one. */
  parts: number;
  tasks: number;
  /** The trials that the budget allows, with the first of each task and without the held-out ones. It may be infinite. */
  room: number;
  /** The variance of one trial, if it is known. */
  noise?: number;
}

export interface PartsPlan {
  /** The most that would be run, the first of each task included. */
  trials: number;
  /** With fewer, next to nothing could be found. */
  leastTrials: number;
  /** The effect on the score that `trials` find four times in five: 0.06 is 6 points. None if they are too few. */
  smallestEffect?: number;
}
