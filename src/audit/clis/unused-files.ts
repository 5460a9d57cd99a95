import path from 'node:path';
import { isCodeFile, mentionTest } from '../../harness/external/mentions.js';
import { isInFolders, pathBelow } from '../../harness/paths.js';
import { agentTitle, cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { InputError } from '../../support/errors.js';
import { gitIn, SilentGitFailure } from '../../support/git.js';
import { type Finding, warning } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { configuredCommands } from './scripts.js';
import type { SettingsSource } from './source.js';

/** Tests, samples, modules and settings, which nobody would register. */
const NOT_A_HOOK =
  /(^|\/)([._]|(tests?|examples?|templates?|lib)\/)|(\b|_)(test|spec|example|sample|conftest|config|d)[._-]/i;

/** The scripts among the hooks that no command leads to, and that no file of the repository names. */
export async function findUnusedScripts(scan: HarnessScan, sources: readonly SettingsSource[]): Promise<Finding[]> {
  const { script_folders: folders = [] } = cliFactsOf(scan.profile);
  const nameOf = (file: string) => pathBelow(folders, file);
  const unused = new Set(
    scan.nonEmptyMembers('middleware').filter((file) => isInFolders(folders, file) && isCodeFile(file)),
  );
  // What a script starts or imports cannot be known without running it, so all that it mentions is taken as used.
  const texts = configuredCommands(scan, sources).map(({ command }) => command);
  for (const file of scan.nonEmptyMembers('middleware'))
    if (!isCodeFile(file) && !/\.md$/.test(file)) texts.push(scan.text(file));
  for (const text of texts) {
    const isMentioned = mentionTest(text);
    for (const file of [...unused].filter((each) => isMentioned(nameOf(each)))) {
      // Through a link, a script has two names.
      for (const other of unused) if (scan.resolve(other) === scan.resolve(file)) unused.delete(other);
      texts.push(scan.text(file));
    }
  }
  const candidates = [...unused].filter((file) => !NOT_A_HOOK.test(nameOf(file)) && !isImported(file, unused, scan));
  const settings = scan.profile.registration.find((file) => file.endsWith('.json'));
  const fix = `If it should run as a hook, register it under "hooks" in ${settings}.`;
  return (await unnamedAmong(candidates, (file) => path.posix.basename(file), scan)).map((file) =>
    warning('unregistered', { file, line: 1 }, 'no hook runs it, and no file here names it', fix),
  );
}

/** Settings and folders where people often put them and the CLI does not look. A flag or a manifest may still name one. */
export async function findMisplacedFiles(scan: HarnessScan): Promise<Finding[]> {
  const homes = cliFactsOf(scan.profile).loading?.misplaced_files ?? {};
  const present = Object.keys(homes).filter(
    (file) => scan.resolve(file) && scan.resolve(file) !== scan.resolve(homes[file] ?? ''),
  );
  return (await unnamedAmong(present, (file) => file, scan)).map((file) =>
    warning(
      'unregistered',
      { file },
      `${agentTitle(scan.profile)} does not look here`,
      `Put what it holds in ${homes[file]}.`,
    ),
  );
}

/** A module of a script that is itself unused needs no finding of its own. */
function isImported(file: string, among: ReadonlySet<string>, scan: HarnessScan): boolean {
  const { name } = path.posix.parse(file);
  const importsOf = (other: string) => scan.text(other).match(/^.{0,200}\b(import|from|require)\b.{0,400}/gm) ?? [];
  return [...among].some(
    (other) =>
      other !== file &&
      importsOf(other)
        .join(' ')
        .split(/[^\w-]+/)
        .includes(name),
  );
}

/** A script may also be run by another agent, a git hook, CI or a person. If git cannot search, none is said to be unnamed. */
async function unnamedAmong(
  files: readonly string[],
  nameOf: (file: string) => string,
  scan: HarnessScan,
): Promise<string[]> {
  if (files.length === 0) return [];
  const names = files.map(nameOf);
  const search = ['grep', '--no-index', '--exclude-standard', '--no-color', '-IFoz', '-f', '-', '--', '.'];
  let output = '';
  try {
    output = await gitIn(scan.dir)([...search, ':!*node_modules/*'], names.join('\n'));
  } catch (failure) {
    if (!(failure instanceof InputError)) throw failure;
    if (!(failure instanceof SilentGitFailure)) return [];
  }
  const mentions = output.split('\n').map((line) => line.split('\0'));
  return files.filter((file, index) =>
    mentions.every((parts) => parts.at(-1) !== names[index] || scan.resolve(parts[0] ?? '') === scan.resolve(file)),
  );
}
