import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'smol-toml';
import { isRecord, valueAt } from '../../support/formats/schema.js';
import { withoutLines } from '../../support/text/without-lines.js';
import { type AgentSettings, settingsIfReadable } from '../external/settings.js';

/** A table's header, an assignment, a comment or a blank line. */
interface Statement {
  text: string;
  /** The table that it opens or stands in. */
  table: string[];
  isHeader: boolean;
  /** Of an assignment: its key from the root, and its value. */
  key?: string[];
  value?: unknown;
}

const read = (text: string) => structuredClone(settingsIfReadable('.toml', text));

/**
 * Makes a TOML text mean `wanted`, and leaves every statement that already does as it is written. A new one is written
 * as `example` has it, if it does. Gives nothing if that takes more than adding, removing and replacing statements.
 */
export function editToml(text: string, wanted: AgentSettings, example = ''): string | undefined {
  const examples = statementsIn(example);
  const assignment = (table: string[], key: string[], value: unknown, comment = '') =>
    examples.find((each) => isDeepStrictEqual([each.table, each.key, each.value], [table, key, value]))?.text ??
    `${key.slice(table.length).map(keyText).join('.')} = ${inline(value)}${comment}\n`;
  const statements = statementsIn(text).flatMap((statement): Statement | [] => {
    const { table, key, isHeader } = statement;
    const value = valueAt(wanted, key ?? table);
    const isInList = table.some((_, index) => Array.isArray(valueAt(wanted, table.slice(0, index + 1))));
    if (isInList || !(key || isHeader)) return statement;
    if (value === undefined) return [];
    if (!key || isDeepStrictEqual(value, statement.value)) return statement;
    return { ...statement, text: assignment(table, key, value, commentOf(statement.text)) };
  });
  const joined = () => statements.map((statement) => statement.text).join('');
  const tables: string[] = [];
  for (const [key, value] of missingFrom(read(joined()), wanted, [])) {
    const table = key.slice(0, -1);
    const last = statements.findLastIndex(
      (each) => (each.key || each.isHeader) && isDeepStrictEqual(each.table, table),
    );
    const isTable = [value].flat().some(isRecord);
    if (isTable || (last < 0 && table.length > 0)) tables.push(`\n${stringify(nested(key, value)).trim()}\n`);
    else statements.splice(last + 1, 0, { text: assignment(table, key, value), table, key, isHeader: false });
  }
  const edited = tables.reduce((all, table) => all + (/(^|\n\n)$/.test(all) ? table.slice(1) : table), joined());
  return isDeepStrictEqual(read(edited), wanted) ? edited : undefined;
}

/** Without the value at `keys`, where a number is a place in a list. Every other statement stays as it is written. */
export function withoutTomlValue(text: string, keys: readonly (string | number)[], wanted: AgentSettings): string {
  const startsWith = (whole: readonly unknown[], start: readonly unknown[]) =>
    start.every((key, at) => whole[at] === key);
  const lengths = new Map<string, number>();
  let table: (string | number)[] = [];
  const statements = statementsIn(text).map((statement) => {
    if (statement.isHeader) {
      table = [];
      for (const [at, name] of statement.table.entries()) {
        const list = JSON.stringify([...table, name]);
        const isNewItem = at === statement.table.length - 1 && /^\s*\[\[/.test(statement.text);
        if (isNewItem) lengths.set(list, (lengths.get(list) ?? 0) + 1);
        table.push(name, ...(lengths.has(list) ? [(lengths.get(list) ?? 1) - 1] : []));
      }
    }
    const own = statement.key?.slice(statement.table.length);
    const place = own || statement.isHeader ? [...table, ...(own ?? [])] : undefined;
    if (place && startsWith(place, keys)) return { text: statement.text, isGone: true };
    if (!place || !own || !startsWith(keys, place)) return { text: statement.text, isGone: false };
    const value = inline(place.reduce((above, key) => Object(above)[key], wanted as unknown));
    return { text: `${own.map(keyText).join('.')} = ${value}${commentOf(statement.text)}\n`, isGone: false };
  });
  const gone = statements.flatMap(({ isGone }, start) => (isGone ? { start, end: start + 1 } : []));
  return withoutLines(
    statements.map((statement) => statement.text),
    gone,
  ).join('');
}

/** Each is the fewest lines that parse on their own. */
function statementsIn(source: string): Statement[] {
  const statements: Statement[] = [];
  let [text, table] = ['', [] as string[]];
  for (const line of source.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    text += line.endsWith('\n') ? line : `${line}\n`;
    const parsed = read(text);
    if (!parsed) continue;
    const isHeader = /^\s*\[/.test(text);
    if (isHeader) table = pathIn(parsed);
    const [, name] = /^\s*((?:"(?:\\.|[^"\\])*"|'[^']*'|[\w. \t-])+)=/.exec(text) ?? [];
    const own = name === undefined ? undefined : pathIn(read(`${name}=0`));
    statements.push({ text, table, isHeader, key: own && [...table, ...own], value: own && valueAt(parsed, own) });
    text = '';
  }
  return statements;
}

function pathIn(value: unknown): string[] {
  const [entry] = isRecord(value) ? Object.entries(value) : [];
  return entry ? [entry[0], ...pathIn(entry[1])] : [];
}

function nested(key: readonly string[], value: unknown): AgentSettings {
  return key.reduceRight((inner, name) => ({ [name]: inner }), value) as AgentSettings;
}

function missingFrom(held: unknown, wanted: unknown, key: string[]): [string[], unknown][] {
  if (held === undefined) return [[key, wanted]];
  if (Array.isArray(held) && Array.isArray(wanted) && wanted.length > held.length)
    return [[key, wanted.slice(held.length)]];
  if (!isRecord(held) || !isRecord(wanted)) return [];
  return Object.entries(wanted).flatMap(([name, value]) => missingFrom(valueAt(held, [name]), value, [...key, name]));
}

function commentOf(text: string): string {
  const start = [...text.matchAll(/[ \t]*#/g)].find(({ index }) => read(text.slice(0, index)))?.index;
  return start === undefined ? '' : text.slice(start).trimEnd();
}

function keyText(name: string): string {
  return /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isRecord(value)) return stringify({ value }).trim().slice('value = '.length);
  const entries = Object.entries(value).map(([name, each]) => `${keyText(name)} = ${inline(each)}`);
  return `{ ${entries.join(', ')} }`;
}
