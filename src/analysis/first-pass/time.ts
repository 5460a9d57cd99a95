import type { Step } from '../../trace/atif.js';
import type { RolloutAnalysis } from '../record.js';
import { type Action, edgesOf } from './actions.js';
import type { Observation } from './observation.js';

const LIMITS = new Map([
  ['timeout', 'time'],
  ['step_limit', 'steps'],
  ['token_limit', 'tokens'],
]);
/** Less is worth a mention when time ran out. */
const SLOW = { timedOut: { seconds: 10, share: 0.1 }, otherwise: { seconds: 300, share: 0.25 } };
const TIMED_OUT =
  /^(?:\[(?:\S+ )?timed out and was killed\]|(?:\[The |The previous |Error: |Timeout: )?[Cc]ommand (?:timed out after|was automatically cancelled because it exceeded the timeout)).*/m;
const SENT_TO_BACKGROUND = /^Command running in background with ID: \w+/;

/** Seconds by step id: from its timestamp to the next, less any wait for a person. */
export type Durations = ReadonlyMap<number, number>;

export function durationsOf(steps: readonly Step[]): Durations {
  const durations = new Map<number, number>();
  const times = steps.map(({ timestamp }) => (timestamp ? Date.parse(timestamp) : Number.NaN));
  steps.forEach((step, index) => {
    const next = steps[index + 1];
    const isIdle = !step.tool_calls?.length && next?.source !== 'agent' && !next?.extra?.middleware;
    const gap = isIdle ? Number.NaN : (times[index + 1] ?? Number.NaN) - (times[index] ?? Number.NaN);
    const milliseconds = gap >= 0 ? gap : toolMilliseconds(step);
    if (milliseconds !== undefined) durations.set(step.step_id, milliseconds / 1000);
  });
  return durations;
}

export function timeOf(steps: readonly Step[], durations: Durations): RolloutAnalysis['time'] {
  if (durations.size === 0) return undefined;
  // Calls may run side by side, so their sum can exceed their step.
  const inTools = steps.flatMap((step) => {
    const milliseconds = toolMilliseconds(step);
    return milliseconds === undefined ? [] : Math.min(milliseconds / 1000, durations.get(step.step_id) ?? 0);
  });
  return { total_sec: total([...durations.values()]), ...(inTools.length > 0 && { tools_sec: total(inTools) }) };
}

export function agentTimeout(step: number, actions: readonly Action[], ending = ''): Observation[] {
  const limit = LIMITS.get(ending);
  if (!limit) return [];
  const action = actions.find((each) => each.step === step && !each.isAnswered);
  const detail = `It ran out of ${limit}${action ? `, while waiting for: ${action.label}` : '.'}`;
  return [{ kind: 'timeout', step, detail, action }];
}

export function commandTimeouts(actions: readonly Action[], durations: Durations): Observation[] {
  return actions.flatMap((action) => {
    const { step, label, effect, isError, output } = action;
    const mayBeQuoting = effect === 'look' && !isError;
    const edges = mayBeQuoting ? '' : edgesOf(output);
    const line = (/time(d )?out/.test(edges) && TIMED_OUT.exec(edges)?.[0]) || overrun(action, durations);
    return line ? { kind: 'command_timeout', step, detail: `This ran past its time limit: ${label}`, line } : [];
  });
}

/** Claude Code moves a command to the background when its time is up. So can a person, but sooner. */
function overrun({ arguments: args, output, step }: Action, durations: Durations): string | undefined {
  const limitSec = typeof args.timeout === 'number' ? args.timeout / 1000 : 120;
  if (args.run_in_background || (durations.get(step) ?? 0) < limitSec) return undefined;
  return SENT_TO_BACKGROUND.exec(output)?.[0];
}

/** The slowest first. */
export function slowSteps(actions: readonly Action[], durations: Durations, ending?: string): Observation[] {
  const whole = total([...durations.values()]);
  const { seconds, share } = ending === 'timeout' ? SLOW.timedOut : SLOW.otherwise;
  return [...durations]
    .filter(([, taken]) => taken >= seconds && taken >= share * whole)
    .sort(([, a], [, b]) => b - a)
    .map(([step, taken]) => {
      const [action] = actions
        .filter((each) => each.step === step)
        .sort((a, b) => (b.durationMs ?? 0) - (a.durationMs ?? 0));
      const isInTool = action && (action.durationMs ?? Number.POSITIVE_INFINITY) >= (taken * 1000) / 2;
      const spent = `${Math.round(taken)} of ${Math.round(whole)} seconds went`;
      return isInTool
        ? { kind: 'slow_step', step, detail: `${spent} on this call and the reply to it: ${action.label}`, action }
        : { kind: 'slow_step', step, detail: `${spent} on the model's next reply.` };
    });
}

function toolMilliseconds({ observation }: Step): number | undefined {
  let sum: number | undefined;
  for (const { extra } of observation?.results ?? [])
    if (extra?.duration_ms !== undefined) sum = (sum ?? 0) + extra.duration_ms;
  return sum;
}

function total(seconds: readonly number[]): number {
  return Math.round(seconds.reduce((sum, each) => sum + each, 0) * 10) / 10;
}
