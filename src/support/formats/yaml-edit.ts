import { Document, isMap, isPair, isSeq, parseDocument, YAMLMap, YAMLSeq } from 'yaml';

const PRINTING = { lineWidth: 0, flowCollectionPadding: false };

/** A node, and the lines that it is written on. */
interface Written {
  node: unknown;
  lines: string[];
}

/** An entry of a map or a list, with the blank lines and comments above it. */
interface Entry extends Written {
  above: string[];
}

interface Block {
  indent: number;
  /** What comes before the first entry's own comment, and after the last entry. */
  head: string[];
  tail: string[];
  entries: Map<string, Entry>;
}

/**
 * Makes a YAML text mean what `wanted` does, and leaves every entry that already does as it is written. A new entry is
 * written as `example` has it, if it does. Gives nothing if the text has a form that cannot be edited line by line.
 */
export function editYaml(text: string, wanted: Document, example?: string): string | undefined {
  const writtenIn = (source: string) => ({ node: parseDocument(source).contents, lines: linesOf(source) });
  const own = writtenIn(text);
  const lines = own.node
    ? editBlock(own, wanted.contents, example === undefined ? undefined : writtenIn(example))
    : [...own.lines, ...linesOf(new Document(wanted.contents).toString(PRINTING))];
  const edited = lines?.map((line) => `${line}\n`).join('');
  if (edited === undefined) return undefined;
  return meansTheSame(edited, wanted) ? edited : undefined;
}

export function meansTheSame(text: string, wanted: Document): boolean {
  const { errors, contents } = parseDocument(text);
  return errors.length === 0 && isSameNode(contents, wanted.contents);
}

export function isSameNode(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** A map's pairs by key, or a list's items by name. */
export function yamlEntries(collection: unknown): Map<string, unknown> {
  const entries = new Map<string, unknown>();
  for (const item of isMap(collection) || isSeq(collection) ? collection.items : []) {
    const name = isPair(item) ? item.key : isMap(item) ? (item.get('name') ?? item.get('import') ?? item) : item;
    let key = JSON.stringify(name);
    while (entries.has(key)) key += '+';
    entries.set(key, item);
  }
  return entries;
}

function editBlock(own: Written, wanted: unknown, example: Written | undefined): string[] | undefined {
  const [block, given] = [blockOf(own), example && blockOf(example)];
  const entries = yamlEntries(wanted);
  if (!block || entries.size === 0 || isMap(own.node) !== isMap(wanted)) return undefined;
  const holds = (written: Written, comment: string) => written.lines.some((line) => line.trim() === comment.trim());
  // The comments above an entry that goes stay, unless the example dropped them too.
  const left = new Map<string, string[]>();
  const orphans: string[] = [];
  for (const [key, { above }] of block.entries) {
    if (entries.has(key)) left.set(key, orphans.splice(0));
    else if (above.some((line) => line.trim() && (!example || holds(example, line)))) orphans.push(...above);
  }
  const lines = [...block.head];
  for (const [key, node] of entries) {
    const [was, like] = [block.entries.get(key), given?.entries.get(key)];
    const moved = (some: string[]) => shifted(some, block.indent - (given?.indent ?? 0));
    const above = was?.above ?? moved(like?.above.filter((line) => !line.trim() || !holds(own, line)) ?? []);
    const body =
      (was && (isSameNode(was.node, node) ? was.lines : editEntry(was, node, like))) ??
      (like && isSameNode(like.node, node) ? moved(like.lines) : shifted(printed(node), block.indent));
    lines.push(...(left.get(key) ?? []), ...above, ...body);
  }
  return [...lines, ...orphans, ...block.tail];
}

function editEntry(own: Entry, wanted: unknown, example: Entry | undefined): string[] | undefined {
  if (isPair(wanted)) {
    const value = ({ node, lines }: Entry) => ({ node: isPair(node) && node.value, lines: lines.slice(1) });
    const below = editBlock(value(own), wanted.value, example && value(example));
    return below && [...own.lines.slice(0, 1), ...below];
  }
  // With a space for its dash, an item of a list is a block like any other.
  const item = ({ node, lines: [first = '', ...rest] }: Entry) => ({ node, lines: [first.replace('-', ' '), ...rest] });
  const lines = editBlock(item(own), wanted, example && item(example));
  const dash = indentOf(own.lines[0] ?? '');
  const start = isContent(item(own).lines[0] ?? '') ? lines?.findIndex(isContent) : 0;
  return lines?.map((line, index) => (index === start ? `${' '.repeat(dash)}-${line.slice(dash + 1)}` : line));
}

function blockOf({ node, lines }: Written): Block | undefined {
  if (!(isMap(node) || isSeq(node)) || node.flow) return undefined;
  const indent = indentOf(lines.find(isContent) ?? '');
  // A list may stand as far left as the key that holds it, and so may a closing bracket.
  const isStart = (line: string) => /^ *-(\s|$)/.test(line) === isSeq(node) && !/^ *[\]}]/.test(line);
  const starts = lines.flatMap((line, at) => (isContent(line) && indentOf(line) === indent && isStart(line) ? at : []));
  if (starts.length !== node.items.length) return undefined;
  const topOf = (start: number, isAbove: (line: string) => boolean) =>
    lines.slice(0, start).findLastIndex((line) => !isAbove(line)) + 1;
  const isBetween = (line: string) => !line.trim() || (!isContent(line) && indentOf(line) <= indent);
  const isOwnComment = (line: string) => indent > 0 && /^\s*#/.test(line);
  const tops = [...starts, lines.length].map((start, index) => topOf(start, index === 0 ? isOwnComment : isBetween));
  const entries = [...yamlEntries(node)].map(([key, item], index) => {
    const [above, own] = [lines.slice(tops[index], starts[index]), lines.slice(starts[index], tops[index + 1])];
    return [key, { node: item, above, lines: own }] as const;
  });
  return { indent, head: lines.slice(0, tops[0]), tail: lines.slice(tops.at(-1)), entries: new Map(entries) };
}

function printed(node: unknown): string[] {
  const holder = Object.assign(isPair(node) ? new YAMLMap() : new YAMLSeq(), { items: [node] });
  const lines = linesOf(new Document(holder).toString({ ...PRINTING, verifyAliasOrder: false }));
  return lines.slice(lines.findIndex(isContent));
}

function shifted(lines: readonly string[], by: number): string[] {
  return lines.map((line) => line && ' '.repeat(Math.max(0, indentOf(line) + by)) + line.slice(indentOf(line)));
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

function indentOf(line: string): number {
  return line.search(/[^ ]|$/);
}

function isContent(line: string): boolean {
  return !/^(\s*(#|$)|%|(---|\.\.\.)(\s|$))/.test(line);
}
