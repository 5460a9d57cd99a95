// Where a trial's time went. Traces give only one moment for each step, and for some calls how long they took.

import { timeLimitIn } from '../../trace/notes.js';
import type { TraceResult } from '../../trace/source.js';
import { findSubAgentTrace, type Step, type Trajectory } from '../../trace/trace.js';
import type { TraceAction } from '../actions/actions.js';

/** These agents stamp a step when its commands have ended. The others do so before its calls begin. */
const STAMPS_AFTERWARDS = /^terminus/i;
const HAS_ZONE = /:\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$/i;
const ASKS_THE_USER = /^(AskUserQuestion|ExitPlanMode|ask_user|question|request_user_input)$/;
const DENIED_BY_USER = /^(The user doesn't want to|Claude requested permissions|The user rejected permission)/;
/** A call that took this much longer than it can run was waiting to be approved. */
const APPROVAL_SEC = 60;
/** A message or a refusal that comes this soon kept nobody waiting. */
const NO_WAIT_SEC = 5;
/** In a session, a longer silence is an approval that was not recorded, or a computer that slept. */
const MAX_REPLY_SEC = 1800;
const MAX_MESSAGES_IN_A_ROW = 20;

/** The agent had nothing to do, or a user's message came while it had: an interruption, or a harness's reminder. */
type Pause = 'turn_ended' | 'spoken_to';

/** A call, and the seconds that it took if those are known. */
export interface TimedCall {
  action: TraceAction;
  seconds?: number;
}

/** A step's calls and one reply of the model: the next, or where steps are stamped afterwards, the step's own. */
export interface StepSpan {
  step: number;
  seconds: number;
  calls: TimedCall[];
  /** Without it, the seconds are those of the calls alone. */
  reply?: 'next' | 'own';
}

export interface Timeline {
  spans: StepSpan[];
  /** What the trace accounts for. */
  tracedSec: number;
  /** All the time that the agent worked, if anything tells. */
  wholeSec?: number;
}

interface StepTime {
  index: number;
  seconds: number;
  hasZone: boolean;
}

export function buildTimeline(trajectory: Trajectory, actions: readonly TraceAction[], result: TraceResult): Timeline {
  const steps = trajectory.steps.filter((step) => !step.is_copied_context);
  // Only a trial has a result that says how it ended, and nobody watches a trial.
  const isInteractive = result.ending === undefined && result.agentSec === undefined;
  const callsOf = callsByStep(trajectory, actions);
  const callsIn = (some: readonly Step[]) => some.flatMap((step) => callsOf.get(step.step_id) ?? []);
  const agentsCalls = (step: Step) =>
    (callsOf.get(step.step_id) ?? []).filter((call) => !waitsForUser(call, isInteractive));
  const reply = STAMPS_AFTERWARDS.test(trajectory.agent.name) ? 'own' : 'next';
  const shift = reply === 'own' ? 1 : 0;
  const spans = new Map<Step, StepSpan>();
  const counted = new Set<Step>();
  let tracedSec = 0;
  const stamps = longestOrderedRun(stepTimes(steps));
  stamps.forEach((to, place) => {
    const from = stamps[place - 1];
    if (!from || from.hasZone !== to.hasZone) return;
    const within = steps.slice(from.index + shift, to.index + shift);
    const pause = pauseBetween(steps, from.index, to.index);
    const seconds = workedSeconds(to.seconds - from.seconds, callsIn(within), pause, isInteractive);
    if (seconds === undefined) return;
    tracedSec += seconds;
    for (const step of within) counted.add(step);
    // Several replies between two timestamps cannot be told apart.
    const [step = within[0], ...others] = within.filter(({ source }) => source === 'agent');
    if (!step || others.length > 0 || (reply === 'next' && step !== within[0])) return;
    spans.set(step, { step: step.step_id, seconds, calls: agentsCalls(step), reply });
  });
  for (const step of steps.filter((each) => !spans.has(each))) {
    const calls = agentsCalls(step);
    const seconds = longestOf(calls);
    if (seconds === undefined) continue;
    spans.set(step, { step: step.step_id, seconds, calls });
    if (!counted.has(step)) tracedSec += seconds;
  }
  const stated = result.agentSec ?? statedLimit(trajectory, result);
  const isTimed = stated !== undefined || counted.size > 0;
  return { spans: [...spans.values()], tracedSec, wholeSec: isTimed ? Math.max(tracedSec, stated ?? 0) : undefined };
}

/** The agent's part of the time between two timestamps. Nothing, if it cannot be told from a person's. */
function workedSeconds(gap: number, calls: readonly TimedCall[], pause: Pause | undefined, isInteractive: boolean) {
  if (pause === 'turn_ended') return undefined;
  const longest = longestOf(calls);
  const unexplained = gap - (longest ?? 0);
  if (isInteractive && pause && unexplained > NO_WAIT_SEC) return undefined;
  if (isInteractive && longest !== undefined && unexplained > MAX_REPLY_SEC) return undefined;
  const waits = calls.filter((call) => waitsForUser(call, isInteractive)).map(({ seconds }) => seconds ?? Infinity);
  const worked = gap - Math.max(0, ...waits);
  return worked >= 0 ? worked : undefined;
}

/** Calls may run side by side, so only the longest is sure to have passed. */
function longestOf(calls: readonly TimedCall[]): number | undefined {
  const known = calls.map(({ seconds }) => seconds).filter((seconds) => seconds !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

/** The reply or call that was under way when time ran out leaves no timestamp, but the limit is known. */
function statedLimit({ extra }: Trajectory, { ending = extra?.ending, reason }: TraceResult): number | undefined {
  return ending === 'timeout' ? timeLimitIn(`${extra?.ending_detail} ${reason}`) : undefined;
}

function callsByStep(trajectory: Trajectory, actions: readonly TraceAction[]): Map<number, TimedCall[]> {
  const byStep = new Map<number, TimedCall[]>();
  let next = 0;
  for (const { step_id, tool_calls = [], observation } of trajectory.steps) {
    const own = actions.slice(next, next + tool_calls.length);
    next += own.length;
    const calls = own.map((action, place) => {
      if (action.durationMs !== undefined) return { action, seconds: action.durationMs / 1000 };
      // A terminal agent says how long to wait after its keys.
      const { keystrokes, duration } = action.arguments;
      if (keystrokes !== undefined && typeof duration === 'number') return { action, seconds: duration };
      const result = observation?.results.find((each) => each.source_call_id === tool_calls[place]?.tool_call_id);
      const [ref] = result?.subagent_trajectory_ref ?? [];
      if (!ref) return { action };
      const stamps = longestOrderedRun(stepTimes(findSubAgentTrace(trajectory, ref.trajectory_id)?.steps ?? []));
      const [first, last] = [stamps[0], stamps.at(-1)];
      return { action, seconds: first && last && first !== last ? last.seconds - first.seconds : undefined };
    });
    byStep.set(step_id, calls);
  }
  return byStep;
}

/** One with no zone is read as UTC, so that this machine's own summer time cannot add an hour. */
function stepTimes(steps: readonly Step[]): StepTime[] {
  const times = steps.map(({ timestamp = '', is_copied_context }, index) => {
    const hasZone = HAS_ZONE.test(timestamp);
    const seconds = Date.parse(hasZone ? timestamp : `${timestamp}Z`) / 1000;
    return timestamp.includes(':') && seconds >= 0 && !is_copied_context ? { index, seconds, hasZone } : undefined;
  });
  return times.filter((time) => time !== undefined);
}

/** The most stamps that never go back. One that is out of place would lengthen the step before or after it. */
function longestOrderedRun(stamps: readonly StepTime[]): StepTime[] {
  const longest = (kind: StepTime[]) => {
    const ends: StepTime[] = [];
    const before = new Map<StepTime, StepTime | undefined>();
    for (const stamp of kind) {
      const length = ends.findLastIndex(({ seconds }) => seconds <= stamp.seconds) + 1;
      before.set(stamp, ends[length - 1]);
      ends[length] = stamp;
    }
    const kept: StepTime[] = [];
    for (let stamp = ends.at(-1); stamp; stamp = before.get(stamp)) kept.push(stamp);
    return kept;
  };
  const kinds = [true, false].map((hasZone) => stamps.filter((stamp) => stamp.hasZone === hasZone));
  return kinds.flatMap(longest).sort((a, b) => a.index - b.index);
}

function pauseBetween(steps: readonly Step[], from: number, to: number): Pause | undefined {
  const pauses = steps.slice(from, to).map((step, offset): Pause | undefined => {
    const following = steps.slice(from + offset + 1, from + offset + 1 + MAX_MESSAGES_IN_A_ROW);
    const end = following.findIndex(({ source, extra }) => source === 'agent' || extra?.middleware);
    const messages = end < 0 ? following : following.slice(0, end);
    const isSpokenTo = messages.some(({ source }) => source === 'user');
    if (step.tool_calls?.length) return isSpokenTo ? 'spoken_to' : undefined;
    return isSpokenTo || (step.source === 'agent' && messages.length > 0) ? 'turn_ended' : undefined;
  });
  return pauses.includes('turn_ended') ? 'turn_ended' : pauses.find(Boolean);
}

/** A question, or a call that spent its time waiting to be approved. */
function waitsForUser({ action, seconds = 0 }: TimedCall, isInteractive: boolean): boolean {
  const { tool, command, effect, output, arguments: args } = action;
  if (ASKS_THE_USER.test(tool)) return true;
  if (!isInteractive) return false;
  if (DENIED_BY_USER.test(output)) return seconds === 0 || seconds > NO_WAIT_SEC;
  if (command === undefined) return (effect === 'edit' || /^read(_file)?$/i.test(tool)) && seconds > APPROVAL_SEC;
  const isStopped = action.isError || output.startsWith('Command running in background');
  return (
    tool === 'Bash' && !isStopped && typeof args.timeout === 'number' && seconds > args.timeout / 1000 + APPROVAL_SEC
  );
}
