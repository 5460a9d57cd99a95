import path from 'node:path';
import { type ResolvedPath, UNKNOWN_TEXT } from './access.js';

// Patterns may be model-written, so none becomes a regular expression: these matchers never backtrack.

/** Whether `runs` occur in order in a sequence, the first at its start and the last at its end. */
function runsFit<Run extends { length: number }>(
  runs: Run[],
  length: number,
  fitsAt: (run: Run, at: number) => boolean,
): boolean {
  let at = 0;
  return runs.every((run, index) => {
    const latest = length - run.length;
    if (index > 0 && index === runs.length - 1) return latest >= at && fitsAt(run, latest);
    if (index > 0) while (at <= latest && !fitsAt(run, at)) at += 1;
    if (at > latest || !fitsAt(run, at)) return false;
    at += run.length;
    return runs.length > 1 || at === length;
  });
}

/** `*` is any text. */
export function matchesWildcard(pattern: string, text: string): boolean {
  return runsFit(pattern.split('*'), text.length, (run, at) => text.startsWith(run, at));
}

/** `npm test:*` and `npm test *` both mean `npm test`, with or without more words. */
function commandForms(pattern: string): string[] {
  const plain = withoutQuotes(pattern).replace(/:\*$/, ' *');
  return plain.endsWith(' *') ? [plain, plain.slice(0, -2)] : [plain];
}

function withoutQuotes(text: string): string {
  return text.replace(/['"]/g, '').replace(/ +/g, ' ');
}

/** True only if it matches whatever the command's unknown parts turn out to be. */
export function matchesCommand(pattern: string, command: string): boolean {
  return commandForms(pattern).some((form) => matchesWildcard(form, withoutQuotes(command)));
}

/** Whether the command's unknown parts could turn out so that it matches. */
export function mayMatchCommand(pattern: string, command: string): boolean {
  if (!command.includes(UNKNOWN_TEXT)) return false;
  const [known = ''] = withoutQuotes(command).split(UNKNOWN_TEXT, 1);
  return commandForms(pattern).some((form) => {
    const [fixed = ''] = form.split('*', 1);
    return fixed.startsWith(known.trimEnd()) || (form.includes('*') && known.startsWith(fixed));
  });
}

/** As in `.gitignore`, a name with no slash matches at any depth below `floor`, and a folder covers what it holds. */
export function matchesPath(pattern: string, file: string, { workdir, home }: ResolvedPath, floor: string): boolean {
  const isBareName = !/\/.|^(~|\.\.?)\/?$|^\/$/.test(pattern);
  const absolute = isBareName
    ? path.posix.join(floor, '**', pattern)
    : path.posix.resolve(
        workdir,
        pattern.replace(/^~(?=\/|$)/, () => home),
      );
  const runs: string[][] = [[]];
  for (const segment of [...segmentsOf(absolute), '**']) {
    if (segment === '**') runs.push([]);
    else runs.at(-1)?.push(segment);
  }
  const segments = segmentsOf(file);
  return runsFit(runs, segments.length, (run, at) =>
    run.every((glob, i) => matchesWildcard(glob, segments[at + i] ?? '')),
  );
}

function segmentsOf(file: string): string[] {
  return file.split('/').filter(Boolean);
}
