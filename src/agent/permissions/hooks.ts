import { parseMatcher } from '../../config/permission-rules.js';
import type { CommandHooks } from '../../config/schema/permissions.js';
import { bullets, oneLine } from '../../support/text/text.js';
import { changedArgumentsNote } from '../../trace/notes.js';
import type { MiddlewareConduct } from '../../trace/trace.js';
import type { RunContext, ToolResult } from '../api.js';
import { AgentStop } from '../loop/ending.js';
import type { NamedMiddleware } from '../loop/middleware.js';
import { type AgentTool, argumentProblems } from '../tools/tools.js';
import { namesOfCall } from './actions.js';
import type { PermissionLayer } from './decide.js';
import type { GuardedAgent, PermissionGate } from './gate.js';
import { matchesWildcard } from './patterns.js';
import { HOOK_EVENTS, type Hook, type HookEvent, type HookOutcome, runHook } from './run-hook.js';

const MAX_STOP_BLOCKS = 5;

type Arguments = Record<string, unknown>;

/** The user, the workspace or a sub-agent. */
export interface HookOwner {
  layer: PermissionLayer;
  hooks: CommandHooks;
  /** Checks its hooks' commands before they run. The user's own hooks have none, and run unchecked. */
  gate?: PermissionGate;
}

/** What the `before_tool` hooks made of a call. */
export interface CheckedCall {
  args: Arguments;
  refusal?: string;
  allowedBy: Set<PermissionLayer>;
  hookQuestions: string[];
  contexts: string[];
}

interface RegisteredHook {
  hookOwner: HookOwner;
  event: HookEvent;
  hook: Hook;
  name: string;
}

/** Runs the command hooks of their owners, in the order given. */
export class CommandHookRunner {
  constructor(
    private readonly hookOwners: readonly HookOwner[],
    private readonly agent: GuardedAgent,
  ) {
    for (const event of HOOK_EVENTS) for (const entry of this.#entries(event)) this.#noteConduct(entry, 'idle');
  }

  has(...events: HookEvent[]): boolean {
    return events.some((event) => this.#entries(event).length > 0);
  }

  async beforeTool(tool: AgentTool, given: Arguments, ctx: RunContext): Promise<CheckedCall> {
    const call: CheckedCall = { args: given, allowedBy: new Set(), hookQuestions: [], contexts: [] };
    for (const entry of this.#entries('before_tool')) {
      if (!matches(entry, tool, call.args)) continue;
      const outcome = await this.#run(entry, { tool_name: tool.name, tool_input: call.args }, ctx);
      const problems = outcome.arguments
        ? await argumentProblems(tool, outcome.arguments, this.agent.limitTracker)
        : [];
      const blockReason = reasonToBlock(entry, outcome, problems);
      if (blockReason) {
        this.#note(entry, `blocked ${tool.name}`, blockReason);
        return { ...call, refusal: `A hook blocked this call: ${blockReason}` };
      }
      if (outcome.arguments) {
        this.#note(entry, changedArgumentsNote(tool.name), JSON.stringify(outcome.arguments));
        call.args = outcome.arguments;
        call.allowedBy.clear();
      }
      if (outcome.decision === 'allow') call.allowedBy.add(entry.hookOwner.layer);
      if (outcome.decision === 'ask') call.hookQuestions.push(`${entry.name} asks for approval (${reasonOf(outcome)})`);
      if (outcome.context) call.contexts.push(outcome.context);
    }
    return call;
  }

  async afterTool(tool: AgentTool, args: Arguments, given: ToolResult, ctx: RunContext): Promise<ToolResult> {
    let result = given;
    for (const entry of this.#entries('after_tool')) {
      if (!matches(entry, tool, args)) continue;
      const response = { content: result.content, is_error: result.isError ?? false };
      const outcome = await this.#run(entry, { tool_name: tool.name, tool_input: args, tool_response: response }, ctx);
      if (outcome.decision === 'block') {
        this.#note(entry, `withheld the result of ${tool.name}`, reasonOf(outcome));
        result = { content: `${tool.name} ran, but a hook withheld its result: ${reasonOf(outcome)}`, isError: true };
      }
      if (outcome.context) result = withContext(result, [outcome.context]);
    }
    return result;
  }

  /** The `start`, `prompt` and `stop` hooks, for one run of an agent. */
  asMiddleware(): NamedMiddleware {
    // Counted for each owner, so that a workspace cannot use up the user's.
    const stopBlocks = new Map<HookOwner, number>();
    return {
      name: 'hooks',
      origin: 'ahe',
      beforeAgent: async (ctx) => ({
        rules: await this.#runOpeningHooks('start', ctx),
        message: await this.#runOpeningHooks('prompt', ctx),
      }),
      beforeFinish: async (reply, ctx) => {
        const input = { last_assistant_message: reply.content, stop_hook_active: stopBlocks.size > 0 };
        for (const entry of this.#entries('stop')) {
          const outcome = await this.#run(entry, input, ctx);
          if (outcome.decision !== 'block') continue;
          const blocks = (stopBlocks.get(entry.hookOwner) ?? 0) + 1;
          stopBlocks.set(entry.hookOwner, blocks);
          const isObeyed = blocks <= MAX_STOP_BLOCKS;
          const what = isObeyed ? 'kept the agent working' : `was overruled after ${MAX_STOP_BLOCKS} blocks`;
          this.#note(entry, what, reasonOf(outcome));
          if (isObeyed) return { message: `A hook says that the work is not done: ${reasonOf(outcome)}` };
        }
        return undefined;
      },
    };
  }

  async #runOpeningHooks(event: 'start' | 'prompt', ctx: RunContext): Promise<string> {
    const contexts: string[] = [];
    for (const entry of this.#entries(event)) {
      const outcome = await this.#run(entry, { source: ctx.messages.length > 0 ? 'resume' : 'startup' }, ctx);
      if (outcome.decision === 'block') throw this.#ending(entry, outcome);
      if (outcome.context) contexts.push(outcome.context);
    }
    return contexts.join('\n\n');
  }

  async #run(entry: RegisteredHook, input: object, ctx: RunContext): Promise<HookOutcome> {
    const { hookOwner, event, hook, name } = entry;
    this.#noteConduct(entry, 'ran_commands');
    const outcome = await runHook(hook, event, input, hookOwner.gate?.guard(ctx, name) ?? ctx);
    if (outcome.decision || outcome.arguments || outcome.context) this.#noteConduct(entry, 'acted');
    if (outcome.decision === 'end') throw this.#ending(entry, outcome);
    if (outcome.failure) this.#note(entry, 'failed', outcome.failure);
    if (outcome.context && event !== 'stop') this.#note(entry, 'added context', outcome.context);
    return outcome;
  }

