import { redact } from '../support/secrets.js';
import type { Usage } from '../support/usage.js';
import { type JsonObject, mapStrings } from './json.js';
import { type CallOptions, ModelError, type ModelReply, type ModelSettings } from './model.js';
import { pingRequest } from './ping.js';
import type { ReplyStop } from './protocols/finish-reason.js';
import type { ModelProtocol, ReplyReader } from './protocols/protocol.js';
import { abortableSleep, requestedWaitMs, retryWaitMs } from './retry/backoff.js';
import { describeAttemptError, fatalErrorFor } from './retry/diagnosis.js';
import type { ProviderState, ProviderStates } from './retry/provider-state.js';
import { ApiKeyHeaders } from './transport/api-key-headers.js';
import { endpointOf, type ModelEndpoint } from './transport/endpoint.js';
import { AttemptError, ConnectionError, ServerError } from './transport/errors.js';
import { openTransport, type PostRequest, type Transport } from './transport/transport.js';
import { type Deadlines, Watchdog } from './transport/watchdog.js';
import { TruncationDetector } from './usage/truncation.js';
import { estimateInputTokens, UsageMeter } from './usage/usage.js';

const OVERLOADED = [402, 429, 503, 529];
/** Each is billed in full, and a model that gives no answer this often in a row will seldom give one later. */
const MOST_UNFINISHED = 3;
/** Attempts that each run into their deadline would take hours to use up the retries. */
const SUSPECT_OUTAGE_AFTER_MS = 120_000;

export interface Attempt {
  post: PostRequest;
  reader: ReplyReader;
  /** Charged when the server gives no count. */
  estimatedInput: number;
  /** The part of that estimate by which to judge whether the server cut the prompt. */
  promptTokens?: number;
  /** Stands in for `reader.add`, and must call it. */
  onEvent?(event: JsonObject): void;
}

export interface AttemptResult {
  /** With `reader.stop` set, a disruption has lost only the token counts. */
  error: AttemptError | undefined;
  usage: Usage;
  /** From when the request was sent. */
  durationMs: number;
}

/** One call's record of failed attempts. */
export class FailureCounts {
  readonly since = performance.now();
  all = 0;
  /** Those that an outage explains. */
  duringOutage = 0;
  /** Replies that were empty or had an unknown finish reason. They are not among `all`. */
  unfinished = 0;
}

/** One server, spoken to in one protocol: holds the key, makes an attempt, and judges what follows a failed one. */
export class ModelServer<Body extends object = object> {
  // Truly private, so that printing or serialising a model cannot show the key.
  readonly #settings: ModelSettings;
  readonly #endpoint: ModelEndpoint;
  readonly #transport: Transport;
  readonly #provider: ProviderState;
  readonly #subject: string;
  readonly #credentials: ApiKeyHeaders;
  readonly #meter: UsageMeter;
  readonly truncation: TruncationDetector;

  constructor(
    settings: ModelSettings,
    private readonly protocol: ModelProtocol<Body>,
    providers: ProviderStates,
  ) {
    this.#settings = settings;
    this.#endpoint = endpointOf({ ...settings, baseUrl: protocol.baseUrlFrom?.(settings.baseUrl) ?? settings.baseUrl });
    const { address } = this.#endpoint;
    this.#provider = providers.of(address, settings.name);
    this.#subject = `The model server at ${address}`;
    this.#transport = openTransport(this.#endpoint, settings.headers ?? {});
    this.#credentials = new ApiKeyHeaders(this.#endpoint, settings, protocol.keyHeader);
    this.#meter = new UsageMeter(settings.price);
    this.truncation = new TruncationDetector({ name: settings.name, contextTokens: settings.contextTokens }, address);
  }

  get address(): string {
    return this.#endpoint.address;
  }

  get secrets(): readonly string[] {
    return this.#endpoint.secrets;
  }

  masked<T>(value: T): T {
    return mapStrings(value, (text) => redact(text, this.secrets));
  }

