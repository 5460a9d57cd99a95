import { EventEmitter, once } from 'node:events';
import { InfrastructureError } from '../../support/errors.js';
import { outageWarning } from '../../support/warning.js';
import type { CallOptions } from '../model.js';
import { abortableSleep, retryWaitMs } from './backoff.js';

/** What one call brings to the wait. */
export interface WaitOptions {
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
  onOutage: CallOptions['onOutage'];
}

/** Tells a server that is down from a call that it cannot serve. While it is down all calls wait, and one probes. */
export class OutageWait {
  #answeredAt = Number.NEGATIVE_INFINITY;
  #outage?: Outage;
  #outages = 0;
  #isProbing = false;
  readonly #changes = new EventEmitter().setMaxListeners(0);

  get isDown(): boolean {
    return this.#outage !== undefined;
  }

  answered(subject: string, { onNotice }: CallOptions): void {
    this.#answeredAt = performance.now();
    if (this.#outage) onNotice?.(`${subject} answers again, so the work goes on.`);
    this.#outage?.onOutage?.(false);
    this.#outage = undefined;
    this.#changes.emit('news');
  }

  /** Waits until the server has answered something after `since`. True if it was down meanwhile. */
  async untilAnswered(since: number, wait: WaitOptions): Promise<boolean> {
    const { signal } = wait.options;
    let wasDown = false;
    while (this.#answeredAt < since) {
      wasDown ||= this.isDown;
      if (this.#isProbing) await once(this.#changes, 'news', { signal }).catch(() => signal.throwIfAborted());
      else await this.#probe(wait);
      if (this.#outage && this.#leftMs(this.#outage, wait) <= 0) throw outageTooLongError(this.#outage, wait);
    }
    return wasDown;
  }

  #leftMs({ since }: Outage, { limitMs }: WaitOptions): number {
    return Math.ceil(since + limitMs - performance.now());
  }

  async #probe(wait: WaitOptions): Promise<void> {
    const { subject, probe, options } = wait;
    const began = performance.now();
    this.#isProbing = true;
    try {
      const known = this.#outage;
      if (known) await abortableSleep(Math.min(retryWaitMs(known.probes++), this.#leftMs(known, wait)), options.signal);
      const reason = await probe();
      if (reason === undefined) this.answered(subject, options);
      else if (this.#answeredAt > began) return;
      else if (known) known.reason = reason;
      else {
        this.#outage = { since: performance.now(), probes: 0, reason, onOutage: options.onOutage };
        this.#outages += 1;
        options.onOutage?.(true);
        options.onWarning?.(outageWarning('model_outage', subject, this.#outages, outageMessage(reason, wait)));
      }
    } finally {
      this.#isProbing = false;
      this.#changes.emit('news');
    }
  }
}

function outageMessage(reason: string, { subject, limitMs }: WaitOptions): string {
  const until = new Date(Date.now() + limitMs).toTimeString().slice(0, 8);
  return `${subject} has stopped answering (${reason}). Calls wait for it until ${until}, with the agents' clocks stopped.`;
}

function outageTooLongError({ reason }: Outage, { subject, limitMs }: WaitOptions): InfrastructureError {
  return new InfrastructureError(
    `${subject} has not answered for ${limitMs / 1000} s, the limit in model.outage_wait_sec (${reason}).\n` +
      'No unfinished work was scored. Run the same command to continue once it is back.',
  );
}
