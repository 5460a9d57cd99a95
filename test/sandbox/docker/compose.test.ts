// biome-ignore-all lint/suspicious/noTemplateCurlyInString: compose files write variables so
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import Docker from 'dockerode';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { clearRewards } from '../../../src/evaluation/trial/verifier/verifier.js';
import { OWNER_LABEL, TASK_LABEL } from '../../../src/sandbox/docker/container/container.js';
import { noAddressesError } from '../../../src/sandbox/docker/container/network.js';
import type { Environment } from '../../../src/sandbox/environment.js';
import { BuildError, type Sandbox, SandboxError } from '../../../src/sandbox/sandbox.js';
import { sha256 } from '../../../src/support/files/files.js';
import { hasBackend } from '../../support/engines.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  NEVER,
  NODE_ONLY_BUNDLE,
  output,
  ownBackend,
  run,
  runNode,
  untilExists,
  useBackend,
} from '../fixtures.js';

const FILE = 'docker-compose.yaml';
const idle = { image: BASE_IMAGE, command: 'sleep 600' };
const serve = (port: number) => `require("net").createServer((s) => s.on("error", () => {}).pipe(s)).listen(${port})`;
const listens = (port: number) => ({
  test: ['CMD', 'bash', '-c', `: </dev/tcp/127.0.0.1/${port}`],
  interval: '100ms',
  retries: 600,
});
const echoServer = { image: BASE_IMAGE, command: ['node', '-e', serve(8000)], healthcheck: listens(8000) };

/** `files` are relative to the task's folder. */
function taskWith(compose: object | string, overrides: Partial<Environment> = {}, files = {}): Environment {
  const all = {
    'environment/Dockerfile': dockerfile().Dockerfile,
    [`environment/${FILE}`]: typeof compose === 'string' ? compose : stringify(compose),
    'tests/test.sh': 'hidden',
    'solution/solve.sh': 'hidden',
    ...files,
  };
  return environmentOf(undefined, {
    name: randomUUID(),
    contextDir: path.join(folderWith(all), 'environment'),
    contextHash: sha256(JSON.stringify(all)),
    compose: { file: FILE, variables: {} },
    ...overrides,
  });
}

async function partsOf({ name }: Environment): Promise<number> {
  const [docker, filters] = [new Docker(), { label: [`${TASK_LABEL}=${name}`] }];
  const lists = await Promise.all([
    docker.listContainers({ all: true, filters }),
    docker.listNetworks({ filters }),
    docker.listVolumes({ filters }).then(({ Volumes }) => Volumes ?? []),
  ]);
  return lists.flat().length;
}

async function reaches(sandbox: Pick<Sandbox, 'exec'>, host: string, port: number): Promise<boolean> {
  return (await sandbox.exec(`: </dev/tcp/${host}/${port}`, { timeoutMs: 5_000 })).exitCode === 0;
}

/** A server on the engine's host, and the address of that host on a network that the test makes. */
async function serverOutside() {
  const docker = new Docker();
  const network = await docker.createNetwork({ Name: `test-${randomUUID()}` });
  const host: string = (await network.inspect()).IPAM.Config[0].Gateway;
  const script =
    'const s = require("net").createServer((c) => c.destroy()).listen(0, () => console.log("port", s.address().port + ";"))';
  const HostConfig = { NetworkMode: 'host' };
  const server = await docker.createContainer({
    Image: BASE_IMAGE,
    Cmd: ['node', '-e', script],
    Tty: true,
    HostConfig,
  });
  onTestFinished(() => server.remove({ force: true }).then(() => network.remove()));
  await server.start();
  const port = await vi.waitUntil(
    async () => /port (\d+);/.exec(String(await server.logs({ stdout: true })))?.[1],
    30_000,
  );
  return { host, port: Number(port) };
}

it('has the local backends refuse compose files, GPUs and a network that changes', async () => {
  const { backend } = await ownBackend('process');
  const refusals = await backend.refusals(taskWith({}, { gpus: 1, switchesNetwork: true }));
  expect(refusals.join('\n')).toMatch(/compose file.*docker.\ngpus.*docker.\nA network_mode that changes.*docker/);
});

