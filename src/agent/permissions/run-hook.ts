import type { CommandHooks } from '../../config/schema/permissions.js';
import { Schema } from '../../support/formats/schema.js';
import { clip, oneLine } from '../../support/text/text.js';
import type { ExecResult, RunContext } from '../api.js';
import { RefusedCommand } from './gate.js';

const DEFAULT_TIMEOUT_SEC = 60;
const BLOCKING_EXIT = 2;
const MAX_TEXT_LENGTH = 20_000;

export type HookEvent = keyof CommandHooks;
export type Hook = NonNullable<CommandHooks[HookEvent]>[number];

/** Scripts written for Claude Code look for these in `hook_event_name`. */
const EVENT_NAMES: Record<HookEvent, string> = {
  start: 'SessionStart',
  prompt: 'UserPromptSubmit',
  before_tool: 'PreToolUse',
  after_tool: 'PostToolUse',
  stop: 'Stop',
};

export const HOOK_EVENTS = Object.keys(EVENT_NAMES) as HookEvent[];

export interface HookOutcome {
  /** Why it gave no answer. */
  failure?: string;
  /** `end` stops the whole run. */
  decision?: 'allow' | 'ask' | 'block' | 'end';
  reason?: string;
  arguments?: Record<string, unknown>;
  context?: string;
}

interface Fields {
  permissionDecision?: 'allow' | 'ask' | 'deny';
  permissionDecisionReason?: string;
  updatedInput?: Record<string, unknown>;
  additionalContext?: string;
}

interface Output extends Fields {
  decision?: 'allow' | 'approve' | 'ask' | 'block';
  reason?: string;
  continue?: boolean;
  stopReason?: string;
  hookSpecificOutput?: Fields;
}

const text = { type: 'string' };
const fields = {
  permissionDecision: { enum: ['allow', 'ask', 'deny'] },
  permissionDecisionReason: text,
  updatedInput: { type: 'object' },
  additionalContext: text,
};
const outputFormat = new Schema<Output>({
  type: 'object',
  additionalProperties: false,
  properties: {
    decision: { enum: ['allow', 'approve', 'ask', 'block'] },
    reason: text,
    continue: { type: 'boolean' },
    stopReason: text,
    ...fields,
    hookSpecificOutput: { type: 'object', additionalProperties: false, properties: { hookEventName: text, ...fields } },
    suppressOutput: {},
    systemMessage: {},
  },
});

export async function runHook(hook: Hook, event: HookEvent, input: object, ctx: RunContext): Promise<HookOutcome> {
  const { command, timeout_sec: timeoutSec = DEFAULT_TIMEOUT_SEC } = hook;
  const shared = { event, hook_event_name: EVENT_NAMES[event], cwd: ctx.workdir, prompt: ctx.instruction };
  const stdin = `${JSON.stringify({ ...shared, ...input })}\n`;
  const result = await ctx.exec(command, { timeoutSec, stdin });
  return result instanceof RefusedCommand ? { failure: 'its command was refused' } : parseHookResult(result, event);
}

export function parseHookResult({ stdout, stderr, exitCode, timedOut }: ExecResult, event: HookEvent): HookOutcome {
  if (timedOut) return { failure: 'it timed out' };
  if (exitCode === BLOCKING_EXIT) return { decision: 'block', reason: clipHookText(stderr) };
  if (exitCode !== 0) return { failure: oneLine(`it exited with code ${exitCode}. ${stderr}`, 600) };
  if (!stdout.trimStart().startsWith('{')) {
    return event === 'start' || event === 'prompt' ? { context: clipHookText(stdout) } : {};
  }
  let output: unknown;
  try {
    output = JSON.parse(stdout);
  } catch {
    return { failure: 'its output starts with { but is not JSON' };
  }
  if (!outputFormat.accepts(output))
    return { failure: `its output is wrong: ${outputFormat.problems(output).join('; ')}` };
  const said = { ...output, ...output.hookSpecificOutput };
  return {
    decision: decisionOf(said),
    reason: clipHookText(said.stopReason ?? said.permissionDecisionReason ?? said.reason),
    arguments: said.updatedInput,
    context: clipHookText(said.additionalContext),
  };
}

function decisionOf({ continue: goesOn, decision, permissionDecision }: Output): HookOutcome['decision'] {
  if (goesOn === false) return 'end';
  if (decision === 'block' || permissionDecision === 'deny') return 'block';
  if (decision === 'ask' || permissionDecision === 'ask') return 'ask';
  return (decision ?? permissionDecision) && 'allow';
}

function clipHookText(said = ''): string | undefined {
  return clip(said.trim(), MAX_TEXT_LENGTH) || undefined;
}
