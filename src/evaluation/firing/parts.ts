import path from 'node:path';
import { isCode } from '../../harness/outside/mentions.js';
import { filesInCommands } from '../../harness/references.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import type { Sign } from './evidence.js';

/** Something in a harness that acts only when it is used, such as one skill. */
export interface Part {
  /** The same in every version of the harness. */
  id: string;
  /** What the rules would call it. */
  name: string;
  /** Its use, as in "the tool `lint` is called". */
  description: string;
  files: string[];
  /** What the model is told of it, used or not. */
  offer?: unknown;
  /** What else its registration says. */
  settings?: unknown;
  /** What the model gets when it is used, by whatever route. */
  text?: string;
  /** Its own code chooses when it acts. */
  decidesToAct?: boolean;
  sign: Sign;
}

/** A harness, divided by when each piece of it acts. */
export interface Parts {
  parts: Part[];
  /** The files that are in every prompt. */
  rules: string[];
  /** All that the registrations say beyond the parts. */
  settings: unknown;
}

/** The files, and those that their code may load. What it does load cannot be known without running it. */
export function withLoaded(files: Snapshot, first: readonly string[]): string[] {
  const loaded = new Set(first.filter((file) => files.has(file)));
  for (const file of loaded) {
    const source = isCode(file) || !path.posix.extname(file) ? textOf(files, file) : undefined;
    if (!source) continue;
    const imports = source.split('\n').filter((line) => /\b(import|from|require)\b/.test(line));
    const modules = new Set(imports.join('\n').match(/[\w-]+/g));
    for (const other of files.keys()) {
      const { dir, base, name } = path.posix.parse(other);
      const module = /^(index|__init__)$/.test(name) ? path.posix.basename(dir) : (name.split('.')[0] ?? name);
      if (source.includes(base) || (modules.has(module) && !other.endsWith('.md') && !other.endsWith('.yaml')))
        loaded.add(other);
    }
    for (const other of filesNamedIn(files, source)) loaded.add(other);
  }
  return [...loaded];
}

/** The files at or below each path that starts with `$AHE_WORKSPACE`, up to its first variable or wildcard. */
export function filesNamedIn(files: Snapshot, commands: unknown): string[] {
  const starts = filesInCommands(commands).map((place) => place.replace(/[*?$[{].*/, ''));
  return [...files.keys()].filter((file) => starts.some((start) => file.startsWith(start)));
}

/** As a tool's name has it. Agents differ in which characters they keep. */
export function isToolOfServer(tool: string, server: string): boolean {
  const plain = (name: string) => name.replace(/\W/g, '_');
  // A name that is too long for a model loses its end.
  return plain(tool).startsWith(`mcp__${plain(server)}__`.slice(0, 55));
}
