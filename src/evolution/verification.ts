import { type Change, concluded, revertMessage } from '../harness/manifest.js';
import { InfrastructureError } from '../support/errors.js';
import type { Judgement } from '../verdict/policy.js';
import type { Campaign } from './campaign.js';
import { RoundLab } from './lab.js';
import { saveRound } from './round.js';
import type { Run } from './run.js';
import { changesOf, type RoundState } from './state.js';

const MOST_FAILURES_LINKED = 5;

/** Has the policy judge a round's changes, then reverts those that it refuted. */
export async function verifyRound(campaign: Campaign, round: RoundState): Promise<void> {
  const { run, policy, tasks, config, emit } = campaign;
  const lab = new RoundLab(campaign, await seriesOf(run, round));
  const predictions = changesOf(round).map(({ change_id, predicted_impact }) => ({
    id: change_id,
    expectedFixes: predicted_impact.expected_fixes,
    atRisk: predicted_impact.at_risk_regressions,
  }));
  const judgements = await policy.judge(
    {
      changes: predictions,
      tasks: tasks.map(({ name }) => name),
      criticalTasks: config.critical_tasks ?? [],
      k: config.k,
    },
    lab,
  );
  await pauseIfBlocked(run, round, judgements);

  const changes = changesOf(round).map((change, index) => withVerdict(change, judgements[index], lab));
  await revertRefuted(run, lab, changes);
  const kept: NonNullable<RoundState['kept']> = [];
  for (const { change_id } of changes.filter(({ verdict }) => verdict !== 'revert')) {
    const { files } = await lab.subset([...kept.map((earlier) => earlier.change_id), change_id]);
    kept.push({ change_id, harness: await run.harnesses.put(files) });
  }
  const manifest = round.manifest && concluded(round.manifest, changes, policy.name);
  await saveRound(run, { ...round, manifest, kept, result: kept.at(-1)?.harness ?? round.base });
  for (const { id, verdict, reason } of judgements) emit({ type: 'change_judged', change: id, verdict, reason });
}

async function seriesOf(run: Run, round: RoundState) {
  const changes = changesOf(round).map(async ({ change_id: id, harness = '' }) => ({
    id,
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

function withVerdict(change: Change, judgement: Judgement | undefined, lab: RoundLab): Change {
  if (judgement?.id !== change.change_id) throw new Error(`The policy gave no verdict on ${change.change_id}`);
  const { verdict, reason, counts, fixesVerified, unexpectedFixes, regressions, falsePredictions } = judgement;
  const failures = [...regressions, ...falsePredictions].flatMap(
    (task) => lab.failureWith(change.change_id, task) ?? [],
  );
  return {
    ...change,
    verdict,
    verdict_reason: reason,
    result: {
      expected_fixes_verified: fixesVerified,
      unexpected_fixes: unexpectedFixes,
      regressions_observed: regressions,
      false_predictions: falsePredictions,
    },
    counts,
    failed_trials: failures.slice(0, MOST_FAILURES_LINKED),
  };
}

/** Newest first, each as the round rebuilt without it: `git revert` conflicts when changes share a file. */
async function revertRefuted(run: Run, lab: RoundLab, changes: readonly Change[]): Promise<void> {
  let remaining = changes.map(({ change_id }) => change_id);
  for (const change of changes.filter(({ verdict }) => verdict === 'revert').reverse()) {
    remaining = remaining.filter((id) => id !== change.change_id);
    change.revert_commit = await run.repository.commit((await lab.subset(remaining)).files, revertMessage(change));
  }
}
