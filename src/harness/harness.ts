// A harness is the set of files around an agent: its rules, tools, middleware, skills, sub-agents and memory.
// Its files are held as a `Snapshot`, and a `Layout` reads and loads them for one kind of agent: load/ serves the
// built-in agent, and external/ the others.

import type { Component } from './components.js';
import type { Profile } from './profiles/profiles.js';
import type { Snapshot } from './snapshot.js';
import type { ComponentGroup } from './swap-components.js';

/** Where one kind of agent keeps its harness, and what it makes of those files. */
export interface Layout {
  /** What a run stores, so that it can be read without its config. The built-in agent's layout needs none. */
  readonly spec?: LayoutSpec;
  /** With placeholders for its secrets. */
  read(dir: string, options?: LayoutReadOptions): Promise<Snapshot>;
  /** As it was at a commit. The working tree and the index are left alone. */
  readAt(dir: string, commit: string, options?: Pick<LayoutReadOptions, 'hide'>): Promise<Snapshot>;
  /** Whether reading `dir` would take in what lies in this folder of it. */
  covers(dir: string, folder: string): boolean;
  /** Whether a new file may have this path. Anywhere else, it could land on a file of the user's project. */
  admits(file: string): boolean;
  /** Throws an `InputError` that names the file at fault. */
  load(files: Snapshot): Promise<HarnessOutline>;
  /** The target, with the source's files and settings for one part in place of its own. */
  withComponentsFrom(group: ComponentGroup, source: Snapshot, target: Snapshot): Snapshot;
  /** For the Evolve Agent: how to write such a harness, and the source that it may copy from. */
  guide(checkouts: CheckoutShare): { text: string; library: Snapshot };
}

/** How many of a run's tasks are checkouts of the project. */
export type CheckoutShare = 'all' | 'some' | 'none';

export interface LayoutSpec {
  profile: Profile;
  /** A `command` agent's, which may name files of the workspace. */
  command?: string;
  /** The workspace is the agent's own folder, so all of it is the harness. */
  is_whole?: boolean;
  /** No profile was named, so nothing says that the agent looks in this one's places. */
  is_assumed?: boolean;
}

export interface LayoutReadOptions {
  /** Read as if these edits had been made. `undefined` is a deletion. */
  edits?: ReadonlyMap<string, Buffer | undefined>;
  /** Files that count even if nothing names them any more. */
  known?: Iterable<string>;
  /** Is given the files as they were saved, for a caller that must know their secrets. */
  hide?(saved: Snapshot): Snapshot;
}

/** A harness that loads, as the guards and the debugger see it. Only `files` can hold a secret, if what was loaded did. */
export interface HarnessOutline {
  id: string;
  /** That of the layout that loaded it. */
  spec?: LayoutSpec;
  files: Snapshot;
  rules: string;
  /** Every file that the agent uses, bar its registrations, with the component that it is used as. */
  roles: ReadonlyMap<string, Component>;
  /** Those that hold several components at once, such as an agent's whole program. An edit to one says which it is. */
  mixed: string[];
  registrations: string[];
  /** What the registrations decide of each component. */
  wiring: Partial<Record<Component, unknown>>;
  /** The settings that no edit may touch, such as the model, each by its file and key. */
  fixed: Record<string, unknown>;
  /** What the agent puts up with, but no change may add. */
  toleratedFaults: string[];
  /** The files that the agent finds only in a checkout. */
  needsCheckout?: { files: string[] };
  /** For each fault that the project may make good, the script that it would need to have. */
  scriptOfFault?: ReadonlyMap<string, string>;
  inventory: HarnessInventory;
  /** How to make the agent use files that it does not. */
  adviceOn(unused: readonly string[]): string;
}

export interface HarnessInventory {
  /** What the agent is, if it is not the built-in one. */
  agent?: string;
  tools: { name: string; description: string; inputSchema?: object }[];
  middleware: string[];
  skills: string[];
  subAgents: string[];
  memory: string;
}
