import { stringify as toToml } from 'smol-toml';
import { SERVER_CALL_TIMEOUT_SEC, SERVER_START_TIMEOUT_SEC } from '../../agent/task-extras.js';
import { EFFORT_SETTINGS, isConfigFile, MODEL_SETTINGS } from '../../harness/external/fixed-settings.js';
import type { AgentSettings } from '../../harness/external/settings.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { asObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { shellQuote } from '../../support/text/text.js';
import { CLI_TIMEOUT_MS, type CliAdapter, type LaunchContext } from '../launch/launch.js';
import { Relocator } from '../launch/relocate.js';
import { editSettings, readSettings, withoutKeys } from '../launch/settings.js';
import { linkSkills, taskServers } from '../launch/task-extras.js';

/** Each of these calls a vendor's server, or waits for ever for one. */
const ONLINE_FEATURES = ['apps', 'plugins', 'remote_plugin', 'api_key_model_discovery', 'unbounded_connection_retries'];
const OFFLINE = {
  // The provider would search on the agent's behalf, even for a task with no network.
  web_search: 'disabled',
  check_for_update_on_startup: false,
  analytics: { enabled: false },
  feedback: { enabled: false },
  otel: undefined,
};
/** What a profile says of how the model works. ahe applies it, as the rest may name a model or a server. */
const TUNING = /^model_(reasoning_(effort|summary)|verbosity|context_window|auto_compact_token_limit)$|^personality$/;
const CONFIG = '.codex/config.toml';
const HOOKS = '.codex/hooks.json';
const isCodexConfig = (file: string) => isConfigFile({ name: 'codex' }, file);

/**
 * It reads its config home and the project that it works in. On a checkout the harness is the project's, and the home
 * holds only what the trial adds. On any other task the copy of `.codex/` is the home.
 */
export const cli: CliAdapter = {
  packageFor: (version, { arch }) => `@openai/codex@${version}-linux-${arch}`,
  program: 'vendor/*/*/codex',
  needs: 'Linux',
  unused: /codex-resources\/voice/,

  launch(program, original, context) {
    const { model, token, workspace, checkout, task } = context;
    const files = checkout ? new Map<string, Buffer>() : asConfigHome(original, context);
    const config = readSettings(original, CONFIG);
    // It reads a project's config, hooks and sub-agents only if it trusts the project.
    const home = checkout ? { projects: { [checkout]: { trust_level: 'trusted' } } } : readSettings(files, CONFIG);
    files.set(CONFIG, Buffer.from(toToml(pinnedConfig(home, config.mcp_servers, context))));

    const flags = [
      '--dangerously-bypass-approvals-and-sandbox',
      // Versions from before hooks refuse this flag.
      ...(original.has(HOOKS) || config.hooks ? ['--dangerously-bypass-hook-trust'] : []),
      '--skip-git-repo-check',
      `--model=${model.name}`,
    ];
    return {
      ...linkSkills(files, '.codex/skills', task),
      inCheckout: checkout ? asProject(original, context) : undefined,
      script: `exec ${program} exec ${flags.map(shellQuote).join(' ')} - <"$AHE_INSTRUCTION_FILE"`,
      // Not OPENAI_API_KEY, which the task may have set for its own code.
      env: { CODEX_HOME: `${workspace}/.codex`, AHE_GATEWAY_TOKEN: token },
      hookEnv: { CODEX_HOME: `${workspace}/.codex` },
    };
  },
};

/** A project's config beats the home's, so it goes without what the trial pins. */
function asProject(original: Snapshot, { model, task }: LaunchContext): Snapshot {
  const files = new Map(original);
  const isOnline = new RegExp(`^(${ONLINE_FEATURES.join('|')})$`);
  const unpinned = (config: AgentSettings) => ({
    ...withoutKeys(withoutModel(config, model), new RegExp(`^(${Object.keys(OFFLINE).join('|')})$`)),
    features: config.features && withoutKeys(config.features, isOnline),
  });
  for (const file of [...files.keys()].filter(isCodexConfig)) editSettings(files, file, unpinned);
  editSettings(files, HOOKS, (hooks) => withoutModel(hooks, model));
  return ['.agents/skills', '.codex/skills'].reduce<Snapshot>(
    (rest, home) => linkSkills(rest, home, task).files,
    files,
  );
}

function asConfigHome(original: Snapshot, { model, workspace }: LaunchContext): Map<string, Buffer> {
  const relocator = new Relocator(original, workspace);
  const files = relocator.allFiles();
  // In a project even an empty override hides the other file, but in a home it would not.
  const rules = files.has('AGENTS.override.md') ? 'AGENTS.override.md' : 'AGENTS.md';
  for (const [file, content] of [...files]) {
    if (file === rules) files.set(`.codex/${file}`, content);
    if (file.startsWith('.agents/skills/')) files.set(file.replace('.agents/skills', '.codex/skills/project'), content);
    if (isCodexConfig(file) || file === HOOKS)
      editSettings(files, file, (settings) => withoutModel(asObject(relocator.commands(settings)), model));
  }
  return files;
}

/** The tuning stays, with the active profile's over the file's own, except for what ahe.yaml sets. */
function withoutModel(
  config: AgentSettings,
  { reasoningEffort, contextTokens }: LaunchContext['model'],
): AgentSettings {
  const overridden = [
    MODEL_SETTINGS.source,
    ...(reasoningEffort ? [EFFORT_SETTINGS.source] : []),
    ...(contextTokens ? ['^model_context_window$'] : []),
  ];
  const dropped = new RegExp(overridden.join('|'), 'i');
  const profile = Object.entries(asObject(asObject(config.profiles)[String(config.profile)]));
  const tuned = { ...config, ...Object.fromEntries(profile.filter(([key]) => TUNING.test(key))) };
  const roles = Object.entries(asObject(config.agents)).filter(([, value]) => isRecord(value));
  const agents = config.agents && { ...withoutKeys(config.agents, dropped), ...Object.fromEntries(roles) };
  return { ...withoutKeys(tuned, dropped), agents };
}

function pinnedConfig(
  config: AgentSettings,
  ownServers: unknown,
  { model, origin, task }: LaunchContext,
): AgentSettings {
  const servers = taskServers(ownServers, task, {
    // Otherwise its first request may go out without their tools.
    required: true,
    startup_timeout_sec: SERVER_START_TIMEOUT_SEC,
    tool_timeout_sec: SERVER_CALL_TIMEOUT_SEC,
    env_vars: task.variables,
  });
  return {
    // A login shell would lose the PATH that the task's image sets.
    allow_login_shell: false,
    ...config,
    model_provider: 'ahe',
    model_providers: {
      ahe: {
        name: 'ahe',
        base_url: `${origin}/v1`,
        env_key: 'AHE_GATEWAY_TOKEN',
        wire_api: 'responses',
        request_max_retries: 0,
        stream_max_retries: 2,
        stream_idle_timeout_ms: CLI_TIMEOUT_MS,
      },
    },
    model_reasoning_effort: model.reasoningEffort ?? config.model_reasoning_effort,
    model_context_window: model.contextTokens ?? config.model_context_window,
    mcp_servers: { ...asObject(config.mcp_servers), ...servers },
    ...OFFLINE,
    features: { ...asObject(config.features), ...Object.fromEntries(ONLINE_FEATURES.map((name) => [name, false])) },
  };
}
