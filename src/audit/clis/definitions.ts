// What only the files on disk can tell of skills and sub-agents.

import { lstatSync } from 'node:fs';
import path from 'node:path';
import { type Definition, SKILL_FILE } from '../../harness/external/loading/definitions.js';
import { readFrontMatter } from '../../harness/external/loading/front-matter.js';
import { isInFolders } from '../../harness/paths.js';
import { agentTitle, cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { isAtOrBelow, relativeAncestorsOf } from '../../support/files/files.js';
import { error, type Finding, warning } from '../finding.js';
import type { HarnessScan } from '../scan.js';
import { hasByteOrderMark, SAVE_WITHOUT_BOM } from './encodings.js';

const SET_ASIDE = /(^|\/)([._]|(archived?|deprecated|disabled|drafts?|old|templates?|examples?)\/)/i;
const OPENS_AS_A_PROMPT = /^(?:#.*\n|\s){0,20}You are /;

export function checkDefinitionFile({ file, kind: { skips = [] } }: Definition, scan: HarnessScan): Finding[] {
  const skipped = (cause: string, fix: string) => [
    error('invalid-skill', { file, line: 1 }, `${cause}, so ${agentTitle(scan.profile)} skips it`, fix),
  ];
  if (skips.includes('link') && lstatSync(path.join(scan.dir, file)).isSymbolicLink())
    return skipped('it is a link to a file', "Link the skill's folder instead.");
  if (skips.includes('byte-order-mark') && hasByteOrderMark(file, scan))
    return skipped('it starts with a byte order mark', SAVE_WITHOUT_BOM);
  return [];
}

/** One that lies within another skill, as its template or example. Nothing is lost if the CLI skips it. */
export function isSampleSkill(file: string, scan: HarnessScan): boolean {
  const outer = relativeAncestorsOf(path.posix.dirname(file)).filter(
    (folder) => path.posix.basename(folder) !== 'skills',
  );
  return (
    file.endsWith(`/${SKILL_FILE}`) &&
    (SET_ASIDE.test(file.split('skills/').at(-1) ?? '') ||
      outer.some((folder) => scan.resolve(`${folder}/${SKILL_FILE}`)))
  );
}

/** Files that read as a skill or a sub-agent, where or as the CLI does not load one, and that nothing points to. */
export function findMisplacedDefinitions(scan: HarnessScan): Finding[] {
  const { loading, folders } = cliFactsOf(scan.profile);
  const skills = loading?.definitions?.filter(({ files }) => files.endsWith(`/${SKILL_FILE}`)) ?? [];
  return [
    ...skills.flatMap(({ dirs, files }) =>
      dirs.filter((dir) => isInFolders(folders, dir)).flatMap((dir) => findMisplacedSkills(scan, dir, files)),
    ),
    ...scan.definitions().flatMap(({ file, text, isNote, kind }) => {
      const { dir, base } = path.posix.parse(file);
      if (!isNote || !kind.dirs.includes(dir) || !OPENS_AS_A_PROMPT.test(text) || isNamedOutside(file, [base], scan))
        return [];
      const message = `it has no front matter, so ${agentTitle(scan.profile)} takes it for a note`;
      const fix = 'To make it a sub-agent, start it with a block between --- lines that gives name and description.';
      return warning('invalid-sub-agent', { file, line: 1 }, message, fix);
    }),
  ];
}

/** One finding for each file or folder right in `dir`, as a folder may group dozens. */
function findMisplacedSkills(scan: HarnessScan, dir: string, pattern: string): Finding[] {
  const manifest = cliFactsOf(scan.profile).loading?.plugins?.manifest;
  const loaded = new Set(scan.definitions().map(({ file }) => file));
  const byEntry = new Map<string, string[]>();
  for (const file of scan.files.keys()) {
    const inside = file.slice(dir.length + 1);
    if (!isInFolders([dir], file) || loaded.has(file) || SET_ASIDE.test(inside)) continue;
    const [entry = ''] = inside.split('/');
    const { name, description } = entry === inside ? readFrontMatter(scan.text(file)).keys : {};
    if (/(^|\/)skill\.md$/i.test(inside) || (name && description))
      byEntry.set(entry, [...(byEntry.get(entry) ?? []), file]);
  }
  return [...byEntry].flatMap(([entry, files]) => {
    const place = `${dir}/${entry}`;
    if ([SKILL_FILE, manifest].some((mark) => scan.files.has(`${place}/${mark}`))) return [];
    const names = files.map((file) => file.slice(dir.length + 1).replace(/(?<=\/.*)\/[^/]*$/, ''));
    if (isNamedOutside(place, [`${path.posix.basename(dir)}/${entry}`, ...names], scan)) return [];
    const these = files.length > 1 ? `this skill, or ${files.length - 1} more in ${place}` : 'this skill';
    const message = `${agentTitle(scan.profile)} looks only for ${dir}/${pattern}, so it does not load ${these}`;
    return warning(
      'invalid-skill',
      { file: files[0] ?? place, line: 1 },
      message,
      files[0]?.toLowerCase() === `${place}/${SKILL_FILE}`.toLowerCase()
        ? `Rename it to ${SKILL_FILE}, as Linux tells capitals apart.`
        : `Move it to ${dir}/NAME/${SKILL_FILE}.`,
    );
  });
}

function isNamedOutside(place: string, names: readonly string[], scan: HarnessScan): boolean {
  return [...scan.files].some(
    ([file, bytes]) => !isAtOrBelow(place, file) && names.some((name) => bytes.includes(name)),
  );
}
