import { createServer } from 'node:http';
import path from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { podManifest } from '../../../src/sandbox/kubernetes/pod/manifest.js';
import { exceedsWholeQuota } from '../../../src/sandbox/kubernetes/pod/start.js';
import { taskFaultOf, whyPodEnded } from '../../../src/sandbox/kubernetes/pod/status.js';
import { probeBackend } from '../../../src/sandbox/open.js';
import { environmentOf, folderWith } from '../fixtures.js';

afterEach(() => vi.unstubAllEnvs());

function kubeconfig(context: string, server: string): string {
  return JSON.stringify({
    'current-context': context,
    clusters: [{ name: 'same', cluster: { server, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'same', user: { token: 'token' } }],
    contexts: [{ name: context, context: { cluster: 'same', user: 'same', namespace: `of-${context}` } }],
  });
}

function useKubeconfigs(files: Record<string, string>, names = Object.keys(files)): void {
  const folder = folderWith(files);
  vi.stubEnv('KUBECONFIG', names.map((name) => path.join(folder, name)).join(path.delimiter));
}

/** Stands in for an API server that first fails with each of `statuses`, and then allows everything. */
async function apiServer(...statuses: number[]): Promise<string> {
  const names = ['major', 'minor', 'gitVersion', 'platform'];
  const answer = { ...Object.fromEntries(names.map((name) => [name, 'v1'])), status: { allowed: true } };
  const server = createServer((request, response) => {
    const status = (request.method === 'POST' && statuses.shift()) || 200;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('finding the cluster', () => {
  it('says when there is no kubeconfig, and quotes nothing of a broken one', async () => {
    useKubeconfigs({}, ['absent']);
    expect((await probeBackend('kubernetes')).detail).toMatch(/no kubeconfig at .*absent/);
    useKubeconfigs({ broken: 'token: hush\n  users: [' });
    const { detail } = await probeBackend('kubernetes');
    expect(detail).toContain('broken is not a kubeconfig');
    expect(detail).not.toContain('hush');
  });

  it('merges files as kubectl does, and takes the context and namespace that are named', async () => {
    const [server, other] = [await apiServer(), await apiServer()];
    useKubeconfigs({ a: kubeconfig('first', server), b: kubeconfig('second', other) }, ['absent', 'a', 'b']);
    const detail = async (settings) => (await probeBackend('kubernetes', settings)).detail;
    expect(await detail({})).toContain(`${server}, in the namespace of-first`);
    expect(await detail({ context: 'second' })).toContain('of-second');
    expect(await detail({ namespace: 'mine' })).toContain('namespace mine');
    expect(await detail({ context: 'third' })).toMatch(/"third".*one of: first, second/);
  });

  it('tries again when the API server is busy, and not when it rejects the login', async () => {
    useKubeconfigs({ a: kubeconfig('busy', await apiServer(429, 503)) });
    expect((await probeBackend('kubernetes')).available).toBe(true);
    useKubeconfigs({ a: kubeconfig('expired', await apiServer(401)) });
    expect((await probeBackend('kubernetes')).detail).toContain('Log in again');
  });
});

describe('pods', () => {
  it("puts the settings in the pod, which cannot replace ahe's own labels", () => {
    const settings = {
      labels: { team: 'a', 'ahe.network': 'public' },
      image_pull_secrets: ['login'],
      node_selector: { pool: 'trials' },
      tolerations: [{ key: 'spot', operator: 'Exists' }],
      runtime_class: 'gvisor',
      gpu_types: { h100: { card: 'h' }, T4: { card: 't' } },
    };
    const environment = environmentOf({}, { network: 'no-network', gpus: 2, gpuTypes: ['H100', 'A100'] });
    const { metadata, spec } = podManifest({ name: 'pod', run: 'run', image: 'image' }, environment, settings);
    expect(metadata.labels).toMatchObject({ team: 'a', 'ahe.network': 'no-network' });
    expect(spec).toMatchObject({
      imagePullSecrets: [{ name: 'login' }],
      nodeSelector: { pool: 'trials' },
      tolerations: settings.tolerations,
      runtimeClassName: 'gvisor',
      containers: [{ resources: { limits: { 'nvidia.com/gpu': '2' } } }],
    });
    expect(spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms).toEqual([
      { matchExpressions: [{ key: 'card', operator: 'In', values: ['h'] }] },
    ]);
  });

  const main = (state) => ({ containerStatuses: [{ name: 'main', image: 'image', state }] });

  it.each([
    [{ conditions: [{ type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler' }] }, 'was preempted'],
    [{ phase: 'Failed', reason: 'Evicted', message: 'The node was low on memory.' }, 'evicted (The node was low on'],
    [{ phase: 'Failed', reason: 'DeadlineExceeded' }, 'outlived its deadline'],
    [{ phase: 'Failed', reason: 'OutOfcpu' }, 'OutOfcpu'],
  ])('names what the cluster did to a pod, and does not blame the task: %j', (status, cause) => {
    const pod = { status: { ...status, ...main({ terminated: { exitCode: 1 } }) } };
    expect(whyPodEnded(pod)).toContain(cause);
    expect(taskFaultOf(pod)).toBeUndefined();
  });

  it.each([
    ['registry.test/a:1: not found', true],
    ['pull access denied, repository does not exist or may require authorization', true],
    ['dial tcp: lookup registry.test: i/o timeout', false],
    ['429 Too Many Requests - Server message: toomanyrequests', false],
    ['pull QPS exceeded', false],
  ])('tells a missing image from trouble that may pass: %s', (message, isFault) => {
    expect(taskFaultOf({ status: main({ waiting: { reason: 'ErrImagePull', message } }) }) !== undefined).toBe(isFault);
  });

  it.each([
    ['cpu=500m', 'cpu=1', false],
    ['cpu=1500m,pods=1', 'cpu=1,pods=9', true],
    ['requests.memory=1Gi', 'requests.memory=1G', true],
    ['requests.memory=1024Mi', 'requests.memory=1Gi', false],
    ['pods=1', 'pods=0', true],
  ])('compares a request for %s with a quota of %s', (requested, limited, exceeds) => {
    expect(exceedsWholeQuota(`exceeded quota: q, requested: ${requested}, used: x=1, limited: ${limited}`)).toBe(
      exceeds,
    );
  });
});
