import { InputError } from '../support/errors.js';
import { AGENT_CLIS, CLI_NAMES, type CliName, isCliName } from './agent-clis.js';
import type { AgentConfig } from './schema/schema.js';

const EXACT_VERSION = /^\d+\.\d+\.\d+(-[\w.]+)?$/;

export interface CliAgent {
  name: CliName;
  /** By default, the one that ahe is tested with. */
  version?: string;
}

/** An agent that is a program of its own, and runs inside the task's sandbox. */
export type ExternalAgent = CliAgent | { name: 'command'; command: string; install?: string };

/** An agent that has a harness. */
export type AgentWithHarness = { name: 'ahe' } | ExternalAgent;

export type Agent = AgentWithHarness | { name: 'oracle' | 'nop' };

export function isCli(agent: Agent): agent is CliAgent {
  return isCliName(agent.name);
}

/** The one protocol that an agent speaks, if it is known to speak only one. */
export function protocolOf(agent: Agent) {
  return isCli(agent) ? AGENT_CLIS[agent.name].protocol : undefined;
}

export function hasHarness(agent: Agent): agent is AgentWithHarness {
  return agent.name !== 'oracle' && agent.name !== 'nop';
}

/** One agent's version or command means nothing to another, so naming another starts afresh. */
export function overlayAgent(base: AgentConfig | undefined, top: AgentConfig | undefined): AgentConfig | undefined {
  if (!base || !top) return top ?? base;
  return (nameOf(top) ?? nameOf(base)) === nameOf(base) ? { ...base, ...top } : top;
}

export function agentOf(given: AgentConfig = {}): Agent {
  const { version, command, install } = given;
  const name = nameOf(given) ?? 'ahe';
  if (command !== undefined && name !== 'command') {
    throw new InputError(`ahe.yaml gives the ${name} agent a command. Remove agent.name or agent.command.`);
  }
  if (install !== undefined && name !== 'command') {
    throw new InputError(
      `ahe.yaml gives the ${name} agent an install, which only a command takes. Remove agent.install.`,
    );
  }
  if (install && /\$\{?AHE_WORKSPACE\b/.test(install)) {
    throw new InputError(
      'In ahe.yaml, agent.install uses $AHE_WORKSPACE, but it runs once for every version of the harness and sees none. ' +
        'Name the packages in it, as in: pip install openai==2.8.1',
    );
  }
  if (version && !EXACT_VERSION.test(version)) {
    throw new InputError(
      'In ahe.yaml, agent.version must be an exact version, such as 1.2.3, so that it cannot change in a run.',
    );
  }
  if (isCliName(name)) return version ? { name, version } : { name };
  if (version) {
    throw new InputError(
      `ahe.yaml gives the ${name} agent a version, which only these take: ${CLI_NAMES.join(', ')}. Remove it.`,
    );
  }
  if (name !== 'command') return { name };
  if (command?.trim()) return install?.trim() ? { name, command, install } : { name, command };
  throw new InputError(
    'The command agent has no command. Pass --agent-command, or write in ahe.yaml: ' +
      'agent: {command: python3 "$AHE_WORKSPACE/agent.py"}',
  );
}

function nameOf({ name, command, install }: AgentConfig): AgentConfig['name'] {
  return name ?? ((command ?? install) === undefined ? undefined : 'command');
}
