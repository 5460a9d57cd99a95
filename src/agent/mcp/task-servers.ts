import { SandboxError } from '../../sandbox/sandbox.js';
import { AgentStop } from '../loop/ending.js';
import type { AgentMachine } from '../machine.js';
import type { ServerCommand } from './bridge.js';
import { type OpenServers, openServers } from './mcp.js';

/** Starts a task's servers, or waits for them to come up. A failure is thrown as the sandbox's, so it is never scored. */
export async function openTaskServers(
  commands: readonly ServerCommand[],
  machine: AgentMachine,
  { startSec, callSec }: { startSec: number; callSec: number },
  signal: AbortSignal,
): Promise<OpenServers> {
  const servers = commands.map((command) => ({ ...command, timeout_sec: callSec }));
  try {
    return await openServers(servers, machine, signal, startSec);
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof AgentStop)) throw error;
    throw new SandboxError(`The task's environment.mcp_servers are not all working. ${error.message}`);
  }
}
