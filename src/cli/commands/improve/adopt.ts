import path from 'node:path';
import type { Config } from '../../../config/config.js';
import { adopt } from '../../../run/adoption/adoption.js';
import { adoptOnBranch } from '../../../run/adoption/branch.js';
import { listRuns, type Run, requireRun } from '../../../run/run.js';
import { InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files.js';
import { refreshSummaryFile } from '../../../workflows/evolve/summary/markdown.js';
import { SUMMARY_FILE } from '../../../workflows/evolve/summary/summary.js';
import { writePruneSummary } from '../../../workflows/experiments/prune/findings/markdown.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult, withProgress } from '../../invocation.js';
import { renderAdoption, renderDiff } from '../../render/evolve/adoption.js';

interface Flags extends SharedFlags {
  dryRun?: boolean;
  keepMine?: boolean;
  branch?: string;
}

export async function adoptCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const run = flags.run === undefined ? await newestRun(config, invocation) : await requireRun(config.runs, flags.run);
  const workspace = flags.workspace && config.workspace;
  const { branch, keepMine, dryRun } = flags;
  const adoption =
    branch === undefined
      ? await adopt(run, { workspace, keepMine, mode: dryRun ? 'preview' : 'merge' })
      : await adoptOnBranch(run, { name: branch, workspace, keepMine, isPreview: dryRun });
  const summaryFile = path.join(run.dir, SUMMARY_FILE);
  const isOnBranch = branch !== undefined && adoption.base !== undefined && !dryRun;
  const isPruning = run.state.kind === 'prune';
  const write = isPruning ? writePruneSummary : undefined;
  if (isOnBranch) await withProgress(invocation, (emit) => refreshSummaryFile(run, config, emit, write));
  printResult(
    flags,
    invocation,
    { run: run.name, ...adoption, summary_file: isOnBranch ? summaryFile : undefined },
    ({ diff }) => [...(diff ? renderDiff(diff) : []), ...renderAdoption(adoption, run.name, summaryFile, isPruning)],
  );
}

/** Only ever the newest: an older run's work was passed over, and should not slip in on a second `ahe adopt`. */
async function newestRun(config: Config, { terminal }: Invocation): Promise<Run> {
  const runs = await listRuns(config.runs, { ...config, onDamaged: ({ message }) => terminal.note(message) });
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
