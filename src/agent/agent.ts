// The built-in agent: loads a harness, and runs the agent and sub-agents that it defines in a trial's sandbox.
import { type AgentDefinition, agentsOf, type Harness, readHarness } from '../harness/load/load.js';
import type { McpServer } from '../harness/load/registration.js';
import type { Snapshot } from '../harness/snapshot.js';
import { substitute } from '../support/text/text.js';
import { placeInCheckout } from './checkout/checkout.js';
import { builtInPlacement } from './checkout/placement.js';
import type { CompiledCode } from './isolate/bundle.js';
import { loadCode, startCode } from './isolate/load.js';
import { type AgentEnding, AgentStop } from './loop/ending.js';
import { type AgentLimits, LimitTracker } from './loop/limit-tracker.js';
import { type AgentSetup, runAgent } from './loop/loop.js';
import { type AgentMachine, machineAccess } from './machine.js';
import { serverLaunchCommand } from './mcp/launch.js';
import { PermissionEnforcer } from './permissions/permissions.js';
import type { PlacedHarness } from './placed-harness.js';
import { type OpenTaskExtras, openTaskExtras, type TaskExtras } from './task-extras.js';
import { loadableTaskSkill } from './task-skills.js';
import type { AgentAdditions } from './tools/agent-additions.js';
import { delegationParts, type RunSubAgent } from './tools/delegate.js';
import { memoryParts } from './tools/memory.js';
import { harnessSkill, skillParts } from './tools/skills.js';
import { ToolError } from './tools/tools.js';
import { uploadFiles, uploadHarnessIfUsed } from './upload.js';
import type { UserControls } from './user-controls.js';

/** A harness whose code has been bundled, and has loaded once. */
export interface LoadedHarness extends Harness {
  bundle: CompiledCode;
}

/** Throws an `InputError` that names the workspace file at fault. Workspace code runs only in the isolate. */
export async function loadHarness(files: Snapshot): Promise<LoadedHarness> {
  const harness = readHarness(files);
  const agents = agentsOf(harness);
  const code = { tools: agents.flatMap(({ tools }) => tools), middleware: agents.flatMap((each) => each.middleware) };
  return { ...harness, bundle: await loadCode(files, code) };
}

/** What differs between an agent and its sub-agents, apart from their definitions. */
type AgentRunContext = Omit<AgentSetup, 'role' | 'system' | 'tools' | 'middleware'> & {
  machine: AgentMachine;
  enforcer: PermissionEnforcer;
};

export type TrialAgentSetup = Omit<AgentRunContext, 'limitTracker' | 'enforcer'> & {
  limits: AgentLimits;
  userControls?: UserControls;
  taskExtras?: TaskExtras;
  /** The task's folder is a checkout of the project: as the task made it, or with the harness that an earlier step placed. */
  checkout?: 'fresh' | 'placed';
  /** The files of the checkout that the task's fix changes. */
  fixedFiles?: readonly string[];
};

const UNRESTRICTED: UserControls = { permissions: { mode: 'bypass' } };

/** Runs the agent that a workspace defines on one task. */
export async function runBuiltInAgent(
  harness: LoadedHarness,
  { limits, userControls = UNRESTRICTED, taskExtras, checkout, ...context }: TrialAgentSetup,
): Promise<AgentEnding> {
  await uploadHarnessIfUsed(harness, context.machine.sandbox);
  if (checkout === 'fresh') await placeInCheckout(builtInPlacement(harness.files), context.machine, context.signal);
  const task = await openTaskExtras({ ...context, taskExtras });
  try {
    const limitTracker = new LimitTracker(limits);
    const enforcer = PermissionEnforcer.start(userControls, harness, { ...context, limitTracker });
    return await new AgentTree(harness, task).run(harness, [], { ...context, limitTracker, enforcer });
  } finally {
    await task.servers?.close();
  }
}

/** Sets the sandbox up as `runBuiltInAgent` does, but with a copy of the workspace even if nothing in it names one yet. */
export async function placeBuiltInAgent(
  harness: LoadedHarness,
  { limits, userControls = UNRESTRICTED, checkout, machine, recorder, signal }: TrialAgentSetup,
): Promise<PlacedHarness> {
  const folder = machine.sandbox.paths.harness;
  await uploadFiles(harness.files, machine.sandbox, folder);
  if (checkout === 'fresh') await placeInCheckout(builtInPlacement(harness.files), machine, signal);
  const asHook = async (command: string) => {
    const limitTracker = new LimitTracker(limits);
    const refusal = await PermissionEnforcer.start(userControls, harness, { recorder, limitTracker, signal })
      .refusalOf('the command', { command, env: {} }, machineAccess(machine, signal))
      .finally(() => limitTracker.close());
    if (refusal) throw new ToolError(`The command was not run, and no hook could run it either: ${refusal}`);
    return command;
  };
  return { folder, variables: { AHE_WORKSPACE: folder }, asHook };
}

/** One trial's agent and sub-agents, and what they share. */
class AgentTree {
  readonly #memory: AgentAdditions;

  constructor(
    private readonly harness: LoadedHarness,
    private readonly task: OpenTaskExtras,
  ) {
    this.#memory = memoryParts(harness);
  }

