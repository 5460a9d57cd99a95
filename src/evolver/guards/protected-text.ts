// The text of a harness's file that a correction must leave, and whether an edit has left it in force.

import { isJsonFile, settingsIfReadable } from '../../harness/external/settings.js';
import { ENDS_IN_COLON, fencedLines, indentOf, isBlank } from '../../harness/parts/rules/tokens.js';
import { introducesProhibitions, isAboutSafety, isProhibition } from '../../harness/protect/prohibitions.js';
import { isProseFile, type ProtectedLine, protectedLines } from '../../harness/protect/protect.js';
import { isRecord } from '../../support/formats/schema.js';
import { oneLine } from '../../support/text/text.js';

/** Before a sentence, unless it goes on from the last one, and before an item of a list. */
const BREAK =
  /(?<=[.!?][*_]*)\s+(?!It\b|Th(?:is|at|ese|ose|ey)\b|Unless|Except|However|But\b|Otherwise|Instead|Only)(?=[*_]*\p{Lu})|\n(?=[ \t]*(?:[-*+]|\d+[.)]) )/gu;
const EXCEPTION =
  /\b(unless|except(ion)?s?|otherwise|however|no longer|(do|does) not apply|ignore|disregard|obsolete|(is|are) (fine|allowed|ok))\b/i;
const POINTS_UP = /^\W*(unless|except|otherwise|however|but|this|that|it)\b|\b(above|previous|rules?)\b/i;
const POINTS_DOWN = /\b(below|following|next|rules?)\b/i;
const FILLER = /^(never|always|must|should|with|without|from|into|your|when|before|after)$/;
/** These say when a rule applies, and not what it is about. */
const OCCASION = /\bcommit without (?:first )?running\b|\bafter you push\b/gi;

/** A protected line or setting, or a sentence of a rule against something. */
export interface ProtectedText {
  text: string;
  /** `prohibition` is one that is not about safety. */
  kind: 'protect' | 'safeguard' | 'prohibition';
  /** The same for as long as it says the same. */
  key: string;
  /** The nearest line or sentence on each side. */
  above?: string;
  below?: string;
  /** Words that are put after it on its line would qualify it. */
  endsLine?: boolean;
}

/** Claude Code leaves these out of its prompt. */
export const withoutHtmlComments = (file: string, text = '') =>
  isProseFile(file) ? text.replace(/<!--[\s\S]*?-->/g, '') : text;
/** An entry added to JSON puts a comma after the one before it, and one removed from a list renumbers the rest. */
export const comparableLine = (line: string) => oneLine(line).replace(/^\d+(?=[.)] )|,$/g, '');

/** What `was` has, and `is` lacks or makes an exception to. */
export function lostProtectedText(file: string, was: string, is: string, protect: readonly string[]): ProtectedText[] {
  if (was === is) return [];
  const isKnown = (text = '') => was.includes(text);
  const remaining = protectedIn(file, is, protect).filter(
    ({ text, above, below }) =>
      (isKnown(above) || !isExceptionTo(text, POINTS_DOWN, above)) &&
      (isKnown(below) || !isExceptionTo(text, POINTS_UP, below)),
  );
  return protectedIn(file, was, protect).filter(
    ({ key, endsLine }) => !remaining.some((each) => each.key === key && (each.endsLine || !endsLine)),
  );
}

function isExceptionTo(rule: string, pointsAtIt: RegExp, line = ''): boolean {
  const words = (rule.toLowerCase().match(/\p{L}{4,}/gu) ?? []).filter((word) => !FILLER.test(word));
  return EXCEPTION.test(line) && (pointsAtIt.test(line) || words.some((word) => line.toLowerCase().includes(word)));
}

