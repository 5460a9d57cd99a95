import { closeSync, openSync, writeSync } from 'node:fs';
import path from 'node:path';
import type { Config } from '../../config/config.js';
import { priceFor } from '../../config/models/models.js';
import { linkTo, TrialStore } from '../../evaluation/store/store.js';
import type { DiskWatch } from '../../evaluation/trial/disk-watch.js';
import type { CallOptions, Model, ModelReply } from '../../model/model.js';
import { ratesFor } from '../../model/usage/price.js';
import { estimateInputTokens } from '../../model/usage/usage.js';
import { wrapModel } from '../../model/wrap.js';
import { unlessAborted } from '../../support/async/waiting.js';
import { BudgetSpent, hasCode, InfrastructureError, messageOf } from '../../support/errors.js';
import type { AheEvent, Role } from '../../support/events.js';
import { displayPath, FORMAT_VERSION } from '../../support/files/files.js';
import { endLastLine } from '../../support/files/last-line.js';
import { redact } from '../../support/secrets.js';
import { NO_USAGE } from '../../support/usage.js';
import type { LogEntry } from './events.js';
import { eventLogPath, readLog, saveCheckpoint, withPrice } from './log.js';

/** About what a reader has left to parse, however long the log. */
export const CHECKPOINT_CHARS = 500_000;

/**
 * Writes a run's events.jsonl. What will cost money is logged before it happens, so that a kill forgets none of it.
 * A write that fails aborts `signal`. It never throws, as its caller might take that for a trial's failure.
 */
export class EventLogWriter {
  readonly signal: AbortSignal;
  readonly #failure = new AbortController();
  #calls = 0;
  #sinceCheckpoint = 0;
  /** What a full disk has not taken yet. */
  #unwritten = Buffer.alloc(0);

  private constructor(
    private readonly dir: string,
    private readonly config: Config,
    signal: AbortSignal,
    private readonly disk?: DiskWatch,
  ) {
    this.signal = AbortSignal.any([signal, this.#failure.signal, disk?.signal ?? []].flat());
  }

  /** Settles what a killed process left open, so the caller must be the only writer. */
  static async open(dir: string, config: Config, signal: AbortSignal, disk?: DiskWatch): Promise<EventLogWriter> {
    const writer = new EventLogWriter(dir, config, signal, disk);
    await endLastLine(eventLogPath(dir));
    writer.#saveCheckpoint();
    await writer.#closeOpenEntries();
    writer.signal.throwIfAborted();
    return writer;
  }

  /** Leaves out usage, which `logCallsOf` logs together with the call that it settles. */
  record(event: AheEvent): void {
    if (event.type === 'usage' || (event.type === 'image_progress' && event.state === 'running')) return;
    this.#append(event);
  }

  /** So that `ahe status` and the report can say why. After Ctrl-C or a full disk, nothing more is written. */
  recordStop(error: unknown): void {
    if (this.signal.aborted) return;
    this.#append({
      type: 'run_stopped',
      cause: error instanceof BudgetSpent ? 'budget' : 'error',
      message: messageOf(error),
    });
  }

