// The files that rules bring in with `@path`, for an agent that reads those.

import path from 'node:path';
import { isPromptFile } from '../../harness/external/mentions.js';
import { fencedLines } from '../../harness/parts/rules/tokens.js';
import { isInPlaces } from '../../harness/paths.js';
import { cliFactsOf, factOfEveryCli } from '../../harness/profiles/cli-facts.js';
import { type Finding, warning } from '../finding.js';
import type { ProjectFiles } from '../project/project.js';
import type { HarnessScan } from '../scan.js';
import { linesWithoutComments } from './comments.js';
import { isLoadedWith, isSample, type RulesFile, realPathOf } from './loaded.js';
import { isPlaceholder } from './references/wording.js';

const { basename, dirname, join } = path.posix;
const IMPORT = /(?<=^|\s)@((?:[\p{L}\p{N}_./+-]|\\ )+)(?=$|([\s#,:;)!?*]))/gu;
/** A package, a handle or a decorator has none of these. */
const FILE_ENDING =
  /[^/]\.(md[cx]?|txt|rst|adoc|jsonc?|ya?ml|toml|[cm]?tsx?|py|rs|go|sh|sql|prisma)$|\/.*\/.*\.[cm]?jsx?$|^\.\w+rules$/;

/** The rules, each followed by what it imports, and what is wrong with those. A harness with no source has only its prose. */
export function followImports(
  found: readonly RulesFile[],
  scan: HarnessScan,
  project: ProjectFiles,
  hasSource: boolean,
) {
  const { reads_imports, rules: facts } = cliFactsOf(scan.profile);
  const files: RulesFile[] = [];
  const findings: Finding[] = [];
  const tooDeep: { real: string; finding: Finding }[] = [];
  const earlier = (real: string, rules: RulesFile) =>
    files.find((each) => each.real === real && isLoadedWith(each, rules));
  const load = (rules: RulesFile, importers: readonly string[]): void => {
    files.push(rules);
    if (!reads_imports || (rules.importedBy && !isPromptFile(rules.file))) return;
    for (const { target, line, isAlone, trailing } of importsOf(rules.text)) {
      const at = { file: rules.real, line };
      const file = join(dirname(rules.file), target);
      const real = realPathOf(scan, file) ?? realPathOf(scan, join(dirname(rules.real), target));
      const text = real && project.text(real);
      if (!real) {
        if (isMeantAsFile(target, isAlone) && (hasSource || isPromptFile(target)) && isBroken(file, rules, project))
          findings.push(
            warning('broken-import', at, `it imports ${file}, which does not exist`, fixFor(target, rules, project)),
          );
      } else if (trailing && facts?.import_ends_at_space) {
        const message = `the agent takes the "${trailing}" after ${target} for part of its path, and so does not import it`;
        findings.push(warning('broken-import', at, message, 'Put a space after the path.'));
      } else if (text === undefined || real === rules.real || importers.includes(real)) continue;
      else if (earlier(real, rules)) {
        if (facts?.repeats_imports)
          findings.push(
            warning('loaded-twice', at, `${target} is loaded already, and is sent again`, 'Delete this import.'),
          );
      } else if (importers.length >= (facts?.import_depth ?? Number.POSITIVE_INFINITY)) {
        const message = `${target} is not loaded, as the agent follows only ${facts?.import_depth} imports in a row`;
        tooDeep.push({ real, finding: warning('broken-import', at, message, `Import it from ${importers[0]}.`) });
      } else load({ ...rules, file: real, real, text, importedBy: rules.file }, [...importers, rules.real]);
    }
  };
  for (const rules of found) if (!earlier(rules.real, rules)) load(rules, []);
  const unloaded = tooDeep.filter(({ real }) => !files.some((each) => each.real === real));
  return { files, findings: [...findings, ...unloaded.map(({ finding }) => finding)] };
}

function importsOf(text: string): { target: string; line: number; isAlone: boolean; trailing: string }[] {
  const lines = linesWithoutComments(text);
  const isFenced = fencedLines(lines);
  return lines.flatMap((line, at) => {
    if (isFenced[at] || !line.includes('@')) return [];
    return [...line.replace(/(`+)[^`]*\1|<!--.*?-->/g, '§').matchAll(IMPORT)]
      .filter(([, written]) => !written?.startsWith('/'))
      .map(([, written = '', after = '']) => {
        const target = written.replaceAll('\\ ', ' ').replace(/(?<=\w)\.$/, '');
        const trailing = /\w\.$/.test(written) ? '.' : after.trim();
        return { target, line: at + 1, isAlone: line.trim() === `@${target}`, trailing };
      });
  });
}

function isMeantAsFile(target: string, isAlone: boolean): boolean {
  const isFile =
    FILE_ENDING.test(target) || /^\.\.?\/./.test(target) || (isAlone && /^README$|\/.*\.\w+$/.test(target));
  return isFile && !target.endsWith('/') && (isAlone || !isPlaceholder(target));
}

/** A file that each developer writes for themselves, or that lies outside the repository, need not be there. */
function isBroken(file: string, rules: RulesFile, project: ProjectFiles): boolean {
  if (project.has(file) || file.startsWith('../') || isSample(rules.file)) return false;
  return !project.mayBeAbsent(file) && !isInPlaces(factOfEveryCli('local'), file);
}

function fixFor(target: string, { file }: RulesFile, project: ProjectFiles): string {
  const namesakes = project.endingWith(basename(target));
  const meant = project.has(target) ? target : namesakes.length === 1 ? namesakes[0] : undefined;
  if (!meant || meant === file) return 'Correct the path, or delete the import.';
  return `An import is written from the file that holds it. Did you mean @${path.posix.relative(dirname(file), meant)}?`;
}
