import type { Outline } from '../../harness.js';
import { builtInAgentMembers } from './built-in.js';
import { externalAgentMembers } from './external.js';
import type { Members } from './member.js';

export function membersOf(outline: Outline): Members {
  return outline.spec ? externalAgentMembers(outline, outline.spec) : builtInAgentMembers(outline.files);
}
