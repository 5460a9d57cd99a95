import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { agentOf } from '../../src/config/agent.js';
import { loadConfig } from '../../src/config/config.js';
import { agentBundleFor } from '../../src/external/bundle.js';
import { placeExternalAgent } from '../../src/external/external.js';
import { runInputsOf } from '../../src/run/inputs.js';
import { loadWorkspace } from '../../src/run/preflight/workspace.js';
import { settingsHasher } from '../../src/run/trials/settings-hash.js';
import { BuildError } from '../../src/sandbox/sandbox.js';
import { ShellSandbox } from '../../src/sandbox/shell/shell-sandbox.js';
import { archiveOf, textFile } from '../../src/workflows/mine/repository/commit-files.js';
import { taskWith } from '../dataset/fixtures.js';
import { dockerfile, environmentOf, folderWith, NEVER, output, ownBackend, run } from '../sandbox/fixtures.js';
import { hasBackend, isolatingBackends } from '../support/engines.js';
import { IS_THOROUGH } from '../support/faults.js';
import { useExternalTrials } from './fixtures.js';

const TOKEN = 'registry-token-5e1f0c77';
const WHEEL = 'py_cli-1.0-py3-none-any.whl';
const WHEEL_FILES = {
  'py_cli.py': `import subprocess
def main():
    print("py-cli; its commands import it:", subprocess.run("python3 -c 'import py_cli' 2>&-", shell=True).returncode == 0)`,
  'py_cli-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: py-cli\nVersion: 1.0\n',
  'py_cli-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'py_cli-1.0.dist-info/entry_points.txt': '[console_scripts]\npy-cli = py_cli:main\n',
  'py_cli-1.0.dist-info/RECORD': '',
};

const agentWith = (install: string, command = 'true') => ({ name: 'command' as const, command, install });

