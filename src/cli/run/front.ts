import type { Operator } from '../../agent/operator.js';
import type { WorkEvent } from '../../workflows/interactive/events.js';

/** The side of `ahe run` that faces whoever started it: a person or a program. */
export interface Front {
  ask?: Operator['ask'];
  show(event: WorkEvent): void;
  /** Lets go of stdin and the terminal. */
  close(): void;
}

export type Answer = Awaited<ReturnType<NonNullable<Operator['ask']>>>;
