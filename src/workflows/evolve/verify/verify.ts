// The second half of a round: the policy judges the changes, and the run records the verdicts.

import { withVerdict } from '../../../evaluation/judged-change.js';
import {
  type Change,
  commitMessage,
  concludeManifest,
  isKept,
  revertMessage,
} from '../../../harness/manifest/manifest.js';
import { withLatestEvidence } from '../../../run/judging/evidence.js';
import { judgeRound } from '../../../run/judging/judging.js';
import { MixtureLab } from '../../../run/judging/mixture-lab.js';
import type { RoundLab } from '../../../run/judging/round-lab.js';
import type { Run } from '../../../run/run.js';
import {
  changesOf,
  cutShortChanges,
  type JudgingRecord,
  type RoundState,
  type RunState,
  unsettledChanges,
} from '../../../run/state.js';
import { idleTrials, paidTrials } from '../../../run/trials/trials.js';
import { InfrastructureError } from '../../../support/errors.js';
import { listSome } from '../../../support/text/text.js';
import type { Judgement, Ruling } from '../../../verdict/policy.js';
import { reasonOf, withCountsInReason } from '../../text/reasons.js';
import type { VerdictLabel } from '../../text/verdicts.js';
import type { EvolveContext } from '../context.js';
import { isCheckedPolicy } from '../own-policy/types.js';
import { saveRound } from '../round/save.js';
import { roundEvidenceOf } from './evidence.js';
import { mixtureLabOf, policyRoundOf, roundLabOf } from './policy-input.js';

const MAX_FAILURES_LINKED = 5;

/**
 * Has the policy judge a round's changes and those still open, then reverts those that did not earn their place. A
 * round that left changes open may be verified again, with no round left, to close them.
 */
export async function verifyRound(context: EvolveContext, given: RoundState, roundsLeft: number): Promise<void> {
  const { run, policy, config, budget, emit } = context;
  const round = { ...(await recordRoom(context, given)), critical_tasks: config.critical_tasks };
  const { onTrial, inWorkspace } = changesToJudge(run.state, round);
  const judging: JudgingRecord = {
    changes: onTrial,
    mixtures: round.judgings?.at(-1)?.mixtures ?? 0,
    rounds_left: roundsLeft,
    keep: run.state.keep ?? config.keep,
    cost_percent_per_point: config.cost_percent_per_point,
  };
  const source = paidTrials(context, { isPartial: policy.isPooled || isCheckedPolicy(policy) });
  const lab = await (policy.isPooled
    ? mixtureLabOf(run, round, judging, { source, budget })
    : roundLabOf(run, round, source));
  const question = policyRoundOf(run, round, judging);
  const { judgements, isFinal, asked, unscored } = await judgeRound(question, {
    policy,
    lab,
    idle: idleTrials(context),
  });
  await pauseIfBlocked(run, round, { judgements, unscored });

  const before = run.state.rounds.flatMap(changesOf).filter(({ change_id }) => onTrial.includes(change_id));
  const changes = before.map((change) =>
    withFailureLinks(withRevisedVerdict(change, judgements, round.iteration), lab),
  );
  const staying = await updateWorkspace(run, lab, changes, inWorkspace);
  const kept: NonNullable<RoundState['kept']> = [];
  for (const [index, change_id] of (isFinal ? staying : []).entries())
    kept.push({ change_id, harness: await run.harnesses.put((await lab.subset(staying.slice(0, index + 1))).files) });
  const open = isFinal ? [] : changes.filter(({ verdict }) => verdict !== 'revert').map(({ change_id }) => change_id);

  const withVerdicts = (own: RoundState): RoundState => {
    const judged = changesOf(own).map(
      (change) => changes.find((each) => each.change_id === change.change_id) ?? change,
    );
    const isJudged = judged.some((change) => changes.includes(change));
    return own.manifest && isJudged ? { ...own, manifest: concludeManifest(own.manifest, judged, policy.name) } : own;
  };
  const pooled = lab instanceof MixtureLab && { ...judging, changes: asked, mixtures: lab.mixtures.length };
  const evidence = changes.map((change) => roundEvidenceOf(change, lab.trials));
  const verified = {
    ...withVerdicts(round),
    ...(pooled ? { judgings: [...(round.judgings ?? []), pooled] } : { funded_batches: lab.fundedBatches }),
    evidence: withLatestEvidence(round, evidence),
    was_blocked: undefined,
    kept,
    result: kept.at(-1)?.harness ?? (await run.harnesses.put(lab.series.base)),
    open: open.length > 0 ? open : undefined,
    working: open.length > 0 ? await run.harnesses.put((await lab.subset(staying)).files) : undefined,
    working_changes: open.length > 0 ? staying : undefined,
  };
  await saveRound(run, verified, run.state.rounds.map(withVerdicts));
  for (const [index, judged] of changes.entries()) {
    const { change_id: change, verdict, outcome, confidence } = judged;
    if (verdict && outcome && !isSameVerdict(before[index], { verdict, outcome, confidence }))
      emit({ type: 'change_judged', change, verdict, outcome, confidence, reason: reasonOf(judged) ?? '' });
  }
}

