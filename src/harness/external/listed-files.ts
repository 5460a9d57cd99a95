// The files that an agent's settings list by path: rules, folders of skills, plugins and prompts.

import path from 'node:path';
import picomatch from 'picomatch';
import { isChangelog, isReadme } from '../../support/files/project-files.js';
import { isRecord, valueAt } from '../../support/formats/schema.js';
import type { Component } from '../components.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import type { Profile } from '../profiles/profiles.js';
import type { Snapshot } from '../snapshot.js';
import { isCodeFile, isRulesText } from './mentions.js';
import { type AgentSettings, componentOfKey, readableSettings } from './settings.js';

/** In a setting's text, this stands for that of a file, named from the settings' folder. */
export const FILE_REFERENCE = /\{file:([^}]+)\}/g;

type SettingsByFile = ReadonlyMap<string, AgentSettings>;
type Keys = (string | number)[];

/** A plugin or a prompt. */
export interface ListedFile {
  file: string;
  component: Component;
  /** The settings that name it, and where. */
  by: string;
  keys: Keys;
}

/** From the project's top, unless it is a URL or leads out of the project. */
export function pathInProject(written: string, folder = '.'): string | undefined {
  const place = path.posix.join(folder, written).replace(/\/$/, '');
  return /^[/~]|:\/\//.test(written) || /^\.\.?(\/|$)/.test(place) ? undefined : place;
}

/** The paths and globs of the further rules. */
export function rulePatterns(profile: { name: string }, settings: SettingsByFile): string[] {
  return pathsUnder(cliFactsOf(profile).listed_files?.rules, settings);
}

/** Only prose counts. Another file that is listed, such as package.json, stays the project's own. */
export function rulesMatching(patterns: readonly string[], files: Iterable<string>): string[] {
  const prose = patterns.length > 0 ? [...files].filter(isRulesText).sort() : [];
  const matches = patterns.flatMap((pattern) => {
    const isMatch = picomatch(pattern, { dot: true, nonegate: true });
    return prose.filter((file) => isMatch(file));
  });
  return [...new Set(matches)];
}

export function listedFiles(profile: { name: string }, settings: SettingsByFile): ListedFile[] {
  const { modules, prompts = [] } = cliFactsOf(profile).listed_files ?? {};
  return [...settings].flatMap(([by, content]) => {
    const listed = (written: string, component: Component, keys: Keys) => {
      const file = pathInProject(written, path.posix.dirname(by));
      return file ? { file, component, by, keys } : [];
    };
    const plugins = listUnder(modules, content).flatMap((entry, index) => {
      // An entry may come with its options. Any that is no path names a package.
      const written = String([entry].flat()[0]);
      return written.startsWith('.') && isCodeFile(written)
        ? listed(written, 'middleware', [modules ?? '', index])
        : [];
    });
    const texts = prompts
      .flatMap((key) => stringsIn(content[key], [key]))
      .filter(({ keys }) => keys.length === 3)
      .flatMap(({ text, keys }) =>
        [...text.matchAll(FILE_REFERENCE)].flatMap(([, written = '']) =>
          isRulesText(written) ? listed(written, componentOfKey(String(keys[0])), keys) : [],
        ),
      );
    return [...plugins, ...texts];
  });
}

/** With the rules and the folders of skills that the settings add. A README among them stays the project's own. */
export function withListedPlaces(profile: Profile, files: Snapshot): Profile {
  const { system_rules: rules, skills } = profile.check;
  const facts = cliFactsOf(profile).listed_files;
  if (!facts || !rules || !skills) return profile;
  const settings = readableSettings(files, profile);
  const added = rulesMatching(rulePatterns(profile, settings), files.keys()).filter(
    (file) => !isReadme(file) && !isChangelog(file),
  );
  // A folder with another name may hold the project's source too.
  const folders = pathsUnder(facts.skills, settings).filter((folder) => /skill[^/]*$/i.test(folder));
  const check = {
    ...profile.check,
    system_rules: { ...rules, files: [...new Set([...rules.files, ...added])] },
    skills: { ...skills, dirs: [...new Set([...skills.dirs, ...folders])] },
  };
  return { ...profile, check };
}

function pathsUnder(key: string | undefined, settings: SettingsByFile): string[] {
  const entries = [...settings.values()].flatMap((content) => listUnder(key, content));
  return entries.flatMap((entry) => (typeof entry === 'string' && pathInProject(entry)) || []);
}

function listUnder(key: string | undefined, settings: AgentSettings): unknown[] {
  const value = key && valueAt(settings, key.split('.'));
  return Array.isArray(value) ? value : [];
}

function stringsIn(value: unknown, keys: Keys): { text: string; keys: Keys }[] {
  if (typeof value === 'string') return [{ text: value, keys }];
  return isRecord(value) ? Object.entries(value).flatMap(([key, inner]) => stringsIn(inner, [...keys, key])) : [];
}
