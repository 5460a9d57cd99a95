// What the pages are given. It is all that the client knows of a run.

import type { findingCounts } from '../analysis/digest/summary.js';
import type { Analysis } from '../analysis/record.js';
import type { Change } from '../harness/manifest/manifest.js';
import type { Spending } from '../run/budget/spending.js';
import type { EvidenceInRound } from '../run/judging/evidence.js';
import type { RunActivity, Stage } from '../run/log/activity.js';
import type { RunState } from '../run/state.js';
import type { Interval } from '../support/text/intervals.js';
import type { TraceLink } from '../trace/link.js';
import type { TraceResult } from '../trace/source.js';
import type { Trajectory } from '../trace/trace.js';
import type { FinalComparison } from '../workflows/evolve/final-comparison.js';
import type { PredictionRecord } from '../workflows/evolve/summary/predictions.js';
import type { TitledComparison } from '../workflows/experiments/comparison/file.js';
import type { PruneFindings } from '../workflows/experiments/prune/findings/types.js';

export type TrialCellStatus = TraceResult['status'];

export interface TrialCell {
  n: number;
  status: TrialCellStatus;
  /** In a column of mixtures, where each trial has its own. */
  harness?: string;
}

/** With errors counted as failures. `low` and `high` bound a 95% interval of `rate`. */
export interface ScoreWithInterval {
  passes: number;
  errors: number;
  trials: number;
  rate: number;
  mean_reward: number;
  low: number;
  high: number;
}

export interface GridColumn {
  /** As it stands in links. A column of mixtures has only a key here. */
  harness: string;
  label: string;
  /** It was only tried while a change was judged. */
  isCandidate?: boolean;
  /** Only in the column of a round's mixtures: the changes that each of its harnesses carried. */
  mixtures?: Record<string, string[]>;
  /** Its mixtures go by the parts that they left out instead. */
  leavesOut?: boolean;
  /** One for each of the grid's tasks. */
  cells: TrialCell[][];
  /** Absent until every task has a trial. */
  score?: ScoreWithInterval;
  /** Of a harness that a round ended with, on the training tasks. */
  againstSeed?: { score: Interval; cost?: Interval };
}

export interface TaskGrid {
  title: string;
  tasks: { name: string; slug: string }[];
  columns: GridColumn[];
}

export interface ReportRound {
  iteration: number;
  base: string;
  result?: string;
  note: string;
  changes: Change[];
  /** On each of those changes, by its id. */
  evidence: Record<string, EvidenceInRound[]>;
}

/** A budget or the default cap, and what has been spent of it. */
export interface BudgetUse {
  words: string;
  /** Absent for dollars at a price that is not known. */
  share?: number;
}

export interface ReportProgress {
  /** Under way, or where the run was interrupted. */
  stage?: Stage;
  stopped?: RunActivity['stopped'];
  lastModelError?: string;
  /** The trials that stand as errors. */
  errors: number;
  iterations: number;
  lastAt?: string;
  /** Of the whole run from `lastAt`, at its pace so far, if it spends all that it may. */
  minutesLeft?: number;
}

export interface NextStep {
  text: string;
  commands?: string[];
}

export interface RunFacts {
  kind: RunState['kind'];
  status: RunState['status'] | 'running';
  /** Why it stopped, in words. */
  stop?: string;
  createdAt: string;
  sandbox: string;
  policy?: string;
  goal?: string;
  k: number;
  seed: string;
  rounds: ReportRound[];
  /** The ids of the changes that stand as kept. */
  kept: string[];
  /** The Evolve Agent's. They are in no grid, as they count for no score. */
  tries: (TraceLink & TrialCell)[];
  comparison?: FinalComparison;
  /** Of a finished `compare`, `ablate` or `transfer`. */
  comparisons?: TitledComparison[];
  /** Of `prune`, once the parts are measured. */
  findings?: PruneFindings;
  predictions: PredictionRecord;
  spending: Spending;
  limits: BudgetUse[];
  /** Until it has finished. */
  progress?: ReportProgress;
  next: NextStep[];
}

export interface ReportData {
  name: string;
  model?: string;
  isScripted: boolean;
  /** Absent for the output of `ahe analyze`. */
  run?: RunFacts;
  /** The training tasks, then those of the final comparison. */
  grids: TaskGrid[];
  /** Oldest first. */
  digests: { id: string; label: string }[];
  /** What could not be read. */
  problems: string[];
}

/** What the Markdown says of an analysis as a whole. */
export interface DigestSummary {
  headline: string;
  caveats: string[];
  leftOut: string[];
  findingCounts: ReturnType<typeof findingCounts>;
}

export type Digest =
  { analysis: Analysis; summary: DigestSummary; overview?: never } | { analysis?: never; overview: string };

export interface TraceData {
  result?: TraceResult;
  trajectory?: Trajectory;
  verifierLog: string;
  problem?: string;
}

/** Which traces a report file holds. */
export interface IncludedTraces {
  included: number;
  leftOut: number;
  capMegabytes: number;
}

/** The same names serve as addresses under `ahe view`, and as labels in a report file. */
export const DATA_PATHS = {
  version: '/data/version',
  report: '/data/report',
  packing: '/data/packing',
  digest: (id: string) => `/data/digest/${id}`,
  trace: ({ harness, task, n }: TraceLink) => `/data/trace/${harness}/${task}/${n}`,
};
