// A rules file as a tree of headings and rules.

import { introducesProhibitions } from '../../protect/prohibitions.js';
import {
  BOLD_LINE,
  ENDS_IN_COLON,
  indentOf,
  type LineSpan,
  type MarkdownToken,
  SENTENCE_END,
  tokenizeMarkdown,
} from './tokens.js';

/** A bullet, a paragraph or a row of a table, with the code and sub-bullets that belong to it. */
export interface RuleBlock extends LineSpan {
  kind: 'rule';
}

/** What stands under a heading, under a lead-in such as "Never:" or a table's header, or between `<tag>` and `</tag>`. */
export interface GroupBlock extends LineSpan {
  kind: 'heading' | 'lead_in' | 'tag';
  /** The heading, lead-in or opening tag ends before this line. */
  bodyStart: number;
  children: Block[];
}

/** Text that instructs nobody. */
export interface OtherBlock extends LineSpan {
  kind: 'front_matter' | 'comment' | 'divider';
}

export type Block = RuleBlock | GroupBlock | OtherBlock;

const EXAMPLE_LABEL = /^[^\p{L}]*(?:(?:for )?examples?|good|bad|(?:in)?correct|wrong|right)\b.{0,80}$/iu;
/** A paragraph that says this much before its last sentence is a rule, even if it ends in a colon. */
const SAYS_MORE = /^[\s\S]{60,}[.!?][*_`]*\s+\S/;

export const isGroup = (block: Block): block is GroupBlock => 'children' in block;

export function blocksOf(lines: readonly string[]): Block[] {
  const frontMatter = frontMatterOf(lines);
  return [
    ...frontMatter,
    ...new BlockParser(lines, tokenizeMarkdown(lines, frontMatter[0]?.end ?? 0, lines.length)).blocks(),
  ];
}

export function ruleBlocksIn(blocks: readonly Block[]): RuleBlock[] {
  return blocks.flatMap((block) =>
    isGroup(block) ? ruleBlocksIn(block.children) : block.kind === 'rule' ? block : [],
  );
}

function frontMatterOf(lines: readonly string[]): OtherBlock[] {
  if (lines[0]?.trimEnd() !== '---') return [];
  const close = lines.findIndex((line, at) => at > 0 && line.trimEnd() === '---');
  const hasKeys = close === 1 || lines.slice(1, close).some((line) => /^[\w-]+:/.test(line));
  return close > 0 && hasKeys ? [{ kind: 'front_matter', start: 0, end: close + 1 }] : [];
}

class BlockParser {
  #at = 0;

  constructor(
    private readonly lines: readonly string[],
    private readonly tokens: readonly MarkdownToken[],
  ) {}

  blocks(): Block[] {
    const blocks: Block[] = [];
    while (this.#at < this.tokens.length) blocks.push(this.#blockFrom(this.tokens[this.#at++] as MarkdownToken));
    return blocks;
  }

  #blockFrom(token: MarkdownToken): Block {
    const { kind, start, end, level = 0 } = token;
    if (kind === 'comment' || kind === 'divider') return { kind, start, end };
    if (kind === 'open') {
      const inner = this.#take((each) => each.kind !== 'close');
      this.#at++;
      return { ...this.#group('tag', token, inner), end: this.tokens[this.#at - 1]?.end ?? end };
    }
    if (kind === 'heading') {
      const inner = this.#take((each) => each.kind !== 'heading' || (each.level ?? 0) > level);
      // With nothing under it, a sentence is a rule that is written as a heading.
      const isRule = inner.length === 0 && /(\w\S* +){3}\S/.test(this.#textOf(token));
      return isRule ? { kind: 'rule', start, end } : this.#group(kind, token, inner);
    }
    return (this.#hasRows(token) ? this.#table(token, start) : this.#list(token)) ?? this.#rule(token);
  }

  /** What a lead-in introduces, if it is one. */
  #list(token: MarkdownToken): GroupBlock | undefined {
    const [next, text] = [this.tokens[this.#at], this.#textOf(token)];
    if (!next || !this.#introducesNextBlock(token) || (SAYS_MORE.test(text) && !introducesProhibitions(text)))
      return undefined;
    if (this.#hasRows(next)) return this.#table(this.tokens[this.#at++] as MarkdownToken, token.start);
    const isListed = (each: MarkdownToken, before: MarkdownToken) =>
      next.kind === 'item'
        ? each.kind === 'item'
        : each.kind === 'paragraph' && each.start === before.end && !this.#introducesNextBlock(each);
    if (!isListed(next, token)) return undefined;
    return this.#group(
      'lead_in',
      token,
      this.#take((each, before) => isListed(each, before) || this.#illustrates(each, before)),
    );
  }

  #table(table: MarkdownToken, start: number): GroupBlock {
    const bodyStart = table.start + 2;
    const children = this.lines
      .slice(bodyStart, table.end)
      .map((_, row): Block => ({ kind: 'rule', start: bodyStart + row, end: bodyStart + row + 1 }));
    return { kind: 'lead_in', start, end: table.end, bodyStart, children };
  }

  #rule({ start, end }: MarkdownToken): RuleBlock {
    const rest = this.#take((each, before) => {
      if (each.kind !== 'paragraph' || !this.#introducesNextBlock(each))
        return this.#illustrates(each, before) || (each.kind === 'paragraph' && this.#introducesNextBlock(before));
      return EXAMPLE_LABEL.test(this.#textOf(each)) && this.tokens[this.#at + 1]?.kind === 'code';
    });
    return { kind: 'rule', start, end: rest.at(-1)?.end ?? end };
  }

  #group(kind: GroupBlock['kind'], { start, end }: MarkdownToken, inner: MarkdownToken[]): GroupBlock {
    return {
      kind,
      start,
      end: inner.at(-1)?.end ?? end,
      bodyStart: end,
      children: new BlockParser(this.lines, inner).blocks(),
    };
  }

  /** The next tokens, for as long as they belong. A tag comes with all that it holds. */
  #take(belongs: (next: MarkdownToken, before: MarkdownToken) => boolean): MarkdownToken[] {
    const first = this.#at;
    for (let depth = 0; this.#at < this.tokens.length; this.#at++) {
      const next = this.tokens[this.#at] as MarkdownToken;
      if (depth === 0 && !belongs(next, this.tokens[this.#at - 1] as MarkdownToken)) break;
      depth += next.kind === 'open' ? 1 : next.kind === 'close' ? -1 : 0;
    }
    return this.tokens.slice(first, this.#at);
  }

  #illustrates(next: MarkdownToken, before: MarkdownToken): boolean {
    const isIndented =
      next.kind === 'paragraph' && indentOf(this.lines[next.start]) >= indentOf(this.lines[before.start]) + 4;
    if (next.kind !== 'code' && !isIndented && (next.kind !== 'table' || this.#hasRows(next))) return false;
    return before.kind === 'paragraph' || next.start === before.end || ENDS_IN_COLON.test(this.#textOf(before));
  }

  #introducesNextBlock(token: MarkdownToken): boolean {
    const text = this.#textOf(token);
    return (
      token.kind === 'paragraph' && (ENDS_IN_COLON.test(text) || (BOLD_LINE.test(text) && !SENTENCE_END.test(text)))
    );
  }

  #hasRows({ kind, start, end }: MarkdownToken): boolean {
    return kind === 'table' && end > start + 2 && /^[\s|:-]+$/.test(this.lines[start + 1] ?? '');
  }

  #textOf({ start, end }: LineSpan): string {
    return this.lines.slice(start, end).join('\n');
  }
}
