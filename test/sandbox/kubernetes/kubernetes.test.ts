import { randomUUID } from 'node:crypto';
import { connect, createServer, type Socket } from 'node:net';
import path from 'node:path';
import { CoreV1Api, KubeConfig, NetworkingV1Api } from '@kubernetes/client-node';
import Docker from 'dockerode';
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { imageTag } from '../../../src/sandbox/docker/image/image.js';
import { openBackend } from '../../../src/sandbox/open.js';
import { BuildError, SandboxError } from '../../../src/sandbox/sandbox.js';
import { currentOwner } from '../../../src/support/process-owner.js';
import { hasBackend } from '../../support/engines.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  NEVER,
  NODE_ONLY_BUNDLE,
  output,
  PATIENCE_MS,
  run,
  runNode,
  untilExists,
} from '../fixtures.js';

const registry = process.env.AHE_TEST_REGISTRY;
const prebuilt = (overrides = {}) => environmentOf({}, { image: BASE_IMAGE, ...overrides });
const eventually = (check) => vi.waitFor(check, { timeout: PATIENCE_MS, interval: 100 });

function kubeconfigAt(file) {
  const config = new KubeConfig();
  config.loadFromFile(file);
  return config;
}

afterEach(() => vi.unstubAllEnvs());

describe.skipIf(!hasBackend('kubernetes'))('kubernetes sandbox', () => {
  let core: CoreV1Api;
  let networking: NetworkingV1Api;
  let namespace: string;
  beforeAll(() => {
    const admin = kubeconfigAt(process.env.AHE_TEST_ADMIN_KUBECONFIG);
    core = admin.makeApiClient(CoreV1Api);
    networking = admin.makeApiClient(NetworkingV1Api);
    namespace = admin.getContextObject(admin.currentContext).namespace;
  });

  // Closing waits for the node to remove each pod, so it is done for all tests at once.
  const backends = [];
  afterAll(() => Promise.all(backends.map((backend) => backend.close())));

  /** A backend whose pods can be told from those of other tests. */
  async function open(settings = {}) {
    const test = randomUUID();
    const said: string[] = [];
    const kubernetes = { labels: { test }, ...settings };
    const backend = await openBackend('kubernetes', {
      hiddenPaths: [],
      kubernetes,
      warn: ({ message }) => said.push(message),
      notify: (message) => said.push(message),
    });
    backends.push(backend);
    const where = { namespace: kubernetes.namespace ?? namespace, labelSelector: `test=${test}` };
    return {
      backend,
      said,
      start: (environment = prebuilt(), signal = NEVER) => backend.start(environment, signal),
      pods: async () => (await core.listNamespacedPod(where)).items,
    };
  }

  it('runs a prebuilt image with no Docker, keeps its variables out of the pod, and leaves nothing', async () => {
    vi.stubEnv('DOCKER_HOST', `unix://${folderWith()}/absent.sock`);
    const { backend, start, pods, said } = await open();
    const name = 'org/é task';
    const env = { TOKEN: 'hush $(HOME) $$' };
    const limits = { cpus: 0.5, memoryMb: 128, storageMb: 10, lifetimeMs: 60_000 };
    const sandbox = await start(
      prebuilt({ name, env, ...limits, bundle: NODE_ONLY_BUNDLE, network: 'no-network', switchesNetwork: true }),
    );
    expect(await output(sandbox, 'echo "$TOKEN"; whoami; pwd')).toBe(`${env.TOKEN}\nroot\n/\n`);
    expect(await runNode(sandbox, 'console.log(6 * 7)', { user: 'nobody' })).toBe('42\n');
    expect((await run(sandbox, 'touch /opt/ahe/kit/new')).stderr).toContain('Read-only');
    expect((await run(sandbox, 'ls /var/run/secrets')).exitCode).toBe(2);

    const [pod] = await pods();
    expect(JSON.stringify(pod)).not.toContain('hush');
    expect(pod).toMatchObject({
      metadata: { labels: { 'ahe.task': 'org-task' }, annotations: { 'ahe.task': name } },
      spec: { restartPolicy: 'Never', activeDeadlineSeconds: 3660, enableServiceLinks: false },
    });
    expect(pod.spec.containers[0].resources).toEqual({
      limits: { cpu: '500m', memory: '128Mi' },
      requests: { cpu: '500m', memory: '128Mi', 'ephemeral-storage': '10Mi' },
    });

    const ours = { namespace, labelSelector: `ahe.run=${pod.metadata.labels['ahe.run']}` };
    const [{ spec }] = (await networking.listNamespacedNetworkPolicy(ours)).items;
    expect(spec).toEqual({ podSelector: { matchLabels: expect.any(Object) }, policyTypes: ['Ingress', 'Egress'] });
    expect(pod.metadata.labels).toMatchObject(spec.podSelector.matchLabels);
    await sandbox.setNetwork('public');
    expect((await pods())[0].metadata.labels).not.toMatchObject(spec.podSelector.matchLabels);
    await sandbox.setNetwork('no-network');
    // The test cluster's network plugin ignores policies.
    expect(said.filter((text) => text.includes('does not enforce its NetworkPolicy'))).toHaveLength(1);

    await backend.close();
    expect(await pods()).toEqual([]);
    expect((await networking.listNamespacedNetworkPolicy(ours)).items).toEqual([]);
    await eventually(async () => expect((await core.listNamespacedSecret(ours)).items).toEqual([]));
  });

  it.concurrent("runs a built image by digest, with its ENTRYPOINT, its USER and the task's users", async () => {
    const { start, pods } = await open({ registry });
    const files = dockerfile(
      'RUN useradd --create-home --groups staff worker',
      'USER worker',
      'ENTRYPOINT ["sh", "-c", "echo $FROM_TASK > /tmp/started; exec \\"$@\\"", "-"]',
    );
    const bundle = { name: 'a tool', key: 'kubernetes-tool', fetch: async () => folderWith({ tool: 'text' }) };
    const sandbox = await start(environmentOf(files, { env: { FROM_TASK: 'up' }, bundle }));
    const identity = 'echo $(id -un) $(id -Gn) $HOME $PWD';
    expect(await untilExists(sandbox, '/tmp/started')).toBe('up\n');
    expect(await output(sandbox, identity)).toBe('worker worker staff /home/worker /app\n');
    expect(await output(sandbox, identity, { user: 'root' })).toBe('root root /root /app\n');
    expect(await output(sandbox, 'id -u; id -g', { user: '4321' })).toBe('4321\n0\n');
    expect(await output(sandbox, `cat ${sandbox.paths.bundle.programs}/tool`)).toBe('text');
    const [{ image }] = (await pods())[0].spec.containers;
    expect(image).toMatch(/\/ahe-environment@sha256:/);

    // As a prebuilt image, whose USER and WORKDIR only the cluster knows.
    await sandbox.stop();
    const again = await start(prebuilt({ image }));
    expect(await output(again, identity)).toBe('worker worker staff /home/worker /app\n');
    await output(again, 'rm /usr/bin/setpriv', { user: 'root' });
    expect(await output(again, 'echo $(id -un) $PATH', { user: 'nobody' })).toBe(
      `nobody ${await output(again, 'echo $PATH')}`,
    );
  });

  it.concurrent('blames the task for a pod that can never start, and removes it', async () => {
    const { backend, start, pods } = await open({ registry });
    const cases = [
      [prebuilt({ image: `${registry}/absent:1` }), /cannot pull .*absent:1.*image_pull_secrets/],
      [prebuilt({ users: ['stranger'] }), /stranger.*Add the user/],
      [environmentOf(dockerfile('ENTRYPOINT ["false"]')), /code 1.*ENTRYPOINT/],
    ];
    const failures = await Promise.all(cases.map(([environment]) => start(environment).catch((error) => error)));
    for (const [index, failure] of failures.entries()) {
      expect(failure.message).toMatch(cases[index][1]);
      expect(failure).toBeInstanceOf(BuildError);
    }
    await backend.close();
    expect(await pods()).toEqual([]);
  });

  it.concurrent('refuses by name what it cannot do', async () => {
    const { backend } = await open();
    const compose = { file: 'docker-compose.yaml', variables: {} };
    expect(
      await backend.refusals(environmentOf(dockerfile(), { compose, memoryMb: 1, gpus: 1, gpuTypes: ['H100'] })),
    ).toEqual([
      expect.stringContaining('--registry'),
      expect.stringContaining('sidecars'),
      expect.stringContaining('kubernetes.gpu_types'),
      expect.stringContaining('memory_mb'),
    ]);
    const bundle = { name: 'a tool', key: 'tool', fetch: async () => folderWith() };
    expect(await backend.refusals(prebuilt({ bundle }))).toEqual([expect.stringMatching(/a tool.*--registry/)]);
    await expect(open({ namespace: 'default' })).rejects.toThrow(
      /may not create pods, .*pods\/exec in the namespace default/,
    );
  });

  it.concurrent("builds for the nodes' architecture", async () => {
    const other = process.arch === 'arm64' ? 'amd64' : 'arm64';
    const { start, backend } = await open({
      registry,
      node_selector: { 'kubernetes.io/arch': other },
      max_wait_sec: 0.1,
    });
    const environment = environmentOf({ Dockerfile: 'FROM scratch\nCOPY Dockerfile /\n' });
    await expect(start(environment)).rejects.toThrow(/waited/);
    const image = new Docker().getImage(imageTag({ ...environment, platform: `linux/${other}` }));
    expect((await image.inspect()).Architecture).toBe(other);
    const bundle = { name: 'a tool', key: 'tool', fetch: async () => folderWith() };
    expect(await backend.refusals(prebuilt({ bundle }))).toEqual([]);
  });

  it.concurrent("shares a prebuilt image's workdir with the tests, once a first pod has found it out", async () => {
    const { start, pods } = await open({ registry });
    await start(environmentOf(dockerfile('RUN echo image > file')));
    const [{ spec }] = await pods();
    const sandbox = await start(prebuilt({ image: spec.containers[0].image, isolatesTests: {} }));
    await output(sandbox, 'sleep 600 >/dev/null 2>&1 &');
    const second = await sandbox.isolateTests({ looksAtProcesses: async () => false });
    await output(sandbox, 'echo later >> file');
    expect(await output(second, 'cat /app/file')).toBe('image\nlater\n');
  });

  it.concurrent('names an eviction or a deletion, and lets no result out of the dying pod', async () => {
    const { start, pods } = await open();
    const [evicted, deleted] = await Promise.all(['evicted', 'deleted'].map((name) => start(prebuilt({ name }))));
    const nameOf = async (task) => (await pods()).find((pod) => pod.metadata.labels['ahe.task'] === task).metadata.name;
    const program = await evicted.spawn('cat', { onOutput() {} });
    const exited = program.exitCode.catch((error) => error);
    const name = await nameOf('evicted');
    await core.createNamespacedPodEviction({ namespace, name, body: { metadata: { name } } });
    expect(await exited).toBeInstanceOf(SandboxError);
    expect((await exited).message).toContain(`${name} was evicted`);

    // With this much grace the command would have time to finish.
    const running = run(deleted, 'echo up > flag; sleep 2').catch((error) => error);
    await untilExists(deleted, 'flag');
    await core.deleteNamespacedPod({ namespace, name: await nameOf('deleted'), gracePeriodSeconds: 3 });
    expect((await running).message).toMatch(/was deleted/);
    await expect(run(deleted, 'true')).rejects.toThrow(/was deleted/);
  });

  it('does not take a broken connection for a killed command', async () => {
    const config = kubeconfigAt(process.env.KUBECONFIG);
    const target = new URL(config.getCurrentCluster().server);
    const sockets: Socket[] = [];
    const relay = createServer((near) => {
      const far = connect(Number(target.port), target.hostname);
      sockets.push(near, far);
      near
        .on('error', () => {})
        .pipe(far.on('error', () => {}))
        .pipe(near);
    });
    await new Promise((resolve) => relay.listen(0, '127.0.0.1', resolve));
    relay.unref();
    const relayed = config.exportConfig().replace(target.host, `127.0.0.1:${relay.address().port}`);
    vi.stubEnv('KUBECONFIG', path.join(folderWith({ relayed }), 'relayed'));
    const sandbox = await (await open()).start();
    onTestFinished(() => sandbox.stop());
    const running = run(sandbox, 'echo up > flag; sleep 600').catch((error) => error);
    await untilExists(sandbox, 'flag');
    for (const socket of sockets) socket.destroy();
    expect((await running).message).toMatch(/connection to the pod .* broke/);
    expect(await output(sandbox, 'cat flag')).toBe('up\n');
  });

  it('waits for quota, says so once, and refuses what exceeds the whole of it', async () => {
    // A namespace of its own, so that the quota holds back no other test.
    vi.stubEnv('KUBECONFIG', process.env.AHE_TEST_ADMIN_KUBECONFIG);
    const own = { namespace: `quota-${randomUUID()}` };
    await core.createNamespace({ body: { metadata: { name: own.namespace } } });
    onTestFinished(() => core.deleteNamespace({ name: own.namespace }));
    const body = { metadata: { name: 'small' }, spec: { hard: { pods: '1', 'requests.memory': '1Gi' } } };
    await core.createNamespacedResourceQuota({ ...own, body });
    await eventually(() => core.readNamespacedServiceAccount({ ...own, name: 'default' }));
    const { start, said } = await open(own);
    const first = await start();
    const impatient = new AbortController();
    const second = start(prebuilt({ buildTimeoutMs: 1 }));
    const third = start(prebuilt(), impatient.signal).catch((reason) => reason);
    const tooLarge = await start(prebuilt({ memoryMb: 1500 })).catch((error) => error);
    expect(tooLarge).toBeInstanceOf(BuildError);
    expect(tooLarge.message).toContain('requests.memory=1Gi');
    impatient.abort('enough');
    expect(await third).toBe('enough');
    await first.stop();
    expect(await output(await second, 'echo ran')).toBe('ran\n');
    // Other tests' pods may also keep these waiting for the node.
    const ownWaits = said.filter((text) => !/a node with room|its node to pull/.test(text));
    expect(ownWaits).toEqual([expect.stringContaining("room in the namespace's quota")]);
  });

  it('says why a pod is pending, and gives up after max_wait_sec', async () => {
    // Long enough for a busy scheduler to give its reason.
    const { start, said } = await open({ max_wait_sec: 8 });
    const failure = await start(prebuilt({ gpus: 1 })).catch((error) => error);
    expect(failure).not.toBeInstanceOf(BuildError);
    expect(failure.message).toMatch(/Insufficient nvidia.com\/gpu.*max_wait_sec/);
    expect(said).toEqual([expect.stringContaining('Insufficient nvidia.com/gpu')]);
  });

  it("sweeps ended pods and a dead owner's, and no others", async () => {
    const { backend } = await open();
    const test = randomUUID();
    const here = currentOwner().split('@')[1];
    const deadOwner = `${2 ** 30}@${here}`;
    const metadataOf = (task, owner) => ({
      name: `${task}-${test}`,
      labels: { 'app.kubernetes.io/managed-by': 'ahe', test },
      annotations: { 'ahe.owner': owner, 'ahe.task': task },
    });
    const ours = { namespace, labelSelector: `test=${test}` };
    onTestFinished(() => core.deleteCollectionNamespacedPod(ours));
    const spec = { containers: [{ name: 'main', image: BASE_IMAGE }], nodeSelector: { no: 'node' } };
    const owners = { dead: deadOwner, live: currentOwner(), far: '1@elsewhere', ended: '1@elsewhere' };
    for (const [task, owner] of Object.entries(owners)) {
      await core.createNamespacedPod({ namespace, body: { metadata: metadataOf(task, owner), spec } });
    }
    const fail = [{ op: 'replace', path: '/status/phase', value: 'Failed' }];
    await core.patchNamespacedPodStatus({ namespace, name: `ended-${test}`, body: fail });
    const policy = { metadata: metadataOf('policy', deadOwner), spec: { podSelector: { matchLabels: { test } } } };
    await networking.createNamespacedNetworkPolicy({ namespace, body: policy });

    await backend.removeLeftovers();
    const left = (await core.listNamespacedPod(ours)).items.map(({ metadata }) => metadata.annotations['ahe.task']);
    expect(left).toEqual(['far', 'live']);
    expect((await networking.listNamespacedNetworkPolicy(ours)).items).toEqual([]);
  });
});
