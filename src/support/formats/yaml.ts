import { isNode, LineCounter, parse, parseDocument, type Tags, YAMLError } from 'yaml';
import { messageOf } from '../errors.js';
import { MAX_NESTING_DEPTH } from '../files/document.js';
import { FileFault } from '../files/file-fault.js';

/** Throws a `FileFault`. The library itself refuses aliases that multiply. */
export function parseYaml(text: string, file: string, { numbersAsText = false } = {}): unknown {
  const customTags = (tags: Tags) =>
    tags.filter((tag) => !numbersAsText || typeof tag === 'string' || !/:(int|float)$/.test(tag.tag));
  const tooDeep = new FileFault(file, `it is nested more than ${MAX_NESTING_DEPTH} deep`, 'Flatten it.');
  // Parsing a long run of openers takes seconds before it fails.
  if (new RegExp(`(?:[[{] ?|- ){${MAX_NESTING_DEPTH + 1}}`).test(text)) throw tooDeep;
  let value: unknown;
  try {
    // The round trip refuses an alias that contains itself.
    value = JSON.parse(JSON.stringify(parse(text, { customTags, merge: true, logLevel: 'error' })));
  } catch (error) {
    // The lines after the first quote the file, which may hold a key.
    const cause = messageOf(error).replace(/( at line \d+, column \d+)?:?\n[\s\S]*/, '');
    const { line, col: column } = (error instanceof YAMLError && error.linePos?.[0]) || {};
    throw new FileFault(file, `not valid YAML: ${cause}`, fixFor(text.split('\n')[(line ?? 0) - 1]), { line, column });
  }
  if (isDeeperThan(MAX_NESTING_DEPTH, value)) throw tooDeep;
  return value;
}

/** Text that is pasted from a page brings faults that the parser's words do not point to. */
function fixFor(line = ''): string {
  if (line.includes('\u00a0')) return 'That line has a no-break space: type a plain space in its place.';
  return line.startsWith('```') ? 'Remove the Markdown fence around it.' : 'Fix that line and try again.';
}

function isDeeperThan(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((item) => isDeeperThan(depth - 1, item));
}

/** Finds the line of the value at a path, or else of the nearest value around it. */
export function linesInYaml(text: string): (path: readonly (string | number)[]) => number {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, logLevel: 'silent' });
  return (path) => {
    const node = path.map((_, index) => document.getIn(path.slice(0, index + 1), true)).findLast(isNode);
    return lineCounter.linePos(node?.range?.[0] ?? 0).line;
  };
}
