// What a comparison reports of the trials that it took from earlier runs. compare/ chooses them.

import type { TrialResult } from '../../../evaluation/store/store.js';
import { sumUsage, type Usage } from '../../../support/usage.js';

const DAY_MS = 86_400_000;

/** The ids of the two harnesses. */
export type ComparedIds = { a: string; b: string };

/** A run that has trials of one side's harness, and why they are not taken. */
export interface SkippedRun {
  run: string;
  side: keyof ComparedIds;
  reason: 'other_command' | 'challenger' | 'tasks_dropped' | 'incomplete' | 'other_settings';
}

/** The trials of a comparison that earlier runs paid for. */
export interface Reuse {
  trials: number;
  /** How many of them are of each harness. */
  a: number;
  b: number;
  /** The runs that bought them. */
  runs: string[];
  oldest_started_at: string;
  newest_started_at: string;
  /** Of the oldest, when this was written. */
  age_days: number;
  usage: Usage;
}

export function reuseAmong(trials: readonly TrialResult[], sides: ComparedIds): Reuse | undefined {
  const reused = trials.filter(({ reused_from }) => reused_from !== undefined);
  const [oldest, ...later] = reused.map(({ started_at }) => started_at).sort();
  if (oldest === undefined) return undefined;
  const of = (id: string) => reused.filter(({ harness }) => harness === id).length;
  return {
    trials: reused.length,
    a: of(sides.a),
    b: of(sides.b),
    runs: [...new Set(reused.flatMap(({ reused_from }) => reused_from ?? []))],
    oldest_started_at: oldest,
    newest_started_at: later.at(-1) ?? oldest,
    age_days: Math.max(0, Math.round(((Date.now() - Date.parse(oldest)) / DAY_MS) * 100) / 100),
    usage: sumUsage(reused.map(({ usage }) => usage)),
  };
}
