import { MAX_TIMER_MS } from '../../support/async/timers.js';
import { count } from '../../support/text/text.js';
import { outOfTimeNote } from '../../trace/notes.js';
import type { RunContext } from '../api.js';
import { AgentStop } from './ending.js';

export interface AgentLimits {
  steps: number;
  seconds: number;
  tokens?: number;
  /** Is told the total so far, each time that the tracker is closed. */
  onClose?(used: LimitUsage): void;
}

export type LimitUsage = Record<'steps' | 'seconds' | 'tokens', number>;

/**
 * What an agent may still use. Its signal aborts, with an `AgentStop`, when the time is up or the agent has ended.
 * A sub-agent draws on its parent's tracker as well as on its own.
 */
export class LimitTracker {
  readonly #stop = new AbortController();
  readonly #children = new Set<LimitTracker>();
  /** This one, and those above it. */
  readonly #selfAndAncestors: readonly LimitTracker[];
  #timer?: NodeJS.Timeout;
  #runningSince?: number;
  #usedMs = 0;
  #chargedAt = Number.NEGATIVE_INFINITY;
  #holds = 0;
  #tokens = 0;
  steps = 0;

  constructor(
    private readonly limits: AgentLimits,
    private readonly parent?: LimitTracker,
  ) {
    this.#selfAndAncestors = [this, ...(parent ? parent.#selfAndAncestors : [])];
    if (parent) parent.#children.add(this);
    this.#runClock();
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** That of the trial's main agent. */
  get root(): LimitTracker {
    return this.parent?.root ?? this;
  }

  get remaining(): RunContext['remaining'] {
    const least = (left: (each: LimitTracker) => number) => Math.max(0, Math.min(...this.#selfAndAncestors.map(left)));
    const tokens = least((each) => (each.limits.tokens ?? Number.POSITIVE_INFINITY) - each.#tokens);
    return {
      steps: least((each) => each.limits.steps - each.steps),
      seconds: least((each) => Math.floor(each.#leftMs() / 1000)),
      tokens: Number.isFinite(tokens) ? tokens : null,
    };
  }

  takeStep(): void {
    for (const each of this.#selfAndAncestors) {
      const { steps, tokens = Number.POSITIVE_INFINITY } = each.limits;
      if (each.steps >= steps) throw new AgentStop('step_limit', `used all ${count(steps, 'model call')}`);
      if (each.#tokens >= tokens)
        throw new AgentStop('token_limit', `used ${count(each.#tokens, 'token')}, which is past its limit`);
    }
    for (const each of this.#selfAndAncestors) each.steps += 1;
  }

  spend(tokens: number): void {
    for (const each of this.#selfAndAncestors) each.#tokens += tokens;
  }

  /** Charges a step, and only the time of the attempt that succeeded: waiting out a provider is not work. */
  async modelCall<Reply extends { durationMs: number }>(call: () => Promise<Reply>): Promise<Reply> {
    this.takeStep();
    const startedAt = performance.now();
    return LimitTracker.#withClocksStopped(this.#selfAndAncestors, async () => {
      const reply = await call();
      for (const each of this.#selfAndAncestors) each.#charge(reply.durationMs, startedAt);
      return reply;
    });
  }

  /** Waits for something that is no agent's work, such as a person's answer. */
  pause<Result>(wait: () => Promise<Result>): Promise<Result> {
    return LimitTracker.#withClocksStopped(this.#selfAndDescendants(), wait);
  }

  /** Stops whatever the agent still has running. */
  close(reason: unknown = new AgentStop('finished', 'the agent has ended')): void {
    this.#stopClock();
    this.limits.onClose?.({ steps: this.steps, seconds: this.#usedMs / 1000, tokens: this.#tokens });
    if (this.parent) this.parent.#children.delete(this);
    this.#stop.abort(reason);
  }

  static async #withClocksStopped<Result>(trackers: readonly LimitTracker[], wait: () => Promise<Result>) {
    for (const each of trackers) if (each.#holds++ === 0) each.#stopClock();
    try {
      return await wait();
    } finally {
      for (const each of trackers) if (--each.#holds === 0) each.#runClock();
    }
  }

  #selfAndDescendants(): LimitTracker[] {
    return [this, ...[...this.#children].flatMap((child) => child.#selfAndDescendants())];
  }

  /** Time in which two calls overlap is charged once. */
  #charge(durationMs: number, startedAt: number): void {
    const now = performance.now();
    this.#usedMs += this.#chargedAt > startedAt ? Math.min(durationMs, now - this.#chargedAt) : durationMs;
    this.#chargedAt = now;
  }

  #leftMs(): number {
    const runningMs = this.#runningSince === undefined ? 0 : performance.now() - this.#runningSince;
    return this.limits.seconds * 1000 - this.#usedMs - runningMs;
  }

  #runClock(): void {
    if (this.signal.aborted) return;
    const leftMs = this.#leftMs();
    const expire = () => this.#stop.abort(new AgentStop('timeout', outOfTimeNote(this.limits.seconds)));
    this.#runningSince = performance.now();
    if (leftMs > 0) this.#timer = setTimeout(expire, Math.min(leftMs, MAX_TIMER_MS));
    else expire();
  }

  #stopClock(): void {
    clearTimeout(this.#timer);
    if (this.#runningSince !== undefined) this.#usedMs += performance.now() - this.#runningSince;
    this.#runningSince = undefined;
  }
}
