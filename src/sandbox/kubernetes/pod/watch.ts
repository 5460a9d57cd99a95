import type { V1Pod } from '@kubernetes/client-node';
import { deferred, finishesWithin } from '../../../support/async/waiting.js';
import type { Cluster } from '../cluster/cluster.js';
import { RUN_LABEL } from '../labels.js';
import { whyPodEnded } from './status.js';

/** A watch is renewed this often, so that one which a proxy dropped in silence is not trusted for long. */
const WATCH_SECONDS = 50;
const PAUSE_MS = 1_000;

/** What is known of one pod. */
export class PodState {
  pod?: V1Pod;
  /** Completes "The pod". The first cause stands. */
  endReason?: string;
  readonly ended = deferred();
  readonly gone = deferred();
  #change = deferred();

  constructor(readonly name: string) {}

  get changed(): Promise<void> {
    return this.#change.promise;
  }

  update(pod: V1Pod | undefined, isGone = false): void {
    if (!this.endReason) {
      this.pod = pod ?? this.pod;
      this.endReason = (pod && whyPodEnded(pod)) ?? (isGone ? 'was deleted' : undefined);
    }
    if (this.endReason) this.ended.resolve();
    if (isGone) this.gone.resolve();
    this.#change.resolve();
    this.#change = deferred();
  }
}

/** One watch for all the pods of a backend. */
export class PodWatch {
  readonly #states = new Map<string, PodState>();
  readonly #closed = deferred();
  #isClosed = false;
  #loop?: Promise<void>;

  constructor(
    private readonly cluster: Cluster,
    private readonly run: string,
  ) {}

  /** To be called before the pod is created, so that no news of it is missed. */
  follow(name: string): PodState {
    const state = new PodState(name);
    this.#states.set(name, state);
    void state.gone.promise.then(() => this.#states.delete(name));
    this.#loop ??= this.#keepWatching();
    return state;
  }

  async close(waitMs: number): Promise<void> {
    await finishesWithin(Promise.all([...this.#states.values()].map(({ gone }) => gone.promise)), waitMs);
    this.#isClosed = true;
    this.#closed.resolve();
  }

  async #keepWatching(): Promise<void> {
    while (!this.#isClosed) {
      // While the API server is away, so are the pods' streams, and those report it.
      await this.#watchOnce().catch(() => {});
      await finishesWithin(this.#closed.promise, PAUSE_MS);
    }
  }

  async #watchOnce(): Promise<void> {
    const { cluster } = this;
    const { namespace } = cluster;
    const labelSelector = `${RUN_LABEL}=${this.run}`;
    const existing = [...this.#states.values()].filter(({ pod }) => pod);
    const list = await cluster.call('list pods', () => cluster.core.listNamespacedPod({ namespace, labelSelector }), 1);
    const listed = new Set(list.items.map(({ metadata }) => metadata?.name));
    for (const pod of list.items) this.#onEvent('ADDED', pod);
    for (const state of existing.filter(({ name }) => !listed.has(name))) state.update(undefined, true);
    if (this.#isClosed) return;

    const ended = deferred<unknown>();
    const query = { labelSelector, resourceVersion: list.metadata?.resourceVersion, timeoutSeconds: WATCH_SECONDS };
    const path = `/api/v1/namespaces/${namespace}/pods`;
    const request = new cluster.client.Watch(cluster.config).watch(path, query, this.#onEvent, ended.resolve);
    request.catch(ended.resolve);
    await finishesWithin(Promise.race([ended.promise, this.#closed.promise]), (WATCH_SECONDS + 10) * 1000);
    request.then((controller) => controller.abort()).catch(() => {});
  }

  readonly #onEvent = (event: string, pod: V1Pod): void => {
    this.#states.get(pod.metadata?.name ?? '')?.update(pod, event === 'DELETED');
  };
}
