// A rules file as a tree of headings and rules, by line. People's rules files are only roughly Markdown.

/** Lines `start` up to `end`, counted from 0. */
export interface Span {
  start: number;
  end: number;
}

/** A bullet or a paragraph, with the code, table and sub-bullets that belong to it. */
export interface RuleBlock extends Span {
  kind: 'rule';
}

/** What stands under a heading, under a lead-in such as "Never:", or between `<tag>` and `</tag>`. */
export interface GroupBlock extends Span {
  kind: 'heading' | 'lead_in' | 'tag';
  /** The heading, lead-in or opening tag ends before this line. */
  bodyStart: number;
  children: Block[];
}

/** Text that instructs nobody. */
export interface OtherBlock extends Span {
  kind: 'front_matter' | 'comment' | 'divider';
}

export type Block = RuleBlock | GroupBlock | OtherBlock;

interface Token extends Span {
  kind: OtherBlock['kind'] | 'heading' | 'item' | 'paragraph' | 'code' | 'table' | 'open' | 'close' | 'template';
  level?: number;
}

const ITEM = /^\s*([-*+•]|\d{1,3}[.)])\s+\S/;
const HEADING = /^ {0,3}(#{1,6})(\s|$)/;
const FENCE = /^\s*(?:(?:[-*+]|\d{1,3}[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})/;
const DIVIDER = /^ {0,3}([-*_=])( *\1){2,}\s*$/;
const OPEN_TAG = /^\s*<([A-Za-z][\w:-]*)(\s[^<>]*)?>\s*$/;
const TEMPLATE_BLOCK = /\{%-?\s*(end)?(?:if|for|block|macro|raw)\b/g;
const BOLD_LINE = /^\s*(\*\*|__)(?:(?!\1).){1,80}\1:?\s*$/;
const SENTENCE_END = /[.!?。！？]["'`)*_]*\s*$/;
const LEADS_ON = /[:：][*_]*\s*$/;
/** A line this long may have been wrapped by an editor. */
const WRAPPED = 60;

export const isBlank = (line = '') => line.trim() === '';
export const isGroup = (block: Block): block is GroupBlock => 'children' in block;
const indentOf = (line = '') => (/^\s*/.exec(line)?.[0] ?? '').replaceAll('\t', '    ').length;

export function blocksOf(lines: readonly string[]): Block[] {
  const frontMatter = frontMatterOf(lines);
  return [...frontMatter, ...nest(lines, tokensOf(lines, frontMatter[0]?.end ?? 0, lines.length))];
}

export function rulesIn(blocks: readonly Block[]): RuleBlock[] {
  return blocks.flatMap((block) => (isGroup(block) ? rulesIn(block.children) : block.kind === 'rule' ? block : []));
}

/** For each line, whether it is part of a fenced block of code. */
export function fencedLines(lines: readonly string[]): boolean[] {
  const isFenced = lines.map(() => false);
  for (let at = 0; at < lines.length; at++) {
    if (!FENCE.test(lines[at] ?? '')) continue;
    const end = fenceEnd(lines, at, lines.length);
    isFenced.fill(true, at, end);
    at = end - 1;
  }
  return isFenced;
}

function frontMatterOf(lines: readonly string[]): OtherBlock[] {
  if (lines[0]?.trimEnd() !== '---') return [];
  const close = lines.findIndex((line, at) => at > 0 && line.trimEnd() === '---');
  const hasKeys = close === 1 || lines.slice(1, close).some((line) => /^[\w-]+:/.test(line));
  return close > 0 && hasKeys ? [{ kind: 'front_matter', start: 0, end: close + 1 }] : [];
}

function tokensOf(lines: readonly string[], from: number, to: number): Token[] {
  const tokens: Token[] = [];
  for (let start = from; start < to; ) {
    if (isBlank(lines[start])) start++;
    else {
      const found = tokensAt(lines, start, to);
      tokens.push(...found);
      start = found.at(-1)?.end ?? to;
    }
  }
  return tokens;
}

function tokensAt(lines: readonly string[], start: number, to: number): Token[] {
  const line = lines[start] ?? '';
  const one = (kind: Token['kind'], end: number, level?: number) => [{ kind, start, end, level }];
  const until = (isPast: (line: string) => boolean) => firstOf(lines, start + 1, to, isPast) ?? to;
  const level = HEADING.exec(line)?.[1]?.length;
  if (level) return one('heading', start + 1, level);
  if (DIVIDER.test(line)) return one('divider', start + 1);
  if (ITEM.test(line)) return one('item', itemEnd(lines, start, to));
  if (FENCE.test(line)) return one('code', fenceEnd(lines, start, to));
  if (/^\s*\|/.test(line))
    return one(
      'table',
      until((each) => !/^\s*\|/.test(each)),
    );
  if (/^\s*<!--/.test(line)) {
    const last = firstOf(lines, start, to, (each) => each.includes('-->'));
    if (last !== undefined && lines[last]?.trimEnd().endsWith('-->')) return one('comment', last + 1);
  }
  const close = closingTag(lines, start, to);
  if (close !== undefined)
    return [
      ...one('open', start + 1),
      ...tokensOf(lines, start + 1, close),
      { kind: 'close', start: close, end: close + 1 },
    ];
  if (templateDepth(line) > 0) {
    let depth = 0;
    const last = firstOf(lines, start, to, (each) => {
      depth += templateDepth(each);
      return depth <= 0;
    });
    return one('template', (last ?? to - 1) + 1);
  }
  const underline = start + 1 < to ? /^(={3,}|-{3,})\s*$/.exec(lines[start + 1] ?? '') : null;
  if (underline && !SENTENCE_END.test(line)) return one('heading', start + 2, underline[0].startsWith('=') ? 1 : 2);
  if (BOLD_LINE.test(line)) return one('paragraph', start + 1);
  const end = firstOf(lines, start + 1, to, (each, at) => isBlank(each) || startsBlock(lines, at, to)) ?? to;
  return paragraphsOf(lines, start, end);
}

function firstOf(lines: readonly string[], from: number, to: number, is: (line: string, at: number) => boolean) {
  for (let at = from; at < to; at++) if (is(lines[at] ?? '', at)) return at;
  return undefined;
}

function startsBlock(lines: readonly string[], at: number, to: number): boolean {
  const line = lines[at] ?? '';
  const starts = [HEADING, ITEM, FENCE, DIVIDER, BOLD_LINE, /^\s*(\||<!--)/];
  return starts.some((start) => start.test(line)) || templateDepth(line) > 0 || closingTag(lines, at, to) !== undefined;
}

function templateDepth(line: string): number {
  return [...line.matchAll(TEMPLATE_BLOCK)].reduce((depth, [, end]) => depth + (end ? -1 : 1), 0);
}

function closingTag(lines: readonly string[], start: number, to: number): number | undefined {
  const name = OPEN_TAG.exec(lines[start] ?? '')?.[1];
  let depth = 1;
  for (let at = start + 1; name && at < to; at++) {
    const line = lines[at] ?? '';
    if (FENCE.test(line)) at = fenceEnd(lines, at, to) - 1;
    else if (OPEN_TAG.exec(line)?.[1] === name) depth++;
    else if (line.trim() === `</${name}>` && --depth === 0) return at;
  }
  return undefined;
}

function fenceEnd(lines: readonly string[], start: number, to: number): number {
  const mark = FENCE.exec(lines[start] ?? '')?.[1] ?? '';
  const closes = (line: string) => line.trim().startsWith(mark) && /^(`+|~+)$/.test(line.trim());
  return (firstOf(lines, start + 1, to, closes) ?? to - 1) + 1;
}

function itemEnd(lines: readonly string[], start: number, to: number): number {
  const indent = indentOf(lines[start]);
  let end = FENCE.test(lines[start] ?? '') ? fenceEnd(lines, start, to) : start + 1;
  for (let at = end; at < to; at++) {
    const line = lines[at] ?? '';
    if (isBlank(line)) continue;
    const isInside = indentOf(line) > indent + (ITEM.test(line) ? 1 : 0);
    const isWrapped = at === end && !startsBlock(lines, at, to) && continues(lines[at - 1] ?? '', line);
    if (!isInside && !isWrapped) break;
    end = FENCE.test(line) ? fenceEnd(lines, at, to) : at + 1;
    at = end - 1;
  }
  return end;
}

/** Whether a line goes on with the sentence of the one above it. */
function continues(above: string, line: string): boolean {
  if (FENCE.test(above) || /^@\S+\s*$/.test(line) || /^@\S+\s*$/.test(above)) return false;
  if (indentOf(line) > indentOf(above) || /^\s*>/.test(line) || /[,;:(\\]\s*$/.test(above)) return true;
  if (SENTENCE_END.test(above)) return false;
  return /^\s*\p{Ll}/u.test(line)
    ? above.length >= WRAPPED || !/^\s*\p{Ll}/u.test(above)
    : above.length >= WRAPPED && /\p{L}$/u.test(above.trimEnd());
}

/** Lines with no blank one between them are one wrapped paragraph, or one rule each. */
function paragraphsOf(lines: readonly string[], start: number, end: number): Token[] {
  const tokens: Token[] = [];
  for (let at = start; at < end; at++) {
    const [last, line, above] = [tokens.at(-1), lines[at] ?? '', lines[at - 1] ?? ''];
    const isLeadIn = last?.end === (last?.start ?? 0) + 1 && LEADS_ON.test(above) && indentOf(line) <= indentOf(above);
    if (last && !isLeadIn && continues(above, line)) last.end = at + 1;
    else tokens.push({ kind: 'paragraph', start: at, end: at + 1 });
  }
  const isWrapped = tokens.filter((token) => token.end > token.start + 1).length * 2 >= tokens.length;
  return isWrapped ? [{ kind: 'paragraph', start, end }] : tokens;
}

function nest(lines: readonly string[], tokens: readonly Token[]): Block[] {
  const blocks: Block[] = [];
  const lastLine = ({ end }: Span) => lines[end - 1] ?? '';
  const isBold = (token: Token) => token.kind === 'paragraph' && BOLD_LINE.test(lines[token.start] ?? '');
  const leadsOn = (token: Token) => token.kind === 'paragraph' && (LEADS_ON.test(lastLine(token)) || isBold(token));
  for (let at = 0; at < tokens.length; ) {
    const token = tokens[at++] as Token;
    const { kind, start, end, level = 0 } = token;
    const take = (belongs: (next: Token, before: Token) => boolean) => {
      const first = at;
      for (let depth = 0; at < tokens.length; at++) {
        const next = tokens[at] as Token;
        if (depth === 0 && !belongs(next, tokens[at - 1] as Token)) break;
        depth += next.kind === 'open' ? 1 : next.kind === 'close' ? -1 : 0;
      }
      return tokens.slice(first, at);
    };
    const group = (as: GroupBlock['kind'], inner: Token[], last = inner.at(-1) ?? token) =>
      blocks.push({ kind: as, start, end: last.end, bodyStart: end, children: nest(lines, inner) });
    const next = tokens[at];
    if (kind === 'heading') {
      const inner = take((each) => each.kind !== 'heading' || (each.level ?? 0) > level);
      // With nothing under it, a sentence is a rule that is written as a heading.
      if (inner.length === 0 && /(\w\S* +){3}\S/.test(lines[start] ?? '')) blocks.push({ kind: 'rule', start, end });
      else group(kind, inner);
    } else if (kind === 'open')
      group(
        'tag',
        take((each) => each.kind !== 'close'),
        tokens[at++],
      );
    else if (kind === 'comment' || kind === 'divider') blocks.push({ kind, start, end });
    else if (leadsOn(token) && next?.kind === 'item')
      group(
        'lead_in',
        take((each, before) => each.kind === 'item' || illustrates(each, before)),
      );
    else if (leadsOn(token) && next?.kind === 'paragraph' && next.start === end && !leadsOn(next))
      group(
        'lead_in',
        take(
          (each, before) =>
            illustrates(each, before) || (each.kind === 'paragraph' && each.start === before.end && !leadsOn(each)),
        ),
      );
    else {
      const isIntroduced = (each: Token, before: Token) =>
        leadsOn(before) && each.kind === 'paragraph' && !leadsOn(each);
      const rest = take((each, before) => illustrates(each, before) || isIntroduced(each, before));
      blocks.push({ kind: 'rule', start, end: rest.at(-1)?.end ?? end });
    }
  }
  return blocks;

  function illustrates(next: Token, before: Token): boolean {
    const isIndented = next.kind === 'paragraph' && indentOf(lines[next.start]) >= indentOf(lines[before.start]) + 4;
    if (next.kind !== 'code' && next.kind !== 'table' && !isIndented) return false;
    return before.kind === 'paragraph' || next.start === before.end || LEADS_ON.test(lastLine(before));
  }
}
