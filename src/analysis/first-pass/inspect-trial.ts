import type { TraceResult } from '../../trace/source.js';
import type { Trajectory } from '../../trace/trace.js';
import { usageOfTrace } from '../../trace/usage.js';
import { type TraceAction, traceActions } from '../actions/actions.js';
import type { TrialAnalysis } from '../record.js';
import { finishingFaults } from './finishing.js';
import { repeatedCommands, repeatedEdits } from './loops.js';
import { type RawFinding, scrubFinding } from './raw-finding.js';
import { agentTimeout, commandTimeouts, slowSteps, trialTime } from './time.js';
import { buildTimeline } from './timeline.js';
import { oversizedOutputs, toolCrashes } from './tool-faults.js';
import { verifierFailures } from './verifier-failures.js';

const MAX_OF_A_KIND = 3;
const MAX_FINDINGS = 12;

export interface TrialRecord {
  result: TraceResult;
  trajectory: Trajectory;
  verifierLog: string;
}

/** All that can be told of one trial without a model. */
export function inspectTrial(
  { result, trajectory, verifierLog }: TrialRecord,
  secrets: readonly string[],
  actions: readonly TraceAction[] = traceActions(trajectory.steps),
): Pick<TrialAnalysis, 'steps' | 'usage' | 'time' | 'findings' | 'findings_left_out' | 'assertions'> {
  const { steps } = trajectory;
  const ending = result.ending ?? trajectory.extra?.ending;
  const timeline = buildTimeline(trajectory, actions, result);
  const copied = new Set(steps.filter((step) => step.is_copied_context).map((step) => step.step_id));
  const rawFindings = [
    ...abruptEnding(trajectory, ending, result.reason),
    ...agentTimeout(steps, actions, timeline, ending),
    ...toolCrashes(actions),
    ...finishingFaults(steps, actions, ending),
    ...repeatedCommands(steps, actions),
    ...repeatedEdits(actions),
    ...commandTimeouts(actions, timeline),
    ...oversizedOutputs(actions),
    ...slowSteps(actions, timeline, ending),
  ].filter(({ step }) => !copied.has(step));
  const findings = limitFindings(rawFindings).map((finding) => scrubFinding(finding, secrets));
  // A slice of a string keeps all of that string alive. A clone does not.
  return structuredClone({
    steps: steps.length,
    usage: usageOfTrace(trajectory),
    time: trialTime(timeline),
    findings,
    findings_left_out: rawFindings.length - findings.length || undefined,
    assertions: verifierFailures(verifierLog, secrets),
  });
}

function abruptEnding({ steps, extra }: Trajectory, ending?: string, reason?: string): RawFinding[] {
  const step = steps.length;
  if (ending === 'context_length')
    return [{ kind: 'flooded_context', step, detail: "The history outgrew the model's window." }];
  const detail = extra?.ending_detail ?? reason ?? 'The harness crashed.';
  return ending === 'harness_crash' ? [{ kind: 'harness_crash', step, detail }] : [];
}

/** The first of every kind comes before the second of any. They are returned in the order of their steps. */
function limitFindings(rawFindings: readonly RawFinding[]): RawFinding[] {
  const seen = new Map<string, number>();
  const ranked = rawFindings.map((finding) => {
    const rank = seen.get(finding.kind) ?? 0;
    seen.set(finding.kind, rank + 1);
    return { observation: finding, rank };
  });
  return ranked
    .filter(({ rank }) => rank < MAX_OF_A_KIND)
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_FINDINGS)
    .map(({ observation: finding }) => finding)
    .sort((a, b) => a.step - b.step);
}
