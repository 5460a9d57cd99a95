import { setTimeout as sleep } from 'node:timers/promises';
import { shellQuote } from '../../support/text/text.js';
import type { Warning } from '../../support/warning.js';
import { caveat } from '../driver.js';
import type { Network, Sandbox } from '../sandbox.js';
import { type Cluster, ignoreStatus } from './cluster/cluster.js';
import { NETWORK_LABEL, ownedBy, RUN_LABEL } from './labels.js';

/** A policy usually drops packets, so silence for this long counts as being cut off. */
const PROBE_TIMEOUT_MS = 1_500;
/** A network plugin takes a moment to act on a new pod or label. */
const APPLY_WAIT_MS = 5_000;
const PROBE_PAUSE_MS = 250;
const NOT_ENFORCED =
  'A no-network pod can reach the API server, so this cluster does not enforce its NetworkPolicy, or another policy ' +
  'allows more. No-network tasks may have a network here, and their scores may be too high. Use a network plugin ' +
  'that enforces policies, such as Calico or Cilium, or --sandbox docker.';

/** Cuts off the pods of one backend that are labelled no-network. */
export class NoNetworkPolicy {
  #policy?: Promise<unknown>;
  #mayExist = false;
  #isUnenforced = false;
  #ownAddresses?: string[];

  constructor(
    private readonly cluster: Cluster,
    private readonly run: string,
    private readonly warn: (warning: Warning) => void,
  ) {}

  get #name(): string {
    return `ahe-no-network-${this.run}`;
  }

  async install(): Promise<void> {
    const { cluster, run } = this;
    const body = {
      metadata: { name: this.#name, ...ownedBy(run) },
      spec: {
        podSelector: { matchLabels: { [RUN_LABEL]: run, [NETWORK_LABEL]: 'no-network' } },
        policyTypes: ['Ingress', 'Egress'],
      },
    };
    const create = () => cluster.networking.createNamespacedNetworkPolicy({ namespace: cluster.namespace, body });
    this.#mayExist = true;
    // Asked for again by later pods, in case someone has removed it during a run of days.
    this.#policy ??= cluster
      .call('create networkpolicies', create)
      .catch(ignoreStatus(409))
      .finally(() => {
        this.#policy = undefined;
      });
    await this.#policy;
  }

  /** Connections that are already open may outlast the change. */
  async set(pod: string, sandbox: Sandbox, network: Network): Promise<void> {
    const { cluster } = this;
    const body = [{ op: 'replace', path: `/metadata/labels/${NETWORK_LABEL}`, value: network }];
    await cluster.call('patch pods', () =>
      cluster.core.patchNamespacedPod({ namespace: cluster.namespace, name: pod, body }),
    );
    await this.waitUntilApplied(sandbox, network);
  }

  /** Waits until the pod has the network that its label says, and warns if it cannot be cut off. */
  async waitUntilApplied(sandbox: Sandbox, network: Network): Promise<void> {
    const deadline = Date.now() + APPLY_WAIT_MS;
    while (!this.#isUnenforced && (await this.#reachesApi(sandbox)) !== (network === 'public')) {
      if (Date.now() < deadline) await sleep(PROBE_PAUSE_MS);
      // A cluster may keep all its pods from the API server.
      else if (network === 'public') return;
      else if (!this.#isUnenforced) {
        this.#isUnenforced = true;
        this.warn(caveat('network', NOT_ENFORCED));
      }
    }
  }

  async remove(): Promise<void> {
    if (this.#mayExist) await removePolicy(this.cluster, this.#name);
  }

  /** Tries the API server by its Service, and by the address that it gives for itself. It sends nothing. */
  async #reachesApi(sandbox: Sandbox): Promise<boolean> {
    this.#ownAddresses ??= await ownAddresses(this.cluster);
    const addresses = ['"$KUBERNETES_SERVICE_HOST" "$KUBERNETES_SERVICE_PORT"', ...this.#ownAddresses];
    // Some builds of BusyBox have no `-z`.
    const connect = '(exec 3<>"/dev/tcp/$1/$2") || nc -z "$1" "$2" || nc "$1" "$2" -e true';
    const reach = `reach() { { ${connect}; } 2>/dev/null && echo reached; }`;
    const command = `${reach}; { ${addresses.map((address) => `reach ${address} &`).join(' ')} } | head -n 1`;
    const { stdout } = await sandbox.exec(command, { timeoutMs: PROBE_TIMEOUT_MS, user: 'root', cwd: '/' });
    return stdout.includes('reached');
  }
}

export function removePolicy(cluster: Cluster, name: string): Promise<unknown> {
  const remove = () => cluster.networking.deleteNamespacedNetworkPolicy({ namespace: cluster.namespace, name });
  return cluster.call('delete networkpolicies', remove).catch(ignoreStatus(404));
}

/** Each as two words for a shell: the host and the port. */
async function ownAddresses(cluster: Cluster): Promise<string[]> {
  const discovery = cluster.config.makeApiClient(cluster.client.CoreApi);
  const { serverAddressByClientCIDRs = [] } = await cluster.call('tell its address', () => discovery.getAPIVersions());
  return serverAddressByClientCIDRs.flatMap(({ serverAddress }) => {
    const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(serverAddress) ?? [];
    return host ? [`${shellQuote(host)} ${port}`] : [];
  });
}
