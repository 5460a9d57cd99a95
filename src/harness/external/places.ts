import path from 'node:path';
import { isChangelog, isReadme } from '../../support/files/project-files.js';
import { valueAt } from '../../support/formats/schema.js';
import type { Component } from '../components.js';
import type { LayoutSpec } from '../harness.js';
import { isInFolders, isInPlaces } from '../paths.js';
import { cliFactsOf, factOfEveryCli } from '../profiles/cli-facts.js';
import { componentIn, isRegistration, type Profile, subfolderOf } from '../profiles/profiles.js';
import { fileText, isHarnessPath, type Snapshot } from '../snapshot.js';
import { withListedPlaces } from './listed-files.js';
import { isCodeFile, isPromptFile } from './mentions.js';
import { settingsIfReadable } from './settings.js';

const PRIVATE = /(^|\/)(\.ahe|\.envrc|\.npmrc|\.netrc|\.ssh|\.venv|\.\w+_cache|[^/]*\.(log|env))(\/|$)|^ahe\.yaml$/i;

let privatePlaces: string[] | undefined;

/** Whether a file can be part of an external agent's harness at all. Agents keep logins among the files that a team shares. */
export function canBeHarnessFile(file: string): boolean {
  privatePlaces ??= [...factOfEveryCli('private'), ...factOfEveryCli('local')].map((place) => place.toLowerCase());
  return isHarnessPath(file) && !PRIVATE.test(file) && !isInPlaces(privatePlaces, file.toLowerCase());
}

export function profilePaths({ registration, check }: Profile): string[] {
  return [...registration, ...Object.values(check).flatMap(({ files, dirs }) => [...files, ...dirs])];
}

export function isInProfile(profile: Profile, file: string): boolean {
  return componentIn(profile, file) !== undefined || isRegistration(profile, file);
}

/** To the other agents, `@path` is only text. */
export function readsImports({ profile }: LayoutSpec): boolean {
  return cliFactsOf(profile).reads_imports ?? false;
}

export function fallbackRulesOf(profile: { name: string }): string[] {
  return cliFactsOf(profile).fallback_rules?.files ?? [];
}

/** With the rules that the agent falls back on among its own. */
export function withFallbackRules(profile: Profile): Profile {
  return withRules(profile, fallbackRulesOf(profile));
}

function withRules(profile: Profile, names: readonly string[]): Profile {
  const rules = profile.check.system_rules;
  const added = names.filter((name) => !rules?.files.includes(name));
  if (added.length === 0 || !rules) return profile;
  return {
    ...profile,
    nested: profile.nested && [...profile.nested, ...added],
    check: { ...profile.check, system_rules: { ...rules, files: [...rules.files, ...added] } },
  };
}

/** The names under which the settings have it look for rules too. A README among them stays the project's own. */
export function namedRulesOf(profile: { name: string }, files: Partial<Pick<Snapshot, 'get'>>): string[] {
  const { file = '', key = '' } = cliFactsOf(profile).named_rules ?? {};
  const content = files.get?.(file);
  if (!content) return [];
  const settings = settingsIfReadable(file, fileText(new Map([[file, content]]), file) ?? '');
  return [valueAt(settings, key.split('.'))]
    .flat()
    .flatMap((name) => (typeof name === 'string' ? path.posix.normalize(name.trim()) : []))
    .filter(
      (name) => !/^(\/|\.\.?(\/|$))|\/$/.test(name) && canBeHarnessFile(name) && !isReadme(name) && !isChangelog(name),
    );
}

/** An agent falls back only in a project that has none of its preferred rules at the top. */
export function profileInEffect(profile: Profile, files: Pick<Snapshot, 'has'> & Partial<Snapshot>): Profile {
  const listed = files instanceof Map ? withListedPlaces(profile, files) : profile;
  const named = withRules(listed, namedRulesOf(profile, files));
  return hasPreferredRules(profile, files) ? named : withFallbackRules(named);
}

export function hasPreferredRules(profile: { name: string }, files: Pick<Snapshot, 'has'>, folder = '.'): boolean {
  const preferred = cliFactsOf(profile).fallback_rules?.unless ?? [];
  return preferred.some((file) => files.has(path.posix.join(folder, file)));
}

/** The rules file beside this one that the agent reads in its place, if the project has it. */
export function overrideOf(profile: { name: string }, files: Pick<Snapshot, 'has'>, file: string): string | undefined {
  const { dir, base } = path.posix.parse(file);
  const [, name] = Object.entries(cliFactsOf(profile).overrides ?? {}).find(([each]) => each === base) ?? [];
  const override = name && path.posix.join(dir, name);
  return override && files.has(override) ? override : undefined;
}

/** Whether the agent reads another rules file of the same folder in place of this one. */
export function isHiddenRules(profile: Profile, files: Pick<Snapshot, 'has'>, file: string): boolean {
  const isFallback = fallbackRulesOf(profile).includes(path.posix.basename(file));
  if (isFallback) return hasPreferredRules(profile, files, subfolderOf(profile, file));
  return overrideOf(profile, files, file) !== undefined;
}

/** For a file of a command agent that its profile has no place for. The agent's own loop counts as middleware. */
export function componentByName(file: string): Component {
  const says = (word: string) => new RegExp(`(^|[^a-z])${word}`, 'i').test(file);
  if (says('skill') || path.posix.basename(file) === 'SKILL.md') return 'skills';
  if (says('sub[_-]?agent')) return 'sub_agents';
  if (says('tool')) return isCodeFile(file) ? 'tool_implementations' : 'tool_descriptions';
  if (!isPromptFile(file)) return 'middleware';
  return says('(memor|lesson|experience)') ? 'long_term_memory' : 'system_rules';
}

/** Whether a file allows and forbids commands. */
export function isPolicyFile(file: string): boolean {
  return isInFolders(factOfEveryCli('policy_folders'), file);
}