it.each([
  'could not find an available, non-overlapping IPv4 address pool among the defaults to assign to the network',
  'all predefined address pools have been fully subnetted',
])('says how to mend "%s", and allows another try', (message) => {
  expect(noAddressesError(message)?.message).toMatch(/--concurrency.*default-address-pools/);
  expect(noAddressesError(message)).not.toBeInstanceOf(BuildError);
});

describe.skipIf(!hasBackend('docker'))('a container', () => {
  const { backend, start } = useBackend('docker');

  it.each(['public', 'no-network'] as const)('that starts with %s changes network both ways', async (network) => {
    const { host, port } = await serverOutside();
    const environment = environmentOf(undefined, { name: randomUUID(), network, switchesNetwork: true });
    const sandbox = await start(environment);
    await output(
      sandbox,
      `node -e '${serve(8000)}' &>/dev/null & until : </dev/tcp/127.0.0.1/8000; do sleep 0.05; done`,
    );
    expect(await reaches(sandbox, host, port)).toBe(network === 'public');
    for (const next of ['no-network', 'public', 'public', 'no-network'] as const) {
      await sandbox.setNetwork?.(next);
      expect(await reaches(sandbox, host, port)).toBe(next === 'public');
      expect(await reaches(sandbox, '127.0.0.1', 8000)).toBe(true);
    }
    await sandbox.stop();
    expect(await partsOf(environment)).toBe(0);
  });

  it('is refused GPUs on an engine that has no runtime for them', async ({ skip }) => {
    skip('nvidia' in (await new Docker().info()).Runtimes);
    expect(await backend().refusals(environmentOf(undefined, { gpus: 1 }))).toEqual([
      expect.stringMatching(/gpus.*NVIDIA/),
    ]);
  });

  it('is refused sidecars when there is no Compose', async () => {
    vi.stubEnv('PATH', folderWith());
    onTestFinished(() => void vi.unstubAllEnvs());
    const { backend } = await ownBackend('docker');
    expect(await backend.refusals(taskWith({}))).toEqual([expect.stringContaining('install it as `docker compose`')]);
  });

  it('of a dead owner is swept with its networks and volumes', async () => {
    const [docker, dead] = [new Docker(), environmentOf(undefined, { name: randomUUID() })];
    const Labels = { [OWNER_LABEL]: `${spawnSync('true').pid}@${hostname()}`, [TASK_LABEL]: dead.name };
    await docker.createNetwork({ Name: dead.name, Labels });
    await docker.createVolume({ Name: dead.name, Labels });
    const HostConfig = { NetworkMode: dead.name, Binds: [`${dead.name}:/data`] };
    await docker.createContainer({ Image: BASE_IMAGE, Cmd: ['true'], Labels, HostConfig });
    await backend().removeLeftovers();
    expect(await partsOf(dead)).toBe(0);
  });
});

