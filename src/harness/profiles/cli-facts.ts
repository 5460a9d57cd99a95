// What an agent CLI does with its files: the `cli` section of its profile. A run stores a profile without it.

import { existsSync, readFileSync } from 'node:fs';
import type { FromSchema } from 'json-schema-to-ts';
import { AGENT_CLIS, CLI_NAMES, type CliName, isCliName } from '../../config/agent-clis.js';
import { assetPath, readAsset } from '../../support/assets.js';
import { sha256 } from '../../support/files/files.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { loadingSchema } from '../external/loading/loading.js';

const text = { type: 'string' } as const;
const list = (description: string) => ({ type: 'array', items: text, description }) as const;

const call = (description: string) =>
  ({
    type: 'object',
    additionalProperties: false,
    required: ['tools', 'argument'],
    properties: { tools: list(''), argument: text },
    description,
  }) as const;

const traceFacts = {
  type: 'object',
  additionalProperties: false,
  description: 'How its requests show that a part of the harness was used.',
  properties: {
    skill: call('The call that loads a skill, and the argument that names it.'),
    sub_agent: call('The call that starts a sub-agent, and the argument that names it.'),
    rules_heading: { ...text, description: "What it writes around the end of a rules file's path, `{file}`." },
    server_prefix: { ...text, description: 'How the name of a tool of the MCP server `{server}` starts.' },
    server_heading: { ...text, description: 'What stands above the instructions of `{server}` in each prompt.' },
    own_tools: list("If calls do not name their server, its own tools. Any other may be a server's."),
    matched_tools: list('The tools that its hooks know by the name that requests have, and by no other.'),
    blocked_by: { ...text, description: 'How it names the `{command}` of a hook that blocks by its exit code.' },
  },
} as const;

export const cliFactsSchema = {
  type: 'object',
  additionalProperties: false,
  required: ['marks', 'folders', 'guide'],
  properties: {
    marks: list('Files and folders by which a project is known to use it.'),
    folders: list('Its own folders at the top of a project. A script or note there is never part of the source.'),
    project_variables: list("The variables that give its hooks the project's root."),
    private: list("One person's logins and history, which are never part of a harness."),
    local: list("One person's rules and settings. They are private too, but it would load a checkout's."),
    reads_imports: { type: 'boolean', description: 'Whether `@path` in its rules brings in that file.' },
    fallback_rules: {
      type: 'object',
      additionalProperties: false,
      required: ['files', 'unless'],
      properties: {
        files: list('Rules that it reads only in a folder that has none of the others.'),
        unless: list(''),
      },
    },
    overrides: {
      type: 'object',
      additionalProperties: text,
      description: 'By the name of a rules file, the one beside it that is read in its place, even if that is empty.',
    },
    rules: {
      type: 'object',
      additionalProperties: false,
      description: 'How much of its rules it sends. What is left out is not checked.',
      properties: {
        largest_file_bytes: { type: 'integer', description: 'It skips a larger file.' },
        shared_bytes: { type: 'integer', description: 'It cuts the files on the way to a folder off at this total.' },
        shared_bytes_key: { ...text, description: 'The setting that changes that total.' },
        excludes_key: { ...text, description: 'The setting whose globs name rules that it skips.' },
        import_depth: { type: 'integer', description: 'How many imports in a row it follows.' },
        repeats_imports: { type: 'boolean', description: 'Whether a file that is imported twice is sent twice.' },
        import_ends_at_space: {
          type: 'boolean',
          description: 'Whether punctuation after an import is taken for part of it.',
        },
        strips_notes: { type: 'boolean', description: 'Whether it leaves out front matter and HTML comments.' },
      },
    },
    named_rules: {
      type: 'object',
      additionalProperties: false,
      required: ['file', 'key'],
      properties: { file: text, key: text },
      description: 'The setting, with dots between its keys, that gives further names of rules files, in any folder.',
    },
    rule_folders: list('Folders whose every file is a rule of its own. One with `paths:` loads only for those paths.'),
    chosen_rules: {
      type: 'object',
      additionalProperties: false,
      required: ['dir', 'file', 'key'],
      properties: { dir: text, file: text, key: text },
      description: 'A folder of rules of which it reads only the one that this key of this settings file names.',
    },
    commands: {
      type: 'object',
      additionalProperties: false,
      required: ['dirs', 'extension'],
      properties: {
        dirs: list('Those of the folders of skills where each file is one.'),
        extension: text,
        for_people: { type: 'boolean', description: 'The model is not told of them, and cannot run one.' },
      },
    },
    script_folders: list('What lies here is run only if the settings say so.'),
    module_folders: list('It imports each .js and .ts file directly in these, as a plugin or as tools.'),
    listed_files: {
      type: 'object',
      additionalProperties: false,
      description: 'The settings that name further files, each with dots between its keys.',
      properties: {
        rules: { ...text, description: "Paths and globs of rules, from the project's top." },
        skills: { ...text, description: "Folders of skills, from the project's top." },
        modules: { ...text, description: "Plugins, from the settings' folder." },
        packages: {
          type: 'object',
          additionalProperties: false,
          required: ['file', 'provided'],
          properties: { file: text, provided: text },
          description: 'The package.json of its plugins and tools, and the package that it adds there by itself.',
        },
        prompts: list('Tables of agents or commands, whose values may hold `{file:PATH}`.'),
      },
    },
    agents: {
      type: 'object',
      additionalProperties: false,
      properties: {
        settings: list('The tables of its settings that define agents, each by its name.'),
        built_in: list('A definition with one of these names changes an agent that it has anyway.'),
        primary: {
          type: 'object',
          additionalProperties: false,
          required: ['key', 'value', 'chosen_by'],
          properties: { key: text, value: text, chosen_by: text },
          description: 'What marks an agent as no sub-agent, and the setting that names the one to start with.',
        },
      },
    },
    policy_folders: list('The files here allow and forbid commands.'),
    commented_settings: list('The .json files in which it accepts comments and trailing commas.'),
    permission_tables: list('The tables that say of each tool whether it is allowed. The last entry to match wins.'),
    hooks_before_call: list("Beside PreToolUse, the events on which a hook or plugin can stop a tool's call."),
    hooks_before_work: list('Beside UserPromptSubmit, those on which it can stop the agent from working.'),
    config_files: { ...text, description: 'A pattern for every file that it may read as settings.' },
    fixed_settings: list(
      "Patterns for the settings that no change may touch, beside the model's. Each is held against the keys, with dots between.",
    ),
    opt_in_files: list('It reads these only if the user has switched them on, so no change may add or remove one.'),
    fixed_code: {
      type: 'object',
      additionalProperties: text,
      description: 'Patterns for what could change such settings from a plugin, each under its name in words.',
    },
    trace: traceFacts,
    loading: loadingSchema,
    guide: { ...text, description: 'For the Evolve Agent: how to write this harness. `{{ tasks }}` is filled in.' },
  },
} as const;

