import path from 'node:path';
import { isAtOrBelow } from '../../support/files/files.js';
import type { Component } from '../components.js';
import type { LayoutSpec } from '../harness.js';
import { isInFolders, pathBelow } from '../paths.js';
import { cliFactsOf, factOfEveryCli } from '../profiles/cli-facts.js';
import { componentIn, type Profile, pathFromSubfolder } from '../profiles/profiles.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { listedFiles, rulePatterns, rulesMatching } from './listed-files.js';
import { agentRulesNamedIn, helperFilesOf, isCodeFile, mentionTest, rulesImportsIn, textToSearch } from './mentions.js';
import { componentByName, isHiddenRules, readsImports } from './places.js';
import { type AgentSettings, hooksAndServersIn } from './settings.js';

/** Every file that the agent would read, with the component that it is read as. */
export function externalRolesOf(
  files: Snapshot,
  spec: LayoutSpec,
  settings: ReadonlyMap<string, AgentSettings>,
): Map<string, Component> {
  const { profile, command } = spec;
  const all = [...files.keys()];
  const roles = new Map<string, Component>();
  const assign = (file: string, component: Component | undefined) => {
    if (component && files.has(file) && !roles.has(file)) roles.set(file, component);
  };
  const usual = (file: string) => componentIn(profile, file) ?? componentByName(file);

  const reached = command === undefined ? [] : filesReachedFrom(command, files, all);
  // A program that is installed elsewhere may read anything.
  const isOpaque = command !== undefined && !reached.some(isCodeFile);
  for (const file of isOpaque && (spec.is_whole || spec.is_assumed) ? all : reached) assign(file, usual(file));

  const { script_folders: scriptFolders, chosen_rules: chosen } = cliFactsOf(profile);
  const isPassedOver = (file: string) =>
    isInFolders(scriptFolders, file) ||
    isHiddenRules(profile, files, file) ||
    (chosen && isInFolders([chosen.dir], file) && !settings.get(chosen.file)?.[chosen.key]);
  const members = spec.is_assumed ? [] : all.filter((file) => definesComponent(profile, file) && !isPassedOver(file));
  for (const file of members) {
    const component = componentIn(profile, file);
    const { indicators = [] } = (component && profile.check[component]) ?? {};
    const folder = indicators.includes(path.posix.basename(file)) ? path.posix.dirname(file) : file;
    for (const each of all) if (isAtOrBelow(folder, each)) assign(each, component);
  }
  // A map's loop also visits what is added to it on the way.
  for (const [file, component] of readsImports(spec) ? roles : []) {
    if (component !== 'system_rules') continue;
    for (const imported of rulesImportsIn(file, fileText(files, file) ?? '')) assign(imported, component);
  }
  for (const file of rulesMatching(rulePatterns(profile, settings), all)) assign(file, 'system_rules');
  assign(cliFactsOf(profile).listed_files?.packages?.file ?? '', 'middleware');
  for (const { file, component } of listedFiles(profile, settings)) assign(file, component);
  for (const { paths, component } of hooksAndServersIn(settings)) {
    const named = all.filter((file) => paths.includes(file));
    const helpers = all.filter((file) => isInFolders(scriptFolders, file));
    const source = named.map((file) => fileText(files, file)).join('\n');
    for (const file of [...named, ...filesReachedFrom(source, files, helpers)]) assign(file, component);
  }
  for (const [file, component] of roles) {
    // What the rules point to is read on demand, as a skill is.
    for (const each of helperFilesOf(file, textToSearch(files.get(file))))
      assign(each, component === 'system_rules' ? 'skills' : component);
    if (component === 'system_rules' && readsImports(spec))
      for (const each of agentRulesNamedIn(file, fileText(files, file) ?? '')) assign(each, 'skills');
  }
  return roles;
}

/** Whether a file stands for one of its component by itself: a rules file, say, or a skill's SKILL.md. */
export function definesComponent(profile: Profile, anywhere: string): boolean {
  const file = pathFromSubfolder(profile, anywhere);
  const component = componentIn(profile, file);
  const check = component && profile.check[component];
  if (!check) return false;
  const { files, dirs, extensions, indicators } = check;
  if (files.includes(file)) return true;
  if (isInFolders(cliFactsOf(profile).module_folders, file)) return isAutoLoadedModule(profile, file);
  if (indicators.length === 0) return extensions.length === 0 || extensions.some((ending) => file.endsWith(ending));
  const { commands } = cliFactsOf(profile);
  if (commands && isInFolders(commands.dirs, file)) return file.endsWith(commands.extension);
  return indicators.includes(path.posix.basename(file)) && !dirs.includes(path.posix.dirname(file));
}

/** Whether the agent imports a file that it finds by looking. */
export function isAutoLoadedModule(profile: { name: string }, file: string): boolean {
  return /\.[jt]s$/.test(file) && Boolean(cliFactsOf(profile).module_folders?.includes(path.posix.dirname(file)));
}

/** What code loads cannot be known without running it, so it is taken to use each file that it mentions. */
function filesReachedFrom(start: string, files: Snapshot, among: readonly string[]): string[] {
  const reached = new Set<string>();
  const texts = [start];
  const scriptFolders = factOfEveryCli('script_folders');
  // To name the folder that holds every hook is to name none of them.
  const nameOf = (file: string) => pathBelow(scriptFolders, file);
  for (const text of texts) {
    const isMentioned = mentionTest(text);
    for (const file of among) {
      if (reached.has(file) || !isMentioned(nameOf(file))) continue;
      reached.add(file);
      texts.push(textToSearch(files.get(file)));
    }
  }
  return [...reached];
}
