// What ahe never removes or rewords by itself: what `protect` in ahe.yaml matches, and rules against something.

import path from 'node:path';
import picomatch from 'picomatch';
import { decodeText, isText } from '../../support/text/encoding.js';
import { hyphenated, PART_KINDS } from '../parts/ids.js';
import { type Block, blocksOf, isGroup, ruleBlocksIn } from '../parts/rules/blocks.js';
import { fencedLines, isBlank, type LineSpan } from '../parts/rules/tokens.js';
import type { Snapshot } from '../snapshot.js';
import { introducesProhibitions, isAboutSafety, isProhibition } from './prohibitions.js';

export interface ProtectedLine {
  /** From 1. */
  number: number;
  text: string;
  protection: 'protect' | 'prohibition';
  /** The whole rule that the line is in, after any heading or lead-in that makes it a prohibition. */
  rule: string;
}

const PROSE = /\.(md[cx]?|markdown|txt|rst|adoc|prompt|j2|jinja2?)$|(^|\/)\.\w+rules$/i;
/** These may hold a prompt or a tool's description. */
const HOLDS_PROSE = /\.(ya?ml|toml)$/i;
const PART_ID = new RegExp(`^(${PART_KINDS.map(hyphenated).join('|')})-(\\S+?)(?:-\\d+)?$`);

export const isProseFile = (file: string) => PROSE.test(file);

/** Whether a text forbids something that `isAboutSafety`, in so many words. Its examples of code do not count. */
export function holdsSafeguard(file: string, text: string): boolean {
  const lines = text.split('\n');
  const isFenced = fencedLines(lines);
  const prose = lines.filter((_, at) => !isFenced[at]).join('\n');
  return [...new Set(protectedLines(file, prose, []).map(({ rule }) => rule))].some((rule) => {
    const [first = '', ...rest] = rule.split(/(?<=[.!?])[*_]*\s+|\n(?=\s*(?:[-*+|]|\d+\.) )/);
    const isUnderLeadIn = /^#|:\W*$/.test(first) && introducesProhibitions(first);
    return [first, ...rest].some((sentence) => (isUnderLeadIn || isProhibition(sentence)) && isAboutSafety(sentence));
  });
}

