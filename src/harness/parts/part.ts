import type { HarnessOutline } from '../harness.js';
import type { Snapshot } from '../snapshot.js';
import type { PartKind } from './ids.js';
import type { Member } from './members/member.js';
import type { Passage } from './rules/rules.js';

/** Why a part is measured, but not removed by default. One with a `secret` has the only copy of a token or password. */
export type Protection = 'prohibition' | 'permission' | 'protect' | 'secret';

/** What a trial can have or go without: a rule, a section, or a skill, hook or the like with all that goes with it. */
export interface Part {
  /** Made from its first words, so it stays the same while other parts come and go. */
  id: string;
  kind: PartKind;
  /** One line for a table. */
  name: string;
  file: string;
  /** Where prose starts, from 1. */
  line?: number;
  /** Every file that leaving it out edits or deletes. */
  files: string[];
  /** Of prose: the lines that go with it, as they are written. */
  text?: string;
  /** What it adds to every model call. What is loaded on demand adds nothing, and a server's tools are not known. */
  tokensPerCall: number;
  /** Of a rule: the same for all those under one heading of one file. */
  heading?: string;
  protection?: Protection;
  /** Of a section. Leaving it out is the same as leaving out all of these. */
  rules?: Part[];
  /** The rules that say to use it, and so go with it. */
  pointers?: { file: string; line: number; text: string }[];
  /** The part has fired if a trace uses one of the members with these keys. Rules that are in every prompt have none. */
  members: string[];
}

/** What every trial has. */
export interface FixedPart extends Part {
  /** Why, as in "it is a permission rule". */
  reason: string;
}

export interface SplitHarness {
  /** No two have a line or a member in common. */
  parts: Part[];
  fixed: FixedPart[];
  /** The harness without these parts, or these rules of its sections. Throws on an id that is neither. */
  without(ids: Iterable<string>): Snapshot;
}

/** A harness, as far as it can be taken apart. */
export interface HarnessContents {
  outline: HarnessOutline;
  passages: Passage[];
  members: Member[];
}
