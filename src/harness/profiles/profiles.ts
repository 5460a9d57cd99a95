// A profile says where one kind of agent keeps each component. This folder loads profiles, and finds the ones that
// fit a workspace.

import { existsSync } from 'node:fs';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { CLI_NAMES, isCliName } from '../../config/agent-clis.js';
import { InputError } from '../../support/errors.js';
import { readDocument } from '../../support/files/document.js';
import { displayPath, isAtOrBelow, relativeAncestorsOf } from '../../support/files/files.js';
import { coerceToSchema, Schema } from '../../support/formats/schema.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { didYouMean } from '../../support/text/text.js';
import { COMPONENTS, type Component, REGISTRATION_FILES } from '../components.js';
import { builtInProfile, cliFacts, cliFactsOf } from './cli-facts.js';

export const PROFILE_NAMES = ['generic', 'hermes', 'openclaw', ...CLI_NAMES, 'nexau'] as const;

const place = {
  type: 'string',
  pattern: '^(?!/)(?!(.*/)?\\.\\.(/|$)).+',
  description: 'Inside the workspace.',
} as const;
const places = { type: 'array', items: place } as const;
const oneOrMore = { anyOf: [place, places] } as const;

const check = {
  type: 'object',
  properties: {
    files: { ...places, description: 'Any of these makes the component present.' },
    dir: oneOrMore,
    extensions: { type: 'array', items: { type: 'string' }, description: 'The files in dir that count.' },
    indicator: { ...oneOrMore, description: 'The file that makes a folder in dir count.' },
    required: { type: 'boolean' },
    weight: { type: 'number', minimum: 0, description: 'By default, 2 if required and 1 if not.' },
  },
} as const;

export const profileSchema = {
  title: 'A profile: where one kind of agent keeps its components',
  type: 'object',
  required: ['check'],
  properties: {
    name: { type: 'string' },
    description: { type: 'string' },
    registration: { ...places, description: 'By default, code_agent.yaml and agent.yaml.' },
    nested: { ...places, description: 'Those of the files and folders below that also count in any subfolder.' },
    check: {
      type: 'object',
      minProperties: 1,
      additionalProperties: false,
      properties: {
        system_rules: check,
        tool_descriptions: check,
        tool_implementations: check,
        middleware: check,
        skills: check,
        sub_agents: check,
        long_term_memory: check,
      },
    },
  },
} as const;

const profileFormat = new Schema<FromSchema<typeof profileSchema>>(profileSchema);

export interface ComponentCheck {
  files: string[];
  dirs: string[];
  extensions: string[];
  indicators: string[];
  required: boolean;
  weight: number;
}

export interface Profile {
  name: string;
  registration: string[];
  /** The places that also count in any subfolder. */
  nested?: string[];
  check: Partial<Record<Component, ComponentCheck>>;
}

export async function loadProfile(nameOrFile: string): Promise<Profile> {
  const isBuiltIn = PROFILE_NAMES.some((name) => name === nameOrFile);
  const file = path.resolve(nameOrFile);
  if (!isBuiltIn && !existsSync(file)) {
    const hint =
      didYouMean(nameOrFile, PROFILE_NAMES) ?? `Name a profile file, or one of: ${PROFILE_NAMES.join(', ')}.`;
    throw new InputError(`There is no profile ${nameOrFile}. ${hint}`);
  }
  const shown = displayPath(file);
  const written = isBuiltIn
    ? (builtInProfile(nameOrFile) as FromSchema<typeof profileSchema>)
    : profileFormat.parse(coerceToSchema(parseYaml(await readDocument(file), shown), profileSchema), shown);
  const tidy = (given: string | string[] = []) => [given].flat().map((each) => path.posix.join(each, '.'));
  const checks = Object.entries(written.check).map(
    ([component, { files, dir, extensions = [], indicator, required = false, weight }]) => [
      component,
      {
        files: tidy(files),
        dirs: tidy(dir),
        extensions,
        indicators: tidy(indicator),
        required,
        weight: weight ?? (required ? 2 : 1),
      },
    ],
  );
  const registration = tidy(written.registration ?? REGISTRATION_FILES);
  const nested = written.nested && { nested: tidy(written.nested) };
  return { name: written.name ?? path.parse(file).name, registration, ...nested, check: Object.fromEntries(checks) };
}

