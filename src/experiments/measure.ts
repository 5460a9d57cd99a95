import path from 'node:path';
import { chooseLayout, loads } from '../agent/layouts.js';
import type { Task } from '../dataset/task.js';
import { predictionOf, withVerdict } from '../evaluation/judged-change.js';
import { talliesOf } from '../evaluation/results.js';
import { judgeRound } from '../evolution/judging.js';
import { RoundLab } from '../evolution/lab.js';
import { idleTrials, paidTrials } from '../evolution/trial-source.js';
import type { Layout } from '../harness/layout.js';
import type { Change } from '../harness/manifest.js';
import { changedPaths, type Snapshot } from '../harness/snapshot.js';
import type { ChangeSeries } from '../harness/subset.js';
import { WorkTree } from '../harness/work-tree.js';
import { editsOf, planReverts } from '../manifests/revert.js';
import type { Entry } from '../manifests/shared-diff.js';
import { loadWorkspace, refuseUnknownCriticalTasks, type Session } from '../run/preflight.js';
import { BudgetSpent, InfrastructureError, InputError } from '../support/errors.js';
import { displayPath } from '../support/files.js';
import { didYouMean } from '../support/text.js';
import { measuredPolicy } from '../verdict/measured/measured.js';
import type { Prediction } from '../verdict/policy.js';
import { onBench } from './bench.js';

interface Subject {
  entries: readonly Entry[];
  /** The changes of other manifests, whose edits stay on both sides. */
  bystanders: readonly Entry[];
}

/** Judges changes that were made by hand as one round of the `measured` policy. They come back with their verdicts. */
export async function measureChanges(session: Session, subject: Subject, runName?: string) {
  const { entries } = subject;
  const { config } = session;
  const isOneManifest = entries.every(({ manifest }) => manifest === entries[0]?.manifest);
  const ids = entries.map(({ manifest, change }) =>
    isOneManifest ? change.change_id : `${path.parse(manifest).name}/${change.change_id}`,
  );
  const changes = entries.map(({ change }, index) => ({ ...predictionOf(change), id: ids[index] ?? '' }));
  requirePredictions(changes);
  const layout = await chooseLayout(config);
  const series = await seriesOf(subject, ids, (await loadWorkspace(config)).files, {
    layout,
    workspace: config.workspace,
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
  const { judgements, ...receipt } = await onBench(session, experiment, async (bench) => {
    const { k, critical_tasks: criticalTasks = [] } = config;
    const tasks = bench.tasks.map(({ name }) => name);
    const wanted = Array.from({ length: k }, (_, index) =>
      tasks.map((task) => ({ files: series.base, task, n: index + 1 })),
    );
    const baseline = await paidTrials(bench, { isPartial: false })('Without the changes', wanted.flat());
    const lab = new RoundLab(layout, series, paidTrials(bench, { isPartial: true }));
    const round = { changes, tasks, criticalTasks, k, lineage: [talliesOf(baseline)] };
    const judgements = await judgeRound(round, { policy: measuredPolicy, lab, idle: idleTrials(bench) });
    // The user's own work is never set up for a revert by a lack of money or by an outage.
    if (lab.fundedBatches !== undefined)
      throw new BudgetSpent('The budget ran out before every change was judged. Raise it, and run the same command.');
    const blocked = judgements.find(({ isBlockedByErrors }) => isBlockedByErrors);
    if (blocked) throw new InfrastructureError(`${blocked.id}: ${blocked.reason}\nRun the same command to try again.`);
    return { judgements };
  });
  const judged = entries.map(({ change }, index): Change => {
    const own = judgements.filter(({ id }) => id === ids[index]).map((each) => ({ ...each, id: change.change_id }));
    return withVerdict(change, own);
  });
  return { changes: judged, receipt };
}

/** The workspace before each change, found by undoing them in memory as `--apply` would. */
async function seriesOf(
  { entries, bystanders }: Subject,
  ids: string[],
  now: Snapshot,
  { layout, workspace }: { layout: Layout; workspace: string },
): Promise<ChangeSeries> {
  const undone = entries.map((entry) => ({ ...entry, change: { ...entry.change, verdict: 'revert' as const } }));
  const site = { workspace, tree: await WorkTree.find(workspace) };
  const reversals = await planReverts([...bystanders, ...undone], site, layout).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`To measure a change, ahe undoes it in a copy of the workspace.\n${error.message}`);
  });
  const changes: { id: string; files: Snapshot }[] = [];
  let files = now;
  for (const [index, { manifest, change }] of reversals.entries()) {
    const earlier = await layout.read(workspace, { edits: editsOf(reversals.slice(0, index + 1)) });
    if (changedPaths(earlier, files).length === 0) {
      throw new InputError(
        `${displayPath(manifest)}: ${change.change_id} has no edit of its own in the workspace, so it cannot be measured. ` +
          'Give it a "commit" or "patch"; `ahe manifest new` records one.',
      );
    }
    changes.unshift({ id: ids[undone.findIndex((entry) => entry.change === change)] ?? '', files });
    files = earlier;
  }
  if (await loads(layout, files)) return { base: files, changes };
  throw new InputError(
    'Without these changes the workspace does not load, so there is nothing to measure them against.',
  );
}

/** Once another change has proved itself, one that predicts nothing would be reverted without a single trial. */
function requirePredictions(changes: readonly Prediction[]): void {
  const silent = changes.find(({ expectedFixes, isForCost }) => expectedFixes.length === 0 && !isForCost);
  if (!silent || changes.length === 1) return;
  throw new InputError(
    `${silent.id} predicts no fix, so it cannot be judged beside other changes. ` +
      'Fill in its expected_fixes, or measure it in a manifest of its own, named alone. Nothing was spent.',
  );
}

function requireTasks(changes: readonly Prediction[], tasks: readonly string[]): void {
  for (const { id, expectedFixes, atRisk } of changes) {
    const missing = [...expectedFixes, ...atRisk].find((task) => !tasks.includes(task));
    if (missing === undefined) continue;
    const hint = didYouMean(missing, tasks) ?? 'Mend the name, or pass --dataset.';
    throw new InputError(`${id} names ${missing}, which is not among the tasks. ${hint} Nothing was spent.`);
  }
}