export type CliFacts = FromSchema<typeof cliFactsSchema>;
export type TraceFacts = FromSchema<typeof traceFacts>;
type ListOfFacts = {
  [Key in keyof CliFacts]-?: NonNullable<CliFacts[Key]> extends string[] ? Key : never;
}[keyof CliFacts];

const parsed = new Map<string, unknown>();

/** A test checks these against their schemas, which spares every command the cost. */
export function builtInProfile(name: string): unknown {
  if (!parsed.has(name)) {
    const file = `profiles/${name}.yaml`;
    const text = readAsset(file);
    const prebuilt = prebuiltProfilePath(text);
    parsed.set(name, existsSync(prebuilt) ? JSON.parse(readFileSync(prebuilt, 'utf8')) : parseYaml(text, file));
  }
  return parsed.get(name);
}

/**
 * Where the build saves a profile as JSON, as parsing their YAML would be a third of a short command's CPU time.
 * It is named by the profile's content, so that an edited profile never meets an old copy.
 */
export function prebuiltProfilePath(text: string): string {
  return assetPath(`dist/profiles/${sha256(text)}.json`);
}

export function cliFacts(name: CliName): CliFacts {
  return (builtInProfile(name) as { cli: CliFacts }).cli;
}

/** None for a profile that is not an agent CLI's. */
export function cliFactsOf({ name }: { name: string }): Partial<CliFacts> {
  return isCliName(name) ? cliFacts(name) : {};
}

/** What to call the agent in a message. */
export function agentTitle({ name }: { name: string }): string {
  return isCliName(name) ? AGENT_CLIS[name].title : 'the agent';
}

/** For what a path tells by itself, whichever agent is at work. */
export function factOfEveryCli(key: ListOfFacts): string[] {
  return [...new Set(CLI_NAMES.flatMap((name) => cliFacts(name)[key] ?? []))];
}

export function settingsFilesOfEveryCli(): string[] {
  return CLI_NAMES.flatMap((name) => (builtInProfile(name) as { registration: string[] }).registration);
}
