// The end of an evolve run, and what the same command says of a run that has ended.

import type { Config } from '../../config/config.js';
import { resultsOf } from '../../evaluation/store/results.js';
import type { CommandContext } from '../../run/context.js';
import { isExtended } from '../../run/flags.js';
import { finishRun, reopenIfReportMissing } from '../../run/open/finish.js';
import type { Run } from '../../run/run.js';
import { currentHarness } from '../../run/state.js';
import { InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { toJson } from '../../support/files/files.js';
import { adoptOnBranch } from '../adopt/branch.js';
import { refreshSummaryFile } from '../adopt/summary-file.js';
import { type Adoption, adopt, adoptionStatus } from '../adopt/workspace.js';
import type { EvolveContext } from './context.js';
import type { EvolveRequest } from './request.js';
import { writeEvolveSummary } from './summary/markdown.js';
import { type RunSummary, summarizeRun } from './summary/summary.js';

/** A run that is finished goes on only if it is given more rounds, or the budget that it ran out of is raised. */
export function isOver(run: Run, config: Config, request: EvolveRequest): boolean {
  return run.state.status === 'finished' && !isExtended(run, config, request);
}

/** Writes the results, delivers the kept changes and marks the run as finished. */
export async function finishEvolveRun(
  { run, config, emit }: EvolveContext,
  request: EvolveRequest,
): Promise<RunSummary> {
  const final = await run.evaluationOf(currentHarness(run.state));
  if (final) await run.write('results.json', toJson(resultsOf(final, run.trials, run.dir)));
  const adoption = await warnIfNotAdopted(run, emit, run.state.branch, deliver(run, request));
  await finishRun(run, request.reportFile);
  return summarizeRun(run, adoption, config);
}

/** For a run that is over. It spends nothing. */
export async function summarizeFinishedRun(
  run: Run,
  { config, emit }: CommandContext,
  request: EvolveRequest,
): Promise<RunSummary> {
  const { name, state } = run;
  const { reportFile, branch = state.branch } = request;
  const from = state.started_from?.branch;
  // Only the flag writes a branch: the one that the run made may since have been merged and deleted.
  const adoption =
    branch === undefined
      ? adoptionStatus(run)
      : request.branch === undefined
        ? await warnIfNotAdopted(run, emit, branch, adoptOnBranch(run, { name: branch, from, isPreview: true }))
        : await adoptOnBranch(run, { name: branch, from });
  await refreshSummaryFile(run, config, emit, writeEvolveSummary);
  const summary = await summarizeRun(run, adoption, config);
  await reopenIfReportMissing(run, reportFile, summary.usage.total, emit);
  const higher = state.cap ? `--budget-trials above ${state.cap.trials}` : 'A higher budget';
  const more = state.stop === 'budget' ? higher : `--iterations above ${state.iterations}`;
  emit({ type: 'notice', message: `The run ${name} is finished. ${more} extends it.` });
  return summary;
}

async function deliver(run: Run, { shouldAdopt }: EvolveRequest): Promise<Adoption> {
  const { branch, started_from } = run.state;
  if (branch !== undefined) return adoptOnBranch(run, { name: branch, from: started_from?.branch });
  return shouldAdopt ? adopt(run, { mode: 'if_unedited' }) : adoptionStatus(run);
}

/** Days of work must not end in an error because the workspace has been moved, or the branch's name taken, meanwhile. */
async function warnIfNotAdopted(
  run: Run,
  emit: Emit,
  branch: string | undefined,
  adopting: Promise<Adoption>,
): Promise<Adoption> {
  try {
    return await adopting;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    emit({ type: 'warning', code: 'adoption_failed', subject: branch, message: error.message });
    return { ...adoptionStatus(run), branch };
  }
}
