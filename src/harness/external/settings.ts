// The JSON and TOML files in which an external agent is told of its hooks, its MCP servers and much else.

import { parse, stringify, TomlError } from 'smol-toml';
import { stringify as toYaml } from 'yaml';
import { InputError } from '../../support/errors.js';
import { FileFault } from '../../support/files/file-fault.js';
import { toJson } from '../../support/files/files.js';
import { parseJson } from '../../support/formats/json.js';
import { isRecord } from '../../support/formats/schema.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { shellWord } from '../../support/text/text.js';
import type { Component } from '../components.js';
import { isInPlaces } from '../paths.js';
import { factOfEveryCli } from '../profiles/cli-facts.js';
import type { Profile } from '../profiles/profiles.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { pathsInCommand, scriptsInCommand } from './mentions.js';

export type AgentSettings = Record<string, unknown>;

const SECTIONS: [RegExp, Component][] = [
  [/^(mcp|mcpServers|mcp_servers|tools|(enable|disable).*Mcp.*)$/, 'tool_implementations'],
  [/^((developer_)?instructions|system_prompt|outputStyle|personality)$/, 'system_rules'],
  [/^(skills|commands?)$/, 'skills'],
  [/^((sub_)?agents?|mode)$/, 'sub_agents'],
];

/** Whatever else a setting does, it does every time, as middleware does. */
export function componentOfKey(key: string): Component {
  return SECTIONS.find(([pattern]) => pattern.test(key))?.[1] ?? 'middleware';
}

export const isSettingsFile = (file: string) => /\.(jsonc?|toml|ya?ml)$/.test(file);
export const isJsonFile = (file: string) => /\.jsonc?$/.test(file);

export function parseSettings(file: string, text: string): AgentSettings {
  if (!text.trim()) return {};
  const withComments = file.endsWith('.jsonc') || isInPlaces(factOfEveryCli('commented_settings'), file);
  const content = isJsonFile(file)
    ? parseJson(text, file, { withComments })
    : (file.endsWith('.toml') ? parseToml : parseYaml)(text, file);
  if (content === null || isRecord(content)) return content ?? {};
  throw new FileFault(file, 'it is not a map of settings', 'Give it keys and values.', { line: 1 });
}

export function settingsIfReadable(file: string, text: string): AgentSettings | undefined {
  try {
    return parseSettings(file, text);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export function writeSettings(file: string, settings: AgentSettings): string {
  if (file.endsWith('.toml')) return `${stringify(settings).trimEnd()}\n`;
  return isJsonFile(file) ? toJson(settings) : toYaml(settings);
}

function parseToml(text: string, file: string): unknown {
  try {
    return parse(text);
  } catch (fault) {
    if (!(fault instanceof TomlError)) throw fault;
    // The lines after the first quote the file, which may hold a key.
    throw new FileFault(file, fault.message.split('\n')[0] ?? '', 'Fix that line.', {
      line: fault.line,
      column: fault.column,
    });
  }
}

/** Saying what is wrong with the others is left to loading. */
export function readableSettings(files: Snapshot, { registration }: Profile): Map<string, AgentSettings> {
  const present = registration.filter((file) => files.has(file) && isSettingsFile(file));
  return new Map(present.map((file) => [file, settingsIfReadable(file, fileText(files, file) ?? '') ?? {}]));
}

/** A hook or an MCP server. */
export interface HookOrServer {
  /** The settings that start it. */
  file: string;
  component: 'middleware' | 'tool_implementations';
  name: string;
  command: string;
  /** Those that it runs, and all that it names, from the workspace's root. */
  scripts: string[];
  paths: string[];
  url?: unknown;
  /** As it is written. A hook's include those of its group, such as the matcher. */
  settings: AgentSettings;
  /** Where it stands in its file. */
  keys: (string | number)[];
}

export function hooksAndServersIn(settings: ReadonlyMap<string, AgentSettings>): HookOrServer[] {
  const entries = (value: unknown) => (isRecord(value) ? Object.entries(value) : []);
  const records = (value: unknown, ...keys: HookOrServer['keys']) =>
    [value]
      .flat()
      .flatMap((each, index) => (isRecord(each) ? { each, keys: Array.isArray(value) ? [...keys, index] : keys } : []));
  return [...settings].flatMap(([file, { hooks, mcpServers, mcp_servers, mcp }]) => {
    const launch = (
      component: HookOrServer['component'],
      name: string,
      settings: AgentSettings,
      keys: HookOrServer['keys'],
    ) => {
      const { command: program, args, httpUrl, url = httpUrl } = settings;
      const [first = '', ...rest] = [program ?? ''].flat();
      const words = [...rest, ...[args ?? []].flat()].map((word) =>
        /\s/.test(String(word)) ? shellWord(String(word)) : word,
      );
      const command = [first, ...words].join(' ').trim();
      return {
        file,
        component,
        name,
        command,
        url,
        settings,
        keys,
        scripts: scriptsInCommand(command),
        paths: pathsInCommand(command),
      };
    };
    return [
      ...entries(hooks).flatMap(([event, groups]) =>
        records(groups, 'hooks', event).flatMap(({ each: { hooks: list, ...group }, keys: above }) =>
          records(list, ...above, 'hooks').map(({ each, keys }) =>
            launch('middleware', event, { ...group, ...each }, keys),
          ),
        ),
      ),
      ...entries(mcpServers ?? mcp_servers).flatMap(([name, server]) =>
        records(server, mcpServers ? 'mcpServers' : 'mcp_servers', name).map(({ each, keys }) =>
          launch('tool_implementations', name, each, keys),
        ),
      ),
      // An entry with no type only turns on or off a server that is defined elsewhere.
      ...(isRecord(mcp)
        ? [
            { table: mcp, keys: ['mcp'] },
            { table: mcp.servers, keys: ['mcp', 'servers'] },
          ]
        : []
      ).flatMap(({ table, keys }) =>
        entries(table).flatMap(([name, server]) =>
          isRecord(server) && typeof server.type === 'string'
            ? launch('tool_implementations', name, server, [...keys, name])
            : [],
        ),
      ),
    ];
  });
}
