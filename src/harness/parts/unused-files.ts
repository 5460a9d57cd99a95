import { componentOf } from '../components.js';
import { helperFilesOf } from '../external/mentions.js';
import { isPolicyFile } from '../external/places.js';
import type { HarnessOutline } from '../harness.js';
import { isInPlaces } from '../paths.js';
import { factOfEveryCli } from '../profiles/cli-facts.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { type Member, withLoadedFiles } from './members/member.js';
import type { HarnessContents } from './part.js';
import type { PassageRule } from './rules/rules.js';

/**
 * The files that only the `rules` and `members` which go were using. `edited` is the harness without their lines.
 * A file outside the agent's folders may be the project's too, and always stays.
 */
export function unusedFiles(
  contents: HarnessContents,
  edited: Snapshot,
  rules: readonly PassageRule[],
  members: readonly Member[],
): string[] {
  const { outline } = contents;
  const unused = new Set(filesRemovedWith(contents, rules, members));
  if (unused.size === 0) return [];

  // What may be loaded is a wide guess, so a skill's own files stay only where something has their path.
  const ofSkills = new Set(
    members.flatMap(({ kind, own }) => (['skill', 'command', 'memory'].includes(kind) ? own : [])),
  );
  const definitions = members.flatMap(({ kind, file }) => (kind === 'middleware' ? [] : file));
  for (const { files } of remainingMembers(contents, members))
    for (const file of files) if (!ofSkills.has(file) && !definitions.includes(file)) unused.delete(file);
  const readers = [...outline.roles.keys(), ...outline.registrations].filter((file) => !unused.has(file));
  for (const reader of readers) {
    const text = fileText(edited, reader) ?? '';
    const named = [...unused].filter((file) => !definitions.includes(file) && text.includes(tailOf(file)));
    for (const file of withLoadedFiles(outline.files, named))
      if (!definitions.includes(file) && unused.delete(file)) readers.push(file);
  }
  return [...unused];
}

/** The files that go with these, unless something that stays still names them. */
export function filesRemovedWith(
  contents: HarnessContents,
  rules: readonly PassageRule[],
  members: readonly Member[],
): string[] {
  const { outline, passages } = contents;
  const used = new Set([
    ...withDelegates(members, contents.members).flatMap(({ files }) => files),
    ...rules.flatMap(({ passage, text }) => helperFilesOf(passage.file, text)),
  ]);
  if (used.size === 0) return [];
  const held = new Set([
    ...remainingMembers(contents, members).flatMap(({ own }) => own),
    ...[...outline.registrations, ...passages.map(({ file }) => file)],
    ...[...outline.roles].flatMap(([file, role]) => (role === 'system_rules' || isPolicyFile(file) ? file : [])),
  ]);
  for (const file of used)
    for (const helper of held.has(file) ? [] : helperFilesOf(file, fileText(outline.files, file) ?? ''))
      used.add(helper);
  return [...used].filter((file) => !held.has(file) && outline.roles.has(file) && isInAgentsPlace(file, outline));
}

function remainingMembers({ members }: HarnessContents, gone: readonly Member[]): Member[] {
  const left = members.filter(
    (member) => !gone.includes(member) && member.kind !== 'note' && !isStartedByAnother(member),
  );
  return withDelegates(left, members);
}

/** Only a sub-agent of the built-in agent can be. */
export function isStartedByAnother({ starts, entries }: Member): boolean {
  return starts !== undefined && entries === undefined;
}

function withDelegates(some: readonly Member[], all: readonly Member[]): Member[] {
  const reached = new Set(some);
  for (const { starts = [] } of reached)
    for (const file of starts)
      for (const other of all) if (other.file === file && isStartedByAnother(other)) reached.add(other);
  return [...reached];
}

function isInAgentsPlace(file: string, { spec, roles }: HarnessOutline): boolean {
  if (!spec) return componentOf(file) !== undefined;
  const isDefinition = spec.command !== undefined && ['skills', 'sub_agents'].includes(roles.get(file) ?? '');
  return isDefinition || isInPlaces(factOfEveryCli('folders'), file);
}

function tailOf(file: string): string {
  const steps = file.split('/');
  const skills = steps.lastIndexOf('skills');
  return steps.slice(skills >= 0 && skills < steps.length - 2 ? skills + 1 : -2).join('/');
}
