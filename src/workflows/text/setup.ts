// The words for what a command runs with.

import { AGENT_CLIS, isCliName } from '../../config/agent-clis.js';
import { backendFactsOf } from '../../sandbox/registry.js';

/** The name that its makers give the agent CLI of this profile, such as "Claude Code". Other profiles have none. */
export function agentCliTitle(profile: string | undefined): string | undefined {
  return isCliName(profile) ? AGENT_CLIS[profile].title : undefined;
}

/** A sandbox by its name, unless the name would hide that it isolates nothing. */
export function describeSandbox(name: string): string {
  return backendFactsOf(name).isolates === false ? 'no isolation' : name;
}
