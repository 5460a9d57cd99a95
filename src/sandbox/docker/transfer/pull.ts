import type Docker from 'dockerode';
import pLimit from 'p-limit';
import { unlessAborted } from '../../../support/async/waiting.js';
import { parseReference } from './reference.js';
import { type ImageTransferOptions, transferImage } from './transfer.js';

/** As many as the engine downloads layers at once. More would wait there, and look stalled. */
const PULLS_AT_ONCE = 3;

interface PullOptions extends ImageTransferOptions {
  platform?: string;
}

interface Pull {
  done: Promise<unknown>;
  waiting: number;
  unwanted: AbortController;
}

/** One engine's pulls. Each is shared by all who ask for it, and ends when the last of them gives up. */
class Pulls {
  readonly #running = new Map<string, Pull>();
  readonly #limit = pLimit(PULLS_AT_ONCE);

  constructor(private readonly docker: Docker) {}

  async join(name: string, signal: AbortSignal, options: PullOptions): Promise<void> {
    const { repository, version } = parseReference(name);
    const key = JSON.stringify([repository, version, options.platform]);
    const pull = this.#running.get(key) ?? this.#start(name, options);
    this.#running.set(key, pull);
    pull.waiting += 1;
    try {
      await unlessAborted(pull.done, signal);
    } finally {
      if (--pull.waiting === 0) {
        this.#running.delete(key);
        pull.unwanted.abort();
      }
    }
  }

  #start(name: string, { platform, ...options }: PullOptions): Pull {
    const { repository, version } = parseReference(name);
    const what = { fromImage: repository, tag: version, ...(platform && { platform }) };
    const unwanted = new AbortController();
    const done = this.#limit(() => {
      unwanted.signal.throwIfAborted();
      const request = (authconfig: unknown, abortSignal: AbortSignal) =>
        this.docker.createImage({ ...what, authconfig, abortSignal });
      return transferImage('pull', name, request, unwanted.signal, options);
    });
    return { done, waiting: 0, unwanted };
  }
}

const pullsOf = new WeakMap<Docker, Pulls>();

export function pullImage(docker: Docker, name: string, signal: AbortSignal, options: PullOptions = {}): Promise<void> {
  const pulls = pullsOf.get(docker) ?? new Pulls(docker);
  pullsOf.set(docker, pulls);
  return pulls.join(name, signal, options);
}
