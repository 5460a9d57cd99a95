import { type Emit, type Role, warnThrough } from '../support/events.js';
import { totalTokens, type Usage } from '../support/usage.js';
import { type CallOptions, ModelError } from './model.js';

export interface CallListeners {
  role: Role;
  emit: Emit;
  log?(line: string): void;
}

/** Turns what one call reports into events, and keeps the agent's own work apart from the provider's failures. */
export class CallReport {
  /** Why an attempt failed, if one has. */
  retriedFor?: string;
  /** When the last attempt was sent. Undefined while the call waits for the provider. */
  sentAt: number | undefined = performance.now();
  #lastAttemptTokens = 0;

  constructor(private readonly listeners: CallListeners) {}

  /** `meters` are told all that the server may bill. */
  options(signal: AbortSignal, ...meters: ((usage: Usage) => void)[]): CallOptions {
    const { role, emit, log } = this.listeners;
    return {
      signal,
      onHold: () => this.#wait(),
      onSend: () => {
        this.sentAt = performance.now();
        this.#lastAttemptTokens = 0;
      },
      onUsage: (usage) => {
        this.#lastAttemptTokens += totalTokens(usage);
        for (const meter of meters) meter(usage);
        emit({ type: 'usage', role, usage });
      },
      onRetry: ({ reason, waitMs }) => {
        this.retriedFor = reason;
        this.#wait();
        log?.(`model call failed, trying again in ${waitMs} ms: ${reason}`);
        emit({ type: 'model_retried', role, reason, wait_ms: waitMs });
      },
      onWarning: warnThrough(emit),
      onNotice: (message) => emit({ type: 'notice', message }),
      onOutage: (is_down) => emit({ type: 'provider_outage', is_down }),
    };
  }

  /** The budget pays for every attempt, but an agent's token limit must not depend on the provider's health. */
  async chargingTokens<Reply>(limitTracker: { spend(tokens: number): void }, call: Promise<Reply>): Promise<Reply> {
    try {
      return await call;
    } catch (error) {
      if (error instanceof ModelError && error.kind === 'unavailable') this.#lastAttemptTokens = 0;
      throw error;
    } finally {
      limitTracker.spend(this.#lastAttemptTokens);
    }
  }

  #wait(): void {
    this.sentAt = undefined;
    this.#lastAttemptTokens = 0;
  }
}
