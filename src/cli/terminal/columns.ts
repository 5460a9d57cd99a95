// Text that is cut or wrapped to a terminal's columns.

import { oneLine } from '../../support/text/text.js';
import { labelledRow } from '../../workflows/text/labels.js';
import { type Line, plainText } from './terminal.js';

const WIDTHS = { least: 80, most: 140 };
/** These take two columns. */
const WIDE = /[\p{Script=Han}\p{Script=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60]|\ufe0f/u;

export function terminalWidth(): number {
  const columns = process.stdout.columns || Number(process.env.COLUMNS) || WIDTHS.least;
  return Math.max(WIDTHS.least, Math.min(WIDTHS.most, columns));
}

/** On one line, and exactly this wide. */
export function fitToWidth(text: string, width: number): string {
  const characters = [...new Intl.Segmenter().segment(oneLine(text, 8 * width))].map(({ segment }) => segment);
  const widthOf = (all: readonly string[]) => all.length + all.filter((each) => WIDE.test(each)).length;
  const shown = widthOf(characters) > width ? [...characters.slice(0, width), '…'] : characters;
  while (widthOf(shown) > width) shown.splice(-2, 1);
  return shown.join('') + ' '.repeat(width - widthOf(shown));
}

/** A word that is too long, such as a link, is never broken. Nor is a flag parted from its value. */
export function wrapText(text: string, width: number, indent = '', firstIndent = indent): string[] {
  const lines: string[] = [];
  for (const word of oneLine(text).match(/--[\w-]+ \S+|\S+/g) ?? []) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width) lines.splice(-1, 1, `${last} ${word}`);
    else lines.push((last === undefined ? firstIndent : indent) + word);
  }
  return lines;
}

/** A labelled row whose text goes on below itself. */
export function wrappedRow(label: string, text: string, width: number): string[] {
  return wrapText(text, width, labelledRow('', ''), labelledRow(label, ''));
}

/** The same for a row that has been laid out already. It loses its tones. */
export function rewrappedRow(line: Line, width: number): string[] {
  const [text, labelWidth] = [plainText(line), labelledRow('', '').length];
  return wrappedRow(text.slice(0, labelWidth), text.slice(labelWidth), width);
}