  newReader(onText: (text: string) => void = () => {}): ReplyReader {
    return this.protocol.newReader(onText, () => this.#provider.givesFinishReasons === true);
  }

  /** Sends a request once the server is up and has room for it, and reports what that used. Throws if the prompt was cut. */
  async attempt(attempt: Attempt, options: CallOptions): Promise<AttemptResult> {
    if (this.#provider.outageWait.isDown && this.#settings.outageWaitMs)
      await this.#waitOutOutage(performance.now(), options);
    const result = await this.#send(attempt, options, this.#settings);
    const { reader, promptTokens: sent = 0 } = attempt;
    if (reader.hasBlankReason && this.#provider.givesFinishReasons === undefined) {
      // The reply to a tiny request shows whether this server always leaves it blank.
      if ((await this.#probe(options)) === undefined) this.#provider.givesFinishReasons ??= false;
    }
    const counted = reader.stop && reader.tokens?.input;
    const resend = (addition?: string) => this.#resendForTokenCount(attempt, addition, options);
    if (counted) await this.truncation.throwIfTruncated({ counted, sent }, resend, options);
    return result;
  }

  /** How a reply ended, in words that are safe to show. */
  stopFields(stop: ReplyStop): Pick<ModelReply, 'stop' | 'stopDetail'> {
    if (!('why' in stop)) return { stop: stop.kind };
    const what = stop.kind === 'refused' ? 'declined to reply' : `gave no usable reply in ${MOST_UNFINISHED} attempts`;
    return {
      stop: stop.kind,
      stopDetail: `${this.#settings.name} ${what} (${this.describe(new AttemptError(stop.why))}).`,
    };
  }

  /** False once an unfinished reply has to stand as the model's own. Throws if the server gives no other kind. */
  async waitToRetryUnfinished(why: string, failures: FailureCounts, options: CallOptions): Promise<boolean> {
    const reason = this.describe(new AttemptError(why));
    const earlier = failures.unfinished++;
    if (failures.unfinished < MOST_UNFINISHED) {
      const waitMs = retryWaitMs(earlier);
      options.onRetry?.({ reason, waitMs });
      await abortableSleep(waitMs, options.signal);
      return true;
    }
    if ((await this.#probe(options)) === undefined) return false;
    const message = `${this.#subject} gave no usable reply in ${MOST_UNFINISHED} attempts, nor to a tiny request (${reason}).`;
    throw new ModelError('unavailable', message);
  }

  describe(fault: AttemptError): string {
    return describeAttemptError(fault, this.#endpoint);
  }

  /** The error that ends the call, or undefined when another attempt may succeed. */
  fatalErrorFor(fault: AttemptError): Error | undefined {
    return fatalErrorFor(fault, this.#settings, this.#endpoint);
  }

  /** A server that has been seen to work gets twice the attempts, and its outages are waited out. */
  async waitOrGiveUp(fault: AttemptError, failures: FailureCounts, options: CallOptions): Promise<void> {
    const fatal = this.fatalErrorFor(fault);
    if (fatal) throw fatal;
    const { retries, outageWaitMs } = this.#settings;
    const failedAt = performance.now();
    const reason = this.describe(fault);
    const serverError = fault instanceof ServerError ? fault : undefined;
    const waitsOutOutages = Boolean(outageWaitMs) && this.#provider.server.hasAnswered;
    const earlier = failures.all++;
    if (failures.all - failures.duringOutage >= (retries + 1) * (waitsOutOutages ? 2 : 1)) {
      const attempts = earlier === 0 ? '1 attempt' : `${failures.all} attempts`;
      const advice = waitsOutOutages
        ? 'It answers other requests.'
        : 'Check that it is running and that model.base_url is right.';
      const message = `${this.#subject} gave no reply in ${attempts} (${reason}). ${advice}`;
      throw new ModelError('unavailable', message, serverError?.status);
    }
    const waitMs = retryWaitMs(earlier, serverError?.headers);
    options.onRetry?.({ reason, waitMs });
    await abortableSleep(waitMs, options.signal);
    const isSuspect = earlier >= retries || failedAt - failures.since > SUSPECT_OUTAGE_AFTER_MS;
    if (waitsOutOutages && isSuspect && (await this.#waitOutOutage(failedAt, options))) failures.duringOutage += 1;
  }

  async #resendForTokenCount({ post, estimatedInput }: Attempt, addition: string | undefined, options: CallOptions) {
    const { path, headers } = post;
    const bytes = addition ? withUserMessage(post.bytes, this.protocol, addition) : post.bytes;
    const reader = this.newReader();
    await this.#send({ post: { path, bytes, headers }, reader, estimatedInput }, options, this.#settings);
    options.signal.throwIfAborted();
    // No input beside some output is a count: all of it was cached. With neither, the server gave no counts.
    return reader.stop && reader.tokens?.output ? reader.tokens.input : undefined;
  }

  #waitOutOutage(since: number, options: CallOptions): Promise<boolean> {
    options.onHold?.();
    const probe = () => this.#probe(options);
    const limitMs = this.#settings.outageWaitMs ?? 0;
    return this.#provider.outageWait.untilAnswered(since, { subject: this.#subject, limitMs, probe, options });
  }

  /** Not the call's own request, which may be dear, or be what the server chokes on. */
  async #probe(options: CallOptions): Promise<string | undefined> {
    const { protocol } = this;
    const { timeoutMs, idleTimeoutMs } = this.#settings;
    const request = pingRequest();
    const body = protocol.write(request, this.#settings);
    const post = {
      path: protocol.pathFor(this.#settings, true),
      bytes: Buffer.from(JSON.stringify(body)),
      headers: protocol.headersFor?.(body, this.#settings),
    };
    const attempt = { post, reader: this.newReader(), estimatedInput: estimateInputTokens(request) };
    const { error } = await this.#send(attempt, options, {
      timeoutMs: Math.min(timeoutMs, idleTimeoutMs),
      idleTimeoutMs,
    });
    options.onHold?.();
    options.signal.throwIfAborted();
    if (isAnswered(attempt.reader, error) || (error && this.fatalErrorFor(error))) return undefined;
    return this.describe(attemptErrorOf(attempt.reader, error));
  }

  async #send(attempt: Attempt, options: CallOptions, deadlines: Deadlines): Promise<AttemptResult> {
    const { reader, estimatedInput } = attempt;
    const turn = await this.#provider.throttle.enter(options.signal, () => options.onHold?.());
    let fault: AttemptError | undefined;
    try {
      options.signal.throwIfAborted();
      options.onSend?.();
      const started = performance.now();
      let replyHeaders: Headers | undefined;
      const onHeaders = (headers: Headers) => {
        replyHeaders = headers;
        attempt.post.onHeaders?.(headers);
      };
      fault = await this.#credentials.tryEach((credential) => {
        const post = { ...attempt.post, headers: { ...attempt.post.headers, ...credential }, onHeaders };
        return this.#receive({ ...attempt, post }, new Watchdog(deadlines, options.signal));
      });
      const durationMs = Math.round(performance.now() - started);
      const usage = this.#meter.usageOf(reader, estimatedInput, replyHeaders);
      if (mayBeBilled(reader, fault)) options.onUsage(usage);
      return { error: fault, usage, durationMs };
    } finally {
      this.#endTurn(turn, reader, fault, options);
    }
  }

  async #receive({ post, reader, onEvent }: Attempt, watchdog: Watchdog): Promise<AttemptError | undefined> {
    try {
      for await (const event of this.#transport(post, watchdog)) {
        if (onEvent) onEvent(event);
        else reader.add(event);
        if (reader.hasBegun) watchdog.replyBegan();
      }
      return undefined;
    } catch (error) {
      if (error instanceof AttemptError) return error;
      throw error;
    } finally {
      watchdog.stop();
    }
  }

  #endTurn(turn: number, reader: ReplyReader, fault: AttemptError | undefined, options: CallOptions): void {
    const { throttle, outageWait, server } = this.#provider;
    if (reader.hasFinishReason) this.#provider.givesFinishReasons = true;
    if (isAnswered(reader, fault)) {
      server.hasAnswered = true;
      const hasRecovered = throttle.answered();
      outageWait.answered(this.#subject, options);
      if (hasRecovered) options.onNotice?.(`${this.#subject} has recovered, so calls go at full speed again.`);
    } else if (fault instanceof ServerError && OVERLOADED.includes(fault.status) && !this.fatalErrorFor(fault)) {
      if (!throttle.refused(turn, requestedWaitMs(fault.headers))) return;
      options.onNotice?.(`${this.#subject} is overloaded (${this.describe(fault)}), so fewer calls are sent at once.`);
    } else throttle.leave();
  }
}

/** Why an attempt gave no usable reply. */
export function attemptErrorOf({ stop }: ReplyReader, fault: AttemptError | undefined): AttemptError {
  if (fault instanceof ServerError) return fault;
  if (stop?.kind === 'unfinished') return new AttemptError(stop.why);
  return fault ?? new ConnectionError('the reply ended with no finish reason');
}

/** One of the protocols also takes a bare text for a history. */
function withUserMessage(
  bytes: Uint8Array,
  { historyField, userTurn }: ModelProtocol<object>,
  content: string,
): Buffer {
  const body = JSON.parse(Buffer.from(bytes).toString());
  const history = body[historyField];
  const earlier = Array.isArray(history) ? history : [{ role: 'user', content: history }];
  const added = userTurn?.(content) ?? { role: 'user', content };
  return Buffer.from(JSON.stringify({ ...body, [historyField]: [...earlier, added] }));
}

function isAnswered({ stop }: ReplyReader, fault: AttemptError | undefined): boolean {
  return stop !== undefined && stop.kind !== 'unfinished' && !(fault instanceof ServerError);
}

function mayBeBilled(reader: ReplyReader, fault: AttemptError | undefined): boolean {
  if (fault instanceof ServerError) return reader.outputChars > 0 || Boolean(reader.tokens?.input);
  return !(fault instanceof ConnectionError) || fault.wasSent;
}
