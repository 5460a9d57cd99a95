import type { HarnessSecret } from '../../support/secrets.js';
import { isDistinctive } from './secrets.js';

const SHORTEST_MASKED_LINE = 16;

/**
 * The texts to mask in records, the longest first. A secret that was withheld can still turn up, as in a checkout's
 * history, but a word that happens to equal it is likelier, so only its distinctive credentials are masked.
 */
export function masksOf(secret: HarnessSecret, isPassed: boolean): string[] {
  const { value, credentials } = secret;
  const values = isPassed ? [value, ...credentials.filter(isMaskable)] : credentials.filter(isDistinctive);
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  const spellings = values.flatMap((each) => [
    ...[each, inJson(each), inJson(inJson(each)), encodeURIComponent(each.toWellFormed())],
    ...each.split(/\r?\n|\\n/).filter((line) => line.length >= SHORTEST_MASKED_LINE && !line.startsWith('-----')),
  ]);
  return [...new Set(spellings)].sort((a, b) => b.length - a.length);
}

/** Masking a shorter value, such as `user` or `pass`, would damage the records themselves. */
export function isMaskable(value: string): boolean {
  return value.length >= 6;
}
