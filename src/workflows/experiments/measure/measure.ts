// `ahe verify-manifest --measure`: buys the trials that judge changes which were made by hand.

import path from 'node:path';
import { canLoad, chooseLayout } from '../../../agent/layouts.js';
import type { Config } from '../../../config/config.js';
import type { Task } from '../../../dataset/task/task.js';
import { predictionOf, withVerdict } from '../../../evaluation/judged-change.js';
import { WorkTree } from '../../../harness/git/git.js';
import type { Layout } from '../../../harness/harness.js';
import type { Change } from '../../../harness/manifest/manifest.js';
import type { ChangeSeries } from '../../../harness/merge/subset.js';
import { changedFiles, type Snapshot } from '../../../harness/snapshot.js';
import { editsOfReverts, planReverts } from '../../../manifests/revert/revert.js';
import type { ManifestChange } from '../../../manifests/revert/shared-diff.js';
import type { CommandContext } from '../../../run/context.js';
import { judgeRound } from '../../../run/judging/judging.js';
import { MixtureLab } from '../../../run/judging/mixture-lab.js';
import { refuseUnknownCriticalTasks } from '../../../run/preflight/tasks.js';
import { loadWorkspace } from '../../../run/preflight/workspace.js';
import { harnessAsStoredIn } from '../../../run/secrets/former-ids.js';
import { hideHarnessSecrets } from '../../../run/secrets/secrets.js';
import { idleTrials, paidTrials, type RunWithModel } from '../../../run/trials/trials.js';
import { BudgetSpent, InfrastructureError, InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files/files.js';
import { didYouMean } from '../../../support/text/text.js';
import { measuredPolicy } from '../../../verdict/measured/measured.js';
import type { Judgement, Prediction, Round } from '../../../verdict/policy.js';
import { runExperiment } from '../experiments.js';

/** With no budget, the trials that may follow the baseline. */
const DEFAULT_TRIALS = { evaluations: 3, least: 60 };

interface ManifestChanges {
  entries: readonly ManifestChange[];
  /** The changes of other manifests, whose edits stay on both sides. */
  otherEntries: readonly ManifestChange[];
}

/** Judges changes that were made by hand as one round of the `measured` policy. They come back with their verdicts. */
export async function measureChanges(command: CommandContext, subject: ManifestChanges, runName?: string) {
  const { entries } = subject;
  const { config } = command;
  const isOneManifest = entries.every(({ manifest }) => manifest === entries[0]?.manifest);
  const ids = entries.map(({ manifest, change }) =>
    isOneManifest ? change.change_id : `${path.parse(manifest).name}/${change.change_id}`,
  );
  const changes = entries.map(({ change }, index) => ({ ...predictionOf(change), id: ids[index] ?? '' }));
  const layout = await chooseLayout(config);
  const series = await seriesOf(subject, ids, (await loadWorkspace(config)).files, {
    layout,
    config,
  });
  const experiment = {
    kind: 'measure' as const,
    runName,
    reusesFinished: true,
    harnesses: [series.base, ...series.changes.map(({ files }) => files)],
    checkTasks(tasks: readonly Task[]) {
      refuseUnknownCriticalTasks(config, tasks);
      requireTasks(
        changes,
        tasks.map(({ name }) => name),
      );
    },
  };
  const { judgements, ...receipt } = await runExperiment(command, experiment, async (context) => ({
    judgements: await judgeChanges(context, layout, series, changes),
  }));
  const judged = entries.map(({ change }, index): Change => {
    const own = judgements.filter(({ id }) => id === ids[index]).map((each) => ({ ...each, id: change.change_id }));
    // An edit that the user chose to make stays, unless the trials speak against it.
    const stays = ({ outcome, cause }: Judgement) => outcome === 'unproven' && cause !== 'cannot_stand';
    return withVerdict(
      change,
      own.map((each) => (stays(each) ? { ...each, verdict: 'partial' } : each)),
    );
  });
  return { changes: judged, receipt };
}

async function judgeChanges(
  context: RunWithModel,
  layout: Layout,
  series: ChangeSeries,
  changes: readonly Prediction[],
): Promise<Judgement[]> {
  const { run, budget, config } = context;
  const { k, critical_tasks: criticalTasks = [] } = config;
  const tasks = context.tasks.map(({ name }) => name);
  const stored: ChangeSeries = {
    base: harnessAsStoredIn(context, series.base),
    changes: series.changes.map((change) => ({ ...change, files: harnessAsStoredIn(context, change.files) })),
  };
  const wanted = Array.from({ length: k }, (_, index) =>
    tasks.map((task) => ({ files: stored.base, task, n: index + 1 })),
  );
  await paidTrials(context, { isPartial: false })('Without the changes', wanted.flat());
  const most = config.budget
    ? undefined
    : Math.max(DEFAULT_TRIALS.least, DEFAULT_TRIALS.evaluations * k * tasks.length);
  const setting = { run, iteration: 1, judged: 0, budget, most };
  const lab = await MixtureLab.open(setting, layout, stored, paidTrials(context, { isPartial: true }));
  const round: Round = {
    changes,
    tasks,
    criticalTasks,
    k,
    rounds: 1,
    roundsLeft: 0,
    keep: 'likely',
    costPercentPerPoint: config.cost_percent_per_point,
  };
  const { judgements } = await judgeRound(round, { policy: measuredPolicy, lab, idle: idleTrials(context) });
  requireSettled(judgements, lab);
  return judgements;
}

/** No verdict is written on the user's own work if its trials were cut off, never bought, or hidden by an outage. */
function requireSettled(judgements: readonly Judgement[], lab: MixtureLab): void {
  if (lab.fundedBatches !== undefined || judgements.some(({ cause }) => cause === 'out_of_budget'))
    throw new BudgetSpent('The budget ran out before every change was judged. Raise it, and run the same command.');
  const blocked = judgements.find(({ isBlockedByErrors }) => isBlockedByErrors);
  if (blocked) throw new InfrastructureError(`${blocked.id}: ${blocked.reason}\nRun the same command to try again.`);
  const suspect = judgements.find(({ isSuspect, isCutShort }) => isSuspect && isCutShort);
  if (suspect)
    throw new BudgetSpent(
      `${suspect.id}: ${suspect.reason}\nMore trials must settle that. Run the same command with a --budget-trials above ${lab.trials.length}.`,
    );
}

/** The workspace before each change, found by undoing them in memory as `--apply` would. */
async function seriesOf(
  { entries, otherEntries }: ManifestChanges,
  ids: string[],
  now: Snapshot,
  { layout, config }: { layout: Layout; config: Config },
): Promise<ChangeSeries> {
  const { workspace } = config;
  const hide = (saved: Snapshot) => hideHarnessSecrets(config, saved, workspace);
  const undone = entries.map((entry) => ({ ...entry, change: { ...entry.change, verdict: 'revert' as const } }));
  const site = { workspace, tree: await WorkTree.find(workspace) };
  const reversals = await planReverts([...otherEntries, ...undone], site, layout).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`To measure a change, ahe undoes it in a copy of the workspace.\n${error.message}`);
  });
  const changes: { id: string; files: Snapshot }[] = [];
  let files = now;
  for (const [index, { manifest, change }] of reversals.entries()) {
    const earlier = await layout.read(workspace, { edits: editsOfReverts(reversals.slice(0, index + 1)), hide });
    if (changedFiles(earlier, files).length === 0) {
      throw new InputError(
        `${displayPath(manifest)}: ${change.change_id} has no edit of its own in the workspace, so it cannot be measured. ` +
          'Give it a "commit" or "patch"; `ahe manifest new` records one.',
      );
    }
    changes.unshift({ id: ids[undone.findIndex((entry) => entry.change === change)] ?? '', files });
    files = earlier;
  }
  if (await canLoad(layout, files)) return { base: files, changes };
  throw new InputError(
    'Without these changes the workspace does not load, so there is nothing to measure them against.',
  );
}

function requireTasks(changes: readonly Prediction[], tasks: readonly string[]): void {
  for (const { id, expectedFixes, atRisk } of changes) {
    const missing = [...expectedFixes, ...atRisk].find((task) => !tasks.includes(task));
    if (missing === undefined) continue;
    const hint = didYouMean(missing, tasks) ?? 'Correct the name, or pass --dataset.';
    throw new InputError(`${id} names ${missing}, which is not among the tasks. ${hint} Nothing was spent.`);
  }
}
