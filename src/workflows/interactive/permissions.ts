import { REFUSED } from '../../agent/permissions/gate.js';
import type { Config } from '../../config/config.js';
import { checkPermissionsAndHooks } from '../../config/permission-rules.js';
import type { Permissions } from '../../config/schema/permissions.js';
import type { ConversationEventOf } from './events.js';

/** What a command adds to the permissions of `ahe.yaml`. */
export type PermissionFlags = Pick<Permissions, 'mode' | 'allow' | 'deny'>;

export function checkPermissionFlags(flags: PermissionFlags): void {
  for (const list of ['allow', 'deny'] as const)
    checkPermissionsAndHooks({ permissions: { [list]: flags[list] } }, `--${list}`);
}

/** The flags' rules join the config's, and their mode replaces it. */
export function mergePermissions({ permissions: own = {} }: Config, flags: PermissionFlags) {
  return {
    ...own,
    mode: flags.mode ?? own.mode ?? 'default',
    allow: [...(own.allow ?? []), ...(flags.allow ?? [])],
    deny: [...(own.deny ?? []), ...(flags.deny ?? [])],
  };
}

/** A tool's result reaches the model as text alone, so a refusal is known by the words that open it. */
export function isRefusedCall({ is_error, content }: ConversationEventOf<'tool_finished'>): boolean {
  return is_error && content.startsWith(REFUSED);
}
