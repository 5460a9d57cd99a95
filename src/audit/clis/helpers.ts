// The files that a hook's script always loads or starts.

import path from 'node:path';
import { scriptsNeededBy } from '../../harness/external/loading/scripts.js';
import { isInAgentFolder } from '../../harness/external/mentions.js';
import { type Finding, warning } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { isMissing } from './missing.js';

const OWN_FOLDER = /\$\(dirname "?\$(?:0|\{0\}|\{BASH_SOURCE(?:\[0\])?\})"?\)/g;
const NAMES_OWN_FOLDER = /^(\w+)="?(?:\$\(cd "?\$HERE"? && pwd(?: -P)?\)|\$HERE)"?$/gm;
const IMPORT = /^(?:import (?!type )[^'"]*|(?:const|let|var) [^=]+= *require\()['"](\.\.?\/[\w./-]+\.[cm]?[jt]s)['"]/;

export function checkHelpers(script: string, scan: HarnessScan, project: ProjectFiles): Finding[] {
  const text = scan.read(script) ?? '';
  const folder = path.relative(scan.root, path.dirname(scan.resolve(script) ?? '')) || '.';
  const isShell = /\.(ba|z)?sh$/.test(script);
  const byLine = isShell
    ? startedByLine(text, folder)
    : /\.[cm]?[jt]s$/.test(script)
      ? importedByLine(text, folder)
      : [];
  return byLine.flatMap((files, index) =>
    files
      // A script that names a file twice probably looks for it first, or writes it.
      .filter((file) => !/^\/|^\.\./.test(file) && text.split(path.posix.basename(file)).length === 2)
      .filter((file) =>
        [file, file.replace(/js$/, 'ts'), `${file.slice(0, -2)}tsx`].every((each) => isMissing(each, project)),
      )
      .map((file) =>
        warning(
          'script-cannot-run',
          { file: script, line: index + 1 },
          `it needs ${file}, which does not exist`,
          'Add the file, or fix the path.',
        ),
      ),
  );
}

function importedByLine(text: string, folder: string): string[][] {
  // What follows may be a comment, or the text of another file.
  const [code = ''] = text.replace(/\/\*[\s\S]*?\*\//g, (comment) => comment.replace(/./g, '')).split('`', 1);
  return code.split('\n').map(
    (line) =>
      IMPORT.exec(line)
        ?.slice(1)
        .map((name) => path.posix.join(folder, name)) ?? [],
  );
}

/** An indented line may be in a branch that never runs, and what follows `<<` may be only text. */
function startedByLine(text: string, dir: string): string[][] {
  const [code = ''] = text.replace(OWN_FOLDER, '$$HERE').split(/<<(?!<)-?\s*['"]?[A-Z]/, 1);
  const variables = ['HERE', ...[...code.matchAll(NAMES_OWN_FOLDER)].map(([, name = '']) => name)];
  const staysPut = !/^\s*(cd|pushd)\s/m.test(code);
  return code.split('\n').map((command) => {
    if (!/^[\w."$]/.test(command)) return [];
    const launch = { command, settings: {} };
    const fromTop = staysPut ? scriptsNeededBy(launch).filter(({ file }) => isInAgentFolder(file)) : [];
    return [...scriptsNeededBy(launch, { dir, variables }), ...fromTop].map(({ file }) => file);
  });
}
