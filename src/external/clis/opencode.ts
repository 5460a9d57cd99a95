import { posix } from 'node:path';
import { pathToFileURL } from 'node:url';
import { SERVER_CALL_TIMEOUT_SEC } from '../../agent/task-extras.js';
import { MODEL_SETTINGS } from '../../harness/external/fixed-settings.js';
import { FILE_REFERENCE, pathInProject, rulesMatching } from '../../harness/external/listed-files.js';
import { isRulesText } from '../../harness/external/mentions.js';
import { dependenciesOf, packageName } from '../../harness/external/packages.js';
import type { AgentSettings } from '../../harness/external/settings.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { objectOf } from '../../model/json.js';
import { isAtOrBelow, toJson } from '../../support/files.js';
import { isRecord } from '../../support/schema.js';
import { shellQuote } from '../../support/text.js';
import { refuseFilesAbove } from '../launch/files-above.js';
import { CLI_TIMEOUT_MS, type CliAdapter, type LaunchContext } from '../launch/launch.js';
import { Relocator } from '../launch/relocate.js';
import { editSettings, readSettings, withoutKeys } from '../launch/settings.js';
import { linkSkills, taskServers } from '../launch/task-extras.js';
import { HARNESS_PACKAGES } from '../npm-package.js';

/** In the order in which it merges them. */
const SETTINGS = ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'];
const RULES = ['AGENTS.md', 'CLAUDE.md'];
const BORROWED_SKILLS = ['.claude/skills', '.agents/skills'];
const SKILLS = ['.opencode/skills', '.opencode/skill', ...BORROWED_SKILLS];
const PROFILE = { name: 'opencode' };
const LIBRARIES = ['@opencode-ai/plugin', 'zod'];
const STATE = '.ahe';
const CONFIG_HOME = `${STATE}/config/opencode`;

/** By protocol. Under a vendor's name it finds the model's window and abilities in the catalogue that it carries. */
const PROVIDERS = {
  chat: { id: 'ahe', npm: '@ai-sdk/openai-compatible', path: '/v1' },
  responses: { id: 'openai', npm: '@ai-sdk/openai', path: '/v1' },
  anthropic: { id: 'anthropic', npm: '@ai-sdk/anthropic', path: '/v1' },
  gemini: { id: 'google', npm: '@ai-sdk/google', path: '/v1beta' },
};
/** It has code of its own for each of these, which picks the protocol or adds a tool that uses the network. */
const SPECIAL_PROVIDER =
  /^(openai|opencode|meta|xai|github|gitlab|azure|amazon|google-vertex|sap-|cloudflare|snowflake|modal)/;
/** It keeps this much of the window free for a reply, which would leave nothing of a small one. */
const LONGEST_REPLY_TOKENS = 32_000;

/**
 * It merges the settings of its config home with those of the project that it works in. On a checkout the harness is
 * the project's. On any other task the copy of the harness is a further home. Either way a plugin has the last word.
 */
