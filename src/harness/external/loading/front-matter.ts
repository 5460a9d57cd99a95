import { parseDocument } from 'yaml';
import { isRecord } from '../../../support/formats/schema.js';
import { splitFrontMatter } from '../../load/skill.js';
import type { AgentSettings } from '../settings.js';
import type { DefinitionKind } from './loading.js';

const BLOCK = /^---[ \t]*\n([\s\S]*?)---[ \t]*(?:\n|$)/;
const ONE_LINE_VALUE = /^( *[\w-]+:)[ \t]+(\S(?:.*\S)?)[ \t]*$/gm;
const NEEDS_QUOTES = /^(?![|>][+\d-]*$|".*"$|'.*'$).*(?:[{}[\]*&#!|>%@`]|: )/;
const VALUE_IN_QUOTES_OR_BRACKETS = /^[\w-]+: *(?:"(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]]*\])[ \t]*$/gm;

export interface FrontMatter {
  /** Absent if the file does not start with a block between --- lines. */
  source?: string;
  /** Empty if there is a fault. */
  keys: AgentSettings;
  body: string;
  fault?: { problem: string; line: number };
}

/**
 * As agent CLIs read it. When YAML fails, most quote each doubtful value and try again, so `description: Use when: x`
 * loads. Where they differ in other ways, this takes what any of them takes.
 */
export function readFrontMatter(text: string, repairs: DefinitionKind['repairs'] = 'any'): FrontMatter {
  const [block, source] = BLOCK.exec(text) ?? [];
  if (!block || source === undefined) return { keys: {}, body: text.trim() };
  const body = text.slice(block.length).trim();
  let fault: FrontMatter['fault'];
  for (const version of new Set([source, indented(source), quoted(indented(source), repairs)])) {
    const reading = parse(version);
    if ('keys' in reading) return { source, keys: reading.keys, body };
    fault = reading;
  }
  if (repairs !== 'by-line') return { source, keys: {}, body, fault };
  const { name, description } = splitFrontMatter(text);
  return { source, keys: { name, description }, body };
}

function indented(source: string): string {
  return source
    .replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
    .replace(VALUE_IN_QUOTES_OR_BRACKETS, (entry) => entry.replaceAll('\n', '\n '));
}

function quoted(source: string, repairs: DefinitionKind['repairs']): string {
  return source.replace(ONE_LINE_VALUE, (line, key: string, value: string) => {
    const isRepaired = repairs === 'any' || (repairs === 'top-level' && !key.startsWith(' '));
    return isRepaired && NEEDS_QUOTES.test(value) ? `${key} ${JSON.stringify(value)}` : line;
  });
}

function parse(source: string): { keys: AgentSettings } | NonNullable<FrontMatter['fault']> {
  try {
    const document = parseDocument(source, { uniqueKeys: false, logLevel: 'silent' });
    const error = document.errors.find(({ code }) => code !== 'KEY_OVER_1024_CHARS');
    // The rest of the message quotes the file.
    if (error)
      return { problem: error.message.split(/ at line \d|\n/)[0] ?? '', line: 1 + (error.linePos?.[0].line ?? 0) };
    // The round trip refuses an alias that contains itself.
    const keys: unknown = JSON.parse(JSON.stringify(document.toJS() ?? {}));
    return isRecord(keys) ? { keys } : { problem: 'It is not a map of keys', line: 1 };
  } catch {
    return { problem: 'An alias cannot be resolved', line: 1 };
  }
}
