import path from 'node:path';
import type { BudgetLimits } from '../../../config/schema/schema.js';
import { readSpending } from '../../../run/log/log.js';
import type { LeftOutTasks } from '../../../run/open/broken-tasks.js';
import type { TrialCap } from '../../../support/events.js';
import { SUMMARY_FILE } from '../../adopt/summary-file.js';
import type { Adoption } from '../../adopt/workspace.js';
import type { ExperimentCost } from '../experiments.js';
import type { PruneContext } from './context.js';
import type { PruneFindings } from './findings/types.js';
import { type FixedFacts, fixedFactsOf } from './harness-parts.js';
import type { RemovalResult } from './removal/removal.js';

export interface PruneReport extends ExperimentCost, PruneFindings, Pick<RemovalResult, 'problem' | 'confirmation'> {
  /** The training tasks, on which the parts were measured. */
  tasks: number;
  held_out: string[];
  /** The tasks that were broken when the run began. */
  left_out?: LeftOutTasks;
  fixed: FixedFacts[];
  adoption?: Omit<Adoption, 'diff'>;
  /** The text of the pull request. */
  summary_file: string;
  minutes: number;
  budget?: BudgetLimits;
  /** In force when there is no budget. */
  cap?: TrialCap;
}

export async function pruneReportOf(
  context: PruneContext,
  findings: PruneFindings,
  removal: RemovalResult,
): Promise<PruneReport> {
  const { run, config, tasks, heldOut, harness } = context;
  const { inputs, left_out, budget, cap } = run.state;
  const { usage, trials, minutes } = await readSpending(run.dir, config);
  const withoutDiff = ({ diff: _diff, ...adoption }: Adoption) => adoption;
  return {
    ...{ run: run.name, dir: run.dir, model: inputs.model?.name ?? '' },
    ...{ tasks: tasks.length, held_out: heldOut.map(({ name }) => name), left_out },
    ...findings,
    fixed: fixedFactsOf(harness),
    problem: removal.problem,
    confirmation: removal.confirmation,
    adoption: removal.adoption && withoutDiff(removal.adoption),
    summary_file: path.join(run.dir, SUMMARY_FILE),
    ...{ trials, usage: usage.agent, minutes, budget, cap },
  };
}
