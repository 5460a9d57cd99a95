import { type JsonObject, mapStrings } from '../support/formats/lenient-json.js';
import { redact } from '../support/secrets.js';
import type { Usage } from '../support/usage.js';
import type { CallOptions, ModelSettings } from './model.js';
import { pingRequest } from './ping.js';
import type { ModelProtocol, ReplyReader } from './protocols/protocol.js';
import type { ProviderState, ProviderStates } from './retry/provider-state.js';
import { isAnswered, RetryPolicy } from './retry/retry.js';
import { ApiKeyHeaders } from './transport/api-key-headers.js';
import { endpointOf, type ModelEndpoint } from './transport/endpoint.js';
import { AttemptError, ConnectionError, ServerError } from './transport/errors.js';
import { openTransport, type PostRequest, type Transport } from './transport/transport.js';
import { type Deadlines, Watchdog } from './transport/watchdog.js';
import { TruncationDetector } from './usage/truncation.js';
import { estimateInputTokens, UsageMeter } from './usage/usage.js';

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
  /** With `reader.stop` set, a `ConnectionError` has lost only the token counts. */
  error: AttemptError | undefined;
  usage: Usage;
  /** From when the request was sent. */
  durationMs: number;
}

/** One server, spoken to in one protocol: it holds the key, makes each attempt and reports what that used. */
export class ModelServer<Body extends object = object> {
  // Truly private, so that printing or serialising a model cannot show the key.
  readonly #settings: ModelSettings;
  readonly #endpoint: ModelEndpoint;
  readonly #transport: Transport;
  readonly #provider: ProviderState;
  readonly #credentials: ApiKeyHeaders;
  readonly #meter: UsageMeter;
  readonly retry: RetryPolicy;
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
    this.retry = new RetryPolicy(settings, this.#endpoint, this.#provider, (options) => this.#probe(options));
    this.#transport = openTransport(this.#endpoint, settings.headers ?? {}, protocol);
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
      await this.retry.waitOutOutage(performance.now(), options);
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

  async #resendForTokenCount({ post, estimatedInput }: Attempt, addition: string | undefined, options: CallOptions) {
    const { path, headers } = post;
    const bytes = addition ? withUserMessage(post.bytes, this.protocol, addition) : post.bytes;
    const reader = this.newReader();
    await this.#send({ post: { path, bytes, headers }, reader, estimatedInput }, options, this.#settings);
    options.signal.throwIfAborted();
    // No input beside some output is a count: all of it was cached. With neither, the server gave no counts.
    return reader.stop && reader.tokens?.output ? reader.tokens.input : undefined;
  }

  /** Sends a tiny request, since the call's own may be expensive, or be the very thing that the server fails on. */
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
    if (isAnswered(attempt.reader, error) || (error && this.retry.fatalErrorFor(error))) return undefined;
    return this.retry.describe(attemptErrorOf(attempt.reader, error));
  }

  async #send(attempt: Attempt, options: CallOptions, deadlines: Deadlines): Promise<AttemptResult> {
    const { reader, estimatedInput } = attempt;
    const turn = await this.#provider.throttle.enter(options.signal, () => options.onHold?.());
    let error: AttemptError | undefined;
    try {
      options.signal.throwIfAborted();
      options.onSend?.();
      const started = performance.now();
      let replyHeaders: Headers | undefined;
      const onHeaders = (headers: Headers) => {
        replyHeaders = headers;
        attempt.post.onHeaders?.(headers);
      };
      error = await this.#credentials.tryEach((credential) => {
        const post = { ...attempt.post, headers: { ...attempt.post.headers, ...credential }, onHeaders };
        return this.#receive({ ...attempt, post }, new Watchdog(deadlines, options.signal));
      });
      const durationMs = Math.round(performance.now() - started);
      const usage = this.#meter.usageOf(reader, estimatedInput, replyHeaders);
      if (mayBeBilled(reader, error)) options.onUsage(usage);
      return { error, usage, durationMs };
    } finally {
      if (reader.hasFinishReason) this.#provider.givesFinishReasons = true;
      this.retry.endTurn(turn, reader, error, options);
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
}

/** Why an attempt gave no usable reply. */
export function attemptErrorOf({ stop }: ReplyReader, error: AttemptError | undefined): AttemptError {
  if (error instanceof ServerError) return error;
  if (stop?.kind === 'unfinished') return new AttemptError(stop.why);
  return error ?? new ConnectionError('the reply ended with no finish reason');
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

function mayBeBilled(reader: ReplyReader, error: AttemptError | undefined): boolean {
  if (error instanceof ServerError) return reader.outputChars > 0 || Boolean(reader.tokens?.input);
  return !(error instanceof ConnectionError) || error.wasSent;
}