describe.skipIf(!hasBackend('docker') || !hasBackend('compose'))('a compose file', () => {
  const { backend, start } = useBackend('docker');

  it('gives each trial services, names, volumes and files of its own, and leaves nothing', async () => {
    const environment = taskWith(
      {
        services: {
          main: {
            depends_on: { seed: { condition: 'service_completed_successfully' } },
            volumes: ['shared:/shared', './data:/data', '${CONTEXT_DIR}/..:/task:ro'],
            secrets: ['token'],
          },
          seed: {
            image: '${MAIN_IMAGE_NAME}',
            command: 'sh -c "sleep 0.3; hostname >> /s/seeds"',
            volumes: ['shared:/s'],
          },
          api: {
            ...echoServer,
            container_name: 'fixed',
            ports: ['8000:8000'],
            user: 'nobody',
            working_dir: '/usr',
            volumes: ['./data:/data:ro'],
          },
        },
        volumes: { shared: { name: 'fixed' } },
        networks: { default: { name: 'fixed' } },
        secrets: { token: { file: 'data/token' } },
      },
      {},
      { 'environment/data/token': 'original' },
    );
    const [first, second] = await Promise.all([start(environment), start(environment)]);
    expect([await reaches(first, 'api', 8000), await reaches(first, 'fixed', 8000)]).toEqual([true, true]);
    expect(await output(first, 'wc -l < /shared/seeds; cat /run/secrets/token')).toBe('1\noriginal');
    expect(await output(first, 'cd /task; find environment/Dockerfile tests solution -type f')).toBe(
      'environment/Dockerfile\n',
    );
    expect((await run(first, 'touch /task/new')).stderr).toContain('Read-only');

    await output(first, 'printf changed > /data/token');
    const api = await first.service?.('api');
    expect(await output(api, 'whoami; pwd; cat /data/token')).toBe('nobody\n/usr\nchanged');
    expect(await output(second, 'cat /data/token')).toBe('original');
    expect(readFileSync(path.join(environment.contextDir, 'data/token'), 'utf8')).toBe('original');
    await expect(first.service?.('seed')).rejects.toThrow('"seed" is not running');
    await expect(first.service?.('db')).rejects.toThrow(/"db" is not one of.*api/);

    await Promise.all([first.stop(), second.stop()]);
    expect(await partsOf(environment)).toBe(0);
    await expect(run(api, 'true')).rejects.toThrow(SandboxError);
  });

  it("takes Harbor's boilerplate, keeps what a plain container gets, and sees only the listed variables", async () => {
    vi.stubEnv('HOST_ONLY', 'leaked');
    onTestFinished(() => void vi.unstubAllEnvs());
    const awkward = `a $b \${c} "d" 'e' \\n \\\n#f`;
    const logs = [
      '${HOST_VERIFIER_LOGS_PATH}:${ENV_VERIFIER_LOGS_PATH}',
      '${HOST_AGENT_LOGS_PATH}:${ENV_AGENT_LOGS_PATH}',
    ];
    const main = {
      build: { context: '${CONTEXT_DIR}' },
      image: '${MAIN_IMAGE_NAME}',
      command: ['sh', '-c', 'sleep infinity'],
      network_mode: '${NETWORK_MODE:-bridge}',
      environment: ['TEST_DIR=${TEST_DIR}', 'LISTED', 'HOST_ONLY', 'DOCKER_HOST', 'OWN=compose'],
      env_file: '${CONTEXT_DIR}/extra.env',
      volumes: logs,
      deploy: { resources: { limits: { cpus: '${CPUS}', memory: '${MEMORY}' } } },
    };
    const writer = {
      image: BASE_IMAGE,
      user: 'nobody',
      command: 'sh -c "echo hello > /logs/agent/side"',
      volumes: logs,
    };
    const environment = taskWith(
      { services: { main, writer } },
      {
        compose: { file: FILE, variables: { LISTED: awkward, PATH: '/nowhere' } },
        env: { OWN: awkward },
        workdir: '/work',
        cpus: 0.5,
        memoryMb: 256,
        bundle: NODE_ONLY_BUNDLE,
      },
      { 'environment/extra.env': 'EXTRA=file' },
    );
    const sandbox = await (await ownBackend('docker')).start(environment);
    const shown = 'printf "%s|" "$PWD" "$TEST_DIR" "$LISTED" "$OWN" "$EXTRA" "$HOST_ONLY$DOCKER_HOST"';
    expect(await output(sandbox, shown)).toBe(`/work|/tests|${awkward}|${awkward}|file||`);
    expect(await untilExists(sandbox, '/logs/agent/side')).toBe('hello\n');
    await output(sandbox, 'echo 1 > /logs/verifier/reward.txt');
    await clearRewards(sandbox, NEVER);
    expect(await output(sandbox, 'ls -A /logs/verifier')).toBe('');
    expect(await runNode(sandbox, 'console.log("kit")')).toBe('kit\n');
    const label = [`${TASK_LABEL}=${environment.name}`, 'com.docker.compose.service=main'];
    const [{ Id }] = await new Docker().listContainers({ filters: { label } });
    const { HostConfig } = await new Docker().getContainer(Id).inspect();
    expect(HostConfig).toMatchObject({ NanoCpus: 5e8, Memory: 2 ** 28, PidsLimit: 8192 });
  });

  it('builds a sidecar once across runs, and never under the name in the file', async () => {
    const recipe = dockerfile(`RUN : ${randomUUID()}; date +%N > /built`, 'CMD sleep 600').Dockerfile;
    const api = { image: BASE_IMAGE, build: { context: 'api', no_cache: true } };
    const environment = taskWith({ services: { api } }, {}, { 'environment/api/Dockerfile': recipe });
    const builtAt = async (sandbox: Sandbox) => output(await sandbox.service?.('api'), 'cat /built');
    const before = (await new Docker().getImage(BASE_IMAGE).inspect()).Id;
    expect(await builtAt(await start(environment))).toBe(
      await builtAt(await (await ownBackend('docker')).start(environment)),
    );
    expect((await new Docker().getImage(BASE_IMAGE).inspect()).Id).toBe(before);
  });

  it("shows the log of a sidecar's failed build", async () => {
    const files = { 'environment/api/Dockerfile': dockerfile('RUN echo $((6 * 7))-reasons; exit 9').Dockerfile };
    const error = await start(taskWith({ services: { api: { build: 'api' } } }, {}, files)).catch((error) => error);
    expect(error).toBeInstanceOf(BuildError);
    expect(error.message).toMatch(/service api.*42-reasons/s);
  });

  const noisy = (ending: string) => ({ image: BASE_IMAGE, command: ['sh', '-c', `echo no-such-table >&2; ${ending}`] });
  const check = { test: 'sleep 0.2; echo refused; false', interval: '100ms', retries: 1 };
  it.each([
    [
      'fails',
      { main: { depends_on: { db: { condition: 'service_completed_successfully' } } }, db: noisy('exit 3') },
      'exited with code 3',
    ],
    ['is unhealthy', { db: { ...noisy('sleep 600'), healthcheck: check } }, 'is unhealthy (refused)'],
  ])('shows the log of a service that %s', async (_, services, state) => {
    const environment = taskWith({ services });
    await expect(start(environment)).rejects.toThrow(`Service db ${state}. Its log ends:\nno-such-table`);
    expect(await partsOf(environment)).toBe(0);
  });

  it('stops waiting for a service when the trial is called off or the time is up', async () => {
    const services = { main: { depends_on: { db: { condition: 'service_completed_successfully' } } }, db: idle };
    const environment = taskWith({ services });
    const stop = new AbortController();
    const starting = backend().start(environment, stop.signal);
    await vi.waitUntil(async () => (await partsOf(environment)) === 3, 30_000);
    stop.abort(new Error('called off'));
    await expect(starting).rejects.toThrow('called off');
    expect(await partsOf(environment)).toBe(0);
    await expect(start({ ...environment, buildTimeoutMs: 1 })).rejects.toThrow(/not ready in 0.001 s/);
  });

  it.each([
    ['no-network', false],
    ['public', true],
  ] as const)(
    'with %s, and changes %s, lets services reach each other and obeys the mode',
    async (network, switchesNetwork) => {
      const { host, port } = await serverOutside();
      const environment = taskWith({ services: { api: echoServer } }, { network, switchesNetwork });
      const sandbox = await start(environment);
      const api = await sandbox.service?.('api');
      const sees = () =>
        Promise.all([reaches(sandbox, 'api', 8000), reaches(sandbox, host, port), reaches(api, host, port)]);
      expect(await sees()).toEqual([true, network === 'public', network === 'public']);
      if (!switchesNetwork) {
        const filters = { label: [`${TASK_LABEL}=${environment.name}`] };
        const [{ IPAM }] = await new Docker().listNetworks({ filters });
        // Where the engine's host would be on the project's own network.
        expect(await reaches(sandbox, IPAM.Config[0].Subnet.replace(/0\/\d+$/, '1'), port)).toBe(false);
        return;
      }
      const held =
        'exec 3<>/dev/tcp/api/8000; echo > held; until [ -e go ]; do sleep 0.05; done; echo alive >&3; head -1 <&3 > echoed';
      await output(sandbox, `(${held}) &>/dev/null &`);
      await untilExists(sandbox, 'held');
      await sandbox.setNetwork?.('no-network');
      expect(await sees()).toEqual([true, false, false]);
      await output(sandbox, 'touch go');
      expect(await untilExists(sandbox, 'echoed')).toBe('alive\n');
      await sandbox.setNetwork?.('public');
      expect(await sees()).toEqual([true, true, true]);
      await sandbox.stop();
      expect(await partsOf(environment)).toBe(0);
    },
  );

  it('is refused by name for whatever reaches the host or another trial', async () => {
    const elsewhere = folderWith({ Dockerfile: '', 'docker.sock': '' });
    const cases: [object, string][] = [
      [{ privileged: true }, 'privileged'],
      [{ network_mode: 'host' }, 'network_mode: host'],
      [{ pid: 'host' }, 'pid: host'],
      [{ ipc: 'host' }, 'ipc: host'],
      [{ uts: 'host' }, 'uts'],
      [{ userns_mode: 'host' }, 'userns_mode'],
      [{ devices: ['/dev/null:/dev/other'] }, 'devices'],
      [{ deploy: { resources: { reservations: { devices: [{ capabilities: ['gpu'] }] } } } }, 'reserved devices'],
      [{ cap_add: ['SYS_ADMIN'] }, 'cap_add: SYS_ADMIN'],
      [{ security_opt: ['seccomp=unconfined'] }, 'security_opt: seccomp=unconfined'],
      [{ volumes_from: ['container:other'] }, 'volumes_from: container:other'],
      [{ use_api_socket: true }, 'use_api_socket'],
      [{ volumes: [`${elsewhere}/docker.sock:/s`] }, `a mount of ${elsewhere}/docker.sock, which is outside`],
      [{ volumes: ['./link:/s'] }, 'a mount of CONTEXT/link, which is outside'],
      [{ volumes: ['../tests:/s'] }, "a mount of TASK/tests, which is part of the task's tests"],
      [{ secrets: ['key'] }, `a mount of ${elsewhere}/Dockerfile, which is outside`],
      [{ build: elsewhere }, `the build context ${elsewhere}, which is outside`],
      [{ build: { context: '.', network: 'host' } }, 'build.network'],
      [{ networks: { theirs: { ipv4_address: '10.9.0.2' } } }, 'a fixed IP address'],
    ];
    const environment = taskWith({
      services: {
        ...Object.fromEntries(cases.map(([settings], index) => [`s${index}`, { ...idle, ...settings }])),
        fine: { ...idle, privileged: false, cap_add: ['NET_ADMIN'], volumes: ['disk:/disk'] },
      },
      volumes: { disk: { driver_opts: { type: 'none', o: 'bind', device: elsewhere } } },
      networks: { theirs: { external: true } },
      secrets: { key: { file: `${elsewhere}/Dockerfile` } },
    });
    symlinkSync(elsewhere, path.join(environment.contextDir, 'link'));
    const refusal = (await backend().refusals(environment))
      .join()
      .replaceAll(environment.contextDir, 'CONTEXT')
      .replaceAll(path.dirname(environment.contextDir), 'TASK');
    for (const [index, [, fault]] of cases.entries()) expect(refusal).toContain(`service s${index} has ${fault}`);
    expect(refusal).toMatch(/networks.theirs has external.*volumes.disk has driver_opts/);
    expect(refusal).not.toContain('service fine');
  });

  it.each([
    [{ services: { main: { env_file: '../../other.env' } } }, 'env_file ../../other.env, which is outside'],
    [{ services: { main: { env_file: [{ path: '${WHERE}/a' }] } } }, 'which is not a plain path'],
    [{ services: { main: { extends: { file: 'a.yaml', service: 'a' } } } }, 'service main has extends.file'],
    [{ include: ['a.yaml'] }, 'it has include'],
    [{ services: { main: { imagee: 'a' } } }, 'imagee'],
    ['services: [', 'not valid YAML'],
  ])('is refused, before anything starts, for %j', async (compose, fault) => {
    expect(await backend().refusals(taskWith(compose))).toEqual([expect.stringContaining(fault)]);
  });
});
