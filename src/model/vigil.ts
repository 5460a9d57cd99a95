import { EventEmitter, once } from 'node:events';
import { InfrastructureError } from '../support/errors.js';
import { outageWarning } from '../support/warning.js';
import { pause, retryWaitMs } from './backoff.js';
import type { CallOptions } from './model.js';

/** What one call brings to the wait. */
export interface Watch {
  /** Names the server, for messages. */
  subject: string;
  limitMs: number;
  /** Makes the smallest call there is, and says why it failed if the server is down. */
  probe(): Promise<string | undefined>;
  options: CallOptions;
}

interface Outage {
  since: number;
  probes: number;
  reason: string;
  tell: CallOptions['onOutage'];
}

/** Tells a server that is down from a call that it cannot serve. While it is down all calls wait, and one probes. */
export class Vigil {
  #answeredAt = Number.NEGATIVE_INFINITY;
  #outage?: Outage;
  #outages = 0;
  #isProbing = false;
  readonly #news = new EventEmitter().setMaxListeners(0);

  get isDown(): boolean {
    return this.#outage !== undefined;
  }

  answered(subject: string, { onNotice }: CallOptions): void {
    this.#answeredAt = performance.now();
    if (this.#outage) onNotice?.(`${subject} answers again, so the work goes on.`);
    this.#outage?.tell?.(false);
    this.#outage = undefined;
    this.#news.emit('news');
  }

  /** Waits until the server has answered something after `since`. True if it was down meanwhile. */
  async untilAnswered(since: number, watch: Watch): Promise<boolean> {
    const { signal } = watch.options;
    let wasDown = false;
    while (this.#answeredAt < since) {
      wasDown ||= this.isDown;
      if (this.#isProbing) await once(this.#news, 'news', { signal }).catch(() => signal.throwIfAborted());
      else await this.#probe(watch);
      if (this.#outage && this.#leftMs(this.#outage, watch) <= 0) throw gaveUp(this.#outage, watch);
    }
    return wasDown;
  }

  #leftMs({ since }: Outage, { limitMs }: Watch): number {
    return Math.ceil(since + limitMs - performance.now());
  }

  async #probe(watch: Watch): Promise<void> {
    const { subject, probe, options } = watch;
    const began = performance.now();
    this.#isProbing = true;
    try {
      const known = this.#outage;
      if (known) await pause(Math.min(retryWaitMs(known.probes++), this.#leftMs(known, watch)), options.signal);
      const reason = await probe();
      if (reason === undefined) this.answered(subject, options);
      else if (this.#answeredAt > began) return;
      else if (known) known.reason = reason;
      else {
        this.#outage = { since: performance.now(), probes: 0, reason, tell: options.onOutage };
        this.#outages += 1;
        options.onOutage?.(true);
        options.onWarning?.(outageWarning('model_outage', reason, this.#outages, pausing(reason, watch)));
      }
    } finally {
      this.#isProbing = false;
      this.#news.emit('news');
    }
  }
}

function pausing(reason: string, { subject, limitMs }: Watch): string {
  const until = new Date(Date.now() + limitMs).toTimeString().slice(0, 8);
  return `${subject} has stopped answering (${reason}). Calls wait for it until ${until}, with the agents' clocks stopped.`;
}

function gaveUp({ reason }: Outage, { subject, limitMs }: Watch): InfrastructureError {
  return new InfrastructureError(
    `${subject} has not answered for ${limitMs / 1000} s, the limit in model.outage_wait_sec (${reason}).\n` +
      'No unfinished work was scored. Run the same command to continue once it is back.',
  );
}
