import type { Fix } from './fix.js';

const MIN_SHARED_LINE_CHARS = 25;

export interface MinedChange {
  commit: string;
  message: string;
  fix: Pick<Fix, 'addedLines' | 'removedLines'>;
}

/** Whether knowing one change's fix would help with the other: a twin, a backport, a revert or a follow-up. */
export function areRelated(one: MinedChange, other: MinedChange): boolean {
  return (
    one.commit === other.commit ||
    subjectOf(one) === subjectOf(other) ||
    numbersIn(one).some((number) => numbersIn(other).includes(number)) ||
    follows(one, other) ||
    follows(other, one)
  );
}

function follows(later: MinedChange, earlier: MinedChange): boolean {
  const added = new Set(earlier.fix.addedLines.filter((line) => line.length >= MIN_SHARED_LINE_CHARS));
  const { addedLines, removedLines } = later.fix;
  const repeated = addedLines.filter((line) => added.has(line)).length;
  return (
    later.message.includes(earlier.commit.slice(0, 7)) ||
    removedLines.some((line) => added.has(line)) ||
    (repeated > 0 && repeated * 2 >= Math.max(added.size, addedLines.length))
  );
}

function subjectOf({ message }: MinedChange): string {
  return message.split('\n')[0]?.replace(/^\[.*?\]\s*|\s*\(#\d+\)/g, '') ?? '';
}

function numbersIn({ message }: MinedChange): string[] {
  return message.match(/#\d+\b/g) ?? [];
}
