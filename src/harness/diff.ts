import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { decodeVerbatim, isText } from '../support/text/encoding.js';
import { changedFiles, fileText, type Snapshot } from './snapshot.js';

export function unifiedDiff(before: Snapshot, after: Snapshot): string {
  const patches = changedFiles(before, after).map((file) => {
    const versions = [before, after].map((files) => files.get(file) ?? Buffer.alloc(0));
    if (!versions.every(isText)) return `Binary file ${file} differs\n`;
    const [from, to] = [before.has(file) ? `a/${file}` : '/dev/null', after.has(file) ? `b/${file}` : '/dev/null'];
    const [was = '', is = ''] = versions.map(decodeVerbatim);
    return createTwoFilesPatch(from, to, was, is, undefined, undefined, {
      context: 3,
      headerOptions: FILE_HEADERS_ONLY,
    });
  });
  return patches.join('');
}

/** The lines of `after` that their file did not hold in `before`. */
export function addedLines(before: Snapshot, after: Snapshot): { file: string; line: number; text: string }[] {
  return changedFiles(before, after).flatMap((file) => {
    const known = new Set(fileText(before, file)?.split('\n'));
    const lines = fileText(after, file)?.split('\n') ?? [];
    return lines.flatMap((text, index) => (known.has(text) ? [] : { file, line: index + 1, text }));
  });
}
