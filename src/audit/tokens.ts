// Where the tokens of each call go.

import path from 'node:path';
import type { Component } from '../harness/components.js';
import { fromProjectFolder, listingOf } from '../harness/external/loading/definitions.js';
import { readFrontMatter } from '../harness/external/loading/front-matter.js';
import { splitFrontMatter } from '../harness/load/skill.js';
import { isInFolders } from '../harness/paths.js';
import { cliFactsOf } from '../harness/profiles/cli-facts.js';
import type { SettingsSource } from './clis/source.js';
import type { SentRules } from './rules/rules.js';
import type { HarnessScan } from './scan.js';

export interface FileTokens {
  file: string;
  component: Component;
  /** An estimate of what it adds to each call of the model. */
  tokens: number;
  /** The rules file that brings it in. */
  imported_by?: string;
}

/** The part of a file that the model is sent with every call. */
export interface SentText extends SentRules {
  component: Component;
}

/** The largest first. A file that is reached by two paths is sent once. */
export function tokensByFile(sent: readonly SentText[], scan: HarnessScan): FileTokens[] {
  const once = new Map(sent.toReversed().map((each) => [`${each.component} ${scan.resolve(each.file)}`, each]));
  return [...once.values()]
    .reverse()
    .map(({ file, component, text, importedBy }) => ({
      ...{ file, component, tokens: estimateTokens(text) },
      ...(importedBy && { imported_by: importedBy }),
    }))
    .filter(({ tokens }) => tokens > 0)
    .sort((a, b) => b.tokens - a.tokens);
}

/** Four characters of ASCII to a token, and one of anything else. */
function estimateTokens(text: string): number {
  const wide = text.replace(/[\0-\x7f]+/g, '').length;
  return Math.ceil((text.trim().length - wide) / 4) + wide;
}

export function isMemoryIndex(file: string, { profile }: HarnessScan): boolean {
  return profile.check.long_term_memory?.files.includes(file) || path.posix.basename(file) === 'MEMORY.md';
}

/** For a layout like the built-in agent's. */
export function sentPartOf(component: Component, file: string, scan: HarnessScan): string {
  const text = scan.text(file);
  if (component === 'system_rules' || component === 'tool_descriptions') return text;
  if (component === 'long_term_memory') return isMemoryIndex(file, scan) ? text : '';
  if (component !== 'skills' && component !== 'sub_agents') return '';
  const { name, description } = splitFrontMatter(file.endsWith('.md') ? text : `---\n${text}\n---`);
  return `${name}: ${description}`;
}

/** What an agent CLI sends beside its rules files. `skipped` are the files that it does not load. */
export function sentByCli(
  scan: HarnessScan,
  settings: readonly SettingsSource[],
  skipped: ReadonlySet<string>,
): SentText[] {
  const { profile } = scan;
  const chosen = cliFactsOf(profile).chosen_rules;
  const choice = chosen && settings.findLast(({ content }) => content[chosen.key])?.content[chosen.key];
  const styles = [...scan.files.keys()]
    .filter((file) => choice && isInFolders([chosen.dir], file))
    .map((file) => ({ file, ...readFrontMatter(scan.text(file)) }))
    .filter(({ file, keys }) => (keys.name ?? path.posix.parse(file).name) === choice)
    .map(({ file, body }) => ({ file, text: body }));
  const instructions = settings.flatMap(({ file, content: { developer_instructions: text } }) =>
    typeof text === 'string' ? { file, text } : [],
  );
  const listed = scan
    .definitions()
    .filter(({ file }) => !skipped.has(file) && fromProjectFolder(profile, file) === file)
    .map((each): SentText => ({ file: each.file, component: each.kind.component ?? 'skills', text: listingOf(each) }));
  return [...[...styles, ...instructions].map((each): SentText => ({ ...each, component: 'system_rules' })), ...listed];
}