/** Blank lines are left out. A line that is protected both ways counts as `protect`. */
export function protectedLines(
  file: string,
  text: string,
  protect: readonly string[],
  isProse = isProseFile(file),
): ProtectedLine[] {
  const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/);
  const found = new Map<number, ProtectedLine>();
  const textIn = ({ start, end }: LineSpan) => lines.slice(start, end).join('\n');
  const mark = (span: LineSpan, protection: ProtectedLine['protection'], rule = textIn(span)) => {
    for (let at = span.start; at < span.end; at++)
      if (!isBlank(lines[at]) && found.get(at)?.protection !== 'protect')
        found.set(at, { number: at + 1, text: lines[at] ?? '', protection, rule });
  };
  const isFenced = fencedLines(lines);
  const forbids = ({ start, end }: LineSpan) => {
    const only = (isCode: boolean) => lines.slice(start, end).filter((_, at) => isFenced[start + at] === isCode);
    return isProhibition(only(false).join('\n'), only(true).join('\n'));
  };
  const isWhole = isProtectedFile(file, protect);
  const entries = protect.map((entry) => textFor(file, entry));
  const isMatched = (span: LineSpan) => isWhole || matchesProtectEntry(textIn(span), entries);

  const visit = (block: Block, leadIn?: string) => {
    if (isGroup(block)) {
      const head = { start: block.start, end: block.bodyStart };
      if (isMatched(head)) mark(block, 'protect');
      const isAgainst = introducesProhibitions(textIn(head));
      const inherited = isAgainst ? [leadIn ?? [], textIn(head)].flat().join('\n') : leadIn;
      if (inherited !== undefined || (block.kind === 'lead_in' && forbids(head))) mark(head, 'prohibition');
      for (const child of block.children) visit(child, inherited);
    } else if (isMatched(block)) mark(block, 'protect');
    else if (block.kind === 'rule' && leadIn !== undefined) mark(block, 'prohibition', `${leadIn}\n${textIn(block)}`);
    else if (block.kind === 'rule' && forbids(block)) mark(block, 'prohibition');
  };
  const blocks = isProse ? blocksOf(lines) : [];
  if (isProse) for (const block of blocks) visit(block);
  else
    for (const [start, line] of lines.entries()) {
      const span = { start, end: start + 1 };
      if (isMatched(span)) mark(span, 'protect');
      else if (HOLDS_PROSE.test(file) && /^[^#]*\w \w/.test(line) && forbids(span)) mark(span, 'prohibition');
    }
  // What was pasted may run over several rules.
  for (const { start, end } of entries.flatMap((entry) => spansOf(lines, entry))) {
    mark({ start, end }, 'protect');
    for (const rule of ruleBlocksIn(blocks)) if (rule.start < end && rule.end > start) mark(rule, 'protect');
  }
  return [...found.values()].sort((a, b) => a.number - b.number);
}

/** By its path, a folder above it, a glob, its bare name, or the name of the skill, sub-agent or script that it is. */
export function isProtectedFile(file: string, protect: readonly string[]): boolean {
  const steps = file.toLowerCase().split('/');
  const places = steps.map((_, last) => steps.slice(0, last + 1).join('/'));
  const tails = places.flatMap((place) => place.split('/').map((_, first, all) => all.slice(first).join('/')));
  const stem = path.posix.basename(file).replace(/(?<=.)\..*/, '');
  const names = [stem, ...(stem === 'SKILL' || stem === 'config' ? steps.slice(-2, -1) : [])];
  return protect.some((entry) => {
    const written = entry.trim().toLowerCase().replaceAll('\\', '/');
    const place = written.replace(/^\.?\/|\/+$/g, '');
    if (!place || place === '.') return written !== '';
    const candidates = /^\.?\//.test(written) ? places : tails;
    if (candidates.includes(place) || names.some((name) => isNamed(name, entry))) return true;
    return (
      /[*?[{]/.test(place) &&
      !/^!|\s/.test(place) &&
      candidates.some((each) => picomatch.isMatch(each, place, { dot: true }))
    );
  });
}

/** The entries that protect nothing in this harness, which are probably mistyped. */
export function unmatchedProtectEntries(files: Snapshot, protect: readonly string[]): string[] {
  const texts = [...files].flatMap(([file, content]) => (isText(content) ? { file, text: decodeText(content) } : []));
  return protect.filter(
    (entry) =>
      ![...files.keys()].some((file) => isProtectedFile(file, [entry])) &&
      !texts.some(
        ({ file, text }) => matchesProtectEntry(text, [textFor(file, entry)]) || mayHoldPart(file, text, entry),
      ),
  );
}

/** Case, emphasis, kinds of quote and line breaks make no difference. `*` stands for any text. A rule's id matches it too. */
export function matchesProtectEntry(text: string, entries: readonly string[]): boolean {
  if (entries.length === 0) return false;
  const plain = plainText(text);
  return entries.some((entry) => {
    const pieces = piecesOf(entry);
    let from = 0;
    const isNext = (piece: string) => {
      const at = plain.indexOf(piece, from);
      from = at + piece.length;
      return at >= 0;
    };
    const [, kind = '', words] = PART_ID.exec(entry.trim()) ?? [];
    const isItsId = /^(rule|section|memory)$/.test(kind) && `${hyphenated(plain)}-`.startsWith(`${words}-`);
    return isItsId || (pieces.length > 0 && pieces.every(isNext));
  });
}

/** Whether the entry is a part's id, with words that this file has. */
function mayHoldPart(file: string, text: string, entry: string): boolean {
  const words = PART_ID.exec(entry.trim())?.[2]?.replace(/^prohibitions-in-|-lines(-\d+)?$/g, '');
  return !!words && `-${hyphenated(`${file} ${text}`)}-`.includes(`-${words}-`);
}

function isNamed(name: string, entry: string): boolean {
  const given = entry.trim().toLowerCase();
  return given === name.toLowerCase() || PART_ID.exec(given)?.[2] === hyphenated(name);
}

/** `CLAUDE.md#Testing` is the text "Testing" in that file alone. */
function textFor(file: string, entry: string): string {
  const [, place, text = ''] = /^(\S+\.\w+) ?#+ ?(.+)$/.exec(entry) ?? [];
  return place && isProtectedFile(file, [place]) ? text : entry;
}

function plainText(text: string): string {
  return text
    .normalize('NFC')
    .toLowerCase()
    .replace(/^[ \t]*(?:(?:[-*+•>]|\d+[.)]|#+)[ \t]+)+/gm, '')
    .replace(/[`*]/g, '')
    .replace(/[’‘]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\s+/g, ' ');
}

function piecesOf(entry: string): string[] {
  return entry.split('*').flatMap((piece) => plainText(piece).trim() || []);
}

/** Where an entry with no wildcard stands in the text, if it runs over more than one line. */
function spansOf(lines: readonly string[], entry: string): LineSpan[] {
  const wanted = plainText(entry).trim();
  if (!wanted.includes(' ')) return [];
  const owners: number[] = [];
  let whole = '';
  for (const [at, line] of lines.entries()) {
    if (!isBlank(line)) whole += `${plainText(line).trim()} `;
    while (owners.length < whole.length) owners.push(at);
  }
  const spans: LineSpan[] = [];
  for (let at = whole.indexOf(wanted); at >= 0; at = whole.indexOf(wanted, at + 1))
    spans.push({ start: owners[at] ?? 0, end: (owners[at + wanted.length - 1] ?? 0) + 1 });
  return spans;
}
