// Sends an external agent's requests to the model's server, with the configured model and settings put in.

import type { JsonObject } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { servedName } from '../../support/services/model-name.js';
import { totalTokens } from '../../support/usage.js';
import {
  type CallOptions,
  ModelError,
  type ModelReply,
  type ModelSettings,
  ProxiedError,
  type ProxiedRequest,
  type ReplySink,
} from '../model.js';
import type { ReplyStop } from '../protocols/finish-reason.js';
import type { ModelProtocol, Workaround } from '../protocols/protocol.js';
import { toolCallParser } from '../protocols/tool-calls.js';
import type { ProviderStates } from '../retry/provider-state.js';
import { FailureCounts } from '../retry/retry.js';
import { attemptErrorOf, ModelServer } from '../server.js';
import { type AttemptError, ServerError } from '../transport/errors.js';
import { mergeHeaders, type PostRequest } from '../transport/transport.js';
import { EventRelay } from './event-relay.js';

/**
 * A reply that breaks off after the agent has seen part of it can be retried only by the agent, at the cost of its
 * steps and time. So once one has, this many in a row must arrive whole before replies are streamed again.
 */
const WHOLE_REPLIES_TO_TRUST = 200;

/** A reply that arrived whole. The sink has its end only after `deliver`. */
interface ProxiedReply {
  reply: ModelReply;
  stop: ReplyStop;
  deliver(): void;
}

interface FailedAttempt {
  error: AttemptError;
  relay: EventRelay;
  /** What the server sent to report it. */
  errorBody: unknown;
  isStream: boolean;
}

/** Carries other programs' requests in one protocol to the model's server, and their replies back. */
export class ModelProxy {
  readonly #settings: ModelSettings;
  readonly #server: ModelServer;
  readonly #proven = new Set<Workaround<object>>();
  #repliesToHold = 0;

  constructor(
    settings: ModelSettings,
    private readonly protocol: ModelProtocol<object>,
    providers: ProviderStates,
  ) {
    this.#settings = settings;
    this.#server = new ModelServer(settings, protocol, providers);
  }

