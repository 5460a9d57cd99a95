import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { finishesWithin, unlessAborted } from '../../../support/async/waiting.js';
import { buildFailure } from '../../build.js';
import type { Environment } from '../../environment.js';
import { SandboxError } from '../../sandbox.js';
import { type Cluster, hasStatus, ignoreStatus } from '../cluster/cluster.js';
import { type KubernetesSettings, maxWaitMs } from '../settings.js';
import { type PodPlan, podManifest, secretManifest } from './manifest.js';
import { podEndedError } from './pod.js';
import { isRunning, taskFaultOf, waitReasonOf } from './status.js';
import type { PodState } from './watch.js';

const QUOTA_RETRY_MS = 1_000;
/** A shorter wait for a node that is at work on the pod is not worth a word. */
const USUAL_START_MS = 20_000;
const UNITS = 'kMGTPE';
const REQUEST_ADVICE = 'Fix task.toml or the kubernetes table of ahe.yaml, or use a namespace with higher limits.';

interface Wait {
  environment: Environment;
  deadline: number;
  signal: AbortSignal;
}

/** Gets pods created and running, however long the cluster keeps them waiting. */
export class PodStarter {
  /** Of the pods that a quota holds back, only the first keeps asking. */
  readonly #quotaQueue = pLimit(1);
  readonly #notified = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: KubernetesSettings,
    private readonly notify: (message: string) => void,
  ) {}

  /** The caller removes the pod, also when this fails. */
  async start(plan: PodPlan, environment: Environment, state: PodState, signal: AbortSignal): Promise<V1Pod> {
    const { cluster } = this;
    const { namespace } = cluster;
    const deadline = Date.now() + maxWaitMs(this.settings);
    const wait = { environment, deadline, signal };
    const body = podManifest(plan, environment, this.settings);
    const create = () => cluster.call('create pods', () => cluster.core.createNamespacedPod({ namespace, body }));
    // A pod of this name is the work of an attempt whose answer was lost, and the watch will bring it.
    const created = await this.#withinQuota(() => create().catch(ignoreStatus(409)), wait);
    if (created && !state.pod) state.update(created);
    if (Object.keys(environment.env).length > 0) {
      const { metadata } = await this.#until(state, () => true, wait);
      const secret = { namespace, body: secretManifest(plan, metadata?.uid ?? '', environment) };
      const store = () => cluster.call('create secrets', () => cluster.core.createNamespacedSecret(secret));
      await this.#withinQuota(() => store().catch(ignoreStatus(409)), wait);
    }
    return this.#until(state, isRunning, wait);
  }

  async #withinQuota<T>(create: () => Promise<T>, wait: Wait): Promise<T> {
    const { environment, deadline, signal } = wait;
    let attempt: Promise<{ value: T } | undefined> | undefined;
    const tryOnce = async () => {
      signal.throwIfAborted();
      try {
        return { value: await create() };
      } catch (error) {
        if (!hasStatus(error, 403, 422)) throw error;
        const refusal = error.answer.replace(/^\S+ "\S+" is (forbidden|invalid): /, '');
        if (error.status === 422 || /usage per (Container|Pod)/.test(refusal) || exceedsWholeQuota(refusal)) {
          throw buildFailure(environment, `the cluster can never run its pod (${refusal}). ${REQUEST_ADVICE}`);
        }
        if (!/^(exceeded|status unknown for) quota/.test(refusal)) throw error;
        const text = `room in the namespace's quota (${refusal})`;
        if (Date.now() >= deadline) throw this.#timeoutError(environment, text);
        this.#notifyOnce(environment, { kind: 'quota', text });
        return undefined;
      }
    };
    const keepTrying = async () => {
      for (;;) {
        attempt = tryOnce();
        const made = await attempt;
        if (made) return made;
        await sleep(QUOTA_RETRY_MS);
      }
    };
    try {
      return ((await tryOnce()) ?? (await unlessAborted(this.#quotaQueue(keepTrying), signal))).value;
    } finally {
      // Or a pod could be created after the caller had removed it.
      await attempt?.catch(() => {});
    }
  }

  async #until(state: PodState, isReady: (pod: V1Pod) => boolean, wait: Wait): Promise<V1Pod> {
    const { environment, deadline, signal } = wait;
    const began = Date.now();
    for (;;) {
      const { pod } = state;
      const fault = pod && taskFaultOf(pod);
      if (fault) throw buildFailure(environment, fault);
      if (state.endReason) throw podEndedError(state);
      if (pod && isReady(pod)) return pod;
      const delay = waitReasonOf(pod);
      if (Date.now() >= deadline) throw this.#timeoutError(environment, delay.text);
      if (delay.isStuck || Date.now() - began >= USUAL_START_MS) this.#notifyOnce(environment, delay);
      await finishesWithin(unlessAborted(state.changed, signal), Math.min(USUAL_START_MS, deadline - Date.now()));
    }
  }

  #notifyOnce({ name }: Environment, { kind, text }: { kind: string; text: string }): void {
    if (this.#notified.has(kind)) return;
    this.#notified.add(kind);
    this.notify(`The pod of ${name} is waiting for ${text}. Such waits take none of a trial's time.`);
  }

  #timeoutError({ name }: Environment, awaited: string): SandboxError {
    return new SandboxError(
      `The pod of ${name} waited ${maxWaitMs(this.settings) / 1000} s for ${awaited}. ` +
        "Lower --concurrency or the task's cpus, memory_mb or storage_mb, or raise kubernetes.max_wait_sec in ahe.yaml.",
    );
  }
}

/** Reads "exceeded quota: q, requested: cpu=2,pods=1, used: cpu=0,pods=0, limited: cpu=1,pods=9". */
export function exceedsWholeQuota(refusal: string): boolean {
  const amounts = (heading: string) => {
    const list = new RegExp(`${heading}: (\\S+)`).exec(refusal)?.[1] ?? '';
    return new Map([...list.matchAll(/([^,=]+)=([^,]+)/g)].map(([, name, amount = '']) => [name, quantity(amount)]));
  };
  const limited = amounts('limited');
  return [...amounts('requested')].some(([name, amount]) => amount > (limited.get(name) ?? amount));
}

function quantity(text: string): number {
  const [, digits = text, unit, binary] = /^([\d.]+)([mkKMGTPE])(i?)$/.exec(text) ?? [];
  if (unit === 'm') return Number(digits) / 1000;
  return Number(digits) * (binary ? 1024 : 1000) ** (unit ? UNITS.indexOf(unit.replace('K', 'k')) + 1 : 0);
}
