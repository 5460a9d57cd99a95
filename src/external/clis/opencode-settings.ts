// Rewrites a harness's OpenCode settings for a trial.

import { posix } from 'node:path';
import { SERVER_CALL_TIMEOUT_SEC } from '../../agent/task-extras.js';
import { MODEL_SETTINGS } from '../../harness/external/fixed-settings.js';
import { FILE_REFERENCE, pathInProject, rulesMatching } from '../../harness/external/listed-files.js';
import { isRulesText } from '../../harness/external/mentions.js';
import { packageName } from '../../harness/external/packages.js';
import type { AgentSettings } from '../../harness/external/settings.js';
import type { Snapshot } from '../../harness/snapshot.js';
import type { Api } from '../../model/model.js';
import { isAtOrBelow, toJson } from '../../support/files/files.js';
import { asObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { CLI_TIMEOUT_MS, type LaunchContext } from '../launch/launch.js';
import { Relocator } from '../launch/relocate.js';
import { editSettings, readSettings, withoutKeys } from '../launch/settings.js';
import { taskServers } from '../launch/task-extras.js';
import type { PluginOptions } from './opencode-scripts.js';

/** In the order in which it merges them. */
export const SETTINGS = ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'];
export const OTHER_AGENTS_SKILL_FOLDERS = ['.claude/skills', '.agents/skills'];

type Provider = Record<'id' | 'npm' | 'path', string>;
/** By protocol. Under a vendor's name it finds the model's window and abilities in the catalogue that it carries. */
const PROVIDERS: Partial<Record<Api, Provider>> & { chat: Provider } = {
  chat: { id: 'ahe', npm: '@ai-sdk/openai-compatible', path: '/v1' },
  responses: { id: 'openai', npm: '@ai-sdk/openai', path: '/v1' },
  anthropic: { id: 'anthropic', npm: '@ai-sdk/anthropic', path: '/v1' },
  gemini: { id: 'google', npm: '@ai-sdk/google', path: '/v1beta' },
};
/** It has code of its own for each of these, which picks the protocol or adds a tool that uses the network. */
const SPECIAL_PROVIDER =
  /^(openai|opencode|meta|xai|github|gitlab|azure|amazon|google-vertex|sap-|cloudflare|snowflake|modal)/;
/** It keeps this much of the window free for a reply, which would leave nothing of a small one. */
const MAX_REPLY_TOKENS = 32_000;

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
/** A plugin's entry may come with its options. */
export const specOf = (entry: unknown) => String([entry].flat()[0]);
const isOwnPlugin = (entry: unknown) => specOf(entry).startsWith('.');
const isInstallablePlugin = (entry: unknown) => isOwnPlugin(entry) || packageName(specOf(entry)) !== undefined;
const skillPathsOf = ({ skills }: AgentSettings) => listOf(asObject(skills).paths ?? skills).map(String);

export function downloadsIn(settings: AgentSettings): string[] {
  const paths = [
    ...listOf(settings.instructions),
    ...skillPathsOf(settings),
    ...listOf(asObject(settings.skills).urls),
  ];
  return [
    ...listOf(settings.plugin).flatMap((entry) => (isInstallablePlugin(entry) ? [] : `the plugin ${specOf(entry)}`)),
    ...paths.map(String).filter((each) => !pathInProject(each)),
    ...Object.keys(asObject(settings.references ?? settings.reference)).map((name) => `the reference ${name}`),
  ];
}

/** Tables are merged and lists replaced, but those of rules and plugins add up. */
export function mergedSettings(settingsOf: (file: string) => AgentSettings): AgentSettings {
  const merge = (base: unknown, top: unknown, key = ''): unknown => {
    if (/^(instructions|plugin)$/.test(key) && Array.isArray(base)) return [...base, ...listOf(top)];
    if (!isRecord(base) || !isRecord(top) || top === undefined) return top ?? base;
    return Object.fromEntries(
      Object.keys({ ...base, ...top }).map((each) => [each, merge(base[each], top[each], each)]),
    );
  };
  return asObject(SETTINGS.map(settingsOf).reduce<unknown>((base, top) => merge(base, top), {}));
}

export function asProject(original: Snapshot): Snapshot {
  const files = new Map(original);
  for (const file of SETTINGS) editSettings(files, file, () => forTrial(original, file));
  return files;
}

export function asConfigHome(original: Snapshot, workspace: string): Snapshot {
  const relocator = new Relocator(original, workspace);
  const files = relocator.allFiles();
  const settings = mergedSettings((file) => forTrial(original, file, workspace));
  const commands = Object.entries(settings).filter(([key]) => /^(mcp|formatter|lsp)$/.test(key));
  for (const file of SETTINGS) files.delete(file);
  files.set(
    'opencode.json',
    Buffer.from(toJson({ ...settings, ...asObject(relocator.commands(Object.fromEntries(commands))) })),
  );
  // In a project it does not read this file by itself, but in a home it would.
  if (!listOf(settings.instructions).includes(`${workspace}/.opencode/AGENTS.md`)) files.delete('.opencode/AGENTS.md');
  return files;
}

/** Without the model, or anything from outside the project. With a `workspace`, its paths lead to that copy. */
function forTrial(files: Snapshot, file: string, workspace?: string): AgentSettings {
  const folder = posix.dirname(file);
  const located = (written: string) => (workspace ? posix.join(workspace, folder, written) : written);
  // It does not start without such a file, and one that holds a server's key is in no trial.
  const withFiles = (value: unknown, key: string): unknown => {
    if (Array.isArray(value)) return value.map((each) => withFiles(each, key));
    if (isRecord(value))
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withFiles(each, key || name)]));
    if (typeof value !== 'string') return value;
    return value.replace(FILE_REFERENCE, (_, written: string) => {
      const place = pathInProject(written, folder);
      return place && (files.has(place) || key !== 'mcp') ? `{file:${located(written)}}` : '';
    });
  };
  const settings = asObject(
    withFiles(withoutKeys(withoutKeys(readSettings(files, file), MODEL_SETTINGS), /^references?$/), ''),
  );
  const rulesFor = (written: unknown) => {
    const pattern = pathInProject(String(written));
    if (!pattern || !(workspace || isRulesText(pattern))) return pattern ?? [];
    // By name, or a checkout's old files would match too.
    const literal = (each: string) => posix.join(workspace ?? '.', each).replace(/[*?[\]{}()](?=[^/]*$)/g, '[$&]');
    return rulesMatching([pattern], files.keys()).map(literal);
  };
  const pluginFor = (entry: unknown) => {
    const spec = isOwnPlugin(entry) ? located(specOf(entry)) : specOf(entry);
    return Array.isArray(entry) ? [spec, ...entry.slice(1)] : spec;
  };
  const { instructions, plugin, skills } = settings;
  return {
    ...settings,
    instructions: Array.isArray(instructions) ? instructions.flatMap(rulesFor) : instructions,
    plugin: Array.isArray(plugin) ? plugin.filter(isInstallablePlugin).map(pluginFor) : plugin,
    skills: skills && { paths: workspace ? [] : skillPathsOf(settings).filter((each) => pathInProject(each)) },
  };
}