/** A caller's policy may size its batches by the budget, so a resume and `verifyRun` must show it the same room. */
async function recordRoom({ run, policy, budget }: EvolveContext, round: RoundState): Promise<RoundState> {
  if (!isCheckedPolicy(policy) || policy.isPooled || round.room !== undefined || !Number.isFinite(budget.room))
    return round;
  const recorded = { ...round, room: budget.room };
  await run.save({ rounds: run.state.rounds.with(round.iteration - 1, recorded) });
  return recorded;
}

function changesToJudge(state: RunState, round: RoundState) {
  if (round.result) return { onTrial: unsettledChanges(state), inWorkspace: round.working_changes ?? [] };
  const earlier = state.rounds.slice(0, round.iteration - 1);
  const { open = [], working_changes: working = [] } = earlier.at(-1) ?? {};
  const idsOf = (changes: Change[]) => changes.map(({ change_id }) => change_id);
  return {
    onTrial: [...idsOf(cutShortChanges(earlier)), ...open, ...idsOf(changesOf(round))],
    // A variant's change is on a branch of its own.
    inWorkspace: [...working, ...idsOf(changesOf(round).filter(({ variant }) => !variant))],
  };
}

function isSameVerdict(one: VerdictLabel | undefined, other: VerdictLabel): boolean {
  return one?.verdict === other.verdict && one?.outcome === other.outcome && one?.confidence === other.confidence;
}

function withRevisedVerdict(change: Change, judgements: readonly Judgement[], iteration: number): Change {
  const now = withVerdict(change, judgements);
  const { verdict, outcome, confidence, judged_in, effect, fired, earlier_verdicts = [] } = change;
  if (isSameVerdict(change, now)) return now;
  if (!verdict || !outcome) return { ...now, judged_in: iteration };
  const earlier = { verdict, outcome, confidence, verdict_reason: reasonOf(change), judged_in, effect, fired };
  const undoing = now.verdict === 'revert' ? {} : { revert_commit: undefined, reverted_at: undefined };
  return { ...now, ...undoing, judged_in: iteration, earlier_verdicts: [...earlier_verdicts, earlier] };
}

/** An outage must not cost a change its place. But errors that outlast a resume may be the change's own doing. */
async function pauseIfBlocked(run: Run, round: RoundState, { judgements, unscored = [] }: Omit<Ruling, 'isFinal'>) {
  const blocked = judgements.find(({ isBlockedByErrors }) => isBlockedByErrors);
  if ((!blocked && unscored.length === 0) || round.was_blocked) return;
  await run.save({ rounds: run.state.rounds.with(round.iteration - 1, { ...round, was_blocked: true }) });
  const [cause, otherwise] = blocked
    ? [`${blocked.id} cannot be judged yet. ${blocked.reason}`, 'it is reverted as unproven']
    : [`Every trial of ${listSome(unscored)} now ends in an error.`, 'the other tasks decide'];
  throw new InfrastructureError(
    `${cause}\nRun the same command to try those trials again. If they still end in errors, ${otherwise}.`,
  );
}

function withFailureLinks(change: Change, lab: RoundLab): Change {
  const { regressions_observed = [], false_predictions = [] } = change.result ?? {};
  const links = [...regressions_observed, ...false_predictions].flatMap(
    (task) => lab.failureWith(change.change_id, task) ?? [],
  );
  return { ...change, failed_trials: links.slice(0, MAX_FAILURES_LINKED) };
}

/**
 * Commits the workspace with just the changes that stay, and returns those. Of open changes that cannot be merged, one
 * stays and the other is only tried. Each commit is rebuilt from the base: `git revert` conflicts on a shared file.
 */
async function updateWorkspace(run: Run, lab: RoundLab, changes: Change[], inWorkspace: readonly string[]) {
  const notReverted = changes.filter(({ verdict }) => verdict !== 'revert');
  let staying = notReverted.filter(isKept).map(({ change_id }) => change_id);
  for (const { change_id: id } of notReverted.filter((change) => !isKept(change))) {
    const { applied } = await lab.subset([...staying, id]);
    if (applied.length > staying.length) staying = applied;
  }

  let present = [...inWorkspace];
  const commit = async (message: string) => run.repository.commit((await lab.subset(present)).files, message);
  for (const change of changes.filter(({ change_id }) => !staying.includes(change_id)).reverse()) {
    const wasPresent = present.includes(change.change_id);
    present = present.filter((id) => id !== change.change_id);
    const revert = wasPresent ? await commit(revertMessage(withCountsInReason(change))) : undefined;
    if (change.verdict !== 'revert') continue;
    if (revert) change.revert_commit = revert;
    else if (!change.revert_commit) change.reverted_at ??= new Date().toISOString();
  }
  for (const change of changes.filter(({ change_id: id }) => staying.includes(id) && !present.includes(id))) {
    present.push(change.change_id);
    await commit(commitMessage(withCountsInReason(change)));
  }
  return staying;
}
