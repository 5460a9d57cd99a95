// Which rules files an agent loads, and when.

import path from 'node:path';
import picomatch from 'picomatch';
import { isHiddenRules, profileInEffect } from '../../harness/external/places.js';
import { definesComponent } from '../../harness/external/roles.js';
import { settingsIfReadable } from '../../harness/external/settings.js';
import { blocksOf } from '../../harness/parts/rules/blocks.js';
import { isInPlaces } from '../../harness/paths.js';
import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { loadProfile, subfolderOf } from '../../harness/profiles/profiles.js';
import { isAtOrBelow, relativeAncestorsOf } from '../../support/files/files.js';
import type { HarnessScan } from '../scan.js';

/** Rules that lie below one of these are samples, or are shipped to other projects. */
const SAMPLES =
  /(^|\/)([\w-]+[_-]templates?|_*(templates?|fixtures?|examples?|samples?|testdata)_*|skills|configs|vendor(?:s|ed)?|third[_-]party|node_modules|archived?)\//i;

export interface RulesFile {
  file: string;
  /** Where it is, once links are followed. Findings go there, so that two agents that share it get one. */
  real: string;
  text: string;
  /** The folder that it is for. */
  scope: string;
  /** Whether it is sent only with the files that its front matter names. */
  isConditional: boolean;
  importedBy?: string;
}

export const isSample = (file: string) => SAMPLES.test(file);

/** Whether an agent that works in the folder of `inner` has `outer` too. */
export function isLoadedWith(outer: RulesFile, inner: RulesFile): boolean {
  return outer.scope === '.' || isAtOrBelow(outer.scope, inner.scope);
}

/** A setting's values, from each file of the agent's settings that has it. */
export function settingValues(scan: HarnessScan, key: string | undefined): unknown[] {
  if (!key) return [];
  return scan.profile.registration.flatMap((file) => settingsIfReadable(file, scan.text(file))?.[key] ?? []);
}

/** Where a file of the project really is. Nothing if it is not there, or if a link leads out. */
export function realPathOf(scan: HarnessScan, file: string): string | undefined {
  const real = scan.resolveInside(file);
  return real && path.relative(scan.root, real);
}

/** The files that an agent CLI finds by itself, outermost first. What they import is not among them. */
export async function rulesFoundBy(scan: HarnessScan): Promise<RulesFile[]> {
  const facts = cliFactsOf(scan.profile);
  const profile = profileInEffect(await loadProfile(scan.profile.name), scan.files);
  const globs = settingValues(scan, facts.rules?.excludes_key).filter((glob) => glob && typeof glob === 'string');
  const isExcluded = picomatch(globs.map(String), { dot: true });
  const scopeOf = (file: string) => subfolderOf(profile, file) ?? '.';
  const isFound = (file: string) => {
    if (facts.chosen_rules && isAtOrBelow(facts.chosen_rules.dir, file)) return false;
    if (isHiddenRules(profile, scan, file) || isExcluded(path.resolve(scan.dir, file))) return false;
    // The scan also lists what the rules import. For an agent with no imports, the rest is what its settings name.
    return definesComponent(profile, file) || !facts.reads_imports;
  };
  const depth = ({ scope }: RulesFile) => (scope === '.' ? 0 : relativeAncestorsOf(scope).length + 1);
  return scan
    .nonEmptyMembers('system_rules')
    .filter(isFound)
    .map((file) => {
      const text = scan.text(file);
      const isConditional = isInPlaces(facts.rule_folders, file) && /^paths:/m.test(frontMatterText(text));
      return { file, real: realPathOf(scan, file) ?? file, text, scope: scopeOf(file), isConditional };
    })
    .sort((a, b) => depth(a) - depth(b) || Number(a.isConditional) - Number(b.isConditional));
}

export function frontMatterText(text: string): string {
  if (!text.startsWith('---')) return '';
  const lines = text.split('\n');
  const [first] = blocksOf(lines);
  return first?.kind === 'front_matter' ? lines.slice(0, first.end).join('\n') : '';
}
