import Docker from 'dockerode';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { withProxies } from '../../../src/sandbox/docker/compose/plan.js';
import { TASK_LABEL } from '../../../src/sandbox/docker/container/container.js';
import { unenforcedLimits } from '../../../src/sandbox/docker/container/settings.js';
import { findProxies } from '../../../src/sandbox/docker/engine/proxies.js';
import { imageTag } from '../../../src/sandbox/docker/image/image.js';
import { redact } from '../../../src/support/secrets.js';
import { dockerProxySecrets } from '../../../src/support/services/docker-proxies.js';
import { hasBackend } from '../../support/engines.js';
import { dockerfile, environmentOf, folderWith, freshEnvironment, output, ownBackend } from '../fixtures.js';

const PROXY = 'http://me:p%40ssword-1@proxy.invalid:3128';
const LOOPBACK = 'localhost,127.0.0.1,::1';
const configWith = (proxies: unknown) => folderWith({ 'config.json': JSON.stringify({ proxies }) });
const inBothCases = (variables: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value])),
  );

it.each([
  ['Podman on cgroup v2', { BuildahVersion: '1.28.2', CgroupVersion: '2' }, []],
  ['Podman on cgroup v1', { BuildahVersion: '1.28.2', CgroupVersion: '1' }, ['memory_mb', 'cpus']],
  ['Docker', { CgroupVersion: '2' }, ['memory_mb', 'cpus']],
])('knows what %s means by saying that it has no limits', (_, info, unenforced) => {
  const limits = { cpus: 1, memoryMb: 64 };
  expect(unenforcedLimits({ ...info, MemoryLimit: false, CpuCfsQuota: false }, limits)).toEqual(unenforced);
});

describe("the proxies in Docker's config.json", () => {
  const DOCKER_HOST = 'tcp://engine.invalid:2375';
  it.each([
    [{ default: { httpProxy: 'a', noProxy: '.corp' } }, { http_proxy: 'a', no_proxy: `.corp,${LOOPBACK}` }],
    [
      { default: { httpProxy: 'a' }, [DOCKER_HOST]: { httpsProxy: 'b', ftpProxy: 'c', allProxy: 'd' } },
      { https_proxy: 'b', ftp_proxy: 'c', all_proxy: 'd', no_proxy: LOOPBACK },
    ],
    [{ default: { httpProxy: 'a', noProxy: '*' } }, { http_proxy: 'a', no_proxy: '*' }],
    [{ default: { httpProxy: 'a' }, [DOCKER_HOST]: {} }, {}],
    [{ 'tcp://other.invalid:2375': { httpProxy: 'a' } }, {}],
    [{ default: { httpProxy: '', httpsProxy: 1 } }, {}],
    ['text', {}],
  ])('%j are read as the docker command reads them', async (proxies, expected) => {
    expect(await findProxies({ DOCKER_HOST, DOCKER_CONFIG: configWith(proxies) })).toEqual(inBothCases(expected));
  });

  it('have their logins masked', async () => {
    const secrets = await dockerProxySecrets({ DOCKER_CONFIG: configWith({ default: { httpsProxy: PROXY } }) });
    expect(redact(`${PROXY} p@ssword-1 Basic ${btoa('me:p@ssword-1')}`, secrets)).toBe(
      'http://[redacted]@proxy.invalid:3128 [redacted] Basic [redacted]',
    );
  });

  it("are not asked for a compose file's services, whose own variables hold", () => {
    const db = { container_name: 'store', networks: { default: { aliases: ['sql'] } } };
    const model = { services: { main: { environment: { http_proxy: 'own' } }, db } };
    const { services } = withProxies(model, { http_proxy: 'a' });
    const direct = inBothCases({ no_proxy: 'main,db,store,sql' });
    expect(services.main.environment).toEqual({ http_proxy: 'own', ...direct });
    expect(services.db.environment).toEqual({ http_proxy: 'a', ...direct });
  });
});

describe.runIf(hasBackend('docker'))('in Docker', () => {
  it('a build and a container get the proxies, and neither the image nor an error keeps them', async () => {
    vi.stubEnv('DOCKER_CONFIG', configWith({ default: { httpProxy: PROXY, httpsProxy: PROXY } }));
    onTestFinished(() => void vi.unstubAllEnvs());
    const { start } = await ownBackend('docker');
    const environment = freshEnvironment('docker', 'RUN echo $http_proxy >built');
    const sandbox = await start({ ...environment, env: { HTTPS_PROXY: 'own' } });
    expect(await output(sandbox, 'echo $(cat built) $HTTP_PROXY $HTTPS_PROXY $no_proxy')).toBe(
      `${PROXY} ${PROXY} own ${LOOPBACK}\n`,
    );
    await sandbox.stop();
    const image = new Docker().getImage(imageTag(environment));
    expect(JSON.stringify([await image.inspect(), await image.history()])).not.toContain('proxy.invalid');
    await expect(start(environmentOf(dockerfile('RUN echo $http_proxy; false')))).rejects.toThrow(
      'http://[redacted]@proxy.invalid',
    );
  });

  it('a container may swap as much again as its memory, where the engine limits swap', async () => {
    const { start } = await ownBackend('docker');
    const [docker, name] = [new Docker(), crypto.randomUUID()];
    await start(environmentOf(dockerfile(), { name, memoryMb: 64 }));
    const [{ Id }] = await docker.listContainers({ filters: { label: [`${TASK_LABEL}=${name}`] } });
    const { Memory, MemorySwap } = (await docker.getContainer(Id).inspect()).HostConfig;
    expect([Memory, MemorySwap]).toEqual([2 ** 26, (await docker.info()).SwapLimit ? 2 ** 27 : -1]);
  });
});
