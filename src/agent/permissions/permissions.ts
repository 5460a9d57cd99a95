// Applies permission rules and command hooks to everything that the built-in agent and its workspace code do.
import type { PermissionsAndHooks } from '../../config/permission-rules.js';
import { renderPrompt } from '../../support/assets.js';
import type { Hooks, RunContext } from '../api.js';
import type { NamedMiddleware } from '../loop/middleware.js';
import type { AgentTool } from '../tools/tools.js';
import type { UserControls } from '../user-controls.js';
import { callAction, commandAction } from './actions.js';
import { allowsByName, permissionLayerOf } from './decide.js';
import { type GuardedAgent, PermissionGate } from './gate.js';
import { CommandHookRunner, type HookOwner, withContext } from './hooks.js';
import { PermissionPrompter } from './prompter.js';
import type { PathResolver } from './resolve-paths.js';

interface ToolsAndMiddleware {
  tools: readonly AgentTool[];
  middleware: readonly NamedMiddleware[];
}

/** Holds one agent to the rules and hooks of the user, the workspace, and each sub-agent down to itself. */
export class PermissionEnforcer {
  readonly #gate: PermissionGate;

  private constructor(
    /** Innermost first, so that the user's hooks see the final arguments. */
    private readonly hookOwners: readonly HookOwner[],
    private readonly prompter: PermissionPrompter | undefined,
    private readonly subject: GuardedAgent,
  ) {
    const layers = hookOwners.map(({ layer }) => layer).reverse();
    this.#gate = new PermissionGate(layers, prompter, subject);
  }

  /** For the main agent. */
  static start(userControls: UserControls, workspace: PermissionsAndHooks, subject: GuardedAgent): PermissionEnforcer {
    const hookOwner = {
      layer: permissionLayerOf('the user', userControls.permissions, 'default'),
      hooks: userControls.hooks ?? {},
    };
    return new PermissionEnforcer(
      [hookOwner],
      PermissionPrompter.for(userControls, subject.limitTracker),
      subject,
    ).#withLayer('the workspace', workspace, subject);
  }

  /** A sub-agent's calls meet all the tool hooks above it, but it starts and stops by its own hooks alone. */
  forSubAgent(name: string, config: PermissionsAndHooks, subject: GuardedAgent): PermissionEnforcer {
    const hookOwners = this.hookOwners.map(({ hooks: { before_tool, after_tool }, ...hookOwner }) => {
      return { ...hookOwner, hooks: { before_tool, after_tool } };
    });
    return new PermissionEnforcer(hookOwners, this.prompter, subject).#withLayer(
      `the sub-agent ${name}`,
      config,
      subject,
    );
  }

  /** For one run of the agent. Tools are judged innermost, after any middleware has changed the call. */
  enforce({ tools, middleware }: ToolsAndMiddleware): ToolsAndMiddleware {
    const hooks = new CommandHookRunner(this.hookOwners, this.subject);
    const isWatched = !this.#gate.isOpen || hooks.has('before_tool', 'after_tool');
    const isPlanning = this.#gate.layers.some(({ mode }) => mode === 'plan');
    return {
      tools: isWatched ? tools.map((tool) => this.#guardTool(tool, hooks)) : tools,
      middleware: [
        ...(isPlanning ? [PLANNING] : []),
        ...(hooks.has('start', 'prompt', 'stop') ? [hooks.asMiddleware()] : []),
        ...middleware.map((each) => (each.origin === 'ahe' || this.#gate.isOpen ? each : this.#guardMiddleware(each))),
      ],
    };
  }

  /** Why ahe may not start a program on the workspace's behalf, in words for the user. */
  async refusalOf(
    asker: string,
    { command, env }: { command: string; env: Record<string, string> },
    locator: PathResolver,
  ) {
    if (this.#gate.isOpen) return undefined;
    return (await this.#gate.decide(asker, await commandAction(command, { env }), locator)).refusal?.forUser;
  }

  #withLayer(
    owner: string,
    { permissions, hooks = {} }: PermissionsAndHooks,
    subject: GuardedAgent,
  ): PermissionEnforcer {
    const layer = permissionLayerOf(owner, permissions, 'bypass');
    const gate = new PermissionGate([...this.#gate.layers, layer], this.prompter, subject);
    return new PermissionEnforcer([{ layer, hooks, gate }, ...this.hookOwners], this.prompter, subject);
  }

  #guardTool(tool: AgentTool, hooks: CommandHookRunner): AgentTool {
    const gate = this.#gate;
    const run: AgentTool['run'] = async (given, ctx, scope) => {
      const { args, refusal: blocked, contexts, allowedBy, hookQuestions } = await hooks.beforeTool(tool, given, ctx);
      if (blocked) return { content: blocked, isError: true };
      const asked = await callAction(tool, args);
      const { action, refusal, approved = [] } = await gate.decide(tool.name, asked, ctx, { allowedBy, hookQuestions });
      if (refusal) return { content: refusal.forModel, isError: true };
      // A call that passed only on its command or path, such as `ls`, is no approval of what else its code does.
      const approvedBy = new Set([
        ...approved.map(({ layer }) => layer),
        ...allowedBy,
        ...gate.layers.filter((each) => allowsByName(each, action)),
      ]);
      const answered = new Set(approved.flatMap(({ ruleKey }) => ruleKey ?? []));
      const inside = tool.origin === 'ahe' ? ctx : gate.guard(ctx, tool.name, { approvedBy, answered }, tool.script);
      // The code may keep its context, but not the approval.
      const result = await tool.run(args, inside, scope).finally(() => approvedBy.clear());
      return withContext(await hooks.afterTool(tool, args, result, ctx), contexts);
    };
    return { ...tool, run };
  }

  #guardMiddleware(each: NamedMiddleware): NamedMiddleware {
    // An agent has one context, and the isolate keeps each that it is handed.
    let guarded: RunContext | undefined;
    const guard = (ctx: RunContext) => (guarded ??= this.#gate.guard(ctx, each.name));
    const { beforeAgent, beforeModel, wrapModelCall, afterModel, wrapToolCall, beforeFinish } = each;
    return {
      ...each,
      ...({
        beforeAgent: beforeAgent && ((ctx) => beforeAgent(guard(ctx))),
        beforeModel: beforeModel && ((ctx) => beforeModel(guard(ctx))),
        wrapModelCall: wrapModelCall && ((request, next, ctx) => wrapModelCall(request, next, guard(ctx))),
        afterModel: afterModel && ((reply, ctx) => afterModel(reply, guard(ctx))),
        wrapToolCall: wrapToolCall && ((call, next, ctx) => wrapToolCall(call, next, guard(ctx))),
        beforeFinish: beforeFinish && ((reply, ctx) => beforeFinish(reply, guard(ctx))),
      } satisfies { [Name in keyof Required<Hooks<RunContext>>]: Hooks<RunContext>[Name] }),
    };
  }
}

const PLANNING: NamedMiddleware = {
  name: 'permissions',
  origin: 'ahe',
  beforeAgent: () => ({ rules: renderPrompt('agent/planning') }),
};
