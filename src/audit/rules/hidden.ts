// Rules files that an agent passes over, because of another file.

import path from 'node:path';
import { overrideOf } from '../../harness/external/places.js';
import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { subfolderHolding } from '../../harness/profiles/profiles.js';
import { type Finding, warning } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { linesWithoutComments } from './comments.js';
import { isSample, type RulesFile, realPathOf } from './loaded.js';

const { basename, dirname, join } = path.posix;
/** A file is a copy if this share of its text is in the rules that are loaded. */
const COPIED_SHARE = 0.8;
/** A long file with this share of its words in the loaded rules says much the same, for another agent. */
const SHARED_WORDS = 0.5;
const MIN_WORDS = 100;
/** A file that names the loaded one within this many lines points to it, and adds only what other agents need. */
const OPENING_LINES = 5;

export function checkHidden(
  loaded: readonly RulesFile[],
  scan: HarnessScan,
  project: ProjectFiles,
  title: string,
): Finding[] {
  const { fallback_rules, reads_imports, folders } = cliFactsOf(scan.profile);
  const { files: fallbacks = [], unless = [] } = fallback_rules ?? {};
  const preferredIn = (folder: string) => unless.map((name) => join(folder, name)).find((file) => project.has(file));
  const isLost = (file: string, folder: string, hider: string) =>
    // A file behind a link out of the workspace was not read, and may well import this one.
    !isSample(file) &&
    !project.isIgnored(hider) &&
    realPathOf(scan, hider) !== undefined &&
    hasUnloadedRules(file, folder, hider, loaded, scan, project);
  const overridden = scan.nonEmptyMembers('system_rules').flatMap((file) => {
    const override = overrideOf(scan.profile, scan, file);
    if (!override || !isLost(file, dirname(file), override)) return [];
    const message = `${title} reads ${basename(override)} in its place, and so never sees these rules`;
    return warning(
      'hidden-rules',
      { file, line: 1 },
      message,
      `Move what still holds into one of the two, and keep only that.`,
    );
  });
  const passedOver = [...new Set(fallbacks.flatMap((name) => project.endingWith(name)))].flatMap((file) => {
    const folder = fallbacks.includes(file) ? '.' : (subfolderHolding(fallbacks, file) ?? '.');
    const hider = preferredIn(folder) ?? preferredIn('.');
    // What lies in a dot folder is another program's, and what lies in docs/ may be a page about agents.
    const isOthers = /(^|\/)(\.\w|docs?(\/|$))/.test(dirname(file)) && !folders?.includes(dirname(file));
    const isPublished = project.packageIn(join(dirname(file), 'package.json')).published.includes(basename(file));
    if (!hider || isOthers || isPublished || !isLost(file, folder, hider)) return [];
    const beside = preferredIn(folder) ?? join(folder, unless[0] ?? '');
    const name = path.posix.relative(dirname(beside), file);
    const fix = reads_imports
      ? `Put the line @${name} in ${beside}.`
      : `Move the rules to ${beside}, or point to them there.`;
    return warning('hidden-rules', { file, line: 1 }, `${title} does not load it, as there is ${hider}`, fix);
  });
  return [...overridden, ...passedOver];
}

/** Whether a file has rules of its own, of which the loaded ones neither hold the text nor tell. */
function hasUnloadedRules(
  file: string,
  folder: string,
  hider: string,
  loaded: readonly RulesFile[],
  scan: HarnessScan,
  project: ProjectFiles,
): boolean {
  const real = realPathOf(scan, file);
  if (!real || loaded.some((each) => each.real === real)) return false;
  const folders = project.upFrom(folder);
  const around = loaded.filter(({ scope }) => folders.includes(scope));
  const loadedLines = around.flatMap(({ text }) => statementsOf(text));
  const name = basename(file);
  const tells = (line: string) => line.includes(name) && !/^@\S+$/.test(line);
  if (folder === '.' ? loadedLines.some(tells) : mentionsNestedFile(file, around, project)) return false;
  const own = statementsOf(project.text(real) ?? '');
  if (own.slice(0, OPENING_LINES).some((line) => line.includes(basename(hider)))) return false;
  if (
    sharesMostWords(own, statementsOf(around.flatMap(({ scope, text }) => (scope === folder ? text : [])).join('\n')))
  )
    return false;
  const known = new Set(loadedLines);
  const size = (lines: readonly string[]) => lines.join('').length;
  return size(own.filter((line) => known.has(line))) < size(own) * COPIED_SHARE;
}

function sharesMostWords(own: readonly string[], loadedLines: readonly string[]): boolean {
  const wordsOf = (lines: readonly string[]) =>
    new Set(
      lines
        .join(' ')
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu),
    );
  const [words, known] = [wordsOf(own), wordsOf(loadedLines)];
  return words.size >= MIN_WORDS && [...words].filter((word) => known.has(word)).length >= words.size * SHARED_WORDS;
}

/** By its path, by its name in its own folder, or as in "each package has an AGENTS.md". */
function mentionsNestedFile(file: string, around: readonly RulesFile[], project: ProjectFiles): boolean {
  const name = basename(file);
  const pointedTo = around.some(({ text }) => text.includes(name)) ? (project.text(name) ?? '') : '';
  const isAboutNested = (line: string) =>
    line.includes(name) &&
    (line.includes(`/${name}`)
      ? line.includes(file) || line.includes(`*/${name}`)
      : /\b(each|every|nested|own|nearest|closest|sub\w+|packages?|director\w+|folders?|files)\b/i.test(line));
  return (
    around.some(
      ({ scope, text }) => scope === dirname(file) && statementsOf(text).some((line) => line.includes(name)),
    ) || [pointedTo, ...around.map(({ text }) => text)].flatMap(statementsOf).some(isAboutNested)
  );
}

/** Its lines, without headings, which often hold no more than the file's name. */
function statementsOf(text: string): string[] {
  return linesWithoutComments(text)
    .map((line) => line.trim())
    .filter((line) => line && !/^#+\s*\S*$|^# \S+\.md\b/.test(line));
}