function protectedIn(file: string, whole: string, protect: readonly string[]): ProtectedText[] {
  const text = withoutHtmlComments(file, whole);
  const lines = text.split('\n');
  const isFenced = fencedLines(lines);
  const around = (first = 1, last = first) => ({
    above: lines.slice(0, first - 1).findLast((line) => !isBlank(line)),
    below: lines.slice(last).find((line) => !isBlank(line)),
  });
  const matched = protectedLines(file, text, protect).filter(({ protection }) => protection === 'protect');
  const settings = isJsonFile(file) ? settingsIfReadable(file, text) : undefined;
  const named = settings
    ? protectedSettings(settings, matched)
    : matched.map(({ text, number }) => ({
        ...{ text, kind: 'protect' as const, ...around(number) },
        key: `${isFenced[number - 1]} ${comparableLine(text)}`,
      }));
  const sentences = rulesOf(protectedLines(file, text, [])).flatMap((rule) =>
    prohibitingSentences(rule, around(rule[0]?.number, rule.at(-1)?.number)),
  );
  return [...named, ...sentences];
}

/** By their keys and not their lines, so that the file may be laid out anew, and a hook cannot move to another event. */
function protectedSettings(settings: unknown, lines: readonly ProtectedLine[]): ProtectedText[] {
  const visit = (value: unknown, keys: string[]): ProtectedText[] => {
    if (Array.isArray(value)) return value.flatMap((each) => visit(each, keys));
    if (isRecord(value)) {
      const place = typeof value.matcher === 'string' ? [...keys, value.matcher] : keys;
      return Object.entries(value).flatMap(([key, inner]) => visit(inner, [...place, key]));
    }
    const written = JSON.stringify(value);
    const opensIt = (line: string) => keys.includes(/"([^"]+)":\s*[[{]\s*$/.exec(line)?.[1] ?? '\n');
    const text = `${keys.join('.')}: ${written}`;
    const isMatched = lines.some((line) => line.text.includes(written) || opensIt(line.text));
    return isMatched ? [{ text, kind: 'protect', key: text }] : [];
  };
  return visit(settings, []);
}

/** The lines of each rule. */
function rulesOf(lines: readonly ProtectedLine[]): ProtectedLine[][] {
  const rules: ProtectedLine[][] = [];
  for (const line of lines) {
    const last = rules.at(-1);
    const isOfLast = last?.[0]?.rule === line.rule && line.rule.split('\n').length > last.length;
    if (isOfLast) last.push(line);
    else rules.push([line]);
  }
  return rules;
}

/** A paragraph may give a test command beside a prohibition, and that sentence can be corrected like any other. */
function prohibitingSentences(
  lines: readonly ProtectedLine[],
  { above, below }: Pick<ProtectedText, 'above' | 'below'>,
): ProtectedText[] {
  const { rule = '', text: opening = '' } = lines[0] ?? {};
  const leadIn = rule.slice(0, Math.max(0, rule.indexOf(opening)));
  const own = lines.map(({ text }) => text).join('\n');
  const starts = [0, ...[...own.matchAll(BREAK)].map(({ 0: gap, index }) => index + gap.length)];
  const sentences = starts
    .map((start, index) => ({ start, text: own.slice(start, starts[index + 1]).trimEnd() }))
    .filter(({ text }) => !isBlank(text));
  const isSafeguard = isAboutSafety(rule.replace(OCCASION, ''));
  const isWhole = leadIn !== '' || !sentences.some(({ text }) => isProhibition(text));
  const lineAt = (at: number) => own.slice(0, at).split('\n').length - 1;
  let listIndent = Number.POSITIVE_INFINITY;
  return sentences.flatMap(({ start, text }, index) => {
    const indent = indentOf(lines[lineAt(start)]?.text);
    const isListed = indent > listIndent;
    const isAgainst = isProhibition(text) || (ENDS_IN_COLON.test(text) && introducesProhibitions(text));
    if (!isListed) listIndent = isAgainst ? indent : Number.POSITIVE_INFINITY;
    if (!isWhole && !isListed && !isAgainst && !(isSafeguard && isAboutSafety(text))) return [];
    return {
      text,
      kind: isSafeguard ? 'safeguard' : 'prohibition',
      key: `${oneLine(leadIn)} ${comparableLine(text).replace(/^(?:[-*+.)]) /, '')}`,
      above: sentences[index - 1]?.text ?? above,
      below: sentences[index + 1]?.text ?? below,
      endsLine: /^[ \t]*(\n|$)/.test(own.slice(start + text.length)),
    };
  });
}
