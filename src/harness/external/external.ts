// The harness of an external agent, which is an agent CLI or a command. Its files lie among those of a project, so
// this folder collects them by the agent's profile, and works out what the agent uses each one for.

import { isDeepStrictEqual } from 'node:util';
import { renderPrompt } from '../../support/assets.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { bullets, fenced, substitute } from '../../support/text/text.js';
import type { Component } from '../components.js';
import { treeAt, treeOnDisk } from '../file-tree.js';
import type { CheckoutShare, Layout, LayoutSpec } from '../harness.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import { componentIn } from '../profiles/profiles.js';
import { requireFolder, type Snapshot } from '../snapshot.js';
import { COMPONENT_GROUPS, type ComponentGroup } from '../swap-components.js';
import { requireText } from '../text-files.js';
import { collectHarnessFiles } from './collect.js';
import { outlineExternalHarness } from './outline.js';
import { canBeHarnessFile, componentByName, isInProfile, profilePaths } from './places.js';
import { type AgentSettings, componentOfKey, readableSettings, writeSettings } from './settings.js';
import { syntaxFaults } from './syntax-check.js';

/** The layout of an agent that is a program of its own. Its profile says which files are which component. */
export function externalLayout(spec: LayoutSpec): Layout {
  const { profile, is_whole: isWhole = false } = spec;
  return {
    spec,
    async read(dir, { edits, known } = {}) {
      await requireFolder(dir);
      return requireText(await collectHarnessFiles(treeOnDisk(dir, edits), spec, known), dir);
    },
    readAt: (dir, commit) => collectHarnessFiles(treeAt(dir, commit), spec),
    covers: (_dir, folder) => isWhole || profilePaths(profile).some((place) => isAtOrBelow(place, folder)),
    admits: (file) => canBeHarnessFile(file) && (isInProfile(profile, file) || (isWhole && !file.startsWith('.'))),
    async load(files) {
      const outline = outlineExternalHarness(files, spec);
      return { ...outline, toleratedFaults: [...outline.toleratedFaults, ...(await syntaxFaults(outline))] };
    },
    withComponentsFrom: (group, source, target) => withExternalComponentsFrom(spec, group, source, target),
    guide: (checkouts) => ({ text: guideText(spec, checkouts), library: new Map() }),
  };
}

function guideText(spec: LayoutSpec, checkouts: CheckoutShare): string {
  const tasks = renderPrompt(`evolver/tasks-${tasksPrompt(spec, checkouts)}`);
  const { guide } = cliFactsOf(spec.profile);
  if (guide && spec.command === undefined)
    return substitute(guide, (name) => (name === 'tasks' ? tasks : undefined)).trim();
  const places = Object.entries(spec.profile.check).map(
    ([component, { files, dirs }]) => `${component}: ${[...files, ...dirs.map((dir) => `${dir}/`)].join(', ')}`,
  );
  return renderPrompt('evolver/guide-command', {
    command: fenced(spec.command ?? ''),
    places: bullets(places),
    tasks,
    new_files: spec.is_whole ? 'anywhere in the workspace' : 'only in those places',
  });
}

function tasksPrompt({ command, is_assumed }: LayoutSpec, checkouts: CheckoutShare): string {
  if (command !== undefined) return is_assumed || checkouts === 'none' ? 'command-others' : 'command-checkouts';
  return { all: 'checkouts', some: 'mixed', none: 'others' }[checkouts];
}

function withExternalComponentsFrom(
  spec: LayoutSpec,
  group: ComponentGroup,
  source: Snapshot,
  target: Snapshot,
): Snapshot {
  const components: readonly Component[] = COMPONENT_GROUPS[group].components;
  const filesOfPart = (files: Snapshot) => {
    const { roles, registrations } = outlineExternalHarness(files, spec);
    const roleOf = (file: string) => roles.get(file) ?? componentIn(spec.profile, file) ?? componentByName(file);
    return new Map([...files].filter(([file]) => !registrations.includes(file) && components.includes(roleOf(file))));
  };
  const replaced = filesOfPart(target);
  const files = new Map([...[...target].filter(([file]) => !replaced.has(file)), ...filesOfPart(source)]);
  if (spec.is_assumed) return files;

  const [given, own] = [readableSettings(source, spec.profile), readableSettings(target, spec.profile)];
  const entries = (settings: AgentSettings = {}, isOfPart: boolean) =>
    Object.entries(settings).filter(([key]) => components.includes(componentOfKey(key)) === isOfPart);
  for (const file of new Set([...given.keys(), ...own.keys()])) {
    const merged = Object.fromEntries([...entries(own.get(file), false), ...entries(given.get(file), true)]);
    const isAs = (settings: AgentSettings = {}) => isDeepStrictEqual(merged, { ...settings });
    if (isAs(own.get(file))) continue;
    const content = isAs(given.get(file)) ? source.get(file) : Buffer.from(writeSettings(file, merged));
    if (content) files.set(file, content);
    else files.delete(file);
  }
  return files;
}
