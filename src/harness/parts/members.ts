import type { Outline } from '../layout.js';
import type { Members } from './member.js';
import { outsideMembers } from './outside-members.js';
import { ownMembers } from './own-members.js';

export function membersOf(outline: Outline): Members {
  return outline.spec ? outsideMembers(outline, outline.spec) : ownMembers(outline.files);
}
