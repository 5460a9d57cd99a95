import { type AgentDefinition, agentsOf, type Harness, readHarness } from '../harness/load/load.js';
import type { McpServer } from '../harness/load/registration.js';
import type { Snapshot } from '../harness/snapshot.js';
import { substitute } from '../support/text.js';
import { Allowance, type Limits } from './allowance.js';
import { placeInCheckout } from './checkout/place.js';
import { builtInPlacement } from './checkout/placement.js';
import { delegationEquipment, type RunSubAgent } from './delegate.js';
import { type Ending, Halt } from './ending.js';
import type { Equipment } from './equipment.js';
import type { Bundle } from './isolate/bundle.js';
import { loadCode, startCode } from './isolate/load.js';
import { type AgentSetup, runAgent } from './loop.js';
import { type Machine, machineAccess } from './machine.js';
import { launchOf } from './mcp/launch.js';
import { memoryEquipment } from './memory.js';
import type { Operator } from './operator.js';
import { Overseer } from './oversight/overseer.js';
import type { PlacedHarness } from './placed-harness.js';
import { harnessSkill, skillEquipment } from './skills.js';
import { openTaskEquipment, type TaskEquipment, type TaskOffer } from './task-equipment.js';
import { offeredSkill } from './task-skills.js';
import { Refusal } from './tools.js';
import { copyWorkspace, uploadFiles } from './workspace-copy.js';

/** A harness whose code has been bundled, and has loaded once. */
export interface LoadedHarness extends Harness {
  bundle: Bundle;
}

/** Throws an `InputError` that names the workspace file at fault. Workspace code runs only in the isolate. */
export async function loadHarness(files: Snapshot): Promise<LoadedHarness> {
  const harness = readHarness(files);
  const agents = agentsOf(harness);
  const code = { tools: agents.flatMap(({ tools }) => tools), middleware: agents.flatMap((each) => each.middleware) };
  return { ...harness, bundle: await loadCode(files, code) };
}

/** What differs between an agent and its sub-agents, apart from their definitions. */
type Post = Omit<AgentSetup, 'role' | 'system' | 'tools' | 'middleware'> & { machine: Machine; overseer: Overseer };

export type CodeAgentSetup = Omit<Post, 'allowance' | 'overseer'> & {
  limits: Limits;
  operator?: Operator;
  offer?: TaskOffer;
  /** The task's folder is a checkout of the project: as the task made it, or with the harness that an earlier step placed. */
  checkout?: 'fresh' | 'placed';
  /** The files of the checkout that the task's fix changes. */
  fixedFiles?: readonly string[];
};

const UNRESTRICTED: Operator = { permissions: { mode: 'bypass' } };

/** Runs the agent that a workspace defines on one task. */
export async function runCodeAgent(
  harness: LoadedHarness,
  { limits, operator = UNRESTRICTED, offer, checkout, ...post }: CodeAgentSetup,
): Promise<Ending> {
  await copyWorkspace(harness, post.machine.sandbox);
  if (checkout === 'fresh') await placeInCheckout(builtInPlacement(harness.files), post.machine, post.signal);
  const task = await openTaskEquipment({ ...post, offer });
  try {
    const allowance = new Allowance(limits);
    const overseer = Overseer.start(operator, harness, { ...post, allowance });
    return await new Crew(harness, task).run(harness, [], { ...post, allowance, overseer });
  } finally {
    await task.servers?.close();
  }
}

/** Sets the sandbox up as `runCodeAgent` does, but with a copy of the workspace even if nothing in it names one yet. */
export async function placeCodeAgent(
  harness: LoadedHarness,
  { limits, operator = UNRESTRICTED, checkout, machine, recorder, signal }: CodeAgentSetup,
): Promise<PlacedHarness> {
  const folder = machine.sandbox.paths.harness;
  await uploadFiles(harness.files, machine.sandbox, folder);
  if (checkout === 'fresh') await placeInCheckout(builtInPlacement(harness.files), machine, signal);
  const asHook = async (command: string) => {
    const allowance = new Allowance(limits);
    const refusal = await Overseer.start(operator, harness, { recorder, allowance, signal })
      .refusalOf('the command', { command, env: {} }, machineAccess(machine, signal))
      .finally(() => allowance.close());
    if (refusal) throw new Refusal(`The command was not run, and no hook could run it either: ${refusal}`);
    return command;
  };
  return { folder, variables: { AHE_WORKSPACE: folder }, asHook };
}

/** One trial's agent and sub-agents, and what they share. */
class Crew {
  readonly #memory: Equipment;

