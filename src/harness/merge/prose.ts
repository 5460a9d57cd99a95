import { diffIndices } from 'node-diff3';

/** Base lines `start` up to `end` become `lines`. */
interface Edit {
  start: number;
  end: number;
  lines: string[];
}

/**
 * Merges by block. Git calls neighbouring edits a conflict, but two rules added one after the other are
 * independent: only edits to the same lines, or an addition inside a rewritten block, conflict here.
 */
export function mergeProse(base: string, ours: string, theirs: string): string | undefined {
  const lines = linesOf(base);
  const [ourEdits, theirEdits] = [editsOf(lines, linesOf(ours)), editsOf(lines, linesOf(theirs))];
  const added = theirEdits.filter((edit) => !ourEdits.some((own) => JSON.stringify(own) === JSON.stringify(edit)));
  if (added.some((edit) => ourEdits.some((own) => cutsInto(lines, edit, own) || cutsInto(lines, own, edit)))) {
    return undefined;
  }
  const merged: string[][] = [];
  let next = 0;
  for (const edit of [...ourEdits, ...added].sort((a, b) => a.start - b.start || a.end - b.end)) {
    merged.push(lines.slice(next, Math.max(next, edit.start)), edit.lines);
    next = Math.max(next, edit.end);
  }
  return [...merged.flat(), ...lines.slice(next), ''].join('\n');
}

function cutsInto(base: readonly string[], edit: Edit, other: Edit): boolean {
  const hasText = (start: number, end: number) => base.slice(start, Math.max(start, end)).some((line) => line.trim());
  if (edit.start === edit.end) return hasText(other.start, edit.start) && hasText(edit.start, other.end);
  return hasText(Math.max(edit.start, other.start), Math.min(edit.end, other.end));
}

function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}

/** The common head is set aside first, or an appended block could be matched with the like one before it. */
function editsOf(base: string[], edited: string[]): Edit[] {
  const differsAt = base.findIndex((line, index) => line !== edited[index]);
  const head = differsAt === -1 ? base.length : differsAt;
  return diffIndices(base.slice(head), edited.slice(head)).map(({ buffer1: [start, length], buffer2Content }) => ({
    start: head + start,
    end: head + start + length,
    lines: buffer2Content,
  }));
}
