// Which rules are measured together. Trials can tell only so many parts apart, so long files go by section first.

import type { GroupBlock } from './blocks.js';
import type { Passage, PassageRule } from './rules.js';

const MAX_PARTS = 32;
/** However many skills and hooks there are, the rules may have this many parts. */
const MIN_PARTS_FOR_RULES = 16;
/** A file or section with no more rules than this is short. */
const SHORT_SECTION_RULES = 12;
/** More protected rules than this in a long file are measured as one part. */
const MAX_SEPARATE_PROTECTED = 2;

/** Each list is one part, and all its rules are protected alike. `others` is how many parts are not prose. */
export function groupRules(
  rules: readonly PassageRule[],
  others: number,
  protectionOf: (rule: PassageRule) => unknown,
): PassageRule[][] {
  const room = Math.max(MAX_PARTS - others, MIN_PARTS_FOR_RULES);
  if (rules.length <= room) return rules.map((rule) => [rule]);
  const byPassage = groupConsecutive(rules, (rule) => rule.passage);
  const groups = byPassage.flatMap((own) =>
    [...new Set(own.map(protectionOf))].flatMap((protection) => {
      const alike = own.filter((rule) => protectionOf(rule) === protection);
      const isApart = protection && alike.length <= MAX_SEPARATE_PROTECTED && own[0]?.passage.isInEveryCall;
      return isApart ? alike.map((rule) => [rule]) : alike.length > 0 ? [alike] : [];
    }),
  );
  // The files that are loaded on demand cost a call nothing, and must not crowd out those that do.
  const spare = () => {
    const paid = groups.filter(([rule]) => rule?.passage.isInEveryCall).length;
    return Math.max(room - groups.length, MIN_PARTS_FOR_RULES - paid);
  };
  const open = groups.filter(([rule]) => rule && !protectionOf(rule));
  while (open.length > 0) {
    const heaviest = open.sort((a, b) => weightOf(a) - weightOf(b)).pop() ?? [];
    const most = 1 + (heaviest[0]?.passage.isInEveryCall ? spare() : room - groups.length);
    const pieces = joinDownTo(most, divide(heaviest));
    if (pieces.length < 2) continue;
    groups.splice(groups.indexOf(heaviest), 1, ...pieces);
    open.push(...pieces);
  }
  return groups.sort((a, b) => rules.indexOf(a[0] as PassageRule) - rules.indexOf(b[0] as PassageRule));
}

/** The headings that all these rules stand under, outermost first. */
export function sharedHeadings(rules: readonly PassageRule[]): GroupBlock[] {
  return rules[0]?.groups.filter((group) => rules.every((rule) => rule.groups.includes(group))) ?? [];
}

export function headingText({ lines }: Passage, { start, bodyStart }: GroupBlock): string {
  const written = lines.slice(start, bodyStart).filter((line) => !/^[\s=|:-]*$/.test(line));
  return written
    .join(' ')
    .replace(/^\s*#+|\s#+\s*$|\*\*|__|^\s*<|>\s*$/g, '')
    .replace(/:\s*$/, '')
    .trim();
}

/** Into its subsections. Rules with none are taken singly if their file is short, and halved if they are many. */
function divide(rules: PassageRule[]): PassageRule[][] {
  const depth = sharedHeadings(rules).length;
  const sections = groupConsecutive(rules, ({ groups }) =>
    groups[depth]?.kind === 'lead_in' ? undefined : groups[depth],
  );
  if (sections.length > 1) return sections;
  if ((rules[0]?.passage.rules.length ?? 0) <= SHORT_SECTION_RULES) return rules.map((rule) => [rule]);
  const hasOwnHeading = sharedHeadings(rules).some(({ start, end }) =>
    rules[0]?.passage.rules.some((rule) => !rule.protection && (rule.start < start || rule.end > end)),
  );
  if (hasOwnHeading && rules.length <= SHORT_SECTION_RULES) return [rules];
  const lists = groupConsecutive(rules, ({ groups }) => groups[depth]);
  return joinDownTo(2, lists.length > 1 ? lists : rules.map((rule) => [rule]));
}

/** Joins the lightest neighbours until there are no more than `most`. */
function joinDownTo(most: number, pieces: PassageRule[][]): PassageRule[][] {
  const [joined, weights] = [[...pieces], pieces.map(weightOf)];
  while (joined.length > Math.max(most, 1)) {
    const sums = weights.slice(1).map((weight, at) => weight + (weights[at] ?? 0));
    const least = Math.min(...sums);
    const at = sums.indexOf(least);
    joined.splice(at, 2, joined.slice(at, at + 2).flat());
    weights.splice(at, 2, least);
  }
  return joined;
}

function weightOf(rules: readonly PassageRule[]): number {
  const characters = rules.reduce((sum, { text }) => sum + text.length, 0);
  return rules[0]?.passage.isInEveryCall ? characters : characters / 10;
}

function groupConsecutive(rules: readonly PassageRule[], keyOf: (rule: PassageRule) => unknown): PassageRule[][] {
  const runs: PassageRule[][] = [];
  for (const [at, rule] of rules.entries()) {
    if (at > 0 && keyOf(rule) === keyOf(rules[at - 1] as PassageRule)) runs.at(-1)?.push(rule);
    else runs.push([rule]);
  }
  return runs;
}
