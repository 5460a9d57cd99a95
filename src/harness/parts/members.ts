import type { Outline } from '../harness.js';
import type { Members } from './member.js';
import { externalAgentMembers } from './outside-members.js';
import { builtInAgentMembers } from './own-members.js';

export function membersOf(outline: Outline): Members {
  return outline.spec ? externalAgentMembers(outline, outline.spec) : builtInAgentMembers(outline.files);
}
