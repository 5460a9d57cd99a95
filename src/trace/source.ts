import { TRIAL_STATUSES } from '../support/events.js';
import type { TraceLink } from './link.js';
import type { Trajectory } from './trace.js';

/** A trace file on its own comes with no result, and is `unscored`. */
export const TRACE_STATUSES = [...TRIAL_STATUSES, 'unscored'] as const;

export interface TraceResult {
  task: string;
  status: (typeof TRACE_STATUSES)[number];
  reason?: string;
  /** How the agent's work ended, in the words of a trial's `result.json`. */
  ending?: string;
  /** How long the agent worked, where the result states that. */
  agentSec?: number;
}

/** Wherever `trace://` links lead: a run's trials, a Harbor job or trace files. */
export interface TraceSource {
  result(link: TraceLink): Promise<TraceResult | undefined>;
  /** Nothing, for a trial that left no trace. Throws an `InputError` for one that is damaged. */
  trajectory(link: TraceLink): Promise<Trajectory | undefined>;
  verifierLog(link: TraceLink): Promise<string>;
}
