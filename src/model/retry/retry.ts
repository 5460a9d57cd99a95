// Decides what follows a failed attempt: another one, a wait for an overloaded or stopped server, or an error.
import { type CallOptions, ModelError, type ModelReply, type ModelSettings } from '../model.js';
import type { ReplyStop } from '../protocols/finish-reason.js';
import type { ReplyReader } from '../protocols/protocol.js';
import type { ModelEndpoint } from '../transport/endpoint.js';
import { AttemptError, ServerError } from '../transport/errors.js';
import { abortableSleep, requestedWaitMs, retryWaitMs } from './backoff.js';
import { describeAttemptError, fatalErrorFor } from './error-messages.js';
import type { ProviderState } from './provider-state.js';

const OVERLOADED = [402, 429, 503, 529];
/** Each is billed in full, and a model that gives no answer this often in a row will seldom give one later. */
const MAX_UNFINISHED = 3;
/** Attempts that each run into their deadline would take hours to use up the retries. */
const SUSPECT_OUTAGE_AFTER_MS = 120_000;

/** One call's record of failed attempts. */
export class FailureCounts {
  readonly since = performance.now();
  all = 0;
  /** Those that an outage explains. */
  duringOutage = 0;
  /** Replies that were empty or had an unknown finish reason. They are not among `all`. */
  unfinished = 0;
}

/** Sends the smallest request there is. Resolves to why it failed, or to nothing if the server is up. */
type Probe = (options: CallOptions) => Promise<string | undefined>;

/** The retries of all calls to one model in one protocol. */
export class RetryPolicy {
  // Truly private, so that printing or serialising a model cannot show the key.
  readonly #settings: ModelSettings;
  readonly #endpoint: ModelEndpoint;
  readonly #provider: ProviderState;
  readonly #probe: Probe;
  readonly #subject: string;

  constructor(settings: ModelSettings, endpoint: ModelEndpoint, provider: ProviderState, probe: Probe) {
    this.#settings = settings;
    this.#endpoint = endpoint;
    this.#provider = provider;
    this.#probe = probe;
    this.#subject = `The model server at ${endpoint.address}`;
  }

  /** How a reply ended, in words that are safe to show. */
  stopFields(stop: ReplyStop): Pick<ModelReply, 'stop' | 'stopDetail'> {
    if (!('why' in stop)) return { stop: stop.kind };
    const what = stop.kind === 'refused' ? 'declined to reply' : `gave no usable reply in ${MAX_UNFINISHED} attempts`;
    return {
      stop: stop.kind,
      stopDetail: `${this.#settings.name} ${what} (${this.describe(new AttemptError(stop.why))}).`,
    };
  }

  /** False once an unfinished reply has to stand as the model's own. Throws if the server gives no other kind. */
  async waitToRetryUnfinished(why: string, failures: FailureCounts, options: CallOptions): Promise<boolean> {
    const reason = this.describe(new AttemptError(why));
    const earlier = failures.unfinished++;
    if (failures.unfinished < MAX_UNFINISHED) {
      const waitMs = retryWaitMs(earlier);
      options.onRetry?.({ reason, waitMs });
      await abortableSleep(waitMs, options.signal);
      return true;
    }
    if ((await this.#probe(options)) === undefined) return false;
    const message = `${this.#subject} gave no usable reply in ${MAX_UNFINISHED} attempts, nor to a tiny request (${reason}).`;
    throw new ModelError('unavailable', message);
  }

  describe(error: AttemptError): string {
    return describeAttemptError(error, this.#endpoint);
  }

  /** The error that ends the call, or undefined when another attempt may succeed. */
  fatalErrorFor(error: AttemptError): Error | undefined {
    return fatalErrorFor(error, this.#settings, this.#endpoint);
  }

  /** A server that has been seen to work gets twice the attempts, and its outages are waited out. */
  async waitOrGiveUp(error: AttemptError, failures: FailureCounts, options: CallOptions): Promise<void> {
    const fatal = this.fatalErrorFor(error);
    if (fatal) throw fatal;
    const { retries, outageWaitMs } = this.#settings;
    const failedAt = performance.now();
    const reason = this.describe(error);
    const serverError = error instanceof ServerError ? error : undefined;
    const waitsOutOutages = Boolean(outageWaitMs) && this.#provider.server.hasAnswered;
    const earlier = failures.all++;
    if (failures.all - failures.duringOutage >= (retries + 1) * (waitsOutOutages ? 2 : 1)) {
      const attempts = earlier === 0 ? '1 attempt' : `${failures.all} attempts`;
      const problem = `${this.#subject} gave no reply in ${attempts} (${reason})`;
      const status = serverError?.status;
      if (waitsOutOutages) throw new ModelError('unavailable', `${problem}. It answers other requests.`, status);
      const advice = 'Check that it is running and that model.base_url is right.';
      throw new ModelError('unavailable', `${problem}. ${advice}`, status, problem);
    }
    const waitMs = retryWaitMs(earlier, serverError?.headers);
    options.onRetry?.({ reason, waitMs });
    await abortableSleep(waitMs, options.signal);
    const isSuspect = earlier >= retries || failedAt - failures.since > SUSPECT_OUTAGE_AFTER_MS;
    if (waitsOutOutages && isSuspect && (await this.waitOutOutage(failedAt, options))) failures.duringOutage += 1;
  }

  /** True if the server was down meanwhile. */
  waitOutOutage(since: number, options: CallOptions): Promise<boolean> {
    options.onHold?.();
    const probe = () => this.#probe(options);
    const limitMs = this.#settings.outageWaitMs ?? 0;
    return this.#provider.outageWait.untilAnswered(since, { subject: this.#subject, limitMs, probe, options });
  }

  /** Frees the attempt's turn in the throttle, and notes what it showed of the server's health. */
  endTurn(turn: number, reader: ReplyReader, error: AttemptError | undefined, options: CallOptions): void {
    const { throttle, outageWait, server } = this.#provider;
    if (isAnswered(reader, error)) {
      server.hasAnswered = true;
      const hasRecovered = throttle.answered();
      outageWait.answered(this.#subject, options);
      if (hasRecovered) options.onNotice?.(`${this.#subject} has recovered, so calls go at full speed again.`);
    } else if (error instanceof ServerError && OVERLOADED.includes(error.status) && !this.fatalErrorFor(error)) {
      if (!throttle.refused(turn, requestedWaitMs(error.headers))) return;
      options.onNotice?.(`${this.#subject} is overloaded (${this.describe(error)}), so fewer calls are sent at once.`);
    } else throttle.leave();
  }
}

export function isAnswered({ stop }: ReplyReader, error: AttemptError | undefined): boolean {
  return stop !== undefined && stop.kind !== 'unfinished' && !(error instanceof ServerError);
}