export const cli: CliAdapter = {
  // The other build for x64 needs AVX2, which an emulator or an old processor lacks.
  packageFor: (version, { arch }) => `opencode-linux-${arch === 'x64' ? 'x64-baseline' : arch}@${version}`,
  companionsFor: ({ arch }) => ({
    ripgrep: `@vscode/ripgrep-linux-${arch}@1.18.0`,
    'node_modules/@opencode-ai/plugin': '@opencode-ai/plugin@1.19.3',
    'node_modules/zod': 'zod@4.1.8',
  }),
  program: 'bin/opencode',
  needs: 'Linux with glibc, such as Debian or Ubuntu but not Alpine',
  unused: /\.d\.[cm]?ts$|^src\//,

  launch(program, original, context) {
    const { workspace, checkout, bundle, task } = context;
    refuseFilesAbove('OpenCode', [...SETTINGS, ...RULES, 'CONTEXT.md', '.opencode', ...BORROWED_SKILLS], workspace);
    const settings = mergedSettings((file) => readSettings(original, file));
    const harness = SKILLS.reduce(
      (rest, home) => linkSkills(rest, home, task).files,
      checkout ? asProject(original) : asConfigHome(original, workspace),
    );
    const { files, links = [] } = linkSkills(checkout ? new Map() : harness, `${CONFIG_HOME}/skills`, task);

    const state = `${workspace}/${STATE}`;
    // The plugin takes these back, or the task's commands would not find what its image has cached.
    const overrides = {
      ...{ XDG_CONFIG_HOME: `${state}/config`, XDG_DATA_HOME: `${state}/data` },
      ...{ XDG_STATE_HOME: `${state}/state`, XDG_CACHE_HOME: `${state}/cache` },
      ...{ npm_config_offline: 'true', npm_config_cache: `${state}/npm` },
    };
    const homes = [`${workspace}/${CONFIG_HOME}`, `${workspace}/.opencode`];
    const installed = `${bundle.programs}/${HARNESS_PACKAGES}`;
    const packages = Object.fromEntries([
      ...LIBRARIES.map((name) => [name, `${bundle.programs}/node_modules/${name}`]),
      ...dependenciesOf(PROFILE, original)
        .flatMap((spec) => packageName(spec) ?? [])
        .map((name) => [name, `${installed}/${name}`]),
    ]);
    // Where it would have installed each plugin from the registry.
    const cached = listOf(settings.plugin)
      .map(specOf)
      .filter(packageName)
      .map((spec) => (packageName(spec) === spec ? `${spec}@latest` : spec))
      .map((spec) => [`${STATE}/cache/opencode/packages/${spec}/node_modules`, installed] as const);
    const start: PrepareOptions = {
      record: `${state}/before.json`,
      variables: Object.keys(overrides),
      homes,
      packages,
    };
    const pins: PluginOptions = {
      record: start.record,
      settings: pinnedSettings(settings, context),
      servers: serversOf(settings, context),
      rules: checkout ? [] : RULES.filter((file) => harness.has(file)).map((file) => `${workspace}/${file}`),
      skills: checkout ? [] : skillFolders(original, settings).map((folder) => `${workspace}/${folder}`),
    };
    const plugin = `export const Ahe = async (input) => (${pinningPlugin})(${JSON.stringify(pins)}, input, (url) => import(url));\n`;
    const prepare = `(${prepareFolders})(${JSON.stringify(start)})`;

    const flags = [
      '--dangerously-skip-permissions',
      `--model=${pins.settings.model}`,
      // Without one it pays the model for a title.
      '--title=ahe',
      // Only its log says why it could not start.
      ...['--print-logs', '--log-level=ERROR'],
    ];
    const assignments = Object.entries(overrides).map(([name, value]) => `${name}=${shellQuote(value)}`);
    return {
      files: new Map([...files, [`${STATE}/plugin.js`, Buffer.from(plugin)]]),
      links: new Map([...links, ...cached, [`${STATE}/cache/opencode/bin/rg`, `${bundle.programs}/ripgrep/bin/rg`]]),
      inCheckout: checkout ? harness : undefined,
      script: `NODE_OPTIONS= ${shellQuote(bundle.node)} -e ${shellQuote(prepare)} || exit 126
export ${assignments.join(' ')}
exec ${program} run ${flags.map(shellQuote).join(' ')} <"$AHE_INSTRUCTION_FILE"`,
      env: {
        // Should the plugin not load, there is no provider at all.
        OPENCODE_CONFIG_CONTENT: JSON.stringify({
          plugin: [pathToFileURL(`${state}/plugin.js`).href],
          enabled_providers: [],
        }),
        OPENCODE_CONFIG: checkout ? '' : `${workspace}/opencode.json`,
        ...(!checkout && { OPENCODE_CONFIG_DIR: `${workspace}/.opencode` }),
        // Only its own clients get the tool that asks a person.
        OPENCODE_CLIENT: 'ahe',
        OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: '1',
        ...Object.fromEntries(
          ['MODELS_FETCH', 'AUTOUPDATE', 'LSP_DOWNLOAD', 'FFF'].map((name) => [`OPENCODE_DISABLE_${name}`, '1']),
        ),
      },
      warnings: SETTINGS.flatMap((file) =>
        downloadsIn(readSettings(original, file)).map((name) => ({
          code: 'plugin_not_fetched' as const,
          subject: `${file}: ${name}`,
          message: `Trials go without ${name}, which ${file} would have OpenCode fetch from outside the project.`,
        })),
      ),
    };
  },
};

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
/** A plugin's entry may come with its options. */
const specOf = (entry: unknown) => String([entry].flat()[0]);
const isOwnPlugin = (entry: unknown) => specOf(entry).startsWith('.');
const isInstallablePlugin = (entry: unknown) => isOwnPlugin(entry) || packageName(specOf(entry)) !== undefined;
const skillPathsOf = ({ skills }: AgentSettings) => listOf(objectOf(skills).paths ?? skills).map(String);

function downloadsIn(settings: AgentSettings): string[] {
  const paths = [
    ...listOf(settings.instructions),
    ...skillPathsOf(settings),
    ...listOf(objectOf(settings.skills).urls),
  ];
  return [
    ...listOf(settings.plugin).flatMap((entry) => (isInstallablePlugin(entry) ? [] : `the plugin ${specOf(entry)}`)),
    ...paths.map(String).filter((each) => !pathInProject(each)),
    ...Object.keys(objectOf(settings.references ?? settings.reference)).map((name) => `the reference ${name}`),
  ];
}

