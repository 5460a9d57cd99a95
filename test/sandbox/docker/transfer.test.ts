import { randomBytes, randomUUID } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { PassThrough, pipeline } from 'node:stream';
import Docker from 'dockerode';
import { pack } from 'tar-stream';
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { readEngineEvents } from '../../../src/sandbox/docker/engine/events.js';
import { baseImagesOf } from '../../../src/sandbox/docker/image/base-images.js';
import { obtainImage } from '../../../src/sandbox/docker/image/image.js';
import { findLogin } from '../../../src/sandbox/docker/transfer/credentials.js';
import { pushImage } from '../../../src/sandbox/docker/transfer/push.js';
import { parseReference } from '../../../src/sandbox/docker/transfer/reference.js';
import { openBackend } from '../../../src/sandbox/open.js';
import { BuildError } from '../../../src/sandbox/sandbox.js';
import { environmentOf, folderWith, NEVER } from '../fixtures.js';
import { canRunRegistry, PASSWORD, USER, useRegistry } from './image-registry.js';

const basic = (password = PASSWORD) => ({ auth: btoa(`${USER}:${password}`) });

/** Gives Docker settings of the test's own, and a credential helper named `test` that runs `helper`. */
function configure(config: object | string, helper = '') {
  const text = typeof config === 'string' ? config : JSON.stringify(config);
  const folder = folderWith({ 'config.json': text, 'docker-credential-test': `#!/bin/sh\n${helper}\n` });
  chmodSync(`${folder}/docker-credential-test`, 0o755);
  vi.stubEnv('DOCKER_CONFIG', folder);
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`);
}

const helperFor = (server: string, Username = USER) =>
  `if [ "$1 $(cat)" = 'get ${server}' ]; then echo '${JSON.stringify({ Username, Secret: PASSWORD })}'
  else echo credentials not found in native keychain; exit 1; fi`;

afterEach(() => vi.unstubAllEnvs());

it.each([
  ['ubuntu', 'docker.io', 'ubuntu', 'latest'],
  ['org/app:1.2', 'docker.io', 'org/app', '1.2'],
  ['index.docker.io/org/app', 'docker.io', 'index.docker.io/org/app', 'latest'],
  ['localhost/app', 'localhost', 'localhost/app', 'latest'],
  ['host:5000/a/b', 'host:5000', 'host:5000/a/b', 'latest'],
  ['ghcr.io/a:tag@sha256:abc', 'ghcr.io', 'ghcr.io/a', 'sha256:abc'],
])('reads the image name %s', (name, registry, repository, version) => {
  expect(parseReference(name)).toEqual({ registry, repository, version });
});

it("finds a Dockerfile's images, and not its stages", () => {
  const text =
    'ARG V=3\nFROM --platform=linux/amd64 a:${V} AS one\nFROM one\nFROM scratch\nCOPY --from=0 x x\nCOPY --from=b x x';
  expect(baseImagesOf(text)).toEqual([{ name: 'a:3', platform: 'linux/amd64' }, { name: 'b' }]);
});

describe('Docker credentials', () => {
  const HUB = 'https://index.docker.io/v1/';
  const login = { username: USER, password: PASSWORD };

  it.each([
    ['Docker Hub', 'docker.io', { auths: { [HUB]: basic() } }, '', { ...login, serveraddress: HUB }],
    ['a key that is a URL', 'r.test', { auths: { 'https://r.test/v2/': basic('a:b') } }, '', { password: 'a:b' }],
    ['an identity token', 'r.test', { auths: { 'r.test': { identitytoken: 't' } } }, '', { identitytoken: 't' }],
    ['a store', 'docker.io', { credsStore: 'test', auths: { [HUB]: {} } }, helperFor(HUB), login],
    ['a helper first', 'r.test', { credsStore: 'x', credHelpers: { 'r.test': 'test' } }, helperFor('r.test'), login],
    ["a helper's token", 'r.test', { credsStore: 'test' }, helperFor('r.test', '<token>'), { identitytoken: PASSWORD }],
  ])('finds %s', async (_, registry, config, helper, expected) => {
    configure(config, helper);
    expect((await findLogin(registry)).credentials).toMatchObject(expected);
  });

  it.each([
    [{ auths: { 'r.test.other': basic(), [HUB]: basic() } }, '', 'has no login'],
    [{ credsStore: 'test' }, helperFor('other'), 'docker-credential-test has no login'],
    [{ credsStore: 'absent' }, '', 'docker-credential-absent is not on PATH'],
    [{ credsStore: 'test' }, `echo ${PASSWORD}`, 'docker-credential-test failed'],
    [`{"auths": ${PASSWORD}`, '', 'cannot be read'],
  ])('says why %j gives none, and quotes nothing', async (config, helper, why) => {
    configure(config, helper);
    const { credentials, explanation } = await findLogin('r.test');
    expect([credentials, explanation]).toEqual([undefined, expect.stringContaining(why)]);
    expect(explanation).not.toContain(PASSWORD);
  });
});

describe.skipIf(!canRunRegistry())('a real registry', () => {
  const registry = useRegistry();
  const docker = () => new Docker();
  beforeEach(() => configure({ auths: { [registry.host]: basic() } }));
  afterAll(async () => {
    const images = await docker().listImages({ filters: { label: [`registry=${registry.host}`] } });
    for (const { Id } of images) await remove(Id).catch(() => {});
  });

  const remove = (name: string) => docker().getImage(name).remove({ force: true });

  /** An image of one random file, which no engine or registry has seen. */
  async function freshImage(): Promise<string> {
    const archive = pack();
    archive.entry({ name: 'noise' }, randomBytes(300_000));
    archive.finalize();
    const settings = { repo: `ahe-test-${randomUUID()}`, changes: `LABEL registry=${registry.host}` };
    const file = pipeline(archive, new PassThrough(), () => {});
    await readEngineEvents(() => docker().importImage(file, settings), NEVER);
    return settings.repo;
  }

  it("pushes with a helper's login, and gives a digest that can be pulled", async () => {
    configure({ credHelpers: { [registry.host]: 'test' } }, helperFor(registry.host));
    const name = `${registry.host}/team/pushed:1`;
    const local = await freshImage();
    const { Id } = await docker().getImage(local).inspect();
    const pinned = await pushImage(docker(), local, name, NEVER);
    expect(pinned).toMatch(/^127.0.0.1:\d+\/team\/pushed@sha256:[0-9a-f]{64}$/);
    await remove(Id);
    await obtainImage(docker(), environmentOf({}, { image: pinned }), NEVER);
    expect(await docker().getImage(pinned).inspect()).toMatchObject({ Id });
  });

  async function published(repository: string): Promise<string> {
    const [local, name] = [await freshImage(), `${registry.host}/${repository}`];
    await pushImage(docker(), local, name, NEVER);
    for (const each of [name, local]) await remove(each);
    return name;
  }

  it('pulls only the latest tag, once, for a task that names it and one that is built from it', async () => {
    const [image] = await Promise.all([published('shared'), published('shared:other')]);
    const [engine, report] = [docker(), vi.fn()];
    const wanted = [environmentOf({}, { image }), environmentOf({ Dockerfile: `FROM ${image}\nWORKDIR /built` })];
    const watch = { untimed: (work) => work, enqueue: (work) => work(), report };
    const images = await Promise.all(wanted.map((each) => obtainImage(engine, each, NEVER, watch)));
    expect(images.map(({ workdir }) => workdir)).toEqual(['/', '/built']);
    const done = report.mock.calls.filter(([{ action, state }]) => action === 'pull' && state === 'done');
    expect(done).toHaveLength(1);
    await expect(engine.getImage(`${image}:other`).inspect()).rejects.toThrow(/no such image/i);
  });

  it.each([
    ['absent', PASSWORD, /has no such image/, true],
    ['absent', 'wrong-password', /refused access.*The login came from/, true],
    ['limited/app', PASSWORD, /rate limit/, false],
  ])('explains a failed pull of %s', async (repository, password, message, isFinal) => {
    configure({ auths: { [registry.host]: basic(password) } });
    const environment = environmentOf({}, { image: `${registry.host}/${repository}` });
    const failure = await obtainImage(docker(), environment, NEVER).catch((error) => error);
    expect([failure.message, failure instanceof BuildError]).toEqual([expect.stringMatching(message), isFinal]);
    expect(failure.message).not.toContain(password);
  });

  it('lets a slow pull outlast the build timeout, and ends a stalled one', async () => {
    const report = vi.fn();
    const backend = await openBackend('docker', { hiddenPaths: [], report });
    const start = async (repository: string) =>
      backend
        .start(environmentOf({}, { image: await published(repository), buildTimeoutMs: 4000 }), NEVER)
        .catch((error) => error.message);
    const [slow, stalled] = await Promise.all([start('slow/app'), start('stalled/app')]).finally(() => backend.close());
    // The image did arrive, and holds nothing to run.
    expect([slow, stalled]).toEqual([expect.stringContaining('has no sh'), expect.stringContaining('nothing moved')]);
    expect(report.mock.calls.some(([{ bytes, total_bytes }]) => bytes > 0 && bytes < total_bytes)).toBe(true);
  });

  it('says how to log in when a push is refused', async () => {
    configure({});
    const pushing = pushImage(docker(), await freshImage(), `${registry.host}/refused`, NEVER);
    await expect(pushing).rejects.toThrow(/refused access.*has no login.*docker login 127/);
  });
});
