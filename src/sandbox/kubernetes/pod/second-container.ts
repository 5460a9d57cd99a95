import { randomBytes } from 'node:crypto';
import { finishesWithin } from '../../../support/async/waiting.js';
import { oneLine } from '../../../support/text/text.js';
import { SandboxError } from '../../sandbox.js';
import type { Cluster } from '../cluster/cluster.js';
import { secondContainer } from './manifest.js';
import { podEndedError } from './pod.js';
import type { PodState } from './watch.js';

const START_TIMEOUT_MS = 300_000;

/** Adds an ephemeral container like the pod's main one, and gives its name once it runs. */
export async function addSecondContainer(cluster: Cluster, state: PodState, sharesProcesses: boolean): Promise<string> {
  const name = `tests-${randomBytes(4).toString('hex')}`;
  // Merged by name, so it is safe to repeat.
  const body = { spec: { ephemeralContainers: [secondContainer(name, state.pod, sharesProcesses)] } };
  const { setHeaderOptions, PatchStrategy } = cluster.client;
  await cluster.call('patch pods/ephemeralcontainers', () =>
    cluster.core.patchNamespacedPodEphemeralcontainers(
      { namespace: cluster.namespace, name: state.name, body },
      setHeaderOptions('Content-Type', PatchStrategy.StrategicMergePatch),
    ),
  );
  for (const deadline = Date.now() + START_TIMEOUT_MS; ; ) {
    if (state.endReason) throw podEndedError(state);
    const status = state.pod?.status?.ephemeralContainerStatuses?.find((each) => each.name === name)?.state;
    if (status?.running) return name;
    if (status?.terminated || !(await finishesWithin(state.changed, deadline - Date.now()))) {
      const { reason, message } = status?.terminated ?? status?.waiting ?? {};
      const cause = oneLine(message ?? reason ?? 'it took too long', 300);
      throw new SandboxError(`A second container for the tests did not start in the pod ${state.name}: ${cause}.`);
    }
  }
}
