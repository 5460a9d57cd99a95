import type { V1ObjectMeta } from '@kubernetes/client-node';
import { isAlive } from '../../support/process-owner.js';
import { type Cluster, ignoreStatus } from './cluster/cluster.js';
import { MANAGED_BY, OWNER_KEY, TASK_KEY } from './labels.js';
import { removePolicy } from './network.js';
import { hasEnded } from './pod/status.js';

/** Removes the pods that have ended, whoever made them, and all that a dead process on this machine left. */
export async function removeLeftoverPods(cluster: Cluster): Promise<string[]> {
  const { core, networking, namespace } = cluster;
  const ours = { namespace, labelSelector: `${MANAGED_BY}=ahe` };
  const pods = await cluster.call('list pods', () => core.listNamespacedPod(ours));
  const removedPods = await Promise.all(
    pods.items
      .filter((pod) => hasEnded(pod) || isOrphan(pod))
      .map(async ({ metadata: { name = '', annotations } = {} }) => {
        const remove = () => core.deleteNamespacedPod({ namespace, name, gracePeriodSeconds: 0 });
        const removed = await cluster.call('delete pods', remove).catch(ignoreStatus(404));
        return removed ? [`pod ${name} of ${annotations?.[TASK_KEY]}`] : [];
      }),
  );
  // An account that runs no no-network tasks needs no rights over policies.
  const policies = await cluster
    .call('list networkpolicies', () => networking.listNamespacedNetworkPolicy(ours))
    .catch(ignoreStatus(403));
  const removed = removedPods.flat();
  for (const { metadata: { name = '' } = {} } of policies?.items.filter(isOrphan) ?? []) {
    if (await removePolicy(cluster, name)) removed.push(`network policy ${name}`);
  }
  return removed;
}

function isOrphan({ metadata }: { metadata?: V1ObjectMeta }): boolean {
  return !isAlive(metadata?.annotations?.[OWNER_KEY] ?? '');
}
