import type { Step } from '../../trace/trace.js';
import { sum } from '../../verdict/intervals.js';
import { outputEdges, type TraceAction } from '../actions/actions.js';
import { awaitedAction, withShortLabel } from '../actions/labels.js';
import type { TrialAnalysis } from '../record.js';
import type { RawFinding } from './raw-finding.js';
import type { StepSpan, TimedCall, Timeline } from './timeline.js';

const LIMITS = new Map([
  ['timeout', 'time'],
  ['step_limit', 'steps'],
  ['token_limit', 'tokens'],
]);
/** Less is worth a mention when time ran out. */
const SLOW = { timedOut: { seconds: 10, share: 0.1 }, otherwise: { seconds: 300, share: 0.25 } };
/** A smaller part of a time is not worth setting apart from it. */
const SLIGHT_SHARE = 0.05;
const TIMED_OUT =
  /^(?:\[(?:\S+ )?timed out and was killed\]|(?:\[The |The previous |Error: |Timeout: )?[Cc]ommand (?:timed out after|was automatically cancelled because it exceeded the timeout)).*/m;
const SENT_TO_BACKGROUND = /^Command running in background with ID: \w+/;

export function trialTime({ spans, wholeSec }: Timeline): TrialAnalysis['time'] {
  if (wholeSec === undefined) return undefined;
  const inTools = spans.map(toolSeconds).filter((seconds) => seconds !== undefined);
  const rounded = (seconds: number) => Math.round(seconds * 10) / 10;
  return { total_sec: rounded(wholeSec), ...(inTools.length > 0 && { tools_sec: rounded(sum(inTools)) }) };
}

export function agentTimeout(
  steps: readonly Step[],
  actions: readonly TraceAction[],
  { tracedSec, wholeSec = 0 }: Timeline,
  ending = '',
): RawFinding[] {
  const limit = LIMITS.get(ending);
  if (!limit) return [];
  const last = ending === 'timeout' ? steps.findLast(({ source }) => source === 'agent')?.step_id : undefined;
  const open = actions.filter(({ step, isAnswered, effect }) => step === last && !isAnswered && effect !== 'plan');
  const slow = open.filter((action) => !isQuick(action));
  const awaited = slow.length > 0 ? slow : open.slice(0, 1);
  const isPartial = ending === 'timeout' && wholeSec - tracedSec > SLIGHT_SHARE * wholeSec;
  const after = isPartial
    ? ` after ${Math.round(wholeSec)} seconds, of which its steps account for ${Math.round(tracedSec)}`
    : '';
  const waiting = awaited.length > 0 ? `, while waiting for: ${labelsOf(awaited, actions)}` : '.';
  const action = awaited[0] && withShortLabel(awaited[0]);
  return [
    { kind: 'timeout', step: action?.step ?? steps.length, detail: `It ran out of ${limit}${after}${waiting}`, action },
  ];
}

/** One for each command, however many later waits for it ran out too. */
export function commandTimeouts(actions: readonly TraceAction[], { spans }: Timeline): RawFinding[] {
  const reported = new Set<TraceAction>();
  return actions.flatMap((action) => {
    const { step, effect, isError, output, timeoutNotice } = action;
    const mayBeQuoting = effect === 'look' && !isError;
    const edges = mayBeQuoting ? '' : outputEdges(output);
    const line =
      timeoutNotice ||
      (/time(d )?out/.test(edges) && TIMED_OUT.exec(edges)?.[0]) ||
      backgroundedAtTimeout(action, spans);
    const origin = line && awaitedAction(action, actions);
    if (!origin || reported.has(origin)) return [];
    reported.add(origin);
    return {
      kind: 'command_timeout',
      step,
      detail: `This ran past its time limit: ${withShortLabel(origin).label}`,
      line,
      action,
    };
  });
}

/** Claude Code moves a command to the background when its time is up. So can a person, but sooner. */
function backgroundedAtTimeout(
  { arguments: args, output, step, durationMs }: TraceAction,
  spans: readonly StepSpan[],
): string | undefined {
  const line = args.run_in_background ? undefined : SENT_TO_BACKGROUND.exec(output)?.[0];
  if (!line) return undefined;
  const takenMs = durationMs ?? (spans.find((span) => span.step === step)?.seconds ?? 0) * 1000;
  return takenMs >= (typeof args.timeout === 'number' ? args.timeout : 120_000) ? line : undefined;
}

/** The slowest first. */
export function slowSteps(actions: readonly TraceAction[], timeline: Timeline, ending?: string): RawFinding[] {
  const { spans, tracedSec, wholeSec } = timeline;
  const { seconds: least, share } = ending === 'timeout' ? SLOW.timedOut : SLOW.otherwise;
  const isSlow = ({ seconds }: { seconds: number }) => seconds >= least && seconds >= share * (wholeSec ?? tracedSec);
  return spans
    .filter(isSlow)
    .map(mainCause)
    .filter(isSlow)
    .sort((a, b) => b.seconds - a.seconds)
    .map(({ step, seconds, reply, blamed }) => {
      const whole = wholeSec === undefined ? '' : ` of ${Math.round(wholeSec)}`;
      const spent = `${Math.round(seconds)}${whole} seconds went on`;
      const [first] = blamed;
      if (!first)
        return { kind: 'slow_step', step, detail: `${spent} the model's ${reply === 'own' ? '' : 'next '}reply.` };
      const [calls, them] = blamed.length > 1 ? [`these ${blamed.length} calls`, 'them'] : ['this call', 'it'];
      const withReply = reply ? ` and the reply ${reply === 'own' ? 'that made' : 'to'} ${them}` : '';
      const detail = `${spent} ${calls}${withReply}: ${labelsOf(blamed, actions)}`;
      return { kind: 'slow_step', step, detail, action: withShortLabel(first) };
    });
}

/** The calls that most of a span went on. If there are none, it went on the reply, and the seconds are that reply's. */
function mainCause(span: StepSpan): StepSpan & { blamed: TraceAction[] } {
  const known = toolSeconds(span) ?? 0;
  const rest = span.seconds - known;
  // A call of unknown length may have taken all that the others left, unless it cannot be slow.
  const calls = span.calls.map(({ action, seconds }) => ({
    action,
    seconds: seconds ?? (isInstant(action) ? 0 : rest),
  }));
  const longestOf = (some: Required<TimedCall>[]) => Math.max(0, ...some.map(({ seconds }) => seconds));
  if (Math.max(known, longestOf(calls)) < span.seconds / 2)
    return { ...span, seconds: known > SLIGHT_SHARE * span.seconds ? rest : span.seconds, blamed: [] };
  // A quick call that is queued behind a slow one, or given an equal share of their time, seems as slow.
  const ofSlow = longestOf(calls.filter(({ action }) => !isQuick(action)));
  const blamed = calls
    .filter(({ seconds }) => seconds >= longestOf(calls) / 4)
    .filter(({ action, seconds }) => !isQuick(action) || seconds > ofSlow * (1 + SLIGHT_SHARE));
  return { ...span, blamed: blamed.map(({ action }) => action) };
}

/** It is seldom slow, though a search of a whole disk is. */
function isQuick(action: TraceAction): boolean {
  return isInstant(action) || action.effect === 'look' || action.effect === 'edit';
}

function isInstant({ effect, tool, command, arguments: args }: TraceAction): boolean {
  if (command !== undefined) return args.run_in_background === true || /^[^\n;]*[^&]&$/.test(command);
  return effect === 'plan' || effect === 'edit' || /^read(_file)?$/i.test(tool);
}

function labelsOf(some: readonly TraceAction[], actions: readonly TraceAction[]): string {
  const labels = some.map((action) => {
    const origin = awaitedAction(action, actions);
    return origin === action || origin.step === action.step
      ? withShortLabel(origin).label
      : `${withShortLabel(origin).label} (started at step ${origin.step})`;
  });
  return [...new Set(labels)].join('; ');
}

/** Calls may run side by side, so their sum can exceed their step. */
function toolSeconds({ calls, seconds }: StepSpan): number | undefined {
  const known = calls.map((call) => call.seconds).filter((each) => each !== undefined);
  return known.length > 0 ? Math.min(sum(known), seconds) : undefined;
}