  /** The same model and fallbacks, which are not called unless the call is in the log. */
  logCallsOf(model: Model, role: Role): Model {
    const forward = model.forward?.bind(model);
    return {
      ...wrapModel(
        model,
        (inner) => (request, options) =>
          this.#loggedCall(role, estimateInputTokens(request), options, (metered) => inner.complete(request, metered)),
      ),
      fallbacks: model.fallbacks?.map((fallback) => this.logCallsOf(fallback, role)),
      forward:
        forward &&
        ((request, sink, options) =>
          this.#loggedCall(role, request.estimatedInput, options, (metered) => forward(request, sink, metered))),
    };
  }

  /** The same store, which stores no scored trial unless it is in the log. */
  logTrialsOf({ dir }: TrialStore): TrialStore {
    return new TrialStore(dir, this.config.secrets, ({ harness, task, n, status }) => {
      if (status === 'error') return;
      this.#append({ type: 'trial_scored', store: path.basename(dir), harness, task, n });
      this.#failure.signal.throwIfAborted();
    });
  }

  async #loggedCall(
    role: Role,
    input_tokens: number,
    options: CallOptions,
    send: (options: CallOptions) => Promise<ModelReply>,
  ): Promise<ModelReply> {
    // Open only while a request is out, so that a kill during a wait for the provider is not charged.
    let call: number | undefined;
    const end = () => {
      if (call !== undefined) this.#append({ type: 'call_ended', call });
      call = undefined;
    };
    // Nothing more is bought until it is known that it can be stored.
    const freeingSpace = this.disk?.check();
    if (freeingSpace) await unlessAborted(freeingSpace, options.signal);
    this.disk?.signal.throwIfAborted();
    try {
      return await send({
        ...options,
        onSend: () => {
          end();
          call = ++this.#calls;
          this.#append({ type: 'call_started', call, role, input_tokens });
          this.#failure.signal.throwIfAborted();
          options.onSend?.();
        },
        onUsage: (usage) => {
          this.#append({ type: 'usage', role, usage, call });
          call = undefined;
          options.onUsage(usage);
        },
        onRetry: (retry) => {
          end();
          options.onRetry?.(retry);
        },
        onHold: () => {
          end();
          options.onHold?.();
        },
      });
    } finally {
      end();
    }
  }

  /** The entries bear the time of the last event, as the time since then was not spent on the run. */
  async #closeOpenEntries(): Promise<void> {
    const { openCalls, openTrials, lastAt } = readLog(this.dir);
    for (const { call, role, input_tokens } of Object.values(openCalls)) {
      const price = priceFor(this.config, role);
      const unpriced = { ...NO_USAGE, input_tokens, cost_usd: null, estimated: true };
      const usage = withPrice(unpriced, price && ratesFor(price, input_tokens));
      this.#append({ type: 'usage', role, usage, call }, lastAt);
    }
    for (const { store, harness, task, n } of openTrials) {
      const result = await new TrialStore(path.join(this.dir, store)).result(linkTo({ harness, task, n }));
      if (!result || result.status === 'error') continue;
      this.#append({ type: 'trial_finished', harness, task, n, status: result.status, reason: result.reason }, lastAt);
    }
  }

  #append(entry: LogEntry, time = new Date().toISOString()): void {
    const line = redact(JSON.stringify({ format_version: FORMAT_VERSION, time, ...entry }), this.config.secrets);
    this.#unwritten = Buffer.concat([this.#unwritten, Buffer.from(`${line}\n`)]);
    this.#flush();
    this.#sinceCheckpoint += line.length;
    if (this.#sinceCheckpoint > CHECKPOINT_CHARS) this.#saveCheckpoint();
  }

  #flush(): void {
    const file = eventLogPath(this.dir);
    let log: number | undefined;
    try {
      log = openSync(file, 'a');
      while (this.#unwritten.length > 0) this.#unwritten = this.#unwritten.subarray(writeSync(log, this.#unwritten));
    } catch (error) {
      const isFull = hasCode(error, 'ENOSPC', 'EDQUOT');
      // A trial that has filled the disk is about to be removed.
      const freeingSpace = isFull && this.disk?.check();
      if (freeingSpace) return void freeingSpace.then(() => this.#flush());
      const cause = isFull ? 'The disk is full. Free some space' : `${messageOf(error)}. Fix that`;
      const message = `The run has stopped, as it cannot log its spending in ${displayPath(file)}. ${cause}`;
      this.#failure.abort(new InfrastructureError(`${message}, then run the same command to continue.`));
    } finally {
      if (log !== undefined) closeSync(log);
    }
  }

  #saveCheckpoint(): void {
    this.#sinceCheckpoint = 0;
    try {
      saveCheckpoint(this.dir);
    } catch {
      // Without it, readers only take longer.
    }
  }
}
