/** Takes out each range of lines, from `start` up to `end`, and the blank lines that would then be one gap too many. */
export function withoutLines(lines: readonly string[], ranges: readonly { start: number; end: number }[]): string[] {
  const isGone = lines.map(() => false);
  for (const { start, end } of ranges) isGone.fill(true, start, end);
  const kept: string[] = [];
  // The runs of blank lines since the last line that stays, which removed lines set apart.
  let gaps: string[][] = [[]];
  for (const [at, line] of lines.entries()) {
    if (isGone[at]) gaps.push([]);
    else if (line.trim() === '') gaps.at(-1)?.push(line);
    else {
      const [first = [], last = []] = [gaps[0], gaps.at(-1)];
      const between = gaps.find((gap) => gap.length > 0) ?? [];
      kept.push(...(kept.length === 0 ? first : last.length > 0 ? last : between), line);
      gaps = [[]];
    }
  }
  return kept.length === 0 && gaps.length > 1 ? [] : [...kept, ...(gaps.at(-1) ?? [])];
}
