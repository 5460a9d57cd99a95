import type { Trajectory } from '../../trace/atif.js';
import type { TraceResult } from '../../trace/source.js';
import { usageOfTrace } from '../../trace/usage.js';
import type { TrialAnalysis } from '../record.js';
import { type Action, actionsOf } from './actions.js';
import { assertionsIn } from './assertions.js';
import { finishingFaults } from './finishing.js';
import { repeatedCommands, repeatedEdits } from './loops.js';
import { findingOf, type Observation } from './observation.js';
import { agentTimeout, commandTimeouts, slowSteps, timeOf } from './time.js';
import { timelineOf } from './timeline.js';
import { floods, toolCrashes } from './tool-faults.js';

const MOST_OF_A_KIND = 3;
const MOST_FINDINGS = 12;

export interface Subject {
  result: TraceResult;
  trajectory: Trajectory;
  verifierLog: string;
}

/** All that can be told of one rollout without a model. */
export function inspect(
  { result, trajectory, verifierLog }: Subject,
  secrets: readonly string[],
  actions: readonly Action[] = actionsOf(trajectory.steps),
): Pick<TrialAnalysis, 'steps' | 'usage' | 'time' | 'findings' | 'findings_left_out' | 'assertions'> {
  const { steps } = trajectory;
  const ending = result.ending ?? trajectory.extra?.ending;
  const timeline = timelineOf(trajectory, actions, result);
  const copied = new Set(steps.flatMap((step) => (step.is_copied_context ? step.step_id : [])));
  const observations = [
    ...abruptEnding(trajectory, ending, result.reason),
    ...agentTimeout(steps, actions, timeline, ending),
    ...toolCrashes(actions),
    ...finishingFaults(steps, actions, ending),
    ...repeatedCommands(steps, actions),
    ...repeatedEdits(actions),
    ...commandTimeouts(actions, timeline),
    ...floods(actions),
    ...slowSteps(actions, timeline, ending),
  ].filter(({ step }) => !copied.has(step));
  const findings = capped(observations).map((observation) => findingOf(observation, secrets));
  // A slice of a string keeps all of that string alive. A clone does not.
  return structuredClone({
    steps: steps.length,
    usage: usageOfTrace(trajectory),
    time: timeOf(timeline),
    findings,
    findings_left_out: observations.length - findings.length || undefined,
    assertions: assertionsIn(verifierLog, secrets),
  });
}

function abruptEnding({ steps, extra }: Trajectory, ending?: string, reason?: string): Observation[] {
  const step = steps.length;
  if (ending === 'context_length')
    return [{ kind: 'flooded_context', step, detail: "The history outgrew the model's window." }];
  const detail = extra?.ending_detail ?? reason ?? 'The harness crashed.';
  return ending === 'harness_crash' ? [{ kind: 'harness_crash', step, detail }] : [];
}

/** The first of every kind comes before the second of any. They are returned in the order of their steps. */
function capped(observations: readonly Observation[]): Observation[] {
  const seen = new Map<string, number>();
  const ranked = observations.map((observation) => {
    const rank = seen.get(observation.kind) ?? 0;
    seen.set(observation.kind, rank + 1);
    return { observation, rank };
  });
  return ranked
    .filter(({ rank }) => rank < MOST_OF_A_KIND)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MOST_FINDINGS)
    .map(({ observation }) => observation)
    .sort((a, b) => a.step - b.step);
}
