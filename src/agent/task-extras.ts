import type { Task } from '../dataset/task/task.js';
import { type AgentBundle, NODE_ONLY_KEY } from '../sandbox/agent-bundle.js';
import type { Emit } from '../support/events.js';
import type { Warn } from '../support/warning.js';
import type { Recorder } from '../trace/recorder.js';
import type { AgentMachine } from './machine.js';
import { type ServerCommand, serverCommands } from './mcp/bridge.js';
import type { OpenServers } from './mcp/mcp.js';
import { readTaskSkills, type TaskSkills } from './task-skills.js';

export const SERVER_START_TIMEOUT_SEC = 60;
export const SERVER_CALL_TIMEOUT_SEC = 600;

/** What a task gives to whichever agent attempts it. */
export type TaskExtras = Partial<Pick<Task, 'mcpServers' | 'skillsDir'>>;

export interface OpenTaskExtras extends TaskSkills {
  commands: ServerCommand[];
  /** Running, until the caller closes them. */
  servers?: OpenServers;
}

interface OpenOptions {
  taskExtras?: TaskExtras;
  machine: AgentMachine;
  recorder: Recorder;
  emit: Emit;
  signal: AbortSignal;
}

/** The bridge to a server at a URL runs on a bundle's Node. */
export function bundleNeededFor({ mcpServers = [] }: TaskExtras): AgentBundle | undefined {
  const isNeeded = mcpServers.some(({ transport }) => transport !== 'stdio');
  return isNeeded ? { name: 'the bridge to MCP servers', key: NODE_ONLY_KEY } : undefined;
}

/** Call it before the agent's clock starts. Throws a `SandboxError` if a server does not come up. */
export async function openTaskExtras({
  taskExtras,
  machine,
  recorder,
  emit,
  signal,
}: OpenOptions): Promise<OpenTaskExtras> {
  const warn: Warn = (warning) => {
    recorder.log(warning.message);
    emit({ type: 'warning', ...warning });
  };
  const skills = taskExtras?.skillsDir
    ? await readTaskSkills(taskExtras.skillsDir, machine, warn, signal)
    : { skills: [] };
  const commands = await serverCommands(taskExtras?.mcpServers ?? [], machine.sandbox);
  if (commands.length === 0) return { ...skills, commands };
  const { openTaskServers } = await import('./mcp/task-servers.js');
  const times = { startSec: SERVER_START_TIMEOUT_SEC, callSec: SERVER_CALL_TIMEOUT_SEC };
  return { ...skills, commands, servers: await openTaskServers(commands, machine, times, signal) };
}
