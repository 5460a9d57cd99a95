import { execFile, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import Docker from 'dockerode';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openRelay } from '../../src/external/gateway/relay.js';
import { BundleCache } from '../../src/sandbox/bundle-cache.js';
import { copyOut, nodeArguments } from '../../src/sandbox/docker/bundle/node-scripts.js';
import { TASK_LABEL } from '../../src/sandbox/docker/container/container.js';
import { BuildError, SandboxError } from '../../src/sandbox/sandbox.js';
import { InputError } from '../../src/support/errors.js';
import { availableBackends, hasBackend } from '../support/engines.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  NEVER,
  NODE_ONLY_BUNDLE,
  output,
  ownBackend,
  privateTmpdir,
  run,
  runNode,
  useBackend,
} from './fixtures.js';

/** Only the owner may use its files, as after a download with a strict umask. */
function toolKit(key: string) {
  const folder = folderWith({ 'bin/tool': '#!/bin/sh\necho tool ran', 'é x.txt': 'text' });
  chmodSync(path.join(folder, 'bin/tool'), 0o700);
  chmodSync(path.join(folder, 'é x.txt'), 0o600);
  symlinkSync('bin/tool', path.join(folder, 'link'));
  return { name: `tool ${key}`, key, fetch: vi.fn(async () => folder) };
}

describe.each(availableBackends())('a bundle in %s', (name) => {
  const { start } = useBackend(name);

  it('gives Node and its programs', async () => {
    const user = name === 'docker' ? 'nobody' : 'root';
    const sandbox = await start(environmentOf(dockerfile(), { bundle: toolKit('shared') }));
    const cwd = sandbox.paths.bundle?.programs;
    expect(await runNode(sandbox, 'console.log(6 * 7)', { user })).toBe('42\n');
    expect(await output(sandbox, './link; cat *.txt', { cwd, user })).toBe('tool ran\ntext');
    if (name === 'process') return;
    for (const change of ['touch new', 'rm link', 'echo >> bin/tool']) {
      expect((await run(sandbox, change, { cwd, user: 'root' })).stderr).toContain('Read-only file system');
    }
  });

  it('passes on what a failed fetch has to say, and fetches again next time', async () => {
    const fetch = vi.fn().mockRejectedValue(new InputError('No such version.'));
    const environment = environmentOf(dockerfile(), { bundle: { name: 'tool', key: 'never installed', fetch } });
    await expect(start(environment)).rejects.toThrow(InputError);
    await expect(start(environment)).rejects.toThrow('No such version.');
    expect(fetch).toHaveBeenCalledTimes(2);
  });
});

describe('installing a bundle', () => {
  it("happens once, and takes none of a build's time", async () => {
    const { start } = await ownBackend('process');
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const fetch = vi.fn(async () => {
      vi.advanceTimersByTime(3_600_000);
      return folderWith();
    });
    const environment = environmentOf({}, { bundle: { name: 'tool', key: 'slow', fetch } });
    await Promise.all([start(environment), start(environment)]);
    expect(fetch).toHaveBeenCalledOnce();
  });

  it('is announced only when it is slow', async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const notify = vi.fn();
    const installed = { source: '', release: async () => {} };
    const shelf = new BundleCache(async ({ key }) => (key === 'slow' ? new Promise(() => {}) : installed), notify);
    await shelf.get({ name: 'quick 1.0', key: 'quick' });
    void shelf.get({ name: 'slow 1.0', key: 'slow' });
    vi.runAllTimers();
    expect(notify.mock.calls).toEqual([[expect.stringContaining('Installing slow 1.0')]]);
  });

  it('leaves one whole copy after several at once and one that was killed', async () => {
    const names = Array.from({ length: 100 }, (_, n) => `file-${n}`);
    const source = folderWith(Object.fromEntries(names.map((name) => [name, name])));
    const volume = folderWith({ 'partial-killed/file-0': 'fi' });
    const copy = () => promisify(execFile)(process.execPath, nodeArguments(copyOut, source, path.join(volume, 'kit')));
    await Promise.all([copy(), copy(), copy()]);
    await copy();
    expect(readdirSync(volume)).toEqual(['kit']);
    expect(readdirSync(path.join(volume, 'kit')).sort()).toEqual(names.sort());
  });

  it('leaves no bundle when the copy fails', async () => {
    const volume = folderWith();
    const args = nodeArguments(copyOut, path.join(volume, 'absent'), path.join(volume, 'kit'));
    expect(spawnSync(process.execPath, args).status).toBe(1);
    expect(existsSync(path.join(volume, 'kit'))).toBe(false);
  });
});

