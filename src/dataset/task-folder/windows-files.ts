// Tells the files of a task that Windows or git gave CRLF from the fixtures that hold it on purpose.

import { readFileSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { fetchEnvironment, gitIn } from '../../support/git.js';
import { isUtf16 } from '../../support/text/encoding.js';
import { isShellOrShebangScript, runnableScript, withUnixLineEnds } from '../../support/text/line-ends.js';
import type { TaskFile } from './digests.js';

const ENTRY_SCRIPT = /^(steps\/[^/]+\/)?(tests\/test|solution\/solve)\.sh$|^steps\/[^/]+\/workdir\/setup\.sh$/;
const GRADING_FILE = /^(steps\/[^/]+\/)?(tests|solution)\//;
const DOCKERFILE = /^(steps\/[^/]+\/)?(environment|tests)\/Dockerfile$/;
/** No sandbox gets these, and ahe reads them in any form. */
const DESCRIPTION = /^(task\.toml|(steps\/[^/]+\/)?instruction\.md)$/;
/** A bare line end of either kind, or a control character that text does not have. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
const NOT_CRLF_TEXT = /(?<!\r)\n|\r(?!\n)|[\0-\x07\x0e-\x19\x1c-\x1f]/;
const MAX_TEXT_BYTES = 2 ** 28;

/** What each such file holds in a clean checkout, by its path in the task. Empty for a task that runs as it is. */
export async function restoredFiles(dir: string, files: readonly TaskFile[]): Promise<Map<string, Buffer>> {
  const read = (file: TaskFile) => readFileSync(path.join(dir, file.path));
  const withCrlf = files.filter(({ hasCrlf, size }) => hasCrlf && size <= MAX_TEXT_BYTES);
  const [isScriptAffected, isDescriptionAffected] = [ENTRY_SCRIPT, DESCRIPTION].map((pattern) =>
    withCrlf.some((file) => pattern.test(file.path)),
  );
  const byGit = withCrlf.length > 0 ? await conversionsByGit(dir) : undefined;
  const restored = new Map<string, Buffer>();
  for (const file of isScriptAffected || isDescriptionAffected || byGit ? withCrlf : []) {
    const bytes = read(file);
    // A fixture cannot be told from the rest in a task that has CRLF throughout, unless git knows.
    const isSuspect = isScriptAffected
      ? isDescriptionAffected || isShellOrShebangScript(file.path, bytes)
      : isDescriptionAffected && isHelperScript(file.path, bytes);
    const isConverted = byGit?.get(file.path) ?? (isSuspect && !NOT_CRLF_TEXT.test(bytes.toString('latin1')));
    if (isConverted) restored.set(file.path, withUnixLineEnds(bytes));
  }
  for (const file of files.filter(({ hasCrlf, hasByteOrderMark }) => hasCrlf || hasByteOrderMark)) {
    const isUtf16Dockerfile = DOCKERFILE.test(file.path) && file.hasByteOrderMark && isUtf16(read(file));
    if (ENTRY_SCRIPT.test(file.path) || isUtf16Dockerfile) restored.set(file.path, runnableScript(read(file)));
  }
  return [...restored.keys()].every((file) => DESCRIPTION.test(file)) ? new Map() : restored;
}

/** Where `test.sh` was kept from CRLF by its name, a `.sh` file that the agent gets has it on purpose. */
function isHelperScript(file: string, bytes: Buffer): boolean {
  return isShellOrShebangScript(file, bytes) && (GRADING_FILE.test(file) || !file.endsWith('.sh'));
}

/** For each tracked file, whether git gave it CRLF. Nothing, unless git did so to the task as a whole. */
async function conversionsByGit(dir: string): Promise<Map<string, boolean> | undefined> {
  const settings = ['core.fsmonitor=false'];
  const git = gitIn(await realpath(dir), { env: fetchEnvironment(), settings, mayBeSilent: true });
  // It fails outside a repository, and where git is not installed.
  const stdout = await git(['ls-files', '--eol', '-z']).catch(() => '');
  const tracked = [...stdout.matchAll(/i\/(\S*) +w\/(\S*) +attr\/([^\t]*)\t([^\0]+)\0/g)].map(
    ([, committed, saved, attributes = '', file = '']) => ({
      file,
      isConverted: committed === 'lf' && saved === 'crlf',
      asksForCrlf: attributes.includes('eol=crlf'),
      isLeftAlone: saved === 'lf' && !/eol=lf|-text/.test(attributes),
    }),
  );
  const converted = tracked.filter(({ isConverted }) => isConverted);
  // A description may have no line end, and scripts may be pinned to LF. Then any file shows it, if none was spared.
  const sample =
    converted.find(({ file }) => DESCRIPTION.test(file)) ??
    converted.find(({ file }) => ENTRY_SCRIPT.test(file)) ??
    (tracked.some(({ isLeftAlone }) => isLeftAlone) ? undefined : converted.find(({ asksForCrlf }) => !asksForCrlf));
  return (
    sample && new Map(tracked.map((each) => [each.file, each.isConverted && (sample.asksForCrlf || !each.asksForCrlf)]))
  );
}
