// The parts of a harness that pruning never leaves out of a trial.

import { isRecord } from '../../support/formats/schema.js';
import { isCodeFile } from '../external/mentions.js';
import { isPolicyFile } from '../external/places.js';
import { isSettingsFile, settingsIfReadable } from '../external/settings.js';
import type { HarnessOutline } from '../harness.js';
import { PERMISSION_SECTION } from '../protect/permission-keys.js';
import { fileText } from '../snapshot.js';
import type { Member } from './members/member.js';
import { type Passage, type PassageRule, TEMPLATE_VARIABLE } from './rules/rules.js';

const OWN_VARIABLE = /\{\{\s*(date|working_directory)\s*\}\}/g;

export function permissionsOf({ files, registrations, roles }: HarnessOutline): { file: string; name: string }[] {
  const written = registrations.filter(isSettingsFile).flatMap((file) =>
    Object.entries(settingsIfReadable(file, fileText(files, file) ?? '') ?? {})
      .filter(([key]) => PERMISSION_SECTION.test(key))
      .flatMap(([key, value]) =>
        key.startsWith('permission') && isRecord(value) ? Object.entries(value) : [[key, value] as const],
      )
      .flatMap(([key, value]) =>
        [value]
          .flat()
          .map((each) => ({ file, name: `${key}: ${typeof each === 'string' ? each : JSON.stringify(each)}` })),
      ),
  );
  const policies = [...roles.keys()].filter((file) => isPolicyFile(file));
  return [...written, ...policies.map((file) => ({ file, name: file }))];
}

/** The rules that no trial can go without, each with the reason. */
export function fixedRules(passages: readonly Passage[], { spec }: HarnessOutline): Map<PassageRule, string> {
  const fixed = new Map<PassageRule, string>();
  const given = new Set<string>();
  for (const rule of passages.flatMap(({ rules }) => rules)) {
    const variables = spec ? [] : [...rule.text.matchAll(OWN_VARIABLE)].map(([, name = '']) => name);
    const isFilledIn = spec?.command !== undefined && TEMPLATE_VARIABLE.test(rule.text);
    if (isFilledIn || variables.some((name) => !given.has(name))) fixed.set(rule, 'it holds a template variable');
    for (const name of variables) given.add(name);
    const imported = rule.imports.filter((file) => passages.some((passage) => passage.file === file));
    if (imported.length > 0) fixed.set(rule, `it brings in ${imported.join(' and ')}, whose rules are measured`);
  }
  return fixed;
}

/** Trials in which the agent can do nothing would say nothing of the other parts. */
export function fixedTools(members: readonly Member[]): Member[] {
  const tools = members.filter(({ kind }) => kind === 'tool');
  const takesCommand = ({ offer }: Member) => /"(command|cmd)":\{/.test(JSON.stringify(offer));
  const shells = tools.filter((tool) => takesCommand(tool) && !tool.own[0]?.startsWith('ahe:'));
  const shell = shells.find(({ name }) => /shell|bash|exec|command|terminal/i.test(name)) ?? shells[0];
  return shell ? [shell] : tools;
}

/** The skills and sub-agents that a command or its program opens by name, and would fail without. */
export function namedByProgram(members: readonly Member[], { spec, roles, files }: HarnessOutline): Member[] {
  if (spec?.command === undefined) return [];
  const owned = new Set(members.flatMap(({ kind, own }) => (kind === 'note' ? [] : own)));
  const program = [...roles.keys()].filter((file) => !owned.has(file) && (isCodeFile(file) || isSettingsFile(file)));
  const source = [spec.command, ...program.map((file) => fileText(files, file))].join('\n');
  return members.filter(
    ({ kind, file }) =>
      ['skill', 'command', 'sub_agent'].includes(kind) &&
      source.includes(
        file
          .replace(/\/(SKILL\.md|config\.yaml|agent\.yaml)$/, '')
          .split('/')
          .slice(-2)
          .join('/'),
      ),
  );
}
