import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readInstall } from '../../../src/sandbox/install/install.js';
import { archiveOf, textFile } from '../../../src/workflows/mine/repository/commit-files.js';
import { hasBackend } from '../../support/engines.js';
import { addScale, attempt, mine, NODE_PROJECT, repositoryWith, testOf } from './repository.js';

const TOKEN = 'registry-token-5e1f0c77';

/** A project that depends on one package, from a registry on loopback that wants a token. */
async function projectWithRegistry(name: string, code: string) {
  const files = {
    'package/package.json': JSON.stringify({ name, version: '1.0.0' }),
    'package/index.js': `${code}\n// ${Math.random()}`,
  };
  const tarball = await archiveOf(new Map(Object.entries(files).map(([file, text]) => [file, textFile(text)])));
  const downloads: boolean[] = [];
  const server = createServer((request, response) => {
    downloads.push(request.headers.authorization === `Bearer ${TOKEN}`);
    response.writeHead(downloads.at(-1) ? 200 : 401).end(downloads.at(-1) ? tarball : '');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const devDependencies = { [name]: '1.0.0' };
  const locked = {
    version: '1.0.0',
    resolved: `https://registry.npmjs.org/${name}/-/${name}-1.0.0.tgz`,
    integrity: `sha512-${createHash('sha512').update(tarball).digest('base64')}`,
  };
  const project = await repositoryWith({
    ...NODE_PROJECT,
    'package.json': JSON.stringify({
      name: 'shapes',
      scripts: { test: 'node --test', prepare: 'exit 1' },
      devDependencies,
    }),
    'package-lock.json': JSON.stringify({
      lockfileVersion: 3,
      packages: { '': { devDependencies }, [`node_modules/${name}`]: locked },
    }),
    'test/dependency.test.js': testOf('area', 'it is installed', `require('../node_modules/${name}');`),
  });
  project.write({ '.npmrc': `registry=http://${host}/\n//${host}/:_authToken=\${REGISTRY_TOKEN}\n` });
  project.env.REGISTRY_TOKEN = TOKEN;
  return { project, downloads, host };
}

describe.each(['docker', 'bubblewrap'] as const)('on %s', (sandbox) => {
  test.runIf(hasBackend(sandbox))('tasks share one install, which keeps nothing of the registry settings', async () => {
    const { project, downloads, host } = await projectWithRegistry('helper', 'module.exports = 1;');
    addScale(project, 'double', 2);
    addScale(project, 'triple', 3);

    const { tasks } = await mine(project, '--sandbox', sandbox, '--count', '2');

    // The test engine has no network, so there the one download is the host's.
    expect(downloads).toEqual([true]);
    const installs = await Promise.all(
      tasks.map(({ name }) => readInstall(project.path(`.ahe/tasks/${name}/environment`))),
    );
    expect(installs[1].key).toBe(installs[0].key);
    const secrets = `${TOKEN.slice(0, -1)}[7]|${host.replace(':', '[:]')}`;
    const search = `echo "holders=$(grep -rlE '${secrets}' /app /opt /root /run /tmp /etc /dev/shm 2>/dev/null | wc -l)"`;
    const { text } = await attempt(
      project,
      tasks[0].name,
      `${search}; echo "installed=$(node -p 'require("helper")')"; env`,
      sandbox,
    );
    expect(text).toMatch(/holders=0[\s\S]*installed=1/);
    const stored = [
      text,
      ...project.files('.ahe').map((file) => project.read(`.ahe/${file}`)),
      project.read('ahe.yaml'),
    ];
    if (sandbox === 'docker') {
      const image = `ahe-dependencies:${installs[0].key}`;
      stored.push(
        ...[['history', '--no-trunc'], ['inspect']].map((args) =>
          execFileSync('docker', [...args, image], { encoding: 'utf8' }),
        ),
      );
    }
    expect(stored.join()).not.toMatch(new RegExp(secrets));
  });
});

describe.runIf(hasBackend('bubblewrap'))('an install', () => {
  test('of a task that was not mined here gets no registry settings', async () => {
    const { project, downloads } = await projectWithRegistry('helper', '');
    addScale(project, 'double', 2);
    const [{ name }] = (await mine(project, '--count', '1')).tasks;
    const command = 'echo "secrets: $(ls /run/secrets /dev/shm/ahe-* 2>/dev/null | wc -l)"; exit 1\n';
    project.write({ [`.ahe/tasks/${name}/environment/dependencies/command.sh`]: command });
    const { stdout } = await project.ahe('tasks', 'check', '--sandbox', 'bubblewrap');
    expect(stdout).toMatch(/secrets: 0[\s\S]*had no registry settings/);
    expect(downloads).toHaveLength(1);
  });

  test('that is refused is explained, without the token', async () => {
    const { project } = await projectWithRegistry('helper', '');
    addScale(project, 'double', 2);
    project.env.REGISTRY_TOKEN = 'wrong-token-12345';
    const { code, stderr } = await project.ahe('tasks', 'mine', '--no-model', '--sandbox', 'bubblewrap');
    expect(code).toBe(2);
    expect(stderr).toMatch(/dependencies of HEAD do not install.*--setup-command[\s\S]*401/);
    expect(stderr).not.toContain('wrong-token');
  });

  test('that brings a published copy of the fix rules the commit out', async () => {
    const { project } = await projectWithRegistry(
      'shapes',
      'exports.double = function (amount) {\n  return amount * 2;\n};',
    );
    addScale(project, 'triple', 3);
    addScale(project, 'double', 2);
    expect(await mine(project, '--count', '1')).toMatchObject({
      tasks: [{ name: expect.stringMatching(/^add-triple/) }],
      rejected: { fix_is_visible: 1 },
    });
  });
});
