// Which files of a task's checkout are an agent's harness, and what takes their place.

import { RULES_FILES } from '../../harness/components.js';
import { isCodeFile, isPromptFile, rulesImportsIn } from '../../harness/external/mentions.js';
import {
  fallbackRulesOf,
  isInProfile,
  profileInEffect,
  profilePaths,
  readsImports,
  withFallbackRules,
} from '../../harness/external/places.js';
import type { CheckoutShare, LayoutSpec } from '../../harness/harness.js';
import { cliFactsOf } from '../../harness/profiles/cli-facts.js';
import { componentIn, type Profile } from '../../harness/profiles/profiles.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { isChangelog, isReadme } from '../../support/files/project-files.js';

/** Files and folders of a checkout, from its top. */
export interface HarnessPaths {
  top: string[];
  /** These also count in any subfolder. */
  nested: string[];
}

/** Whatever a checkout has in the places is removed, and the files are written at their own paths. */
export interface Placement extends HarnessPaths {
  files: Snapshot;
  /** Nested places that the agent does not load with this harness, so the checkout keeps what it has there. */
  notLoaded?: string[];
}

export function checkoutShareOf(tasks: readonly { isCheckout?: boolean }[]): CheckoutShare {
  const marked = tasks.filter(({ isCheckout }) => isCheckout).length;
  return marked === 0 ? 'none' : marked === tasks.length ? 'all' : 'some';
}

/** Every place that an external agent could load from, whichever of them its harness fills. */
export function placesLoadedBy(spec: LayoutSpec): HarnessPaths {
  const profile = withFallbackRules(profileInProject(spec));
  const { local = [] } = cliFactsOf(profile);
  return {
    top: [...profilePaths(profile), ...local],
    nested: [...(profile.nested ?? []), ...local.filter(isPromptFile)],
  };
}

/** In an agent's own folder, `tools/` and `middleware/` hold its code. In a project they may hold the source. */
function profileInProject({ profile, is_whole }: LayoutSpec): Profile {
  if (!is_whole) return profile;
  const inProject = structuredClone(profile);
  for (const check of [inProject.check.tool_implementations, inProject.check.middleware])
    if (check) check.dirs = check.dirs.filter((dir) => dir.startsWith('.'));
  return inProject;
}

/**
 * A hook or server may run the project's own program, and the rules may import its README or changelog.
 * Today's version could hold or describe a task's fix, or break its build.
 */
export function isProjectFile(file: string): boolean {
  if (isCodeFile(file)) return /^(?!\.)(lib|(.*\/)?src)\//.test(file);
  return !file.startsWith('.') && (isReadme(file) || isChangelog(file));
}

export function externalPlacement(spec: LayoutSpec, harness: Snapshot, fixedFiles: readonly string[] = []): Placement {
  const { top, nested } = placesLoadedBy({ ...spec, profile: profileInEffect(spec.profile, harness) });
  const profile = profileInEffect(profileInProject(spec), harness);
  // The rest of an agent's own folder, such as its program, has no path in the project.
  const isReplaced = (file: string) =>
    isInProfile(profile, file) || !(spec.is_whole || isProjectFile(file) || fixedFiles.includes(file));
  const files = new Map([...harness].filter(([file]) => isReplaced(file)));
  // Otherwise the checkout's copy would stand in for an imported file that the harness has lost.
  const lost = readsImports(spec) ? rulesOf(files, profile).filter((file) => !files.has(file) && isReplaced(file)) : [];
  // Beside a CLAUDE.md at the top, an AGENTS.md in a subfolder is just a file of the project.
  const notLoaded = fallbackRulesOf(profile).filter((place) => !isInProfile(profile, place));
  return { files, top: [...top, ...lost], nested, notLoaded };
}

/** With all that they import, whether or not it is there. */
function rulesOf(files: Snapshot, profile: Profile): string[] {
  const rules = new Set([...files.keys()].filter((file) => componentIn(profile, file) === 'system_rules'));
  for (const file of rules)
    for (const imported of rulesImportsIn(file, fileText(files, file) ?? '')) rules.add(imported);
  return [...rules];
}

/**
 * The built-in agent loads nothing from a checkout, but its model may open a rules file that it sees there.
 * Folders such as `tools/` and `middleware/` are left alone, as a project may keep its source in them.
 */
export function builtInPlacement(harness: Snapshot): Placement {
  const top = RULES_FILES.filter((file) => file !== 'systemprompt.md');
  return { files: new Map([...harness].filter(([file]) => top.includes(file))), top, nested: [] };
}
