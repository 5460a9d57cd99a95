// Calls to the Kubernetes API server, with retries and errors that name the fix.

import { setTimeout as sleep } from 'node:timers/promises';
import type { CoreV1Api, KubeConfig, NetworkingV1Api } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { finishesWithin } from '../../../support/async/waiting.js';
import { messageOf } from '../../../support/errors.js';
import { oneLine } from '../../../support/text/text.js';
import { SandboxError } from '../../sandbox.js';
import type { ClientLibrary } from './kubeconfig.js';

const CALL_TIMEOUT_MS = 60_000;
const CALLS_AT_ONCE = 16;
const ATTEMPTS = 6;
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 30_000;
export const RBAC_ADVICE = "Ask for the Role in ahe's docs/kubernetes-rbac.yaml.";

/** A verb and a resource, as a Role names them. */
export type Permission = `${'create' | 'get' | 'list' | 'watch' | 'patch' | 'delete'} ${Resource}`;
type Resource = 'pods' | 'pods/exec' | 'pods/ephemeralcontainers' | 'secrets' | 'networkpolicies';

/** A call that failed. It has no `status` if the API server was not reached. */
class ClusterError extends SandboxError {
  constructor(
    message: string,
    readonly status: number | undefined,
    /** The server's own words. */
    readonly answer: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ClusterError {
  return error instanceof ClusterError && statuses.includes(error.status ?? 0);
}

/** For a `catch`: lets these answers pass as success. */
export function ignoreStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}

/** One namespace of one cluster, and the way to call it without overloading it. */
export class Cluster {
  readonly core: CoreV1Api;
  readonly networking: NetworkingV1Api;
  readonly server: string;
  readonly #slots = pLimit(CALLS_AT_ONCE);
  readonly #allowed = new Map<Permission, boolean>();

  constructor(
    readonly client: ClientLibrary,
    readonly config: KubeConfig,
    readonly namespace: string,
  ) {
    this.core = config.makeApiClient(client.CoreV1Api);
    this.networking = config.makeApiClient(client.NetworkingV1Api);
    this.server = config.getCurrentCluster()?.server ?? '';
  }

  /** Tries again while the server is busy or away, so `request` must be safe to repeat. */
  async call<T>(action: Permission | `tell ${string}`, request: () => Promise<T>, attempts = ATTEMPTS): Promise<T> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await this.#slots(async () => {
          const answer = request();
          if (await finishesWithin(answer, CALL_TIMEOUT_MS)) return answer;
          throw new Error(`no answer in ${CALL_TIMEOUT_MS / 1000} s`);
        });
      } catch (error) {
        const { status, answer, isConflict, retryAfterMs } = readFailure(error);
        const isTransient = status === undefined || status === 429 || status >= 500 || isConflict;
        if (!isTransient || attempt >= attempts) {
          throw new ClusterError(this.#explain(action, status, answer), isConflict ? undefined : status, answer);
        }
        const pause = Math.max(retryAfterMs, FIRST_PAUSE_MS * 2 ** (attempt - 1));
        await sleep(Math.min(pause * (1 + Math.random()), MAX_PAUSE_MS));
      }
    }
  }

  /** Those of `permissions` that the user's account lacks. */
  async missingPermissions(permissions: Permission[]): Promise<Permission[]> {
    const reviews = this.config.makeApiClient(this.client.AuthorizationV1Api);
    const ask = async (permission: Permission) => {
      const [verb, resource, subresource] = permission.split(/[ /]/);
      const group = resource === 'networkpolicies' ? 'networking.k8s.io' : '';
      const body = { spec: { resourceAttributes: { namespace: this.namespace, group, verb, resource, subresource } } };
      const review = await this.call('tell what you may do', () => reviews.createSelfSubjectAccessReview({ body }));
      this.#allowed.set(permission, review.status?.allowed === true);
    };
    await Promise.all(permissions.filter((permission) => !this.#allowed.has(permission)).map(ask));
    return permissions.filter((permission) => !this.#allowed.get(permission));
  }

  #explain(action: string, status: number | undefined, answer: string): string {
    if (status === undefined) return `Kubernetes does not answer at ${this.server}: ${answer}. Check that it is up.`;
    if (status === 401) return `Kubernetes at ${this.server} rejects your kubeconfig's credentials. Log in again.`;
    if (status === 403 && /cannot \w+ resource|server response/.test(answer)) {
      return `Your Kubernetes account may not ${action} in the namespace ${this.namespace}. ${RBAC_ADVICE}`;
    }
    return `Kubernetes would not ${action} in the namespace ${this.namespace}: ${answer}.`;
  }
}

/** The library throws one kind of thing for a refused request, and another for a refused WebSocket. */
function readFailure(error: unknown) {
  const { code, body, headers, message = messageOf(error) } = Object(error) as ApiFailure;
  const said = readStatus(body);
  const handshake = /^Unexpected server response: (\d+)/.exec(message)?.[1];
  return {
    status: typeof code === 'number' ? code : handshake ? Number(handshake) : undefined,
    answer: oneLine(said.message ?? message, 600).replace(/\.$/, ''),
    // As when many pods are counted against one quota at once.
    isConflict: said.reason === 'Conflict',
    retryAfterMs: Number(headers?.['retry-after']) * 1000 || 0,
  };
}

interface ApiFailure {
  code?: unknown;
  body?: unknown;
  headers?: Record<string, string>;
  message?: string;
}

function readStatus(body: unknown): { message?: string; reason?: string } {
  try {
    return Object(typeof body === 'string' ? JSON.parse(body) : body);
  } catch {
    return { message: String(body) };
  }
}