  #ending(entry: RegisteredHook, outcome: HookOutcome): AgentStop {
    this.#note(entry, 'ended the run', reasonOf(outcome));
    return new AgentStop('blocked', `${entry.name} ended the run: ${oneLine(reasonOf(outcome), 1000)}`);
  }

  #entries(event: HookEvent): RegisteredHook[] {
    return this.hookOwners.flatMap((hookOwner) =>
      (hookOwner.hooks[event] ?? []).map((hook, index) => {
        return { hookOwner, event, hook, name: `${hookOwner.layer.owner}'s ${event} hook ${index + 1}` };
      }),
    );
  }

  /** The user's hooks are no part of the harness, and their commands may hold secrets. */
  #noteConduct({ hookOwner, event, hook }: RegisteredHook, conduct: MiddlewareConduct): void {
    if (hookOwner.gate) this.agent.recorder.conduct(hookName(event, hook), conduct);
  }

  #note({ name }: RegisteredHook, what: string, detail: string): void {
    this.agent.recorder.intervention(`${name} ${what}: ${oneLine(detail, 600)}`);
  }
}

/** Unlike its number, this stays the same when other hooks are added. */
export function hookName(event: HookEvent, { matcher, command }: Hook): string {
  return `${event} hook${matcher ? ` for ${matcher}` : ''}: ${command}`;
}

export function withContext(result: ToolResult, contexts: string[]): ToolResult {
  return { ...result, content: [result.content, ...contexts].join('\n\n') };
}

/** The user counts on a guard of theirs, so a broken one blocks. A workspace's only gets noted. */
function reasonToBlock(
  { hookOwner }: RegisteredHook,
  outcome: HookOutcome,
  schemaProblems: string[],
): string | undefined {
  if (outcome.decision === 'block') return reasonOf(outcome);
  if (outcome.failure && !hookOwner.gate) return `the user's check failed, as ${outcome.failure}`;
  if (schemaProblems.length > 0) return `it gave arguments that do not fit the tool:\n${bullets(schemaProblems)}`;
  return undefined;
}

function matches({ hook }: RegisteredHook, tool: AgentTool, args: Arguments): boolean {
  const names = namesOfCall(tool, args);
  return parseMatcher(hook.matcher).some((glob) => names.some((name) => matchesWildcard(glob, name)));
}

function reasonOf({ reason = 'it gave no reason' }: HookOutcome): string {
  return reason;
}
