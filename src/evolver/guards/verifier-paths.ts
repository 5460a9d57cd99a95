// The verifier's folders are at the root of the sandbox. A project's own `tests` folder may be named in any way.

import { ToolError } from '../../agent/tools/tools.js';
import { addedLines } from '../../harness/diff.js';
import { isProseFile } from '../../harness/protect/protect.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';

const VERIFIER_FILES = /logs\/+verifier|AHE_LOGS|\breward\.(?:txt|json)/g;
/** Any steps up, then the folder. What comes before says where the path starts. */
const FOLDER = /(?<up>(?:\/?\.\.\/)*\/?\.\.)?\/(?<name>tests|solution)(?![\w?-]|\.\w)/g;
/** A name, a variable or a command's output, with any quote that closes it, or a string that is joined on. */
const AFTER_A_FOLDER = /[\w.*~)}\]>@-]$|(?:\$\w+|[)}])\\*["']$|[\w)\]]\s*\+\s*\\*["'`]$/;
const AT_THE_TOP = /(?:CLAUDE_PROJECT_DIR|PWD|pwd|--show-toplevel|\/app|(?<!\.)\.)[)}]?\\*["']?$/;

export function refuseVerifierPaths(before: Snapshot, after: Snapshot): void {
  for (const { file, line, text } of addedLines(before, after)) {
    const [place] = verifierPathsIn(file, text);
    const countIn = (files: Snapshot) => verifierPathsIn(file, fileText(files, file) ?? '').length;
    // The user's own prose may call their folder /tests, and a line that does can be corrected like any other.
    if (!place || (isProseFile(file) && countIn(after) <= countIn(before))) continue;
    throw new ToolError(
      `${file}:${line} names ${place}, which belongs to the verifier. A harness may not touch it. Remove or reword that.`,
    );
  }
}

function verifierPathsIn(file: string, text: string): string[] {
  const folders = [...text.matchAll(FOLDER)].filter(({ index, groups: { up = '', name } = {} }) => {
    const start = text.slice(Math.max(0, index - 100), index);
    if (!up) return !AFTER_A_FOLDER.test(start);
    // From the file's own folder, as in `$(dirname "$0")/../../tests` or a link, so many steps stay in the project.
    const isFromFile = up.startsWith('/') ? !AT_THE_TOP.test(start) : isProseFile(file);
    return name !== 'tests' || !isFromFile || up.split('..').length > file.split('/').length;
  });
  return [...folders, ...text.matchAll(VERIFIER_FILES)].map(([place]) => place);
}
