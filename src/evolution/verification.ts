import { predictionOf, withVerdict } from '../evaluation/judged-change.js';
import { type Change, commitMessage, concluded, revertMessage } from '../harness/manifest.js';
import type { Budget } from '../run/budget.js';
import { layoutOfRun } from '../run/inputs.js';
import type { Run } from '../run/run.js';
import { changesOf, type RoundState } from '../run/state.js';
import { InfrastructureError } from '../support/errors.js';
import type { Judgement, Round } from '../verdict/policy.js';
import type { Campaign } from './campaign.js';
import { judgeRound } from './judging.js';
import { RoundLab } from './lab.js';
import { saveRound } from './round.js';
import { idleTrials, paidTrials } from './trial-source.js';

const MOST_FAILURES_LINKED = 5;

/** Has the policy judge a round's changes, then reverts those that did not earn their place. */
export async function verifyRound(campaign: Campaign, open: RoundState): Promise<void> {
  const { run, policy, config, budget, emit } = campaign;
  const round = { ...open, critical_tasks: config.critical_tasks, allowance: allowanceFor(open, budget) };
  const lab = new RoundLab(
    layoutOfRun(run),
    await seriesOf(run, round),
    paidTrials(campaign, { isPartial: policy.isSequential }),
  );
  const judgements = await judgeRound(questionOf(run, round), { policy, lab, idle: idleTrials(campaign) });
  await pauseIfBlocked(run, round, judgements);

  const changes = changesOf(round).map((change) => withFailures(withVerdict(change, judgements), lab));
  await revertRefuted(run, lab, changes);
  const kept: NonNullable<RoundState['kept']> = [];
  for (const change of changes.filter(({ verdict }) => verdict !== 'revert')) {
    const { files } = await lab.subset([...kept.map((earlier) => earlier.change_id), change.change_id]);
    kept.push({ change_id: change.change_id, harness: await run.harnesses.put(files) });
    if (change.variant) await run.repository.commit(files, commitMessage(change));
  }
  await saveRound(run, {
    ...round,
    manifest: round.manifest && concluded(round.manifest, changes, policy.name),
    funded_batches: lab.fundedBatches,
    // Once the base is no longer the incumbent, what was learnt of it lives on here.
    last_pool: kept.length > 0 && policy.isSequential ? await run.poolOf(round.base) : undefined,
    kept,
    result: kept.at(-1)?.harness ?? round.base,
  });
  for (const { id, verdict, outcome, reason } of judgements)
    emit({ type: 'change_judged', change: id, verdict, outcome, reason });
}

/** The budget may have been raised since the round began. */
function allowanceFor({ allowance, trials_before: before }: RoundState, { room, trials }: Budget): number | undefined {
  if (!Number.isFinite(room)) return undefined;
  return Math.max(allowance ?? 0, trials - (before ?? trials) + room);
}

/** All that a policy is told comes from `run.json`, so that its verdicts can be worked out again. */
export function questionOf({ state: { inputs, rounds } }: Run, round: RoundState): Round {
  const pools = [...rounds.slice(0, round.iteration - 1).map(({ last_pool }) => last_pool), round.pool];
  return {
    changes: changesOf(round).map(predictionOf),
    tasks: Object.keys(inputs.tasks),
    criticalTasks: round.critical_tasks ?? [],
    k: inputs.k,
    lineage: pools.flatMap((pool) => (pool ? [new Map(Object.entries(pool))] : [])),
    allowance: round.allowance,
  };
}

export async function seriesOf(run: Run, round: RoundState) {
  const changes = changesOf(round).map(async ({ change_id: id, harness = '', variant }) => ({
    id,
    variant,
    files: await run.harnesses.get(harness),
  }));
  return { base: await run.harnesses.get(round.base), changes: await Promise.all(changes) };
}

/** An outage must not cost a change its place. But errors that outlast a resume may be the change's own doing. */
async function pauseIfBlocked(run: Run, round: RoundState, judgements: readonly Judgement[]): Promise<void> {
  const blocked = judgements.find(({ isBlockedByErrors }) => isBlockedByErrors);
  if (!blocked || round.was_blocked) return;
  await run.save({ rounds: run.state.rounds.with(round.iteration - 1, { ...round, was_blocked: true }) });
  throw new InfrastructureError(
    `${blocked.id} cannot be judged yet. ${blocked.reason}\n` +
      'Run the same command to try those trials again. If they still end in errors, it is reverted as unproven.',
  );
}

function withFailures(change: Change, lab: RoundLab): Change {
  const { regressions_observed = [], false_predictions = [] } = change.result ?? {};
  const links = [...regressions_observed, ...false_predictions].flatMap(
    (task) => lab.failureWith(change.change_id, task) ?? [],
  );
  return { ...change, failed_trials: links.slice(0, MOST_FAILURES_LINKED) };
}

/** Newest first, each as the round rebuilt without it: `git revert` conflicts when changes share a file. */
async function revertRefuted(run: Run, lab: RoundLab, changes: readonly Change[]): Promise<void> {
  let remaining = changes.map(({ change_id }) => change_id);
  for (const change of changes.filter(({ verdict }) => verdict === 'revert').reverse()) {
    remaining = remaining.filter((id) => id !== change.change_id);
    // A variant's change is on a branch of its own, and reaches the main one only by being kept.
    if (change.variant) change.reverted_at = new Date().toISOString();
    else change.revert_commit = await run.repository.commit((await lab.subset(remaining)).files, revertMessage(change));
  }
}
