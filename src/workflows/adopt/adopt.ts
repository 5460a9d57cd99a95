// `ahe adopt`: brings a stored run's kept changes into the workspace, or onto a branch.

import path from 'node:path';
import type { CommandContext } from '../../run/context.js';
import { listRuns, type Run, requireRun } from '../../run/run.js';
import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import { writeRunSummary } from '../project/summary.js';
import { adoptOnBranch } from './branch.js';
import { refreshSummaryFile, SUMMARY_FILE } from './summary-file.js';
import { type Adoption, adopt } from './workspace.js';

export interface AdoptRequest {
  runName?: string;
  /** By default, the workspace that the run began from. */
  workspace?: string;
  branch?: string;
  keepMine?: boolean;
  dryRun?: boolean;
}

export interface AdoptResult {
  /** What `--json` prints. It has `summary_file` only when there is a branch for that text to go with. */
  report: Adoption & { run: string; summary_file?: string };
  summaryFile: string;
  isPruning: boolean;
}

export async function adoptRun(command: CommandContext, request: AdoptRequest): Promise<AdoptResult> {
  const { config, emit } = command;
  const { runName, workspace, branch, keepMine, dryRun } = request;
  const run = runName === undefined ? await findNewestRun(command) : await requireRun(config.runs, runName);
  const adoption =
    branch === undefined
      ? await adopt(run, { workspace, keepMine, mode: dryRun ? 'preview' : 'merge' })
      : await adoptOnBranch(run, { name: branch, workspace, keepMine, isPreview: dryRun });
  const summaryFile = path.join(run.dir, SUMMARY_FILE);
  const isOnBranch = branch !== undefined && adoption.base !== undefined && !dryRun;
  if (isOnBranch) await refreshSummaryFile(run, config, emit, writeRunSummary);
  return {
    report: { run: run.name, ...adoption, summary_file: isOnBranch ? summaryFile : undefined },
    summaryFile,
    isPruning: run.state.kind === 'prune',
  };
}

/** Only ever the newest: an older run's work was passed over, and should not slip in on a second `ahe adopt`. */
async function findNewestRun({ config, emit }: CommandContext): Promise<Run> {
  const runs = await listRuns(config.runs, {
    ...config,
    onDamaged: ({ message }) => emit({ type: 'notice', message }),
  });
  const verified = runs.filter(({ state }) => state.rounds.some(({ manifest, result }) => manifest && result));
  const own = verified.find((run) => run.userWorkspace === config.workspace);
  if (own) return own;
  const fix = verified[0]
    ? `To adopt another, name it, such as ${verified[0].name}.`
    : 'Run `ahe evolve`, or check --runs-dir.';
  throw new InputError(
    `${displayPath(config.runs)} holds no run of ${displayPath(config.workspace)} with a verified round. ${fix}`,
  );
}