  constructor(
    private readonly harness: LoadedHarness,
    private readonly task: TaskEquipment,
  ) {
    this.#memory = memoryEquipment(harness);
  }

  /** `superiors` are the agents that led to this one, from the main one down. */
  async run(agent: AgentDefinition, superiors: readonly AgentDefinition[], post: Post): Promise<Ending> {
    const equipment: Equipment[] = [];
    try {
      equipment.push(await startCode(agent, this.harness.bundle, post.allowance));
      equipment.push(this.#skills(agent, post));
      if (superiors.length === 0) equipment.push(this.#memory);
      if (superiors.length < this.harness.maxDepth) equipment.push(this.#delegation([...superiors, agent], post));
      const servers = await permittedServers(agent, post);
      if (servers.length > 0) equipment.push(await serverEquipment(servers, equipment, post));
      if (this.task.servers) equipment.push(this.task.servers.equip(toolNames(equipment), workSignal(post)));
      const rules = fillIn(agent.rules, post.machine.sandbox.paths.workdir);
      return await runAgent({
        ...post,
        role: 'agent',
        system: [rules, ...equipment.flatMap((each) => each.rules ?? [])].join('\n\n'),
        ...post.overseer.supervise({
          tools: equipment.flatMap((each) => each.tools ?? []),
          middleware: equipment.flatMap((each) => each.middleware ?? []),
        }),
      });
    } catch (error) {
      post.signal.throwIfAborted();
      if (!(error instanceof Halt)) throw error;
      post.recorder.end(error.kind, error.message);
      return { kind: error.kind, detail: error.message };
    } finally {
      post.allowance.close();
      await Promise.all(equipment.map((each) => each.close?.()));
    }
  }

  /** The task's instruction may name one of its skills, so no skill of the harness can take that name. */
  #skills({ skills }: AgentDefinition, post: Post): Equipment {
    const access = machineAccess(post.machine, workSignal(post));
    const given = this.task.skills.map((skill) => offeredSkill(skill, access));
    const own = skills.filter(({ name }) => !given.some((skill) => skill.name === name));
    return skillEquipment([...own.map((skill) => harnessSkill(skill, this.harness.files)), ...given]);
  }

  #delegation(chain: readonly AgentDefinition[], post: Post): Equipment {
    const { model, machine, emit, watch } = post;
    const agents = [...(chain.at(-1)?.delegates ?? [])].flatMap(([name, config]) => {
      const agent = this.harness.subAgents.get(config);
      return agent ? [[name, agent] as const] : [];
    });
    const runSubAgent: RunSubAgent = async ({ name, agent, task }, { callId, signal, ...scope }) => {
      const recorder = post.recorder.subAgent(name, callId);
      const allowance = new Allowance(agent.limits, scope.allowance);
      const ending = await this.run(agent, chain, {
        ...{ name, model, machine, emit, recorder, allowance, signal },
        instruction: task,
        overseer: post.overseer.forSubAgent(name, agent, { name, recorder, allowance, signal }),
        watch: watch && ((activity) => watch({ ...activity, agent: [name, ...activity.agent] })),
      }).finally(() => recorder.ensureStarted(task));
      return { ending, lastWords: recorder.lastWords };
    };
    return delegationEquipment(new Map(agents), runSubAgent);
  }
}

/** The agent goes on without a server that may not start, as it does without a hook that may not run. */
async function permittedServers({ mcpServers }: AgentDefinition, post: Post): Promise<McpServer[]> {
  const { machine, overseer, emit } = post;
  const access = machineAccess(machine, workSignal(post));
  const permitted: McpServer[] = [];
  for (const server of mcpServers) {
    const launch = launchOf(server, machine.sandbox.paths.harness);
    const refusal = await overseer.refusalOf(`the MCP server ${server.name}`, launch, access);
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
async function serverEquipment(servers: McpServer[], others: readonly Equipment[], post: Post): Promise<Equipment> {
  const { openServers } = await import('./mcp/servers.js');
  const { equip, close } = await openServers(servers, post.machine, workSignal(post));
  return { ...equip(toolNames(others), workSignal(post)), close };
}

function toolNames(equipment: readonly Equipment[]): string[] {
  return equipment.flatMap((each) => each.tools ?? []).map(({ name }) => name);
}

function workSignal({ signal, allowance }: Post): AbortSignal {
  return AbortSignal.any([signal, allowance.signal]);
}

function fillIn(rules: string, workdir: string): string {
  const variables = new Map([
    ['date', new Date().toISOString().slice(0, 10)],
    ['working_directory', workdir],
  ]);
  return substitute(rules, (name) => variables.get(name));
}
