import { fencedLines } from '../../harness/parts/rules/tokens.js';

/** The lines of a file, with its comments blanked, as no agent is meant to act on those. */
export function linesWithoutComments(text: string): string[] {
  const lines = text.split(/\r?\n/);
  const isFenced = fencedLines(lines);
  let isOpen = false;
  return lines.map((line, at) => {
    if (!isOpen && (isFenced[at] || !/^\s*<!--/.test(line))) return line;
    const end = line.indexOf('-->');
    isOpen = end < 0;
    return isOpen ? '' : line.slice(end + 3);
  });
}
