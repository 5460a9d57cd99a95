import { AGENT_CLIS, isCliName } from '../../config/agent-clis.js';

/** The name that its makers give the agent CLI of this profile, such as "Claude Code". Other profiles have none. */
export function agentCliTitle(profile: string | undefined): string | undefined {
  return isCliName(profile) ? AGENT_CLIS[profile].title : undefined;
}
