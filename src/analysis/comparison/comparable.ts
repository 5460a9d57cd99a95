import type { Step } from '../../trace/trace.js';
import { actionSignature, type TraceAction, traceActions } from '../actions/actions.js';
import { scriptCommands } from '../actions/shell.js';
import { normalizeLines, normalizeSignature } from './normalize.js';

/** A call, in the terms in which two trials are compared. */
export interface ComparableCall {
  action: TraceAction;
  /** Equal for two calls that ask for the same thing. */
  key: string;
  /** An `act` edits or runs something. An `aside` plans, waits or finishes. */
  kind: 'act' | 'look' | 'aside';
}

/** A step, in the same terms. */
export interface ComparableStep {
  step: number;
  /** A `prompt` comes before the agent's first step, and a `message` after it. A `reply` has no calls. */
  role: 'system prompt' | 'prompt' | 'message' | 'middleware' | 'reply' | 'calls';
  /** One for each of the step's calls. */
  calls: readonly ComparableCall[];
  /** What middleware wrote, or did around the step. */
  middlewareActs: readonly MiddlewareAct[];
  /** Empty where the model wrote it, as its wording is never the same twice. */
  text: string;
}

export interface MiddlewareAct {
  key: string;
  description: string;
}

export type ComparableTrace = readonly ComparableStep[];

export function toComparableTrace(steps: readonly Step[], actions = traceActions(steps)): ComparableTrace {
  const firstReply = steps.findIndex(({ source }) => source === 'agent');
  let taken = 0;
  return steps.map((step, index) => {
    const own = actions.slice(taken, taken + (step.tool_calls?.length ?? 0));
    taken += own.length;
    return {
      step: index + 1,
      role: roleOf(step, firstReply < 0 || index < firstReply),
      calls: own.map((action) => ({ action, key: normalizeSignature(actionSignature(action)), kind: kindOf(action) })),
      middlewareActs: middlewareActsOf(step),
      text: step.source === 'agent' ? '' : step.message,
    };
  });
}

function roleOf({ source, tool_calls: calls, extra }: Step, isOpening: boolean): ComparableStep['role'] {
  if (extra?.middleware) return 'middleware';
  if (source === 'agent') return calls?.length ? 'calls' : 'reply';
  if (!isOpening) return 'message';
  return source === 'system' ? 'system prompt' : 'prompt';
}

function kindOf({ effect, command = '', arguments: given }: TraceAction): ComparableCall['kind'] {
  if (effect === 'plan' || effect === 'wait') return 'aside';
  // Agents make the folder for their work at any point while they look around.
  const isOnlyMkdir =
    effect === 'other_change' &&
    scriptCommands(command).every((part) => part.effect === 'look' || part.words[0] === 'mkdir');
  // That sub-agent of Claude Code only reads.
  const isExploring = given.subagent_type === 'Explore';
  return effect === 'look' || isOnlyMkdir || isExploring ? 'look' : 'act';
}

function middlewareActsOf({ message, extra: { middleware, interventions = [] } = {} }: Step): MiddlewareAct[] {
  // The numbers in a note are sizes and counts, which vary with the noise in what was measured.
  const notes = interventions.map((note) => ({
    key: normalizeLines(note).join('\n').replace(/\d+/g, '#'),
    description: note,
  }));
  if (!middleware) return notes;
  return [
    { key: [middleware, ...normalizeLines(message)].join('\n'), description: `${middleware} sent a message` },
    ...notes,
  ];
}

export function callsOfStep(
  step: ComparableStep | undefined,
  kind?: ComparableCall['kind'],
): readonly ComparableCall[] {
  return step?.calls.filter((call) => !kind || call.kind === kind) ?? [];
}