/** One package for npm and one for pip, on loopback and behind a token, which the user's settings name. */
async function useRegistry(): Promise<string[]> {
  const manifest = { name: 'js-cli', version: '1.0.0', bin: { 'js-cli': 'cli.js' } };
  const tarball = await archiveOf(
    new Map([
      ['package/package.json', textFile(JSON.stringify(manifest))],
      ['package/cli.js', textFile('#!/usr/bin/env node\nconsole.log("js-cli")')],
      ['package/index.js', textFile('module.exports = "js-library"')],
    ]),
  );
  const cwd = folderWith(WHEEL_FILES);
  execFileSync('python3', ['-m', 'zipfile', '-c', WHEEL, 'py_cli.py', 'py_cli-1.0.dist-info'], { cwd });
  const downloads: string[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    const dist = { tarball: `http://${headers.host}/js-cli.tgz` };
    const body = {
      '/js-cli': JSON.stringify({ name: 'js-cli', versions: { '1.0.0': { ...manifest, dist } } }),
      '/js-cli.tgz': tarball,
      '/simple/py-cli/': `<a href="/${WHEEL}">${WHEEL}</a>`,
      [`/${WHEEL}`]: readFileSync(path.join(cwd, WHEEL)),
    }[url];
    const isKnown = [`Bearer ${TOKEN}`, `Basic ${btoa(`me:${TOKEN}`)}`].includes(headers.authorization ?? '');
    if (isKnown && Buffer.isBuffer(body)) downloads.push(url);
    response.writeHead(isKnown ? (body ? 200 : 404) : 401, { 'content-type': 'text/html' }).end(isKnown ? body : '');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const home = folderWith({ npmrc: `registry=http://${host}/\n//${host}/:_authToken=${TOKEN}\n` });
  vi.stubEnv('npm_config_userconfig', path.join(home, 'npmrc'));
  vi.stubEnv('npm_config_registry', `http://${host}/`);
  vi.stubEnv('PIP_INDEX_URL', `http://me:${TOKEN}@${host}/simple`);
  return downloads;
}

let cache: string;
beforeEach(() => {
  cache = folderWith();
  vi.stubEnv('XDG_CACHE_HOME', cache);
  vi.stubEnv('OPENAI_API_KEY', 'model-key-0123456789');
});
afterEach(() => void vi.unstubAllEnvs());

const IS_ON_CLUSTER = isolatingBackends().includes('kubernetes');
const ALL_BACKENDS = [...isolatingBackends(), ...(IS_ON_CLUSTER ? [] : (['process'] as const))].filter(hasBackend);
/** Each install takes seconds, so a usual run has one backend for each test. */
const backendsOr = (usual: string) => ALL_BACKENDS.filter((name) => IS_THOROUGH || name === usual);

describe.each(backendsOr('docker'))('agent.install in %s', (name) => {
  it('runs once for images that are alike, and gives its programs to the agent alone', async () => {
    const downloads = await useRegistry();
    const bundle = agentBundleFor(
      agentWith('npm install -g js-cli@1.0.0\npip install --user py-cli\n{ env; cat "$NPM_CONFIG_USERCONFIG"; } >seen'),
    );
    const user = name === 'docker' || name === 'kubernetes' ? 'nobody' : undefined;
    const network = name === 'docker' || name === 'bubblewrap' ? 'no-network' : 'public';
    const environments = ['ENV TASK=a', 'ENV TASK=b'].map((line) =>
      environmentOf(dockerfile(line), { bundle, network }),
    );
    const first = await ownBackend(name);
    const sandboxes = await Promise.all(environments.map(first.start));
    const nextRun = await ownBackend(name);

    for (const sandbox of [...sandboxes, await nextRun.start(environments[0])]) {
      const asAgent = { user, env: sandbox.installed?.env };
      expect(await output(sandbox, 'js-cli; py-cli; python3 -c "import py_cli"; ls', asAgent)).toBe(
        'js-cli\npy-cli; its commands import it: False\n',
      );
      expect(await run(sandbox, 'command -v js-cli py-cli || python3 -c "import py_cli"')).toMatchObject({
        stdout: '',
        exitCode: 1,
      });
    }
    expect(downloads).toEqual(['/js-cli.tgz', `/${WHEEL}`]);
    const seen = await output(sandboxes[0], 'cat "$AHE_INSTALL_DIR/seen"', { env: sandboxes[0].installed?.env });
    expect(seen).toContain('_authToken=xxx');
    expect(seen).not.toMatch(/registry-token|model-key/);
  }, 300_000);
});

describe.each(backendsOr('bubblewrap').filter((name) => name !== 'process'))(
  'what agent.install writes outside its folder, in %s',
  (name) => {
    it('serves images that are alike, if it only added files', async () => {
      const bundle = agentBundleFor(
        agentWith('mkdir /opt/tool; cp /app/name /opt/tool/copy; echo "echo tool" >/usr/local/bin/ahe-tool'),
      );
      const { start } = await ownBackend(name);
      for (const task of ['a', 'b']) {
        const sandbox = await start(environmentOf(dockerfile(`RUN echo ${task} >name`), { bundle }));
        expect(await output(sandbox, 'sh /usr/local/bin/ahe-tool; cat /opt/tool/copy name')).toBe(`tool\na\n${task}\n`);
        if (name === 'bubblewrap')
          expect((await run(sandbox, 'touch /usr/local/bin/more')).stderr).toMatch(/Read-only/);
      }
    }, 300_000);

    it("is kept for that image alone, if it changed the image's files", async () => {
      const bundle = agentBundleFor(agentWith('mkdir /opt/tool; cp /app/name /opt/tool/copy; echo more >>/app/name'));
      const { start } = await ownBackend(name);
      for (const task of ['a', 'b']) {
        const sandbox = await start(environmentOf(dockerfile(`RUN echo ${task} >name`), { bundle }));
        expect(await output(sandbox, 'cat /opt/tool/copy name')).toBe(`${task}\n${task}\nmore\n`);
      }
    }, 300_000);
  },
);

describe.runIf(!IS_ON_CLUSTER && hasBackend('process'))('agent.install', () => {
  const prepare = useExternalTrials('process');

  it("gives a program in the workspace its libraries, and the agent's command its programs", async (context) => {
    await useRegistry();
    const agent = agentWith('npm install js-cli@1.0.0', 'js-cli >said; node "$AHE_WORKSPACE/agent.js" >>said');
    const trial = await prepare(context, { agent, task: await taskWith() });
    await trial.run({ 'agent.js': 'console.log(require("js-cli"))' });
    expect(await output(trial.sandbox, 'cat said')).toBe('js-cli\njs-library\n');

    // As for the Evolve Agent's run_in_sandbox.
    const setup = {
      machine: { sandbox: trial.sandbox, secrets: [] },
      model: { name: 'm' },
      instruction: '',
      signal: NEVER,
    };
    const { variables } = await placeExternalAgent(agent, new Map(), setup);
    expect(await output(trial.sandbox, 'js-cli', { env: variables })).toBe('js-cli\n');
  });

  it("gives the agent what it put in the home folder, less a registry's token", async (context) => {
    const install = `mkdir -p ~/.tool/bin; printf '#!/bin/sh\\necho tool' >~/.tool/bin/tool; chmod +x ~/.tool/bin/tool
      echo //npm.example/:_authToken=${TOKEN} >>~/.npmrc; cp "$NPM_CONFIG_USERCONFIG" ~/seen`;
    const agent = agentWith(
      install,
      '{ tool; ~/.tool/bin/tool; tail -n 1 ~/seen; ls -A "$AHE_INSTALL_DIR/home"; } >said',
    );
    const trial = await prepare(context, { agent, task: await taskWith() });
    await trial.run({});
    expect(await output(trial.sandbox, 'cat said')).toMatch(/^tool\ntool\n\S+_authToken=x+\n.tool\nseen\n$/);
  });

  it.each(['npm install --offline', 'sh ./install.sh'])(
    'says that `%s` sees no file of the project',
    async (install) => {
      const { start } = await ownBackend('process');
      await expect(start(environmentOf({}, { bundle: agentBundleFor(agentWith(install)) }))).rejects.toThrow(
        /sees none of your files/,
      );
    },
  );

  it('that runs out of time does not hold up each image in turn', async () => {
    const runs = path.join(folderWith(), 'runs');
    const { exec } = ShellSandbox.prototype;
    const spy = vi.spyOn(ShellSandbox.prototype, 'exec').mockImplementation(async function (
      this: ShellSandbox,
      command,
      options,
    ) {
      const result = await exec.call(this, command, options);
      return command.includes('install.sh') ? { ...result, timedOut: true } : result;
    });
    onTestFinished(() => spy.mockRestore());
    const bundle = agentBundleFor(agentWith(`echo run >>${runs}; false`));
    const { start } = await ownBackend('process');
    for (const line of ['ENV TASK=a', 'ENV TASK=b'])
      await expect(start(environmentOf(dockerfile(line), { bundle }))).rejects.toThrow(/took more than 30 minutes/);
    expect(readFileSync(runs, 'utf8')).toBe('run\n');
  });

  it('that fails on any line is an error with its output, is not run again for a trial, and keeps nothing', async () => {
    vi.stubEnv('PIP_INDEX_URL', `http://me:${TOKEN}@127.0.0.1:9/simple`);
    const runs = path.join(folderWith(), 'runs');
    const bundle = agentBundleFor(
      agentWith(`echo run >>${runs}; echo "no luck at $PIP_INDEX_URL"; (exit 3) | cat\necho done`),
    );
    const { start } = await ownBackend('process');
    for (const _trial of [1, 2]) {
      const error = await start(environmentOf({}, { bundle })).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(BuildError);
      expect(error.message).toMatch(
        /^agent.install failed with exit code 3 .*\n.*\nno luck at http:..me:\[redacted\]@\S+$/,
      );
    }
    expect(readFileSync(runs, 'utf8')).toBe('run\n');
    expect(readdirSync(path.join(cache, 'ahe/agent-installs'))).toEqual([]);
  });
});

describe.skipIf(IS_ON_CLUSTER)('agent.install in ahe.yaml', () => {
  it.each([
    [{ name: 'codex', install: 'x' }, /only a command takes/],
    [{ install: 'x' }, /has no command/],
    [{ command: 'x', install: 'pip install -r "$AHE_WORKSPACE/requirements.txt"' }, /sees none/],
  ])('refuses %j', (given, message) => expect(() => agentOf(given)).toThrow(message));

  it('is what a workspace that is too large is pointed to', async () => {
    const cwd = folderWith({ 'ahe.yaml': 'agent: {command: cli}', 'workspace/vendor/cli': '' });
    truncateSync(path.join(cwd, 'workspace/vendor/cli'), 33 * 2 ** 20);
    await expect(loadWorkspace(await loadConfig({ cwd, flags: {}, env: {} }))).rejects.toThrow(
      /5000 files.*agent\.install/,
    );
  });

  it("tells trials apart, and leaves a registry's login out of the record", async () => {
    const task = await taskWith();
    const identityOf = async (install?: string) => {
      const cwd = folderWith({ 'ahe.yaml': JSON.stringify({ agent: { command: 'cli', install } }) });
      const config = await loadConfig({ cwd, flags: {}, env: {} });
      const inputs = await runInputsOf(config, [task], 'docker');
      return { record: JSON.stringify(inputs), hash: settingsHasher(config, inputs)(task) };
    };
    const from = (login: string, version: string) =>
      `pip install -i https://${login}@pypi.example \${X}cli==${version}; npm config set //npm.example/:_authToken ${login}`;
    const [none, one, rotated, two] = await Promise.all(
      [undefined, from(TOKEN, '1'), from('another-token-1', '1'), from(TOKEN, '2')].map(identityOf),
    );
    expect(none.record).not.toContain('agent_install');
    expect(one.record).not.toContain(TOKEN);
    expect(rotated).toEqual(one);
    expect(new Set([none.hash, one.hash, two.hash]).size).toBe(3);
  });
});
