import path from 'node:path';
import { isCodeFile } from '../../external/mentions.js';
import { filesInCommands } from '../../load/references.js';
import { splitFrontMatter } from '../../load/skill.js';
import { fileText, type Snapshot } from '../../snapshot.js';

/** A value in a settings file, by its keys from the top. */
export interface SettingsEntry {
  file: string;
  path: (string | number)[];
}

/** One member of a component, which acts only when it is used, such as one skill. */
export interface Member {
  /** A `rules_file` is one that is loaded on demand, and a `note` a file that the rules or a skill point to. */
  kind:
    | 'skill'
    | 'command'
    | 'sub_agent'
    | 'hook'
    | 'mcp_server'
    | 'middleware'
    | 'tool'
    | 'memory'
    | 'rules_file'
    | 'note';
  /** The same in every version of the harness. */
  key: string;
  /** What the rules would call it. */
  name: string;
  /** Where it is defined. */
  file: string;
  /** The files that it is made of. */
  own: string[];
  /** Those, and all that they may load. */
  files: string[];
  /** Where it is registered, unless the agent finds it by looking. */
  entries?: SettingsEntry[];
  /** What the model is told of it, used or not. */
  offer?: unknown;
  /** The words of that which are in every call, as far as the files show them. */
  listing?: string;
  /** What else its registration says. */
  settings?: unknown;
  /** What the model gets when it is used, by whatever route. */
  text?: string;
  hook?: { event: string; matcher?: string; command: string };
  /** The files that define the sub-agents which it may start. */
  starts?: string[];
  /** Only a person can start it, so no trial shows what it is worth. */
  isForPeople?: boolean;
  /** Its own code chooses when it acts. */
  decidesToAct?: boolean;
}

/** A harness, divided by when each piece of it acts. */
export interface Members {
  members: Member[];
  /** The files that are in every prompt. */
  rules: string[];
  /** All that the registrations say beyond the members. */
  settings: unknown;
}

export function readMarkdown(file: string, files: Snapshot) {
  const text = fileText(files, file) ?? '';
  const { name, description, body } = splitFrontMatter(text);
  return { name, description, body, frontMatter: text.slice(0, text.lastIndexOf(body)).trim() };
}

/** The files, and those that their code may load. What it does load cannot be known without running it. */
export function withLoadedFiles(files: Snapshot, first: readonly string[]): string[] {
  const loaded = new Set(first.filter((file) => files.has(file)));
  for (const file of loaded) {
    const source = isCodeFile(file) || !path.posix.extname(file) ? fileText(files, file) : undefined;
    if (!source) continue;
    const imports = source.split('\n').filter((line) => /\b(import|from|require)\b/.test(line));
    const modules = new Set(imports.join('\n').match(/[\w-]+/g));
    for (const other of files.keys()) {
      const { dir, base, name } = path.posix.parse(other);
      const module = /^(index|__init__)$/.test(name) ? path.posix.basename(dir) : (name.split('.')[0] ?? name);
      if (source.includes(base) || (modules.has(module) && !other.endsWith('.md') && !other.endsWith('.yaml')))
        loaded.add(other);
    }
    for (const other of filesUnderWorkspacePaths(files, source)) loaded.add(other);
  }
  return [...loaded];
}

/** The files at or below each path that starts with `$AHE_WORKSPACE`, up to its first variable or wildcard. */
export function filesUnderWorkspacePaths(files: Snapshot, commands: unknown): string[] {
  const starts = filesInCommands(commands).map((place) => place.replace(/[*?$[{].*/, ''));
  return [...files.keys()].filter((file) => starts.some((start) => file.startsWith(start)));
}
