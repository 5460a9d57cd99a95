// A member is a piece of a harness that acts only when it is used, such as a skill, a hook or an MCP server.

import type { HarnessOutline } from '../../harness.js';
import { builtInAgentMembers } from './built-in.js';
import { externalAgentMembers } from './external.js';
import type { Members } from './member.js';

export function membersOf(outline: HarnessOutline): Members {
  return outline.spec ? externalAgentMembers(outline, outline.spec) : builtInAgentMembers(outline.files);
}
