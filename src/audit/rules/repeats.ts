// Text that an agent is sent twice in one call.

import { type Block, blocksOf, isGroup } from '../../harness/parts/rules/blocks.js';
import { type Finding, warning } from '../finding.js';
import { linesWithoutComments } from './comments.js';
import type { RulesFile } from './loaded.js';

/** A shorter one, unless it is an order, is a label or a step, and means something else in each place. */
const SHORTEST_RULE = 25;
/** A file that repeats this many rules of another is partly a copy, and gets one finding for them. */
const MIN_IN_COPY = 3;
/** If they are not sentences, they must also be this share of the file. */
const COPIED_SHARE = 0.25;
/** A file with this many rules restates one on purpose, under each heading where it applies. */
const MIN_IN_LONG = 40;
const SHORT_ORDER = /^(?:always|never|do not|don't|use|prefer|avoid) \S+ \S/;
const ORDER = /^(?:always|never|do not|don't|avoid|prefer|use|run|keep|write|only)\b|\b(?:must|always|never)\b/;

interface Rule {
  text: string;
  line: number;
  /** The heading or lead-in right above it. */
  under: string;
  /** A step of a numbered list, or a row of a table. */
  isPartOfWhole: boolean;
  /** An order or a whole sentence, and not a label or an entry in a list of files. */
  isSentence: boolean;
}

/** Rules for a subfolder or for some paths are left out, as they restate others to be read alone, or are old copies. */
export function checkRepeats(files: readonly RulesFile[]): Finding[] {
  const seen = new Map<string, { rule: Rule; rules: RulesFile }[]>();
  return files
    .filter(({ scope, isConditional }) => scope === '.' && !isConditional)
    .flatMap((rules) => {
      const own = rulesOf(rules.text);
      const repeats = own.flatMap((rule) => {
        const earlier = seen.get(rule.text) ?? [];
        const first = earlier.find((each) => each.rules !== rules || isRepeatWithin(each.rule, rule, own.length));
        if (!first && earlier.at(-1)?.rules !== rules) seen.set(rule.text, [...earlier, { rule, rules }]);
        return first ? { rule, first } : [];
      });
      const copied = repeats.filter(({ first }) => first.rules !== rules);
      const copies = [...new Set(copied.map(({ first }) => first.rules))]
        .map((other) => ({ other, shared: copied.filter(({ first }) => first.rules === other) }))
        .filter(({ shared }) =>
          isCopy(
            shared.map(({ rule }) => rule),
            own.length,
          ),
        );
      const single = repeats
        .filter(({ rule }) => rule.isSentence)
        .filter(
          ({ rule, first }) =>
            first.rules === rules || !(rule.isPartOfWhole || copies.some(({ other }) => other === first.rules)),
        );
      return [
        ...copies.map(({ other, shared }) => {
          const message = `${shared.length} of its ${own.length} rules are also in ${other.real}, and both files are loaded`;
          return warning(
            'loaded-twice',
            { file: rules.real, line: shared[0]?.rule.line },
            message,
            'Keep each rule in one of the two.',
          );
        }),
        ...single.map(({ rule, first }) => {
          const where = first.rules === rules ? '' : ` of ${first.rules.real}, which is loaded with it`;
          const message = `it repeats line ${first.rule.line}${where}`;
          return warning('repeated-rule', { file: rules.real, line: rule.line }, message, 'Keep one of the two.');
        }),
      ];
    });
}

function isCopy(shared: readonly Rule[], rulesInFile: number): boolean {
  const counted = shared.length >= rulesInFile * COPIED_SHARE ? shared : shared.filter(({ isSentence }) => isSentence);
  return counted.length >= MIN_IN_COPY;
}

/** Under another heading, the same words may be about another thing, unless they are an order. */
function isRepeatWithin(first: Rule, second: Rule, rulesInFile: number): boolean {
  const isField = /^[^:]{1,40}: /.test(second.text);
  const isOrderAgain = ORDER.test(second.text) && (first.under === second.under || rulesInFile < MIN_IN_LONG);
  return !second.isPartOfWhole && ((first.under === second.under && !isField) || isOrderAgain);
}

function rulesOf(text: string): Rule[] {
  const lines = linesWithoutComments(text);
  const visit = (block: Block, under: string): Rule[] => {
    if (isGroup(block)) return block.children.flatMap((child) => visit(child, String(block.start)));
    const written = lines.slice(block.start, block.end).join('\n');
    if (block.kind !== 'rule' || /^\s*(```|~~~|<|@\S+$|This file )/.test(written)) return [];
    const words = written
      .replace(/^\s*([-*+•]|\d+[.)])\s+|\*\*|__/g, '')
      .replace(/\s+/g, ' ')
      .replace(/[.!。 ]$/, '')
      .toLowerCase();
    const isPartOfWhole = /^\s*(\d+[.)]\s|\|)|[:：]\W*$/.test(written);
    const isSentence = !words.startsWith('`') && (ORDER.test(words) || /[.!。]\W*$/.test(written));
    return Buffer.byteLength(words) < SHORTEST_RULE && !SHORT_ORDER.test(words)
      ? []
      : [{ text: words, line: block.start + 1, under, isPartOfWhole, isSentence }];
  };
  return blocksOf(lines).flatMap((block) => visit(block, ''));
}
