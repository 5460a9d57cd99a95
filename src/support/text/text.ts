import { stripVTControlCharacters } from 'node:util';
import { closest, distance } from 'fastest-levenshtein';

/** Keeps both ends: the start says what ran, and the end says how it went. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const marker = `\n[… ${text.length - 2 * half} characters left out …]\n`;
  return `${text.slice(0, half)}${marker}${text.slice(-half)}`.toWellFormed();
}

export function oneLine(text: string, limit = Number.POSITIVE_INFINITY): string {
  const line = printable(text).replace(/\s+/g, ' ').trim();
  return line.length <= limit ? line : `${line.slice(0, limit - 1).toWellFormed()}…`;
}

/** Text that cannot move the cursor, retitle the window or reorder what is shown. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  // Loading the locale takes 20 ms, which a short command should not pay for a number that needs no comma.
  return `${amount < 1000 ? amount : amount.toLocaleString('en-US')} ${amount === 1 ? noun : plural}`;
}

export function listSome(items: readonly string[], most = 5): string {
  const rest = items.length - most;
  return rest > 0 ? `${items.slice(0, most).join(', ')} and ${rest} more` : items.join(', ');
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

export function percent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}

export function didYouMean(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const nearest = closest(word, known);
  return distance(word, nearest) <= Math.max(2, word.length / 2) ? `Did you mean ${nearest}?` : undefined;
}

/** A Markdown code block that nothing in `text` can close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

/** Plain substitution of `{{ name }}`. Values are not searched again, so they stay text. */
export function substitute(template: string, value: (name: string) => string | undefined): string {
  return template.replace(/\{\{\s*(\w+)\s*\}\}/g, (placeholder, name: string) => value(name) ?? placeholder);
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Quoted only if it needs to be, for a command that a person is to type. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : shellQuote(text);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
