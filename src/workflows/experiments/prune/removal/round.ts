// A confirmed removal as a round of the run: a manifest with one change for each part.

import { scoreOf } from '../../../../evaluation/store/results.js';
import type { Component } from '../../../../harness/components.js';
import { unifiedDiff } from '../../../../harness/diff.js';
import { type Change, changeId, concludeManifest, newManifest } from '../../../../harness/manifest/manifest.js';
import type { PartKind } from '../../../../harness/parts/ids.js';
import type { Part } from '../../../../harness/parts/part.js';
import { changedFiles, type Snapshot } from '../../../../harness/snapshot.js';
import { changesOf, currentHarness, type RoundState } from '../../../../run/state.js';
import { describeInterval, type Interval } from '../../../../support/text/intervals.js';
import { count, oneLine } from '../../../../support/text/text.js';
import type { MeasuredPart } from '../../../../verdict/parts/types.js';
import type { PruneContext } from '../context.js';
import { describeConfirmation, describePartKind, formatPartLocation } from '../findings/text.js';
import type { LeanConfirmation, RemovalReason } from '../findings/types.js';
import type { PartsMeasurement } from '../measure/measure.js';
import { type TracePair, tracePairsOf } from '../measure/trace-pairs.js';
import type { RemovalChoice } from './choice.js';
import { partsRemovedIn } from './choice.js';

const NAME_CHARS = 72;
/** For a part that is no file of its own. */
const REGISTERED: Partial<Record<PartKind, Component>> = {
  hook: 'middleware',
  middleware: 'middleware',
  mcp_server: 'tool_implementations',
  tool: 'tool_implementations',
  sub_agent: 'sub_agents',
  skill: 'skills',
};

export async function removalRoundOf(
  { run, harness }: PruneContext,
  { result, lab, tokensOf }: PartsMeasurement,
  { rounds, newlyRemoved, reasons }: RemovalChoice,
  confirmation: LeanConfirmation,
): Promise<RoundState> {
  const iteration = rounds.length + 1;
  const gone = partsRemovedIn(rounds);
  const changes: Change[] = [];
  for (const part of newlyRemoved.flatMap((id) => harness.all.get(id) ?? [])) {
    const before = harness.without(gone);
    gone.push(part.id);
    const after = harness.without(gone);
    const measured = result.parts.findLast(({ id }) => !lab.isPresent(part.id, [id]));
    const reason = reasons.get(part.id) ?? 'named';
    changes.push({
      change_id: changeId(rounds.flatMap(changesOf).length + changes.length + 1),
      component: REGISTERED[part.kind] ?? harness.outline.roles.get(part.file) ?? 'system_rules',
      ...editOf(part, before, after),
      harness: await run.harnesses.put(after),
      ...reasoningOf(
        { ...part, tokensPerCall: tokensOf(part) },
        reason,
        tracePairsOf(lab, part.id, measured?.conclusion),
      ),
      ...verdictOf(reason, measured, confirmation),
      judged_in: iteration,
    });
  }
  const base = currentHarness({ ...run.state, rounds });
  const { passes, trials, mean_reward } = scoreOf(await run.trainingTrialsOf(run.state.seed, 1));
  const manifest = { ...newManifest(iteration, 'ahe prune', changes), run: run.name };
  return {
    ...{ iteration, base, score: { passes, trials, mean_reward }, removed_parts: newlyRemoved },
    note: `Removes ${count(changes.length, 'part')}.`,
    manifest: concludeManifest(manifest, changes, 'measured'),
    kept: changes.map(({ change_id, harness = base }) => ({ change_id, harness })),
    result: changes.at(-1)?.harness ?? base,
  };
}

function editOf({ file }: Part, before: Snapshot, after: Snapshot) {
  const files = changedFiles(before, after);
  const main = files.includes(file) ? file : (files[0] ?? file);
  const subtype: Change['subtype'] = after.has(main) ? 'update' : 'delete';
  return { subtype, file_path: main, files, corrects: files, patch: unifiedDiff(before, after) };
}

/** A part's id is made of its words, which could not be masked in it if git ignores its file. So it is not given. */
function reasoningOf(part: Part, reason: RemovalReason, traces: readonly TracePair[]) {
  const kind = describePartKind(part.kind);
  const isFix = reason === 'harms' && traces.length > 0;
  const links = traces.map(
    (pair) => `${pair.task} with it: ${pair.with}${pair.without ? ` and without it: ${pair.without}` : ''}`,
  );
  const tokens =
    part.tokensPerCall > 0 ? ` It adds about ${count(part.tokensPerCall, 'token')} to every model call.` : '';
  const [finding, cause] = {
    harms: ['Trials score lower with it than without.', `The ${kind} misleads or hinders the agent.`],
    saves: ['Trials cost more with it, and score no detectably higher.', `The ${kind} does not repay its cost.`],
    named: ['It was named with --remove.', `The user chose to remove the ${kind}.`],
  }[reason];
  return {
    summary: `Remove the ${kind} "${oneLine(part.name, NAME_CHARS)}"`,
    goal: isFix ? undefined : 'cost',
    failure_evidence: [finding, ...links].join('\n'),
    root_cause: `${cause}${tokens}`,
    targeted_fix: `Remove it from ${formatPartLocation(part)}.`,
    predicted_impact: { expected_fixes: isFix ? traces.map(({ task }) => task) : [], at_risk_regressions: [] },
  };
}

/** A part is measured by its presence, and a change that removes it does the opposite. */
function verdictOf(reason: RemovalReason, measured: MeasuredPart | undefined, confirmation: LeanConfirmation) {
  const score = measured?.score && reversed(measured.score, (gain) => -gain);
  const cost = measured?.cost && reversed(measured.cost, (rise) => 1 / (1 + rise) - 1);
  const figures = [
    score && `Removing it changes the score by ${describeInterval(score)}.`,
    cost && `It changes the cost of a trial by ${describeInterval(cost, '%')}.`,
  ];
  const verdict: Partial<Change> = {
    verdict: 'keep',
    outcome: 'kept',
    confidence: reason === 'named' ? undefined : score && score.low > 0 ? 'proven' : 'likely',
    verdict_reason: [...figures, describeConfirmation(confirmation)].filter(Boolean).join(' '),
    interval: reason !== 'harms' && cost ? { ...cost, of: 'cost' } : score && { ...score, of: 'pass_rate' },
  };
  if (!score || measured?.chanceOfHelping === undefined) return verdict;
  const sides = { trials_with: measured.trialsWithout, trials_without: measured.trialsWith };
  return { ...verdict, effect: { score, cost, chance_of_helping: 1 - measured.chanceOfHelping, ...sides } };
}

function reversed({ estimate, low, high, scope }: Interval, opposite: (value: number) => number): Interval {
  return { estimate: opposite(estimate), low: opposite(high), high: opposite(low), scope };
}
