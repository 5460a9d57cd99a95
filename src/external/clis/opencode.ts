import { pathToFileURL } from 'node:url';
import { dependenciesOf, packageName } from '../../harness/external/packages.js';
import { shellQuote } from '../../support/text/text.js';
import { refuseFilesAbove } from '../launch/files-above.js';
import type { CliAdapter } from '../launch/launch.js';
import { readSettings } from '../launch/settings.js';
import { linkSkills } from '../launch/task-extras.js';
import { HARNESS_PACKAGES } from '../npm-package.js';
import { type PluginOptions, type PrepareOptions, pinningPlugin, prepareFolders } from './opencode-scripts.js';
import {
  asConfigHome,
  asProject,
  downloadsIn,
  listOf,
  mergedSettings,
  OTHER_AGENTS_SKILL_FOLDERS,
  pinnedSettings,
  SETTINGS,
  serversOf,
  skillFolders,
  specOf,
} from './opencode-settings.js';

const RULES = ['AGENTS.md', 'CLAUDE.md'];
const SKILLS = ['.opencode/skills', '.opencode/skill', ...OTHER_AGENTS_SKILL_FOLDERS];
const PROFILE = { name: 'opencode' };
const LIBRARIES = ['@opencode-ai/plugin', 'zod'];
const STATE = '.ahe';
const CONFIG_HOME = `${STATE}/config/opencode`;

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
    refuseFilesAbove(
      'OpenCode',
      [...SETTINGS, ...RULES, 'CONTEXT.md', '.opencode', ...OTHER_AGENTS_SKILL_FOLDERS],
      workspace,
    );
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
