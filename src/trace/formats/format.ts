import type { CompanionFiles } from '../files/companions.js';
import type { TraceResult } from '../source.js';
import type { Trajectory } from '../trace.js';

/** What a trace says of its own task and verdict. */
export type StatedResult = Partial<TraceResult>;

export interface SessionIdentity {
  id?: string;
  /** The id of the session that started this one as a sub-agent. */
  parent?: string;
  /** The id of the session whose history this one opens with. */
  forkedFrom?: string;
  /** A reply's id is unique only among this session, its forks and its sub-agents. */
  hasLocalIds?: boolean;
  /** Its CLI prints totals that may go on from those of an earlier run of it. */
  hasRunningTotals?: boolean;
}

/** A kind of trace file. `values` are the one value of a JSON file, or each row of a JSONL file. */
export interface TraceFormat {
  name: string;
  /** Whose traces these are, for the list of what ahe reads. */
  title: string;
  /** Whether this value shows the format. It may be cut short, as only the head of a file is looked at. */
  recognises(value: unknown): boolean;
  read(values: unknown[], file: string, companions: CompanionFiles): Trajectory | Promise<Trajectory>;
  /** One value is a whole trace, so a JSONL file has a trace on each line. */
  isWholeInValue?: boolean;
  /** It is what a CLI prints, so its warnings may stand among the rows, and its own log tells more. */
  isStream?: boolean;
  /** Only a CLI's session log has this. Such logs may follow, copy and start one another. `values` are its head's. */
  sessionOf?(values: unknown[], file: string): SessionIdentity;
  /** Where the traces would be that this file is a part of, or a second form of. `values` are those of its head. */
  ownersOf?(file: string, values: unknown[]): string[];
  /** For a value that holds many traces: a value for each, which `read` and `resultOf` are then given. */
  split?(value: unknown): unknown[];
  resultOf?(value: unknown, file: string): StatedResult;
}
