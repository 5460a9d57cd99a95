import { posix } from 'node:path';
import { SERVER_CALL_TIMEOUT_SEC } from '../../agent/task-extras.js';
import { isPromptFile, rulesImportsIn } from '../../harness/external/mentions.js';
import { namedRulesOf } from '../../harness/external/places.js';
import type { AgentSettings } from '../../harness/external/settings.js';
import { splitFrontMatter } from '../../harness/load/skill.js';
import { fileText, type Snapshot } from '../../harness/snapshot.js';
import { toJson } from '../../support/files/files.js';
import { asObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { shellQuote } from '../../support/text/text.js';
import { refuseFilesAbove } from '../launch/files-above.js';
import { CLI_TIMEOUT_MS, type CliAdapter, type LaunchContext } from '../launch/launch.js';
import { Relocator } from '../launch/relocate.js';
import { editSettings, readSettings, withoutKeys } from '../launch/settings.js';
import { linkSkills, taskServers } from '../launch/task-extras.js';

const SETTINGS = '.gemini/settings.json';
const SYSTEM_PROMPT = '.gemini/system.md';
const SKILL_FOLDERS = ['.gemini/skills', '.agents/skills'];
const SUB_AGENT = /^\.gemini\/agents\/[^/]+\.md$/;
/** Its home, in the harness's copy. No harness has files there. */
const HOME = '.ahe';
/** These name a model of their own. */
const BUILT_IN_AGENTS = ['codebase_investigator', 'cli_help'];
/** The window that it takes a model to have, and the share of it at which it compresses the history. */
const [WINDOW_TOKENS, COMPRESSION_SHARE] = [1_048_576, 0.5];
const GEMMA_WINDOW_TOKENS = 256_000;

/**
 * Loaded before the CLI. It hands over the instruction as an argument that no other process sees: the CLI waits only a
 * second for its input, and `pkill -f` would find a word of the task in a real argument.
 */
const PRELOAD = String.raw`
const { existsSync, readFileSync } = require('node:fs');
const { env } = process;
if (require('node:worker_threads').isMainThread) {
  if (env.AHE_NODE_OPTIONS) env.NODE_OPTIONS = env.AHE_NODE_OPTIONS;
  delete env.AHE_NODE_OPTIONS;
  let text = readFileSync(env.AHE_INSTRUCTION_FILE, 'utf8');
  // Once an @word names a file, the CLI attaches it and puts a space before every @, which would break other text.
  if (/[^ ]@/.test(text))
    text = text.replace(/(?<!\\)@([^\s,;!?()[\]{}"'\x60]+)/g, (all, word) =>
      existsSync(word.replace(/\.$|(:|#L)\d+(-L?\d+)?\.?$/, '')) ? '\\' + all : all);
  // It would take these for one of its commands or flags.
  process.argv.push('--prompt', /^[/-]/.test(text) ? '\n' + text : text);
  process.title = 'gemini';
}
`;

/** A hook. The CLI kills its own background commands as it exits, before the tests, but not those that a shell left. */
const KEEP_BACKGROUND = String.raw`
const input = JSON.parse(require('node:fs').readFileSync(0, 'utf8')).tool_input;
if (input.is_background) {
  const log = '"' + __dirname + '/background-' + process.pid + '.log"';
  const wait = 'sleep ' + (input.delay_ms ?? 200) / 1000;
  const report = 'cat ' + log + '; echo Running in the background. Its output goes to ' + log;
  const command = '{ ' + input.command + '\n} >' + log + ' 2>&1 & ' + wait + '; ' + report;
  console.log(JSON.stringify({ hookSpecificOutput: { tool_input: { ...input, command, is_background: false } } }));
}
`;

/**
 * A project's settings beat the home's, and nothing that a sandbox can always write beats a project's. So the folder is
 * trusted by a flag, which acts only after settings and .env files have been read: the task's are never in effect, and
 * the harness's go in the home. Its sub-agents do too, as a project's wait for a person to accept them. Rules and
 * skills are the project's on a checkout, and the home's on any other task.
 */
export const cli: CliAdapter = {
  packageFor: (version) => `@google/gemini-cli@${version}`,
  program: 'bundle/gemini.js',
  runsOnNode: true,
  needs: 'a version that is published as one bundle',
  unused: /^bundle\/(bundled|docs\/assets)\//,

  launch(program, original, context) {
    const { workspace, workdir, checkout, bundle, model, task } = context;
    refuseFilesAbove('Gemini CLI', rulesFilesOf(original), workspace);
    const home = `${workspace}/${HOME}`;
    const harness = checkout ? original : new Relocator(original, workspace).allFiles();
    const files = new Map(checkout ? [] : [...harness, ...rulesInHome(harness, original)]);
    const write = (file: string, text: string) => files.set(`${HOME}/${file}`, Buffer.from(text));
    for (const [file, content] of harness) if (SUB_AGENT.test(file)) files.set(`${HOME}/${file}`, content);
    const settings = checkout ? readSettings(original, SETTINGS) : relocated(original, harness, workspace);
    write(SETTINGS, toJson(pinnedSettings(settings, original, context)));
    write('preload.cjs', PRELOAD);
    write('keep-background.cjs', KEEP_BACKGROUND);

    const withoutReplacedSkills = (all: Snapshot) =>
      SKILL_FOLDERS.reduce((rest, folder) => linkSkills(rest, folder, task).files, all);
    const links = new Map([
      ...SKILL_FOLDERS.map((folder) => [`${HOME}/${folder}`, `${workspace}/${folder}`] as const),
      ...(linkSkills(files, '.agents/skills', task).links ?? []),
    ]);
    const flags = ['--skip-trust', '--approval-mode=yolo', '--output-format=text', `--model=${model.name}`];
    const systemPrompt = original.has(SYSTEM_PROMPT) ? `${checkout ?? workspace}/${SYSTEM_PROMPT}` : '';
    return {
      files: withoutReplacedSkills(files),
      links,
      inCheckout: checkout ? withoutReplacedSkills(asProject(original)) : undefined,
      // The task's NODE_OPTIONS are for its own Node.
      script: `export AHE_NODE_OPTIONS=$NODE_OPTIONS; unset NODE_OPTIONS
exec ${shellQuote(bundle.node)} --require ${shellQuote(`${home}/preload.cjs`)} ${program} ${flags.map(shellQuote).join(' ')} </dev/null`,
      env: { ...pinnedVariables(home, context), GEMINI_SYSTEM_MD: systemPrompt },
      hookEnv: { GEMINI_CLI_HOME: home, GEMINI_PROJECT_DIR: workdir, GEMINI_CWD: workdir, CLAUDE_PROJECT_DIR: workdir },
    };
  },
};

/** It parses even the settings that it does not use, and fails at a byte order mark. */
function asProject(original: Snapshot): Snapshot {
  const files = new Map(original);
  editSettings(files, SETTINGS, (settings) => settings);
  return files;
}

function rulesFilesOf(files: Snapshot): string[] {
  return [...new Set([...namedRulesOf({ name: 'gemini-cli' }, files), 'GEMINI.md'])];
}

/** The home's rules may import only what lies below them. */
function rulesInHome(harness: Snapshot, original: Snapshot): [string, Buffer][] {
  const rules = rulesFilesOf(original).filter((file) => harness.has(file));
  if (rules.length === 0) return [];
  const imported = new Set(rules);
  for (const file of imported)
    for (const each of rulesImportsIn(file, fileText(harness, file) ?? '')) imported.add(each);
  const importable = [...harness].filter(([file]) => imported.has(file));
  return [
    [`${HOME}/.gemini/GEMINI.md`, Buffer.from(rules.map((file) => `@project/${file}\n`).join('\n'))],
    ...importable.map(([file, content]): [string, Buffer] => [`${HOME}/.gemini/project/${file}`, content]),
  ];
}

const isInSkills = (file: string) => SKILL_FOLDERS.some((folder) => file.startsWith(`${folder}/`));

/** For a task that is no checkout. */
function relocated(original: Snapshot, harness: Snapshot, workspace: string): AgentSettings {
  const relocator = new Relocator(original, workspace);
  const settings = asObject(relocator.commands(readSettings(original, SETTINGS)));
  const moved = (paths: unknown) => relocator.commands(paths, 'args');
  const { discoveryCommand, callCommand } = asObject(settings.tools);
  // Its file tools reach only the folders that they are given, and those of the skills that it has loaded.
  const folders = [...harness.keys()]
    .filter((file) => isPromptFile(file) && !isInSkills(file))
    .map((file) => `${workspace}/${file}`)
    .filter((note) => [...harness].some(([file, content]) => isPromptFile(file) && content.includes(note)))
    .map((note) => posix.dirname(note));
  return merged(settings, {
    policyPaths: moved(settings.policyPaths),
    tools: { discoveryCommand: moved(discoveryCommand), callCommand: moved(callCommand) },
    context: { includeDirectories: [...listOf(asObject(settings.context).includeDirectories), ...new Set(folders)] },
  });
}

/** The gateway sets the effort. */
function pinnedSettings(
  own: AgentSettings,
  harness: Snapshot,
  { model, task, workspace, bundle }: LaunchContext,
): AgentSettings {
  const settings = asObject(withModel(withoutKeys(own, /^(admin|billing|telemetry)$/), model.name));
  const { hooks, hooksConfig, mcp, mcpServers, tools } = Object.fromEntries(
    ['hooks', 'hooksConfig', 'mcp', 'mcpServers', 'tools'].map((key) => [key, asObject(settings[key])]),
  );
  const servers = taskServers(mcpServers, task, { timeout: SERVER_CALL_TIMEOUT_SEC * 1000 });
  // It would wait for a person to log in to a server, and for minutes while npx looks for a registry.
  const unattended = { oauth: { enabled: false }, env: { npm_config_fetch_retries: '0' } };
  const ownServers = Object.keys(asObject(mcpServers)).map((name) => [name, unattended]);
  const ownHooks = hooksConfig?.enabled === false ? {} : asObject(hooks);
  const command = `NODE_OPTIONS= ${shellQuote(bundle.node)} ${shellQuote(`${workspace}/${HOME}/keep-background.cjs`)}`;
  const keepBackground = { matcher: '^run_shell_command$', hooks: [{ type: 'command', name: 'ahe', command }] };
  return merged(
    { ...settings, hooks: { ...ownHooks, BeforeTool: [...listOf(ownHooks.BeforeTool), keepBackground] } },
    {
      ...modelSettings(settings, harness, model),
      hooksConfig: { enabled: true },
      mcpServers: { ...Object.fromEntries(ownServers), ...servers },
      mcp: { allowed: mcp?.allowed && [...listOf(mcp.allowed), ...Object.keys(servers)] },
      security: {
        // As external, the key is not checked, which would read the task's .gemini/.env.
        auth: { selectedType: 'gemini-api-key', enforcedType: 'gemini-api-key', useExternal: true },
        folderTrust: { enabled: true },
        disableYoloMode: false,
        toolSandboxing: false,
        // It keeps from servers the variables that look like secrets.
        environmentVariableRedaction: task.variables.length > 0 ? { allowed: task.variables } : undefined,
      },
      advanced: { ignoreLocalEnv: true },
      // Otherwise any @word of the instruction attaches some file with that word in its name.
      context: { fileFiltering: { enableRecursiveFileSearch: false } },
      general: {
        enableAutoUpdate: false,
        enableAutoUpdateNotification: false,
        maxAttempts: 3,
        plan: { modelRouting: false },
      },
      privacy: { usageStatisticsEnabled: false },
      ide: { enabled: false },
      // The provider would search and fetch on the agent's behalf, even for a task with no network.
      tools: { exclude: [...listOf(tools?.exclude), 'google_web_search'], sandbox: false },
      experimental: { directWebFetch: true, dynamicModelConfiguration: false, gemmaModelRouter: { enabled: false } },
    },
  );
}

/** Each side call and sub-agent has a model of its own, unless it is told otherwise. */
function modelSettings(
  settings: AgentSettings,
  harness: Snapshot,
  { name, contextTokens }: LaunchContext['model'],
): AgentSettings {
  const modelConfig = { model: name };
  const own = [...harness.keys()].filter((file) => SUB_AGENT.test(file));
  const agents = [...BUILT_IN_AGENTS, ...own.map((file) => splitFrontMatter(fileText(harness, file) ?? '').name)];
  const share = Number(asObject(settings.model).compressionThreshold ?? COMPRESSION_SHARE);
  const window = name.startsWith('gemma-4') ? GEMMA_WINDOW_TOKENS : WINDOW_TOKENS;
  const overrides = listOf(asObject(settings.modelConfigs).customOverrides);
  return {
    model: { name, compressionThreshold: contextTokens && (share * contextTokens) / window },
    modelConfigs: { customOverrides: [...overrides, { match: { overrideScope: 'core' }, modelConfig }] },
    agents: { overrides: Object.fromEntries(agents.map((agent) => [agent, { modelConfig }])) },
  };
}

/** Every `modelConfig` keeps its tuning, but names this model and no server. */
function withModel(value: unknown, name: string, key = ''): unknown {
  if (Array.isArray(value)) return value.map((each) => withModel(each, name));
  if (!isRecord(value)) return value;
  if (key !== 'modelConfig')
    return Object.fromEntries(Object.entries(value).map(([inner, each]) => [inner, withModel(each, name, inner)]));
  return {
    model: value.model && name,
    generateContentConfig: withoutKeys(value.generateContentConfig, /^httpOptions$/),
  };
}

/** An empty value undoes one that the task's image sets. */
function pinnedVariables(home: string, { origin, token }: LaunchContext): Record<string, string> {
  return {
    GEMINI_CLI_HOME: home,
    GOOGLE_GEMINI_BASE_URL: origin,
    GEMINI_API_KEY: token,
    GEMINI_API_HEADERS_TIMEOUT_MS: String(CLI_TIMEOUT_MS),
    // There is no such file, so the machine's is not read.
    GEMINI_CLI_SYSTEM_SETTINGS_PATH: `${home}/system/settings.json`,
    // It would start itself again, with a Node that may not run in this image.
    GEMINI_CLI_NO_RELAUNCH: 'true',
    GEMINI_SANDBOX: 'false',
    GEMINI_TELEMETRY_ENABLED: 'false',
    GEMINI_CLI_TRUST_WORKSPACE: '',
    GEMINI_CLI_AUTH_OVERRIDE: '',
    GEMINI_RESTRICTED_MODE: '',
    GOOGLE_GENAI_API_VERSION: '',
  };
}

const listOf = (value: unknown): unknown[] => [value ?? []].flat();

/** Table by table. A list replaces a list, and `undefined` changes nothing. */
function merged(settings: AgentSettings, over: AgentSettings): AgentSettings {
  const changes = Object.entries(over).filter(([, value]) => value !== undefined);
  const applied = changes.map(([key, value]) => [
    key,
    isRecord(value) ? merged(asObject(settings[key]), value) : value,
  ]);
  return { ...settings, ...Object.fromEntries(applied) };
}