type Marker = [file: string, profile: (typeof PROFILE_NAMES)[number]];

const LAYOUT_MARKERS: Marker[] = [
  ['.openclaw', 'openclaw'],
  ['IDENTITY.md', 'openclaw'],
  ['.hermes', 'hermes'],
  ['systemprompt.md', 'generic'],
  ['tool_descriptions', 'generic'],
  ['SOUL.md', 'generic'],
  ['LongTermMEMORY.md', 'generic'],
  ['sub_agents', 'generic'],
];

/** The first that is there decides. A HARNESS.md layout comes before the agents that only add a rules file. */
function markersInOrder(): Marker[] {
  const ofClis = CLI_NAMES.flatMap((name) => cliFacts(name).marks.map((file): Marker => [file, name]));
  const isRules = ([file]: Marker) => file.endsWith('.md');
  return [
    ...REGISTRATION_FILES.map((file): Marker => [file, 'generic']),
    ...ofClis.filter((mark) => !isRules(mark)),
    ...LAYOUT_MARKERS,
    ...ofClis.filter(isRules).sort(([a], [b]) => a.localeCompare(b)),
  ];
}

/** The first sign in a folder that it has files for this agent CLI. */
export function cliMarkerIn(dir: string, profile: { name: string }): string | undefined {
  return cliFactsOf(profile).marks?.find((mark) => existsSync(path.join(dir, mark)));
}

async function firstMarkerIn(dir: string): Promise<Marker | undefined> {
  const [first, ...others] = markersInOrder().filter(([file]) => existsSync(path.join(dir, file)));
  const ofCli = others.find(([, name]) => isCliName(name));
  // Many programs have a file of this name.
  if (first?.[0] !== 'agent.yaml' || !ofCli) return first;
  return /^(system_prompt|middlewares|llm_config):/m.test(await readDocument(path.join(dir, first[0]))) ? first : ofCli;
}

export async function detectProfile(dir: string): Promise<{ profile: Profile; reason: string; mark?: string }> {
  const [mark, name = 'generic'] = (await firstMarkerIn(dir)) ?? [];
  if (mark && REGISTRATION_FILES.includes(mark)) {
    const key = /^(llm_config|tracers):/m.exec(await readDocument(path.join(dir, mark)))?.[1];
    if (key) return { profile: await loadProfile('nexau'), mark, reason: `${mark} has ${key}` };
  }
  return { profile: await loadProfile(name), mark, reason: mark ? `it has ${mark}` : 'no other fits' };
}

/** By the path alone, so that a deleted file has one too. Whatever lies in a component's folder belongs to it. */
export function componentIn(profile: Profile, file: string): Component | undefined {
  return componentAtTop(profile, pathFromSubfolder(profile, file));
}

/** The subfolder whose own harness file this is: `packages/api` for `packages/api/CLAUDE.md`. */
export function subfolderOf(profile: Profile, file: string): string | undefined {
  const folder = subfolderHolding(profile.nested ?? [], file);
  return folder && !componentAtTop(profile, file) ? folder : undefined;
}

/** The highest subfolder that has `file` in one of these places. */
export function subfolderHolding(places: readonly string[], file: string): string | undefined {
  // This is asked of every file in a repository, and nearly all end here.
  if (!places.some((place) => file.includes(place))) return undefined;
  return relativeAncestorsOf(file).find((folder) => places.some((place) => isAtOrBelow(`${folder}/${place}`, file)));
}

/** A subfolder's harness file by its path from that subfolder, and any other as it is. */
export function pathFromSubfolder(profile: Profile, file: string): string {
  const folder = subfolderOf(profile, file);
  return folder ? file.slice(folder.length + 1) : file;
}

function componentAtTop({ check }: Profile, file: string): Component | undefined {
  return (
    COMPONENTS.find((component) => check[component]?.files.includes(file)) ??
    COMPONENTS.find((component) => check[component]?.dirs.some((dir) => dir !== file && isAtOrBelow(dir, file)))
  );
}

export function isRegistration({ registration }: Profile, file: string): boolean {
  return registration.includes(file);
}
