import { diffArrays } from 'diff';
import { decodeVerbatim, encodeVerbatim } from './encoding.js';

/**
 * The bytes of a file that held `earlier` and is now to say `text`. It keeps its encoding, its byte order mark, its
 * last newline or the lack of one, and the line end of each line that stays. `earlier` must pass `isText`.
 */
export function encodeEdited(text: string, earlier: Uint8Array | undefined): Buffer {
  if (!earlier?.length) return Buffer.from(text);
  const [mark, was] = splitMark(decodeVerbatim(earlier));
  const old = splitLines(was);
  const { lines, ends: given } = splitLines(splitMark(text)[1]);
  const isOpenEnded = old.lines.length > 0 ? old.ends.at(-1) === '' : given.at(-1) === '';
  while (isOpenEnded && lines.at(-1) === '') lines.pop();
  const ends = endsFor(lines, old);
  if (isOpenEnded) ends[lines.length - 1] = '';
  return encodeVerbatim(mark + lines.map((line, index) => line + ends[index]).join(''), earlier);
}

/** `content`, with each line ending as it does in `model`. Both must pass `isText`. */
export function withLineEndsOf(model: Uint8Array, content: Uint8Array): Buffer {
  const [mark, text] = splitMark(decodeVerbatim(content));
  const { lines, ends: own } = splitLines(text);
  const ends = endsFor(lines, splitLines(splitMark(decodeVerbatim(model))[1]));
  return encodeVerbatim(mark + lines.map((line, index) => line + (own[index] && ends[index])).join(''), content);
}

function splitMark(text: string): [mark: string, rest: string] {
  return text.startsWith('\uFEFF') ? ['\uFEFF', text.slice(1)] : ['', text];
}

interface Lines {
  lines: string[];
  ends: string[];
}

function splitLines(text: string): Lines {
  if (!text.includes('\n') && text.includes('\r')) {
    const { lines, ends } = splitLines(text.replaceAll('\r', '\n'));
    return { lines, ends: ends.map((end) => end && '\r') };
  }
  const whole = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const ends = whole.map((line) => /(?<!\r)\r*\n$/.exec(line)?.[0] ?? '');
  return { lines: whole.map((line, index) => line.slice(0, line.length - (ends[index] ?? '').length)), ends };
}

/** A new line ends as the line that it replaces did, or else as the one above it. */
function endsFor(lines: string[], old: Lines): string[] {
  const endAt = (index: number) => old.ends[Math.max(index, 0)] || old.ends[index - 1] || '\n';
  if (new Set(old.ends.filter(Boolean)).size <= 1) return lines.map(() => endAt(0));
  let next = 0;
  return diffArrays(old.lines, lines).flatMap(({ added, removed, value }) => {
    if (added) return value.map(() => endAt(next - 1));
    const start = next;
    next += value.length;
    return removed ? [] : value.map((_, index) => endAt(start + index));
  });
}
