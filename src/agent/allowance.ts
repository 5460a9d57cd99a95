import { count } from '../support/text.js';
import type { RunContext } from './api.js';
import { Halt } from './ending.js';

/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Limits {
  steps: number;
  seconds: number;
  tokens?: number;
}

/** What an agent may still use. Its signal aborts, with a `Halt`, when the time is up or the agent has ended. */
export class Allowance {
  readonly #halt = new AbortController();
  #timer?: NodeJS.Timeout;
  #runningSince?: number;
  #usedMs = 0;
  #callsInFlight = 0;
  steps = 0;
  tokens = 0;

  constructor(private readonly limits: Limits) {
    this.#runClock();
  }

  get signal(): AbortSignal {
    return this.#halt.signal;
  }

  get remaining(): RunContext['remaining'] {
    const { steps, seconds, tokens } = this.limits;
    const usedMs = this.#usedMs + (this.#runningSince === undefined ? 0 : performance.now() - this.#runningSince);
    return {
      steps: steps - this.steps,
      seconds: Math.max(0, Math.floor(seconds - usedMs / 1000)),
      tokens: tokens === undefined ? null : Math.max(0, tokens - this.tokens),
    };
  }

  takeStep(): void {
    const { steps, tokens } = this.remaining;
    if (steps <= 0) throw new Halt('step_limit', `used all ${count(this.limits.steps, 'step')}`);
    if (tokens === 0) throw new Halt('token_limit', `used ${count(this.tokens, 'token')}, which is past its limit`);
    this.steps += 1;
  }

  /** Charges a step, and only the time of the attempt that succeeded: waiting out a provider is not work. */
  async modelCall<Reply extends { durationMs: number }>(call: () => Promise<Reply>): Promise<Reply> {
    this.takeStep();
    this.#callsInFlight += 1;
    this.#stopClock();
    try {
      const reply = await call();
      this.#usedMs += reply.durationMs;
      return reply;
    } finally {
      this.#callsInFlight -= 1;
      if (this.#callsInFlight === 0) this.#runClock();
    }
  }

  close(): void {
    this.#stopClock();
    this.#halt.abort(new Halt('finished', 'the agent has ended'));
  }

  #runClock(): void {
    if (this.signal.aborted) return;
    const leftMs = this.limits.seconds * 1000 - this.#usedMs;
    const expire = () => this.#halt.abort(new Halt('timeout', `ran out of time after ${this.limits.seconds} s`));
    this.#runningSince = performance.now();
    if (leftMs > 0) this.#timer = setTimeout(expire, Math.min(leftMs, LONGEST_TIMER_MS));
    else expire();
  }

  #stopClock(): void {
    clearTimeout(this.#timer);
    if (this.#runningSince !== undefined) this.#usedMs += performance.now() - this.#runningSince;
    this.#runningSince = undefined;
  }
}