  async forward(request: ProxiedRequest, sink: ReplySink, options: CallOptions): Promise<ModelReply> {
    const workarounds = new Set(this.#proven);
    for (const failures = new FailureCounts(); ; ) {
      options.signal.throwIfAborted();
      const outcome = await this.#attempt(request, this.#post(request, workarounds), sink, options);
      if (!('error' in outcome)) {
        const { reply, stop, deliver } = outcome;
        if (stop.kind === 'unfinished' && (await this.#server.retry.waitToRetryUnfinished(stop.why, failures, options)))
          continue;
        deliver();
        this.#repliesToHold -= 1;
        for (const each of workarounds) this.#proven.add(each);
        return reply;
      }
      options.signal.throwIfAborted();
      const { error, relay } = outcome;
      if (relay.hasOutput && !this.#server.retry.fatalErrorFor(error)) this.#repliesToHold = WHOLE_REPLIES_TO_TRUST;
      const untried = relay.hasBegun ? undefined : this.#workaroundsFor(error).find((each) => !workarounds.has(each));
      if (untried) workarounds.add(untried);
      else {
        this.#throwIfLeftToSender(outcome, request);
        await this.#server.retry.waitOrGiveUp(error, failures, options);
      }
    }
  }

  #post(
    { body, headers, isCompaction, isStream = false }: ProxiedRequest,
    workarounds: Set<Workaround<object>>,
  ): PostRequest {
    const { protocol } = this;
    const { name, temperature = body.temperature } = this.#settings;
    const model = servedName(name);
    const pinned = () => protocol.applySettings({ ...body, model, temperature }, this.#settings);
    const sent = isCompaction
      ? { ...body, model }
      : [...workarounds].reduce((each: object, { apply }) => apply?.(each) ?? each, pinned());
    return {
      path: protocol.pathFor(this.#settings, isStream) + (isCompaction ? '/compact' : ''),
      bytes: Buffer.from(JSON.stringify(sent)),
      headers: mergeHeaders(protocol.headersFor?.({}, this.#settings), headers),
    };
  }

  async #attempt(
    { estimatedInput, promptTokens }: ProxiedRequest,
    post: PostRequest,
    sink: ReplySink,
    options: CallOptions,
  ): Promise<ProxiedReply | FailedAttempt> {
    const reader = this.#server.newReader();
    let [isStream, isKeptAlive] = [false, false];
    let refused: JsonObject | undefined;
    let whole: JsonObject | undefined;
    // What the sender has not seen can be asked for again, so a reply that may yet prove empty waits.
    const isBlank = () => !isKeptAlive && !reader.hasAnswer && !reader.hasReasoned;
    // So does the end of a reply that may not stand, as the sender would go on from it, or exit.
    const isInDoubt = ({ kind }: ReplyStop, counted = reader.tokens?.input) =>
      kind === 'unfinished' || !counted || this.#server.truncation.isSuspect(counted, promptTokens);
    const relay: EventRelay = new EventRelay(this.#server.secrets, sink, () => {
      const { stop } = reader;
      return (stop && isInDoubt(stop)) || (!relay.hasBegun && (this.#repliesToHold > 0 || isBlank()));
    });
    const listeners: Partial<PostRequest> = {
      onHeaders: (headers) => {
        relay.headers = headers;
      },
      onStreamEvent: (isPing) => {
        isStream = true;
        isKeptAlive ||= isPing && relay.hasOutput;
        if (isPing && relay.hasOutput) relay.event({ type: 'ping' });
      },
    };
    const onEvent = (event: JsonObject) => {
      refused = event;
      // A copy, as a reader builds the reply in the objects that it is given.
      reader.add(structuredClone(event));
      refused = undefined;
      reader.fillIn?.(event);
      if (isStream) relay.event(event);
      else whole = event;
    };
    const attempt = { post: { ...post, ...listeners }, reader, estimatedInput, promptTokens, onEvent };
    const { error, usage, durationMs } = await this.#server.attempt(attempt, options);
    const { stop } = reader;
    if (error instanceof ServerError) return { error, relay, errorBody: refused ?? error.body, isStream };
    if (!stop || (stop.kind === 'unfinished' && relay.hasBegun))
      return { error: attemptErrorOf(reader, error), relay, errorBody: refused, isStream };
    const deliver = () => {
      if (whole) relay.whole(whole);
      relay.release();
      relay.flush();
    };
    const { content, toolCalls, reasoning } = this.#server.masked(reader.finish(toolCallParser([], stop.kind)));
    const message = { role: 'assistant' as const, content, toolCalls, ...(reasoning && { reasoning }) };
    const reply = { message, ...this.#server.retry.stopFields(stop), durationMs, contextTokens: totalTokens(usage) };
    return { reply, stop, deliver };
  }

  #workaroundsFor(error: AttemptError): Workaround<object>[] {
    if (!(error instanceof ServerError) || error.status === 429) return [];
    return this.protocol.workarounds.filter(
      ({ appliesToProxied, errorPattern }) => appliesToProxied && errorPattern.test(error.causeText),
    );
  }

  #throwIfLeftToSender({ error, relay, errorBody, isStream }: FailedAttempt, request: ProxiedRequest): void {
    const server = this.#server;
    const modelError = (kind: ModelError['kind'], what: string, status?: number) =>
      new ModelError(kind, `The model server at ${server.address} ${what} (${server.retry.describe(error)}).`, status);
    const lacksCompaction = request.isCompaction && error instanceof ServerError && error.status === 404;
    const fatal = lacksCompaction
      ? modelError('rejected', 'cannot compact a history', 404)
      : server.retry.fatalErrorFor(error);
    const failure = fatal ?? (relay.hasBegun ? modelError('unavailable', 'broke off its reply') : undefined);
    if (!(failure instanceof ModelError)) return;
    // The end of an unfinished reply would pass for the end of a good one.
    if (fatal) relay.release();
    const isError = isRecord(errorBody) && (isStream || (error instanceof ServerError && errorBody === error.body));
    throw new ProxiedError(failure, isError ? { body: server.masked(errorBody), isEvent: isStream } : undefined);
  }
}
