// The paragraphs, bullets, headings and so on of a rules file, by line. Such files are only roughly Markdown.

/** Lines `start` up to `end`, counted from 0. */
export interface LineSpan {
  start: number;
  end: number;
}

export interface MarkdownToken extends LineSpan {
  kind: 'heading' | 'item' | 'paragraph' | 'code' | 'table' | 'open' | 'close' | 'template' | 'comment' | 'divider';
  level?: number;
}

const ITEM = /^\s*([-*+•]|\d{1,3}[.)])\s+\S/;
const HEADING = /^ {0,3}(#{1,6})(\s|$)/;
const FENCE = /^\s*(?:(?:[-*+]|\d{1,3}[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})/;
const DIVIDER = /^ {0,3}([-*_=])( *\1){2,}\s*$/;
const OPEN_TAG = /^\s*<([A-Za-z][\w:-]*)(\s[^<>]*)?>\s*$/;
const TEMPLATE_BLOCK = /\{%-?\s*(end)?(?:if|for|block|macro|raw)\b/g;
export const BOLD_LINE = /^\s*(\*\*|__)(?:(?!\1).){1,80}\1:?\s*$/;
export const SENTENCE_END = /[.!?。！？]["'`)*_]*\s*$/;
export const ENDS_IN_COLON = /[:：][*_]*\s*$/;
const REFERS_BACK =
  /^\s*(?:It|Its|This|That|These|Those|They|Instead|Otherwise|However|But|Then|So|Because|Except|Doing so|If (?:so|not)|For (?:example|instance))\b/;
/** A line this long may have been wrapped by an editor. */
const WRAPPED = 60;

export const isBlank = (line = '') => line.trim() === '';
export const indentOf = (line = '') => (/^\s*/.exec(line)?.[0] ?? '').replaceAll('\t', '    ').length;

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

export function tokenizeMarkdown(lines: readonly string[], from: number, to: number): MarkdownToken[] {
  const tokens: MarkdownToken[] = [];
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

function tokensAt(lines: readonly string[], start: number, to: number): MarkdownToken[] {
  const line = lines[start] ?? '';
  const one = (kind: MarkdownToken['kind'], end: number, level?: number) => [{ kind, start, end, level }];
  const until = (isPast: (line: string) => boolean) => findLine(lines, start + 1, to, isPast) ?? to;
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
    const last = findLine(lines, start, to, (each) => each.includes('-->'));
    if (last !== undefined && lines[last]?.trimEnd().endsWith('-->')) return one('comment', last + 1);
  }
  const close = closingTag(lines, start, to);
  if (close !== undefined)
    return [
      ...one('open', start + 1),
      ...tokenizeMarkdown(lines, start + 1, close),
      { kind: 'close', start: close, end: close + 1 },
    ];
  if (templateDepth(line) > 0) {
    let depth = 0;
    const last = findLine(lines, start, to, (each) => {
      depth += templateDepth(each);
      return depth <= 0;
    });
    return one('template', (last ?? to - 1) + 1);
  }
  const underline = start + 1 < to ? /^(={3,}|-{3,})\s*$/.exec(lines[start + 1] ?? '') : null;
  if (underline && !SENTENCE_END.test(line)) return one('heading', start + 2, underline[0].startsWith('=') ? 1 : 2);
  if (BOLD_LINE.test(line)) return one('paragraph', start + 1);
  const end = findLine(lines, start + 1, to, (each, at) => isBlank(each) || startsBlock(lines, at, to)) ?? to;
  return paragraphsOf(lines, start, end);
}

function findLine(lines: readonly string[], from: number, to: number, is: (line: string, at: number) => boolean) {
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
  return (findLine(lines, start + 1, to, closes) ?? to - 1) + 1;
}

function itemEnd(lines: readonly string[], start: number, to: number): number {
  const indent = indentOf(lines[start]);
  let end = FENCE.test(lines[start] ?? '') ? fenceEnd(lines, start, to) : start + 1;
  for (let at = end; at < to; at++) {
    const line = lines[at] ?? '';
    if (isBlank(line)) continue;
    const isInside = indentOf(line) > indent + (ITEM.test(line) ? 1 : 0);
    const isWrapped = at === end && !startsBlock(lines, at, to) && continues(lines[at - 1] ?? '', line, true);
    if (!isInside && !isWrapped) break;
    end = FENCE.test(line) ? fenceEnd(lines, at, to) : at + 1;
    at = end - 1;
  }
  return end;
}

/** Whether a line goes on from the one above it. `hasFullStop` is whether the text that they are in ends with one. */
function continues(above: string, line: string, hasFullStop: boolean): boolean {
  if (FENCE.test(above) || /^@\S+\s*$/.test(line) || /^@\S+\s*$/.test(above)) return false;
  if (indentOf(line) > indentOf(above) || /^\s*>/.test(line) || /[,;:(\\]\s*$/.test(above)) return true;
  if (SENTENCE_END.test(above)) return REFERS_BACK.test(line);
  const isLower = (text: string) => /^\s*\p{Ll}/u.test(text);
  if (isLower(line) && !isLower(above)) return true;
  return hasFullStop && (isLower(line) || above.length >= WRAPPED);
}

/** Lines with no blank one between them are one wrapped paragraph, or one rule each. */
function paragraphsOf(lines: readonly string[], start: number, end: number): MarkdownToken[] {
  const tokens: MarkdownToken[] = [];
  const hasFullStop = [SENTENCE_END, ENDS_IN_COLON].some((ending) => ending.test(lines[end - 1] ?? ''));
  for (let at = start; at < end; at++) {
    const [last, line, above] = [tokens.at(-1), lines[at] ?? '', lines[at - 1] ?? ''];
    const isLeadIn =
      last?.end === (last?.start ?? 0) + 1 && ENDS_IN_COLON.test(above) && indentOf(line) <= indentOf(above);
    if (last && !isLeadIn && continues(above, line, hasFullStop)) last.end = at + 1;
    else tokens.push({ kind: 'paragraph', start: at, end: at + 1 });
  }
  const isWrapped = tokens.filter((token) => token.end > token.start + 1).length * 2 > tokens.length;
  return isWrapped ? [{ kind: 'paragraph', start, end }] : tokens;
}