describe.skipIf(!hasBackend('docker'))('a bundle in Docker', () => {
  const { backend, start } = useBackend('docker');
  const docker = new Docker();

  async function containersOf(label: string) {
    const listed = await docker.listContainers({ all: true, filters: { label: [`${TASK_LABEL}=${label}`] } });
    return listed.map(({ Id, Mounts }) => ({ container: docker.getContainer(Id), volume: Mounts[0]?.Name ?? '' }));
  }

  it('is shared by runs that start together, outlives them, comes back if pruned, and can be removed', async () => {
    const bundle = toolKit(randomUUID());
    const environment = environmentOf(dockerfile(), { bundle, name: randomUUID() });
    const [first, second, later] = await Promise.all([1, 2, 3].map(() => ownBackend('docker')));
    const sandboxes = await Promise.all([
      first.start(environment),
      second.start({ ...environment, image: BASE_IMAGE }),
    ]);
    for (const sandbox of sandboxes) expect(await output(sandbox, '/opt/ahe/kit/programs/link')).toBe('tool ran\n');
    const [{ volume }, other] = await containersOf(environment.name);
    expect(other.volume).toBe(volume);
    await Promise.all([first.backend.close(), second.backend.close()]);
    expect(await containersOf(bundle.name)).toEqual([]);

    bundle.fetch.mockClear();
    await (await later.start(environment)).stop();
    await expect(docker.getVolume(volume).remove()).rejects.toThrow(/in use/);
    await (await containersOf(bundle.name))[0].container.remove();
    await docker.getVolume(volume).remove();
    const failure = await later.start(environment).catch((error) => error);
    expect([failure.constructor, failure.message]).toEqual([SandboxError, expect.stringContaining('was removed')]);
    await (await later.start(environment)).stop();
    expect(bundle.fetch).not.toHaveBeenCalled();

    // Other tests' bundles are left out, since one could be between its image and its first use.
    const tag = volume.replace('ahe-kit-', '');
    const { listImages, listVolumes } = Docker.prototype;
    vi.spyOn(Docker.prototype, 'listImages').mockImplementation(async function (...args) {
      return (await listImages.apply(this, args)).filter((image) => image.Labels?.['ahe.kit'] === tag);
    });
    vi.spyOn(Docker.prototype, 'listVolumes').mockImplementation(async function (...args) {
      return { Volumes: (await listVolumes.apply(this, args)).Volumes.filter(({ Name }) => Name === volume) };
    });
    onTestFinished(() => void vi.restoreAllMocks());
    expect((await later.backend.removeBundles()).filter((thing) => thing.includes(tag))).toEqual([]);
    await later.backend.close();
    expect(await later.backend.removeBundles()).toEqual(
      expect.arrayContaining([expect.stringContaining(`volume ${volume}`), `image ahe-kit:${tag}`]),
    );
    expect(await docker.listImages({})).toEqual([]);
  });

  it("takes Node from the official image when the host's would not run there", async () => {
    const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
    onTestFinished(() => platform.mockRestore());
    const name = randomUUID();
    const fromImage = await (await ownBackend('docker')).start(
      environmentOf(dockerfile(), { bundle: NODE_ONLY_BUNDLE, name }),
    );
    platform.mockRestore();
    expect(await runNode(fromImage, 'console.log(process.version)')).toBe(await output(fromImage, 'node --version'));
    await start(environmentOf(dockerfile(), { bundle: NODE_ONLY_BUNDLE, name }));
    const volumes = (await containersOf(name)).map(({ volume }) => volume);
    // A Node with shared parts, such as conda's, is never copied, so then both bundles are the image's.
    const hasSharedParts = String(process.config.variables.node_shared_openssl) === 'true';
    expect(new Set(volumes).size).toBe(hasSharedParts ? 1 : 2);
  });

  it('removes the folder of a bundle that a killed run was putting together', async () => {
    const deadOwner = `${spawnSync('true').pid}@${hostname()}`;
    const folder = path.join(privateTmpdir(), `ahe-docker-${deadOwner}-abcdef`);
    mkdirSync(folder);
    // The containers of other tests' killed runs are theirs to sweep.
    const listing = vi.spyOn(Docker.prototype, 'listContainers').mockResolvedValue([]);
    onTestFinished(() => listing.mockRestore());
    expect(await backend().removeLeftovers()).toEqual([`folder ${folder}`]);
    expect(existsSync(folder)).toBe(false);
  });

  const BUSYBOX = ['/usr/bin/busybox', '/bin/busybox'].find(existsSync);
  it.runIf(BUSYBOX)('runs Node, a relay and glibc programs in an image with neither Node nor glibc', async () => {
    // bash keeps its libraries to itself, where no other program finds them.
    const environment = environmentOf(
      {
        bash: '#!/bin/sh\nexec /own/ld-linux* --library-path /own --argv0 bash /own/bash "$@"\n',
        Dockerfile: [
          `FROM ${BASE_IMAGE} AS parts`,
          'COPY busybox bash /out/bin/',
          'RUN mkdir /out/own && cp /bin/bash /bin/echo $(ldd /bin/bash | grep -o "/[^ ]*") /out/own',
          'RUN cd /out/bin && chmod 755 * && for name in sh cat sleep mkdir chmod; do ln -s busybox $name; done',
          'FROM scratch',
          'COPY --from=parts /out /',
        ].join('\n'),
      },
      { bundle: NODE_ONLY_BUNDLE, network: 'no-network' },
    );
    copyFileSync(BUSYBOX as string, path.join(environment.contextDir, 'busybox'));
    const sandbox = await start(environment);
    expect((await run(sandbox, '/own/echo')).exitCode).toBe(127);
    expect(await output(sandbox, `${sandbox.paths.bundle?.loader} /own/echo loaded`)).toBe('loaded\n');
    const relay = await openRelay(sandbox, (connection) => connection.resume().end('from the host'), NEVER);
    expect(await output(sandbox, `cat </dev/tcp/127.0.0.1/${relay.port}`)).toBe('from the host');
    await relay.close();
  });

  it.each([
    ['RUN mv /bin/sh /usr/local/bin/sh && ln -sf /bin/dash /usr/local/bin/sh', /image of its Dockerfile .*\/bin\/sh/],
    ['RUN touch /opt/ahe', /file in the way of \/opt\/ahe/],
  ])('refuses by name an image made with %s', async (line, cause) => {
    const name = `odd-${randomUUID()}`;
    const failure = await start(environmentOf(dockerfile(line), { bundle: NODE_ONLY_BUNDLE, name })).catch(
      (error) => error,
    );
    expect(failure).toBeInstanceOf(BuildError);
    expect(failure.message).toContain(name);
    expect(failure.message).toMatch(cause);
    expect(await containersOf(name)).toEqual([]);
  });
});
