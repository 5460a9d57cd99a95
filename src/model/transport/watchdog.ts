import { setMaxListeners } from 'node:events';
import { MAX_TIMER_MS } from '../../support/async/timers.js';
import type { ModelSettings } from '../model.js';
import { ConnectionError } from './errors.js';

export type Deadlines = Pick<ModelSettings, 'timeoutMs' | 'idleTimeoutMs'>;

/** Aborts one attempt at its deadline, after too long a silence, or when the caller aborts. */
export class Watchdog {
  private readonly controller = new AbortController();
  private readonly deadline: NodeJS.Timeout;
  private silence: NodeJS.Timeout | undefined;
  private readonly relayAbort = () => this.controller.abort(new ConnectionError('the call was aborted'));
  /** Its reason is always a `ConnectionError`. */
  readonly signal: AbortSignal = this.controller.signal;

  constructor(
    private readonly limits: Deadlines,
    private readonly caller: AbortSignal,
  ) {
    this.deadline = this.abortAfter(limits.timeoutMs, 'no complete reply came within', 'model.timeout_sec');
    // Node warns of a leak when more than ten calls share a signal.
    setMaxListeners(0, caller);
    caller.addEventListener('abort', this.relayAbort);
  }

  replyBegan(): void {
    this.silence ??= this.abortAfter(this.limits.idleTimeoutMs, 'the reply stalled for', 'model.idle_timeout_sec');
  }

  bytesArrived(): void {
    this.silence?.refresh();
  }

  stop(): void {
    clearTimeout(this.deadline);
    clearTimeout(this.silence);
    this.caller.removeEventListener('abort', this.relayAbort);
  }

  private abortAfter(ms: number, problem: string, configKey: string): NodeJS.Timeout {
    const abort = () =>
      this.controller.abort(new ConnectionError(`${problem} ${ms / 1000} s, the limit in ${configKey}`));
    return setTimeout(abort, Math.min(ms, MAX_TIMER_MS));
  }
}
