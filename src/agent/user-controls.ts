import type { CommandHooks, Permissions } from '../config/schema/permissions.js';

export interface PermissionQuestion {
  /** The tool, or the workspace file or hook, that wants to act. */
  asker: string;
  /** The command, path or arguments. */
  action: string;
  /** Why it is not simply allowed. */
  reason: string;
}

/** The person who runs the agent, and what they have laid down. A workspace can only narrow it. */
export interface UserControls {
  permissions?: Permissions;
  hooks?: CommandHooks;
  /** Absent when nobody is there, so that the answer is no. `always` lasts across runs that get this same function. */
  ask?(question: PermissionQuestion, signal: AbortSignal): Promise<'once' | 'always' | 'no'>;
}
