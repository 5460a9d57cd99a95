// A file that git ignores may be private from end to end, and a model that has read it may quote it anywhere.

import { fileText, type Snapshot } from '../snapshot.js';
import { isPlainValue, mixesLettersAndDigits } from './plain-values.js';

const WORD = /[\p{L}\p{N}_]+(?:[.:@/-]+[\p{L}\p{N}_]+)*/gu;
const MASK = '[not in git]';
const HOST =
  /\.(?:com|net|org|io|ai|co|cloud|corp|internal|intra|lan|eu|de|uk)$|[.\d-].*\.(?:dev|app|local|test|example|[a-z]*prod)$/;
const PUBLIC_HOST = /(?:^|\.)(?:github|githubusercontent|gitlab|npmjs|pypi|python|nodejs|example)\.(?:com|org)$/;
const IP_ADDRESS = /^(?!127\.|0\.)\d+(?:\.\d+){3}$/;

/** A quote has `length` words, or is one word that is a name. */
interface QuoteRule {
  length: number;
  isName(word: string): boolean;
}

/** For prose, where a word masked in error costs little. */
export const LOOSE_QUOTE_RULE: QuoteRule = { length: 4, isName };
/** For a harness's files, where it costs a change. Two files do not share such a quote by chance. */
export const STRICT_QUOTE_RULE: QuoteRule = { length: 8, isName: isPrivateName };

/** Finds in a text the runs of words that only the ignored files of a harness have. */
export class IgnoredText {
  readonly #quotes = new Set<string>();

  /** `versions` are of the harness, the seed first. */
  constructor(
    versions: readonly Snapshot[],
    ignored: readonly string[],
    private readonly rule: QuoteRule,
    publicTexts: readonly string[] = [],
  ) {
    const texts = (files: Snapshot, isIgnored: boolean) =>
      [...files.keys()].flatMap((file) => (ignored.includes(file) === isIgnored ? (fileText(files, file) ?? '') : []));
    const quotesOf = (all: readonly string[]) => [...new Set(all)].flatMap((text) => this.#quotesIn(text));
    for (const { words } of quotesOf(versions.flatMap((files) => texts(files, true)))) this.#quotes.add(words);
    if (this.#quotes.size === 0) return;
    const [seed = new Map()] = versions;
    const paths = versions.flatMap((files) => [...files.keys()]);
    for (const { words } of quotesOf([...texts(seed, false), ...paths, ...publicTexts])) this.#quotes.delete(words);
  }

  firstQuoteIn(text: string): string | undefined {
    if (this.#quotes.size === 0) return undefined;
    return this.#quotesIn(text).find(({ words }) => this.#quotes.has(words))?.words;
  }

  mask(text: string): string {
    if (this.#quotes.size === 0) return text;
    const quotes = this.#quotesIn(text).filter(({ words }) => this.#quotes.has(words));
    let [masked, done] = ['', 0];
    for (const { start, end } of quotes) {
      if (start >= done) masked += text.slice(done, start) + MASK;
      done = Math.max(done, end);
    }
    return masked + text.slice(done);
  }

  #quotesIn(text: string): { words: string; start: number; end: number }[] {
    const { length } = this.rule;
    const matches = [...text.matchAll(WORD)];
    const span = (words: string, start: number) => ({ words, start, end: start + words.length });
    return matches.flatMap(({ 0: word, index: start }, at) => {
      const run = matches.slice(at, at + length);
      const last = run[length - 1];
      const parts = [...word.matchAll(/[^:@/]+/g)].filter(([part]) => this.rule.isName(part));
      return [
        ...(last ? [{ words: run.map(([each]) => each).join(' '), start, end: last.index + last[0].length }] : []),
        ...parts.map(({ 0: part, index }) => span(part, start + index)),
      ];
    });
  }
}

/** Such as `db7.corp.example` or `ACME-2291`, and no word of a language. */
function isName(word: string): boolean {
  if (IP_ADDRESS.test(word)) return true;
  return word.length >= 6 && /\p{L}/u.test(word) && /\d|[._]|-.*-/.test(word);
}

/** A host or an id, and not such as `package.json`, `node_modules` or `python3`, which any rule may name. */
function isPrivateName(word: string): boolean {
  if (HOST.test(word)) return !PUBLIC_HOST.test(word);
  return (
    IP_ADDRESS.test(word) ||
    (word.length >= 8 && mixesLettersAndDigits(word) && !word.includes('.') && !isPlainValue('', word))
  );
}
