// The places in a rules file that may name a path or a command, each with the words around it.

import { type Block, blocksOf, isGroup } from '../../../harness/parts/rules/blocks.js';
import { fencedLines } from '../../../harness/parts/rules/tokens.js';
import { linesWithoutComments } from '../comments.js';
import { mentionsInFences } from './fences.js';
import type { Mention } from './mention.js';

const INLINE =
  /(?<ticks>`+)(?<span>[^`]{1,400})\k<ticks>(?!`)|(?<!\\)\]\(\s*(?:<(?<spaced>[^<>\n]{1,300})>|(?<link>(?:[^()\s]|\([^()\s]*\)){1,300}))(?:\s+"[^"\n]*")?\s*\)|^ {0,3}\[[^\]^\n]+\]:[ \t]+(?<defined>\S+)$|(?<=^|[\s(]|[\s(]\*\*)(?<word>(?:[\w.-]{1,80}\/){1,12}[\w.-]{1,80}\.[a-z]{1,5})(?=[.,:;)*]*(?:\s|$))|(?<=(?:^|\s)(?:[Rr]un|[Uu]se|with):? )(?<unquoted>(?:p?npm|yarn|bun) run \w[\w:-]*\w)(?=[.,;)]?(?:\s|$))/gm;
const SENTENCE_BREAK = /(?<!\b(?:e\.g|i\.e|etc|vs|ex))[.!?;][*_)]*\s|[。；]|\n\s*(?:[-*+|#>]|\d+[.)]|\n)/i;
/** A framework's tool writes such a block into every project, and writes it again when it is updated. */
const STOCK_GUIDELINES = /^<(\w+-[\w-]+-guidelines)>\r?$.*?^<\/\1>/ms;
const MAX_SENTENCE_LENGTH = 300;
const MAX_LINE_LENGTH = 2000;

export function mentionsIn(text: string): Mention[] {
  const lines = linesWithoutComments(text.replace(STOCK_GUIDELINES, (block) => block.replace(/.+/g, '')));
  const isFenced = fencedLines(lines);
  const visit = (block: Block, under: string[]): Mention[] => {
    if (block.kind !== 'rule' && !isGroup(block)) return [];
    const own = lines.slice(block.start, isGroup(block) ? block.bodyStart : block.end);
    const prose = own.map((line, at) => (isFenced[block.start + at] ? '' : line));
    const found = [
      ...inProse(prose.join('\n'), block.start, under),
      ...mentionsInFences(own, prose, block.start, under),
    ];
    if (!isGroup(block)) return found;
    // A title, such as "# Todo app", says nothing of what stands under it.
    const inner = /^# /.test(own[0] ?? '') && !under.length ? under : [...under, prose.join(' ')];
    return [...found, ...block.children.flatMap((child) => visit(child, inner))];
  };
  return blocksOf(lines)
    .flatMap((block) => visit(block, []))
    .map(clipped);
}

/** The patterns that read these would be slow on a line of any length. */
function clipped(mention: Mention): Mention {
  const { before, after, under, whole } = mention;
  return {
    ...mention,
    before: before.slice(-MAX_SENTENCE_LENGTH),
    after: after.slice(0, MAX_SENTENCE_LENGTH),
    under: under.map((text) => text.slice(-MAX_SENTENCE_LENGTH)),
    whole: whole.slice(0, MAX_LINE_LENGTH),
  };
}

function inProse(prose: string, start: number, under: readonly string[]): Mention[] {
  const blanked = prose.replace(/`[^`]{1,400}`|(?<=\]\()[^()\s]{1,300}/g, (code) => '§'.repeat(code.length));
  const sentence = (from: number, to: number) => blanked.slice(Math.max(0, from), to).split(SENTENCE_BREAK);
  const lines = prose.split('\n');
  let [row, rowStart] = [0, 0];
  return [...prose.matchAll(INLINE)].flatMap(({ 0: whole, index, groups = {} }): Mention[] => {
    while (rowStart + (lines[row]?.length ?? 0) < index) rowStart += (lines[row++]?.length ?? 0) + 1;
    const { unquoted, span = unquoted, word, spaced, defined, link = spaced ?? defined } = groups;
    const end = index + whole.length;
    // The text of a link is only its label.
    if (!link && /^[^[\]\n]{0,80}\][([]/.test(prose.slice(end, end + 82))) return [];
    const tidy = (words = '') => words.replace(/§+/g, '§').replace(/\*+/g, '').replace(/\s+/g, ' ');
    return [
      {
        kind: span ? 'span' : word ? 'word' : 'link',
        text: (span ?? word ?? link ?? '').replace(/\s*\n\s*/g, ' ').trim(),
        line: start + row + 1,
        before: tidy(sentence(index - MAX_SENTENCE_LENGTH, index).at(-1)),
        after: tidy(sentence(end, end + MAX_SENTENCE_LENGTH)[0]),
        under: [...under, ...parentItems(lines, row)],
        whole: lines[row] ?? '',
      },
    ];
  });
}

/** The bullet that a nested bullet belongs to, if that leads on to it. */
function parentItems(lines: readonly string[], row: number): string[] {
  const [first = ''] = lines;
  return row > 0 && /^\s+([-*+]|\d+[.)])\s/.test(lines[row] ?? '') && /[:：][*_]*\s*$/.test(first) ? [first] : [];
}
