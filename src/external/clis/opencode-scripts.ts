// The two functions here run in OpenCode's sandbox. They are sent as source text, so each can use nothing from
// outside itself.
import type { AgentSettings } from '../../harness/external/settings.js';

export interface PrepareOptions {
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
 * It installs packages into each of its folders that seems to lack them, so each gets links to the bundle's. It also
 * writes to the project's settings and its .git, so those are recorded too.
 */
export function prepareFolders({ record, variables, homes, packages }: PrepareOptions): void {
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

export interface PluginOptions {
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
export function pinningPlugin(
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