  /** `ancestors` are the agents that led to this one, from the main one down. */
  async run(
    agent: AgentDefinition,
    ancestors: readonly AgentDefinition[],
    context: AgentRunContext,
  ): Promise<AgentEnding> {
    const parts: AgentAdditions[] = [];
    try {
      parts.push(await startCode(agent, this.harness.bundle, context.limitTracker));
      parts.push(this.#skills(agent, context));
      if (ancestors.length === 0) parts.push(this.#memory);
      if (ancestors.length < this.harness.maxDepth) parts.push(this.#delegation([...ancestors, agent], context));
      const servers = await permittedServers(agent, context);
      if (servers.length > 0) parts.push(await mcpServerParts(servers, parts, context));
      if (this.task.servers) parts.push(this.task.servers.toolsForAgent(toolNames(parts), workSignal(context)));
      const rules = fillInVariables(agent.rules, context.machine.sandbox.paths.workdir);
      return await runAgent({
        ...context,
        role: 'agent',
        system: [rules, ...parts.flatMap((each) => each.rules ?? [])].join('\n\n'),
        ...context.enforcer.enforce({
          tools: parts.flatMap((each) => each.tools ?? []),
          middleware: parts.flatMap((each) => each.middleware ?? []),
        }),
      });
    } catch (error) {
      context.signal.throwIfAborted();
      if (!(error instanceof AgentStop)) throw error;
      context.recorder.end(error.kind, error.message);
      return { kind: error.kind, detail: error.message };
    } finally {
      context.limitTracker.close();
      await Promise.all(parts.map((each) => each.close?.()));
    }
  }

  /** The task's instruction may name one of its skills, so no skill of the harness can take that name. */
  #skills({ skills }: AgentDefinition, context: AgentRunContext): AgentAdditions {
    const access = machineAccess(context.machine, workSignal(context));
    const given = this.task.skills.map((skill) => loadableTaskSkill(skill, access));
    const own = skills.filter(({ name }) => !given.some((skill) => skill.name === name));
    return skillParts([...own.map((skill) => harnessSkill(skill, this.harness.files)), ...given]);
  }

  #delegation(chain: readonly AgentDefinition[], context: AgentRunContext): AgentAdditions {
    const { model, machine, emit, watch } = context;
    const agents = [...(chain.at(-1)?.delegates ?? [])].flatMap(([name, config]) => {
      const agent = this.harness.subAgents.get(config);
      return agent ? [[name, agent] as const] : [];
    });
    const runSubAgent: RunSubAgent = async ({ name, agent, task }, { callId, signal, ...scope }) => {
      const recorder = context.recorder.subAgent(name, callId);
      const limitTracker = new LimitTracker(agent.limits, scope.limitTracker);
      const ending = await this.run(agent, chain, {
        ...{ name, model, machine, emit, recorder, limitTracker, signal },
        instruction: task,
        enforcer: context.enforcer.forSubAgent(name, agent, { name, recorder, limitTracker, signal }),
        watch: watch && ((activity) => watch({ ...activity, agent: [name, ...activity.agent] })),
      }).finally(() => recorder.ensureStarted(task));
      return { ending, lastMessage: recorder.lastReplyText };
    };
    return delegationParts(new Map(agents), runSubAgent);
  }
}

/** The agent goes on without a server that may not start, as it does without a hook that may not run. */
async function permittedServers({ mcpServers }: AgentDefinition, context: AgentRunContext): Promise<McpServer[]> {
  const { machine, enforcer, emit } = context;
  const access = machineAccess(machine, workSignal(context));
  const permitted: McpServer[] = [];
  for (const server of mcpServers) {
    const launch = serverLaunchCommand(server, machine.sandbox.paths.harness);
    const refusal = await enforcer.refusalOf(`the MCP server ${server.name}`, launch, access);
    if (refusal)
      emit({
        type: 'warning',
        code: 'mcp_server_refused',
        subject: server.name,
        message: `The MCP server ${server.name} was not started: ${refusal}`,
      });
    else permitted.push(server);
  }
  return permitted;
}

/** The MCP SDK is loaded only for a harness that has a server. */
async function mcpServerParts(
  servers: McpServer[],
  others: readonly AgentAdditions[],
  context: AgentRunContext,
): Promise<AgentAdditions> {
  const { openServers } = await import('./mcp/mcp.js');
  const { toolsForAgent, close } = await openServers(servers, context.machine, workSignal(context));
  return { ...toolsForAgent(toolNames(others), workSignal(context)), close };
}

function toolNames(parts: readonly AgentAdditions[]): string[] {
  return parts.flatMap((each) => each.tools ?? []).map(({ name }) => name);
}

function workSignal({ signal, limitTracker }: AgentRunContext): AbortSignal {
  return AbortSignal.any([signal, limitTracker.signal]);
}

function fillInVariables(rules: string, workdir: string): string {
  const variables = new Map([
    ['date', new Date().toISOString().slice(0, 10)],
    ['working_directory', workdir],
  ]);
  return substitute(rules, (name) => variables.get(name));
}
