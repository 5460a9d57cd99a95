import { TOO_SLOW, withinTime } from '../../support/async/time-limit.js';
import { messageOf } from '../../support/errors.js';
import { oneLine } from '../../support/text/text.js';
import { ToolError } from './tools.js';

const MAX_MATCHES = 40;
const CONTEXT_CHARS = 100;
const SEARCH_LIMIT_MS = 3000;

export const patternSchema = {
  type: 'string',
  minLength: 1,
  description: 'A JavaScript regular expression. Case is ignored.',
};

/** Searches texts line by line with a model's regular expression. `place` names a line for the model. */
export function searchTexts(pattern: string, texts: readonly { text: string; place(line: number): string }[]): string {
  const expression = compile(pattern);
  const found = matchWithin(SEARCH_LIMIT_MS, () => {
    const matches: string[] = [];
    for (const { text, place } of texts) {
      for (const [index, line] of text.split('\n').entries()) {
        const at = line.search(expression);
        if (at === -1) continue;
        if (matches.length === MAX_MATCHES) return [...matches, '[more matches: narrow the pattern]'];
        matches.push(
          `${place(index + 1)}: ${oneLine(line.slice(Math.max(0, at - CONTEXT_CHARS), at + 2 * CONTEXT_CHARS))}`,
        );
      }
    }
    return matches;
  });
  return found.join('\n') || 'No matches.';
}

/** A model's pattern can take years on a short text. */
export function matchWithin<Result>(limitMs: number, match: () => Result): Result {
  const found = withinTime(limitMs, match);
  if (found === TOO_SLOW) throw new ToolError('That pattern takes too long to match. Use a simpler one.');
  return found;
}

function compile(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'i');
  } catch (error) {
    throw new ToolError(`${messageOf(error)}. Put a backslash before special characters.`);
  }
}
