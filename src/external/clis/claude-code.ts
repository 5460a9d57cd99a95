import { posix } from 'node:path';
import { SERVER_CALL_TIMEOUT_SEC } from '../../agent/task-extras.js';
import { EFFORT_SETTINGS, MODEL_SETTINGS } from '../../harness/external/fixed-settings.js';
import { fallbackRulesOf, hasPreferredRules } from '../../harness/external/places.js';
import type { AgentSettings } from '../../harness/external/settings.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { toJson } from '../../support/files/files.js';
import { asObject } from '../../support/formats/lenient-json.js';
import { shellQuote } from '../../support/text/text.js';
import { foldersAboveSandbox, refuseFilesAbove } from '../launch/files-above.js';
import { CLI_TIMEOUT_MS, type CliAdapter, type LaunchContext } from '../launch/launch.js';
import { Relocator } from '../launch/relocate.js';
import { editSettings, readSettings, withoutKeys } from '../launch/settings.js';
import { linkSkills, taskServers } from '../launch/task-extras.js';

const PROFILE = { name: 'claude-code' };
const MODEL_VARIABLES = /^ANTHROPIC_(?!BETAS$)|^CLAUDE_CONFIG_DIR$|^CLAUDE_CODE_.*(MODEL|EXTRA_BODY|OAUTH)|_PROXY$/i;
/** After a model's name, it asks for the window of a million tokens. */
const LONG_CONTEXT = /\[1m\]$/i;
const OTHER_PROVIDERS = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'ANTHROPIC_AWS', 'GATEWAY'];
/** Claude Code has no level below `low`. */
const LOWEST_EFFORTS = ['none', 'minimal'];
const SETTINGS = '.claude/settings.json';
const SERVERS = '.mcp.json';
const SKILLS = '.claude/skills';
const PINNED_SETTINGS = '.claude/ahe-settings.json';

/**
 * It reads its config home and the project that it works in. On a checkout the harness is the project's, and the home
 * holds only what the trial adds. On any other task the copy of `.claude/` is the home.
 */
export const cli: CliAdapter = {
  packageFor: (version, { arch }) => `@anthropic-ai/claude-code-linux-${arch}@${version}`,
  program: 'claude',
  needs: 'Linux with glibc, such as Debian or Ubuntu but not Alpine',

  launch(program, original, context) {
    const { workspace, workdir, checkout, task } = context;
    const { reasoningEffort } = context.model;
    const name = nameWithWindow(context.model, readSettings(original, SETTINGS));
    const files = checkout ? new Map<string, Buffer>() : asConfigHome(original, context);
    const write = (file: string, text: string) => files.set(file, Buffer.from(text));

    const servers = taskServers(readSettings(original, SERVERS).mcpServers, task, {
      timeout: SERVER_CALL_TIMEOUT_SEC * 1000,
    });
    write(SERVERS, toJson({ mcpServers: { ...asObject(readSettings(files, SERVERS).mcpServers), ...servers } }));
    // Settings given by a flag beat the harness's and the task's.
    const env = pinnedVariables(name, context);
    const pinned = { env, sandbox: { enabled: false }, claudeMdExcludes: rulesAbove(workspace) };
    write(PINNED_SETTINGS, toJson({ ...pinned, ...(checkout && { enableAllProjectMcpServers: true }) }));

    const effort = LOWEST_EFFORTS.includes(reasoningEffort ?? '') ? 'low' : reasoningEffort;
    const flags = [
      '--print',
      '--permission-mode=bypassPermissions',
      `--model=${name}`,
      ...(effort ? [`--effort=${effort}`] : []),
      `--settings=${workspace}/${PINNED_SETTINGS}`,
      `--mcp-config=${workspace}/${SERVERS}`,
    ];
    // An instruction that begins with a slash would be taken for one of its own commands.
    const input = context.instruction.startsWith('/')
      ? '<(echo; cat "$AHE_INSTRUCTION_FILE")'
      : '"$AHE_INSTRUCTION_FILE"';
    return {
      ...linkSkills(files, SKILLS, task),
      inCheckout: checkout ? asProject(original, context) : undefined,
      script: `exec ${program} ${flags.map(shellQuote).join(' ')} < ${input}`,
      env: {
        ...env,
        CLAUDE_CONFIG_DIR: `${workspace}/.claude`,
        // Lets root bypass permissions.
        IS_SANDBOX: '1',
        // Otherwise it idles for ten minutes on a server that it started, and kills it before the tests.
        // A server that a command starts with & stays up.
        CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      },
      hookEnv: {
        ...ownVariables(readSettings(checkout ? original : files, SETTINGS)),
        CLAUDE_PROJECT_DIR: workdir,
        CLAUDE_CONFIG_DIR: `${workspace}/.claude`,
      },
    };
  },
};

