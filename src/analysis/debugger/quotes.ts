import { oneLine } from '../../support/text/text.js';

const ELLIPSIS = /\[?(?:\.\.\.|…)\]?/;

/** Spacing may differ, and an ellipsis may stand for anything. */
export function containsQuote(text: string, quote: string): boolean {
  return indexOfQuote(oneLine(text), quote) !== -1;
}

/** The line on which a quotation starts: `stated` if it does there, else the first. */
export function lineOfQuote(text: string, quote: string, stated = 1): number | undefined {
  const lines = text.split('\n').map((line) => oneLine(line));
  for (const first of [stated, 1]) {
    const rest = lines.slice(first - 1);
    let at = indexOfQuote(rest.filter(Boolean).join(' '), quote);
    for (let index = 0; at !== -1 && index < rest.length; index += 1) {
      const length = rest[index]?.length ?? 0;
      if (at < length) return first + index;
      at -= length && length + 1;
    }
  }
  return undefined;
}

function indexOfQuote(flat: string, quote: string): number {
  const parts = quote
    .split(ELLIPSIS)
    .map((part) => oneLine(part))
    .filter(Boolean);
  let [start, from] = [-1, 0];
  for (const part of parts) {
    from = flat.indexOf(part, from);
    if (from === -1) return -1;
    if (start === -1) start = from;
    from += part.length;
  }
  return start;
}