/** Tables are merged and lists replaced, but those of rules and plugins add up. */
function mergedSettings(settingsOf: (file: string) => AgentSettings): AgentSettings {
  const merge = (base: unknown, top: unknown, key = ''): unknown => {
    if (/^(instructions|plugin)$/.test(key) && Array.isArray(base)) return [...base, ...listOf(top)];
    if (!isRecord(base) || !isRecord(top) || top === undefined) return top ?? base;
    return Object.fromEntries(
      Object.keys({ ...base, ...top }).map((each) => [each, merge(base[each], top[each], each)]),
    );
  };
  return objectOf(SETTINGS.map(settingsOf).reduce<unknown>((base, top) => merge(base, top), {}));
}

function asProject(original: Snapshot): Snapshot {
  const files = new Map(original);
  for (const file of SETTINGS) editSettings(files, file, () => forTrial(original, file));
  return files;
}

function asConfigHome(original: Snapshot, workspace: string): Snapshot {
  const relocator = new Relocator(original, workspace);
  const files = relocator.allFiles();
  const settings = mergedSettings((file) => forTrial(original, file, workspace));
  const commands = Object.entries(settings).filter(([key]) => /^(mcp|formatter|lsp)$/.test(key));
  for (const file of SETTINGS) files.delete(file);
  files.set(
    'opencode.json',
    Buffer.from(toJson({ ...settings, ...objectOf(relocator.commands(Object.fromEntries(commands))) })),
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
  const settings = objectOf(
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
function skillFolders(files: Snapshot, settings: AgentSettings): string[] {
  const folders = [...BORROWED_SKILLS, ...skillPathsOf(settings).flatMap((each) => pathInProject(each) ?? [])];
  return folders.filter((folder) => [...files.keys()].some((file) => isAtOrBelow(folder, file)));
}

function serversOf({ mcp }: AgentSettings, { task }: LaunchContext): AgentSettings {
  const named = Object.entries(taskServers({ ...objectOf(mcp), ...objectOf(objectOf(mcp).servers) }, task, {}));
  return Object.fromEntries(
    named.map(([name, server]) => {
      const { command, args } = objectOf(server);
      return [name, { type: 'local', command: [command, ...listOf(args)], timeout: SERVER_CALL_TIMEOUT_SEC * 1000 }];
    }),
  );
}

/** What the harness says of this very model stays, such as its window and its options. The gateway sets ahe.yaml's effort. */
function pinnedSettings(settings: AgentSettings, { model, origin, token }: LaunchContext): PluginOptions['settings'] {
  const { name, api = 'chat', contextTokens: context } = model;
  const described = Object.entries(objectOf(settings.provider)).flatMap(([provider, entry]) =>
    Object.entries(objectOf(objectOf(entry).models))
      .filter(([key, each]) => (objectOf(each).id ?? key) === name)
      .map(([key, each]) => ({ provider, isChosen: settings.model === `${provider}/${key}`, own: objectOf(each) })),
  );
  const [, chosenProvider, chosenName] = /^([^/]+)\/(.*)$/.exec(String(settings.model)) ?? [];
  const found = described.find(({ isChosen }) => isChosen) ?? described[0];
  const usual = chosenName === name ? chosenProvider : found?.provider;
  const { npm, path, id: vendor } = PROVIDERS[api];
  const id = usual && /^[\w-]+$/.test(usual) && !SPECIAL_PROVIDER.test(usual) ? usual : vendor;

  const own = withoutKeys(found?.own, /^(id|provider|headers)$/);
  const isSmall = context !== undefined && context < 4 * LONGEST_REPLY_TOKENS;
  const output = isSmall ? Math.floor(context / 4) : objectOf(own.limit).output;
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

// The two functions below run in the sandbox. They travel as source text, so each can use nothing from outside itself.

interface PrepareOptions {
  /** Where to write how things were. */
  record: string;
  variables: string[];
  homes: string[];
  /** The folder of each package, by its name. */
  packages: Record<string, string>;
}

/** Each variable's value and each file's content, or null for one that was absent. */
type OriginalState = Record<'variables' | 'files', Record<string, string | null>>;

/**
 * It installs packages into each of its folders that seems to lack them, so each is lent the bundle's. It also
 * writes to the project's settings and its .git, so those are recorded too.
 */
function prepareFolders({ record, variables, homes, packages }: PrepareOptions): void {
  const fs = process.getBuiltinModule('node:fs');
  const path = process.getBuiltinModule('node:path');
  const before: OriginalState = { variables: {}, files: {} };
  for (const name of variables) before.variables[name] = process.env[name] ?? null;
  const attempt = (work: () => void) => {
    try {
      work();
    } catch {
      // What this user cannot read or write, OpenCode cannot either.
    }
  };
  const remember = (file: string) =>
    attempt(() => {
      before.files[file] = fs.lstatSync(file, { throwIfNoEntry: false }) ? fs.readFileSync(file, 'base64') : null;
    });
  const above = [process.cwd()];
  for (const folder of above) if (folder !== '/') above.push(path.dirname(folder));
  const found = [...above, process.env.HOME ?? '/'].map((folder) => path.join(folder, '.opencode'));
  for (const folder of [...above, ...found])
    for (const name of ['opencode.json', 'opencode.jsonc'])
      if (fs.existsSync(path.join(folder, name))) remember(path.join(folder, name));
  for (const folder of above)
    if (fs.existsSync(path.join(folder, '.git'))) remember(path.join(folder, '.git/opencode'));

  for (const folder of new Set([...homes, ...found.filter((each) => fs.existsSync(each))])) {
    const [modules, lock] = [path.join(folder, 'node_modules'), path.join(folder, 'package-lock.json')];
    if (!homes.includes(folder)) for (const file of [modules, lock, path.join(folder, '.gitignore')]) remember(file);
    if (fs.existsSync(modules)) continue;
    attempt(() => {
      for (const [name, source] of Object.entries(packages)) {
        fs.mkdirSync(path.dirname(path.join(modules, name)), { recursive: true });
        fs.symlinkSync(source, path.join(modules, name));
      }
      const manifest = path.join(folder, 'package.json');
      const wanted = fs.existsSync(manifest) ? JSON.parse(fs.readFileSync(manifest, 'utf8')) : {};
      const dependencies = { ...wanted.dependencies, '@opencode-ai/plugin': '*' };
      fs.writeFileSync(lock, JSON.stringify({ packages: { '': { ...wanted, dependencies } } }));
    });
  }
  fs.writeFileSync(record, JSON.stringify(before));
}

interface PluginOptions {
  record: string;
  settings: AgentSettings & { model: string };
  servers: AgentSettings;
  /** The first is read. */
  rules: string[];
  skills: string[];
}

/** As much of it as the plugin changes. */
interface Config extends Partial<Record<'agent' | 'command', Record<string, { model?: string }>>> {
  mcp?: AgentSettings;
  instructions?: string[];
  skills?: { paths?: string[] };
  plugin?: unknown[];
}

declare const Bun: { Glob: new (pattern: string) => { scanSync(options: object): Iterable<string> } };

/** The last plugin sees the settings and agents of the harness and of the task merged, and may change them. */
function pinningPlugin(
  pins: PluginOptions,
  { directory, worktree }: { directory: string; worktree: string },
  load: (url: string) => Promise<unknown>,
) {
  const fs = process.getBuiltinModule('node:fs');
  const before: OriginalState = JSON.parse(fs.readFileSync(pins.record, 'utf8'));
  for (const [name, value] of Object.entries(before.variables))
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  let session: string | undefined;
  return {
    async config(config: Config) {
      Object.assign(config, pins.settings);
      // One that keeps a model also keeps its variant.
      for (const each of [...Object.values(config.agent ?? {}), ...Object.values(config.command ?? {})])
        if (each.model) each.model = pins.settings.model;
      config.mcp = { ...config.mcp, ...pins.servers };
      config.skills = { paths: [...(config.skills?.paths ?? []), ...pins.skills] };
      // Outside a repository it would search every folder up to the root, before each call.
      const anchored = (pattern: string) =>
        worktree !== '/' || /^[/~]|:\/\//.test(pattern)
          ? pattern
          : [...new Bun.Glob(pattern).scanSync({ cwd: directory, dot: true, absolute: true })];
      config.instructions = [...pins.rules.slice(0, 1), ...(config.instructions ?? []).flatMap(anchored)];
      // It does not say so when it has skipped a plugin.
      for (const url of (config.plugin ?? []).map((entry) => String([entry].flat()[0])))
        if (url.startsWith('file:')) await load(url).catch((error) => console.error(`${url} did not load: ${error}`));
    },
    // Before the first model call, by when the plugins and tools have been imported.
    'chat.params'({ sessionID }: { sessionID: string }) {
      if (session) return;
      session = sessionID;
      for (const [file, content] of Object.entries(before.files)) {
        if (content === null) fs.rmSync(file, { recursive: true, force: true });
        else if (fs.readFileSync(file, 'base64') !== content) fs.writeFileSync(file, Buffer.from(content, 'base64'));
      }
    },
    // As it shuts down it may load the project's settings again, and write to them as at its start.
    event({ event }: { event: { type: string; properties: { sessionID?: string } } }) {
      if (event.type === 'session.idle' && event.properties.sessionID === session)
        process.env.OPENCODE_DISABLE_PROJECT_CONFIG = '1';
    },
  };
}