function asProject(original: Snapshot, { model, task }: LaunchContext): Snapshot {
  const files = new Map(original);
  editSettings(files, SETTINGS, (settings) => withoutModel(settings, model));
  editSettings(files, SERVERS, (servers) => servers);
  return linkSkills(files, SKILLS, task).files;
}

function asConfigHome(original: Snapshot, { model, workspace }: LaunchContext): Map<string, Buffer> {
  const relocator = new Relocator(original, workspace);
  const files = relocator.allFiles();
  const write = (file: string, text: string) => files.set(file, Buffer.from(text));
  const rules = hasPreferredRules(PROFILE, files) ? ['CLAUDE.md'] : fallbackRulesOf(PROFILE);
  const imports = rules.filter((file) => files.has(file)).map((file) => `@../${file}\n\n`);
  if (imports.length > 0) write('.claude/CLAUDE.md', `${imports.join('')}${files.get('.claude/CLAUDE.md') ?? ''}`);
  const settings = withoutModel(readSettings(original, SETTINGS), model);
  write(SETTINGS, toJson({ ...settings, hooks: relocator.commands(settings.hooks) }));
  write(SERVERS, toJson({ mcpServers: relocator.commands(readSettings(original, SERVERS).mcpServers) }));
  return files;
}

function ownVariables(settings: AgentSettings): Record<string, string> {
  const named = Object.entries(withoutKeys(settings.env, MODEL_VARIABLES)).filter(([name]) =>
    /^[A-Za-z_]\w*$/.test(name),
  );
  return Object.fromEntries(named.map(([name, value]) => [name, String(value)]));
}

/** The effort and the thinking stay, unless ahe.yaml names an effort. */
function withoutModel(settings: AgentSettings, { reasoningEffort }: LaunchContext['model']): AgentSettings {
  const unpinned = (table: unknown, names: RegExp) =>
    withoutKeys(reasoningEffort ? withoutKeys(table, EFFORT_SETTINGS) : table, names);
  const env = settings.env === undefined ? undefined : unpinned(settings.env, MODEL_VARIABLES);
  return { ...unpinned(settings, MODEL_SETTINGS), env };
}

/** Has `[1m]` if the settings ask it for this model, by name or by an alias such as `opus`, and ahe.yaml sets no window. */
function nameWithWindow({ name, contextTokens }: LaunchContext['model'], settings: AgentSettings): string {
  if (contextTokens || LONG_CONTEXT.test(name)) return name;
  const env = asObject(settings.env);
  const named = String(env.ANTHROPIC_MODEL || settings.model);
  const meant = String(env[`ANTHROPIC_DEFAULT_${named.toUpperCase()}_MODEL`] || named);
  return LONG_CONTEXT.test(meant) && name.includes(meant.replace(LONG_CONTEXT, '')) ? `${name}[1m]` : name;
}

function pinnedVariables(modelName: string, { model, origin, token }: LaunchContext): Record<string, string> {
  const each = (names: string[], value: unknown) => Object.fromEntries(names.map((name) => [name, String(value)]));
  const aliases = ['FABLE', 'OPUS', 'SONNET', 'HAIKU'].map((alias) => `ANTHROPIC_DEFAULT_${alias}_MODEL`);
  return {
    ANTHROPIC_BASE_URL: origin,
    ANTHROPIC_API_KEY: token,
    ...each(['ANTHROPIC_AUTH_TOKEN', ...OTHER_PROVIDERS.map((name) => `CLAUDE_CODE_USE_${name}`)], ''),
    ...each(['ANTHROPIC_MODEL', 'ANTHROPIC_SMALL_FAST_MODEL', 'CLAUDE_CODE_SUBAGENT_MODEL', ...aliases], modelName),
    ...each(['CLAUDE_CODE_SUBAGENT_MODEL_FORCE', 'CLAUDE_CODE_NO_MODEL_FALLBACK'], 1),
    ...each(['CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC', 'DISABLE_AUTOUPDATER', 'DISABLE_TELEMETRY'], 1),
    ...each(['API_TIMEOUT_MS', 'CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS', 'CLAUDE_STREAM_IDLE_TIMEOUT_MS'], CLI_TIMEOUT_MS),
    API_FORCE_IDLE_TIMEOUT: '0',
    CLAUDE_CODE_MAX_RETRIES: '2',
    ...(model.contextTokens && { CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(model.contextTokens) }),
  };
}

/** It can be told to skip the rules above the sandbox, but not the skills. */
function rulesAbove(workspace: string): string[] {
  refuseFilesAbove('Claude Code', ['.claude'], workspace);
  return foldersAboveSandbox(workspace).map((folder) => posix.join(folder, '*.md'));
}
