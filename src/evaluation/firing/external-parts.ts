import path from 'node:path';
import type { Component } from '../../harness/components.js';
import type { LayoutSpec, Outline } from '../../harness/layout.js';
import { importsIn, isCode } from '../../harness/outside/mentions.js';
import { profileInEffect, readsImports } from '../../harness/outside/places.js';
import { isMember } from '../../harness/outside/roles.js';
import { readableSettings, settingsIfReadable } from '../../harness/outside/settings.js';
import { componentIn, subfolderOf } from '../../harness/profile.js';
import { splitFrontMatter } from '../../harness/skill.js';
import { type Snapshot, textOf } from '../../harness/snapshot.js';
import { isAtOrBelow } from '../../support/files.js';
import { LAUNCH_KEYS, launchParts } from './launch-parts.js';
import { type Part, type Parts, withLoaded } from './parts.js';

/** The parts of a harness of Claude Code or Codex. Nothing for a command, which may do anything with its files. */
export function externalParts({ files, roles }: Outline, spec: LayoutSpec): Parts | undefined {
  if (spec.command !== undefined) return undefined;
  const profile = profileInEffect(spec.profile, files);
  const usedAs = (component: Component) => [...roles.keys()].filter((file) => roles.get(file) === component).sort();
  const members = (component: Component) =>
    usedAs(component).filter((file) => componentIn(profile, file) === component && isMember(profile, file));

  const rules = new Set(
    members('system_rules').filter((file) => !subfolderOf(profile, file) && !isForSomePaths(file, files)),
  );
  for (const file of readsImports(spec) ? rules : [])
    for (const imported of importsIn(file, textOf(files, file) ?? '')) rules.add(imported);
  const skills = members('skills').map((file) => skillPart(file, files));
  const notes = usedAs('skills').filter((file) => !skills.some((skill) => skill.files.includes(file)));
  const settings = readableSettings(files, profile);
  return {
    parts: [
      ...usedAs('system_rules').flatMap((file) => (rules.has(file) ? [] : rulePart(file, files))),
      ...skills,
      ...notes.map((file) => notePart(file, files)),
      ...members('sub_agents').map((file) => subAgentPart(file, files)),
      ...launchParts(settings, files, profile.name),
    ],
    rules: [...rules],
    settings: [...settings].flatMap(([file, content]) =>
      Object.entries(content).flatMap(([key, value]) => (LAUNCH_KEYS.includes(key) ? [] : { file, key, value })),
    ),
  };
}

function read(file: string, files: Snapshot) {
  const text = textOf(files, file) ?? '';
  const { name, description, body } = splitFrontMatter(text);
  return { name, description, body, frontMatter: text.slice(0, text.lastIndexOf(body)).trim() };
}

function isForSomePaths(file: string, files: Snapshot): boolean {
  return file.startsWith('.claude/rules/') && /^paths:/m.test(read(file, files).frontMatter);
}

function rulePart(file: string, files: Snapshot): Part {
  const { body, frontMatter } = read(file, files);
  return {
    ...{ id: file, name: file, description: `the rules in \`${file}\` are loaded`, files: [file] },
    ...{ offer: frontMatter, text: body },
    // Claude Code heads them "Contents of <path>:". Codex leaves it to the model to open them.
    sign: (evidence) => evidence.shows([`/${file}:\n\n`]) || evidence.touches([file]),
  };
}

/** A skill, or one of Claude Code's commands. */
function skillPart(file: string, files: Snapshot): Part {
  const { name: given, description, body, frontMatter } = read(file, files);
  const { dir, base, name: stem } = path.posix.parse(file);
  const hasFolder = base === 'SKILL.md';
  const name = hasFolder ? path.posix.basename(dir) : stem;
  const own = hasFolder ? [...files.keys()].filter((each) => isAtOrBelow(dir, each)) : [file];
  // A command in a folder is called as `folder:name`.
  const isThis = (asked: string) => [name, given].includes(asked.trim().split(/[:/]/).at(-1) || asked);
  return {
    ...{ id: file, name, description: `the ${hasFolder ? 'skill' : 'command'} \`${name}\` is read`, text: body },
    files: withLoaded(files, own),
    offer: [frontMatter, description || body.split('\n\n')[0]],
    sign: (evidence) => evidence.valuesOf(['Skill'], 'skill').some(isThis) || evidence.touches(own),
  };
}

/** A file that the rules or a skill point to. The project's own commands may run a script unseen. */
function notePart(file: string, files: Snapshot): Part {
  return {
    ...{ id: file, name: file, description: `\`${file}\` is ${isCode(file) ? 'run' : 'read'}` },
    files: withLoaded(files, [file]),
    text: isCode(file) ? undefined : textOf(files, file),
    sign: (evidence) => evidence.touches([file]) || (isCode(file) ? undefined : false),
  };
}

function subAgentPart(file: string, files: Snapshot): Part {
  const { name: given, offer, text } = definitionOf(file, files);
  const name = given || path.posix.parse(file).name;
  return {
    ...{ id: file, name, description: `the sub-agent \`${name}\` is used`, files: [file], offer, text },
    sign: (evidence) =>
      [
        ...evidence.valuesOf(['Agent', 'Task'], 'subagent_type'),
        ...evidence.valuesOf(['spawn_agent'], 'agent_type'),
      ].includes(name),
  };
}

function definitionOf(file: string, files: Snapshot): { name: string; offer: unknown; text: string } {
  if (!file.endsWith('.toml')) {
    const { name, frontMatter, body } = read(file, files);
    return { name, offer: frontMatter, text: body };
  }
  const { developer_instructions: text = '', ...offer } = settingsIfReadable(file, textOf(files, file) ?? '') ?? {};
  return { name: String(offer.name ?? ''), offer, text: String(text) };
}
