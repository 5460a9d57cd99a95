import { existsSync } from 'node:fs';
import type { Config } from '../../config/config.js';
import { MIN_TASKS_TO_SPLIT } from '../../dataset/split.js';
import type { BudgetSpent } from '../../support/errors.js';
import { isInside } from '../../support/files/files.js';
import { NO_USAGE, type Usage } from '../../support/usage.js';
import type { ProjectFacts } from './project.js';
import type { MinedTask, MiningRecord } from './record.js';
import type { RejectionReason } from './rejection.js';
import type { MiningSettings } from './settings.js';

export interface MiningResult {
  out: string;
  /** Every task in `out`, whichever run made it. */
  tasks: Pick<MinedTask, 'name' | 'commit' | 'origin'>[];
  rejected: Partial<Record<RejectionReason, number>>;
  added: number;
  wanted?: number;
  /** With fewer tasks than this, none is held out by default. */
  minTasksToHoldOut: number;
  /** Whether ahe.yaml overrides that default. */
  isHoldoutSet: boolean;
  settings?: MiningSettings;
  usage: Usage;
  /** Whether ahe.yaml names `out` as the dataset. */
  isDataset: boolean;
  isInProject: boolean;
  /** It has none before `ahe init`. */
  hasHarness: boolean;
  stoppedBy?: BudgetSpent;
}

type Facts = Partial<Pick<MiningResult, 'added' | 'wanted' | 'usage' | 'stoppedBy'>> & {
  isDataset: boolean;
  project?: ProjectFacts;
};

export function miningResultOf(
  { out, list, rejected }: MiningRecord,
  config: Config,
  { project, ...facts }: Facts,
): MiningResult {
  const reasons = project ? [...project.skipped, ...Object.values(rejected).map(({ reason }) => reason)] : [];
  const counts = [...new Set(reasons)].map(
    (reason) => [reason, reasons.filter((each) => each === reason).length] as const,
  );
  return {
    out,
    tasks: list.tasks.map(({ name, commit, origin }) => ({ name, commit, origin })),
    rejected: Object.fromEntries(counts.sort((a, b) => b[1] - a[1])),
    isInProject: isInside(config.root, out),
    hasHarness: existsSync(config.workspace),
    added: 0,
    minTasksToHoldOut: MIN_TASKS_TO_SPLIT,
    isHoldoutSet: config.holdout !== undefined,
    usage: NO_USAGE,
    settings: project?.toolchain,
    ...facts,
  };
}
