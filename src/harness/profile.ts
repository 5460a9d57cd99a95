import { existsSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { assetPath } from '../support/assets.js';
import { InputError } from '../support/errors.js';
import { readDocument } from '../support/faults.js';
import { displayPath, isAtOrBelow, isInside } from '../support/files.js';
import { asWritten, isRecord, Schema } from '../support/schema.js';
import { didYouMean } from '../support/text.js';
import { parseYaml } from '../support/yaml.js';
import { COMPONENTS, type Component, REGISTRATION_FILES } from './components.js';

export const PROFILE_NAMES = ['generic', 'hermes', 'openclaw', 'codex', 'claude-code', 'nexau'] as const;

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
  check: Partial<Record<Component, ComponentCheck>>;
}

export async function loadProfile(nameOrFile: string): Promise<Profile> {
  const isBuiltIn = PROFILE_NAMES.some((name) => name === nameOrFile);
  const file = isBuiltIn ? assetPath(`profiles/${nameOrFile}.yaml`) : path.resolve(nameOrFile);
  if (!existsSync(file)) {
    const hint =
      didYouMean(nameOrFile, PROFILE_NAMES) ?? `Name a profile file, or one of: ${PROFILE_NAMES.join(', ')}.`;
    throw new InputError(`There is no profile ${nameOrFile}. ${hint}`);
  }
  const parsed = parseYaml(await readDocument(file), displayPath(file));
  // Ours are checked by a test, which spares every command the cost of compiling the schema.
  const written = isBuiltIn
    ? (parsed as FromSchema<typeof profileSchema>)
    : profileFormat.parse(asWritten(parsed, profileSchema), displayPath(file));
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
  return { name: written.name ?? path.parse(file).name, registration, check: Object.fromEntries(checks) };
}

/** The first of these whose mark is there. A HARNESS.md layout comes before the agents that only add a rules file. */
const MARKS: [string, (typeof PROFILE_NAMES)[number]][] = [
  ['code_agent.yaml', 'generic'],
  ['agent.yaml', 'generic'],
  ['.claude', 'claude-code'],
  ['.codex', 'codex'],
  ['.agents', 'codex'],
  ['.openclaw', 'openclaw'],
  ['IDENTITY.md', 'openclaw'],
  ['.hermes', 'hermes'],
  ['systemprompt.md', 'generic'],
  ['tool_descriptions', 'generic'],
  ['SOUL.md', 'generic'],
  ['AGENTS.md', 'codex'],
  ['CLAUDE.md', 'claude-code'],
];

export async function detectProfile(dir: string): Promise<{ profile: Profile; reason: string }> {
  const [mark, name = 'generic'] = MARKS.find(([file]) => existsSync(path.join(dir, file))) ?? [];
  if (mark && REGISTRATION_FILES.includes(mark)) {
    const key = /^(llm_config|tracers):/m.exec(await readDocument(path.join(dir, mark)))?.[1];
    if (key) return { profile: await loadProfile('nexau'), reason: `${mark} has ${key}` };
  }
  return { profile: await loadProfile(name), reason: mark ? `it has ${mark}` : 'no other fits' };
}

/** By the path alone, so that a deleted file has one too. Whatever lies in a component's folder belongs to it. */
export function componentIn({ check }: Profile, file: string): Component | undefined {
  return (
    COMPONENTS.find((component) => check[component]?.files.includes(file)) ??
    COMPONENTS.find((component) => check[component]?.dirs.some((dir) => dir !== file && isAtOrBelow(dir, file)))
  );
}

export function isRegistration({ registration }: Profile, file: string): boolean {
  return registration.includes(file);
}

/** The keys of a registration, and of the entries in its lists, that name a file, folder or module. */
const REFERENCES: [section: string, keys: string[], Component][] = [
  ['system_prompt', [], 'system_rules'],
  ['tools', ['description_path', 'yaml_path'], 'tool_descriptions'],
  ['tools', ['binding'], 'tool_implementations'],
  ['middlewares', ['import'], 'middleware'],
  ['skills', [], 'skills'],
  ['sub_agents', ['config', 'config_path'], 'sub_agents'],
];
const MODULE_ENDINGS = ['.ts', '.js', '.mts', '.mjs', '.py', '.sh', '/__init__.py', '/index.ts', '/index.js'];
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?["'](\.\.?\/[^"'\n]+)["']/g;

/**
 * The profile, with the other places that one workspace's harness reaches: where its links lead, what its registration
 * names, and what the registered scripts import. An edit to one of those changes the agent just the same.
 */
export async function widenProfile(profile: Profile, dir: string): Promise<Profile> {
  const root = await realpath(dir);
  const wide = structuredClone(profile);
  const scripts = new Set<string>();
  const include = async (component: Component, candidates: readonly string[]): Promise<void> => {
    const found = await firstInside(root, candidates);
    if (!found) return;
    const { place, isFolder } = found;
    wide.check[component] ??= { files: [], dirs: [], extensions: [], indicators: [], required: false, weight: 0 };
    if (!componentIn(wide, isFolder ? `${place}/` : place))
      wide.check[component][isFolder ? 'dirs' : 'files'].push(place);
    if (isFolder || !/\.m?[jt]s$/.test(place) || scripts.has(place)) return;
    scripts.add(place);
    for (const [, wanted = ''] of (await readDocument(path.join(root, place))).matchAll(RELATIVE_IMPORT)) {
      const stem = path.posix.join(path.posix.dirname(place), wanted);
      await include(component, [...modulesAt(stem), stem.replace(/js$/, 'ts'), stem]);
    }
  };
  for (const component of COMPONENTS) {
    const { files = [], dirs = [] } = profile.check[component] ?? {};
    for (const place of [...files, ...dirs]) await include(component, [place]);
  }
  const registration = await registrationIn(root);
  for (const [section, keys, component] of REFERENCES) {
    const named = [registration[section]]
      .flat()
      .flatMap((entry) => (isRecord(entry) ? keys.map((key) => entry[key]) : entry));
    for (const reference of named.filter((each) => typeof each === 'string')) {
      const [module = ''] = reference.split(':');
      await include(component, [...[module, module.replaceAll('.', '/')].flatMap(modulesAt), module]);
    }
  }
  return wide;
}

function modulesAt(stem: string): string[] {
  return MODULE_ENDINGS.map((ending) => stem + ending);
}

/** Where the first of these that exists really is, unless that is not below `root`. */
async function firstInside(root: string, candidates: readonly string[]) {
  const file = candidates.map((each) => path.resolve(root, each)).find(existsSync);
  const real = file && (await realpath(file));
  if (!real || real === root || !isInside(root, real)) return undefined;
  const info = await stat(real);
  if (!info.isFile() && !info.isDirectory()) return undefined;
  return { place: path.relative(root, real), isFolder: info.isDirectory() };
}

/** One that cannot be read names nothing. Saying why is the audit's job. */
async function registrationIn(root: string): Promise<Record<string, unknown>> {
  const found = await firstInside(root, REGISTRATION_FILES);
  try {
    const content = found && parseYaml(await readDocument(path.join(root, found.place)), found.place);
    return isRecord(content) ? content : {};
  } catch (error) {
    if (error instanceof InputError) return {};
    throw error;
  }
}
