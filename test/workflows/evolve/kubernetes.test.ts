import { randomUUID } from 'node:crypto';
import { cpSync, rmSync } from 'node:fs';
import { CoreV1Api, KubeConfig, NetworkingV1Api, type V1NetworkPolicy, type V1Pod } from '@kubernetes/client-node';
import { describe, expect, test, vi } from 'vitest';
import { textsOf } from '../../../src/demo/scripted-model.js';
import { assetPath } from '../../../src/support/assets.js';
import { KEY, Project, taskFiles } from '../../cli/project.js';
import { addRule, loopScript, roleOf } from '../../cli/scripts.js';
import { hasBackend } from '../../support/engines.js';

const OFFLINE = '[environment]\nnetwork_mode = "no-network"\n';

/** A project on the cluster, and an admin's view of what it makes there. */
async function clusterProject(config = {}) {
  const mark = randomUUID();
  const kubernetes = { registry: process.env.AHE_TEST_REGISTRY, labels: { test: mark } };
  const project = await Project.create([], { sandbox: 'kubernetes', kubernetes, ...config });
  const admin = new KubeConfig();
  admin.loadFromFile(process.env.AHE_TEST_ADMIN_KUBECONFIG);
  const { namespace } = admin.getContextObject(admin.currentContext);
  const core = admin.makeApiClient(CoreV1Api);
  const networking = admin.makeApiClient(NetworkingV1Api);
  const pods = async (labelSelector: string) => (await core.listNamespacedPod({ namespace, labelSelector })).items;
  return {
    project,
    pods: () => pods(`test=${mark}`),
    podsOf: (task: string) => pods(`test=${mark},ahe.task=${task}`),
    async deletePod({ metadata: { name } }) {
      await core.deleteNamespacedPod({ namespace, name });
      const isGone = async () => (await pods(`test=${mark}`)).every(({ metadata }) => metadata.name !== name);
      await vi.waitUntil(isGone, { timeout: 60_000, interval: 200 });
    },
    async policiesBeside({ metadata: { labels } }) {
      const labelSelector = `ahe.run=${labels['ahe.run']}`;
      return (await networking.listNamespacedNetworkPolicy({ namespace, labelSelector })).items;
    },
  };
}

function eventsOf(project: Project, wanted: string) {
  const lines = project.read('runs/r/events.jsonl').trim().split('\n');
  return lines.map((line) => JSON.parse(line)).filter(({ type }) => type === wanted);
}

describe.skipIf(!hasBackend('kubernetes'))('on Kubernetes', () => {
  test('a command agent reaches the model from a no-network task, whose image is built and pushed', async () => {
    const { project, pods, policiesBeside } = await clusterProject({
      agent: { command: 'python3 "${AHE_WORKSPACE}/agent.py"' },
    });
    const stamp = randomUUID();
    const Dockerfile = `FROM node:22-bookworm\nWORKDIR /app\nENV STAMP=${stamp}\n`;
    project.write(taskFiles('easy-1', { 'task.toml': OFFLINE, 'environment/Dockerfile': Dockerfile }));
    rmSync(project.path('workspace'), { recursive: true });
    cpSync(assetPath('examples/python-agent'), project.path('workspace'), { recursive: true });
    const script = loopScript([]);
    let pod: V1Pod;
    let policies: V1NetworkPolicy[];
    project.script = async (request) => {
      [pod] = await pods();
      policies = await policiesBeside(pod);
      return script(request);
    };

    const { code, stderr } = await project.ahe('eval', '--run', 'r');

    expect(code, stderr).toBe(0);
    expect(eventsOf(project, 'trial_finished'), stderr).toMatchObject([{ task: 'easy-1', status: 'pass' }]);
    expect(eventsOf(project, 'trial_retried')).toEqual([]);
    // The scripted agent prints its environment.
    const seen = project.requests.flatMap((request) => textsOf(request, 'tool')).join();
    expect(seen).toContain(`STAMP=${stamp}`);
    expect(seen).toMatch(/^OPENAI_API_KEY=./m);
    expect(seen + JSON.stringify(pod)).not.toContain(KEY);

    expect(pod.spec.containers[0].image).toContain(process.env.AHE_TEST_REGISTRY);
    expect(pod.spec.containers[0].volumeMounts?.map(({ mountPath }) => mountPath).join()).not.toMatch(/serviceaccount/);
    expect(policies).toMatchObject([{ spec: { policyTypes: ['Ingress', 'Egress'] } }]);
    expect(pod.metadata.labels).toMatchObject(policies[0].spec.podSelector.matchLabels);
    expect([await pods(), await policiesBeside(pod)]).toEqual([[], []]);
  });

  test('a trial whose pod is deleted is run again, and the verdicts of an evolve stay right', async () => {
    const { project, pods, podsOf, deletePod, policiesBeside } = await clusterProject();
    for (const task of ['easy-1', 'needs-a', 'needs-b']) project.write(taskFiles(task, { 'task.toml': OFFLINE }));
    const script = loopScript([[addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')]]);
    let victim: V1Pod;
    project.script = async (request) => {
      // Scored as a failure, this trial would have the good change reverted.
      const told = JSON.stringify(request.messages);
      if (!victim && roleOf(request) === 'agent' && told.includes('Know a.') && told.includes('Solve needs-a')) {
        victim = (await podsOf('needs-a')).find(({ metadata }) => !metadata.deletionTimestamp);
        await deletePod(victim);
      }
      return script(request);
    };

    const summary = await project.result('evolve', '--iterations', '1', '--run', 'r');

    expect(eventsOf(project, 'trial_retried')).toMatchObject([
      { task: 'needs-a', reason: expect.stringContaining('was deleted') },
    ]);
    expect(summary.changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep']);
    expect(summary).toMatchObject({
      sandbox: 'kubernetes',
      seed: { passes: 1, trials: 3, errors: 0 },
      final: { passes: 2, trials: 3, errors: 0 },
    });
    expect([await pods(), await policiesBeside(victim)]).toEqual([[], []]);
  });
});