/** Those that it would not look for in a home. */
export function skillFolders(files: Snapshot, settings: AgentSettings): string[] {
  const folders = [
    ...OTHER_AGENTS_SKILL_FOLDERS,
    ...skillPathsOf(settings).flatMap((each) => pathInProject(each) ?? []),
  ];
  return folders.filter((folder) => [...files.keys()].some((file) => isAtOrBelow(folder, file)));
}

export function serversOf({ mcp }: AgentSettings, { task }: LaunchContext): AgentSettings {
  const named = Object.entries(taskServers({ ...asObject(mcp), ...asObject(asObject(mcp).servers) }, task, {}));
  return Object.fromEntries(
    named.map(([name, server]) => {
      const { command, args } = asObject(server);
      return [name, { type: 'local', command: [command, ...listOf(args)], timeout: SERVER_CALL_TIMEOUT_SEC * 1000 }];
    }),
  );
}

/** What the harness says of this very model stays, such as its window and its options. The gateway sets ahe.yaml's effort. */
export function pinnedSettings(
  settings: AgentSettings,
  { model, origin, token }: LaunchContext,
): PluginOptions['settings'] {
  const { name, api = 'chat', contextTokens: context } = model;
  const described = Object.entries(asObject(settings.provider)).flatMap(([provider, entry]) =>
    Object.entries(asObject(asObject(entry).models))
      .filter(([key, each]) => (asObject(each).id ?? key) === name)
      .map(([key, each]) => ({ provider, isChosen: settings.model === `${provider}/${key}`, own: asObject(each) })),
  );
  const [, chosenProvider, chosenName] = /^([^/]+)\/(.*)$/.exec(String(settings.model)) ?? [];
  const found = described.find(({ isChosen }) => isChosen) ?? described[0];
  const usual = chosenName === name ? chosenProvider : found?.provider;
  const { npm, path, id: vendor } = PROVIDERS[api] ?? PROVIDERS.chat;
  const id = usual && /^[\w-]+$/.test(usual) && !SPECIAL_PROVIDER.test(usual) ? usual : vendor;

  const own = withoutKeys(found?.own, /^(id|provider|headers)$/);
  const isSmall = context !== undefined && context < 4 * MAX_REPLY_TOKENS;
  const output = isSmall ? Math.floor(context / 4) : asObject(own.limit).output;
  const definition = { ...own, status: 'active', ...(context && { limit: { context, input: 0, output } }) };
  const options = {
    baseURL: origin + path,
    apiKey: token,
    headerTimeout: CLI_TIMEOUT_MS,
    chunkTimeout: CLI_TIMEOUT_MS,
  };
  return {
    ...{ model: `${id}/${name}`, small_model: `${id}/${name}`, enabled_providers: [id], disabled_providers: [] },
    provider: { [id]: { npm, env: [], options, models: { [name]: definition } } },
    // Snapshots serve only to undo a step.
    ...{ share: 'disabled', autoupdate: false, snapshot: false },
  };
}
