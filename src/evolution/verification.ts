import { loadHarness } from '../agent/code-agent.js';
import type { Contestant } from '../evaluation/contestants.js';
import type { TrialOrder } from '../evaluation/evaluator.js';
import { predictionOf, withVerdict } from '../evaluation/judged-change.js';
import { type Change, concluded, revertMessage } from '../harness/manifest.js';
import type { Snapshot } from '../harness/snapshot.js';
import { InfrastructureError } from '../support/errors.js';
import type { Judgement, Round } from '../verdict/policy.js';
import type { Campaign } from './campaign.js';
import { RoundLab, type TrialSource } from './lab.js';
import { saveRound } from './round.js';
import type { Run } from './run.js';
import { changesOf, type RoundState } from './state.js';

const MOST_FAILURES_LINKED = 5;

/** Has the policy judge a round's changes, then reverts those that it refuted. */
export async function verifyRound(campaign: Campaign, open: RoundState): Promise<void> {
  const { run, policy, config, emit } = campaign;
  const round = { ...open, critical_tasks: config.critical_tasks };
  const lab = new RoundLab(await seriesOf(run, round), liveTrials(campaign));
  const judgements = await policy.judge(questionOf(run, round), lab);
  await pauseIfBlocked(run, round, judgements);

  const changes = changesOf(round).map((change) => withFailures(withVerdict(change, judgements), lab));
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

/** All that a policy is told comes from `run.json`, so that its verdicts can be worked out again. */
export function questionOf({ state: { inputs } }: Run, round: RoundState): Round {
  const changes = changesOf(round).map(predictionOf);
  return { changes, tasks: Object.keys(inputs.tasks), criticalTasks: round.critical_tasks ?? [], k: inputs.k };
}

function liveTrials({ run, tasks, evaluator, contestantOf }: Campaign): TrialSource {
  const contestants = new Map<Snapshot, Contestant>();
  return async (label, wanted) => {
    const orders: TrialOrder[] = [];
    for (const { files, task: name, n } of wanted) {
      const task = tasks.find((each) => each.name === name);
      if (!task) throw new Error(`The policy asked for ${name}, which is not a task of this run`);
      if (!contestants.has(files)) await run.harnesses.put(files);
      const contestant = contestants.get(files) ?? contestantOf(await loadHarness(files));
      contestants.set(files, contestant);
      orders.push({ contestant, task, n });
    }
    return evaluator.run(label, orders);
  };
}

export async function seriesOf(run: Run, round: RoundState) {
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
    change.revert_commit = await run.repository.commit((await lab.subset(remaining)).files, revertMessage(change));
  }
}
