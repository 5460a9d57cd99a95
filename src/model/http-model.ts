import { asksForLongWindow } from '../support/services/model-name.js';
import { totalTokens } from '../support/usage.js';
import {
  type Api,
  type AssistantMessage,
  type CallOptions,
  type CompletionRequest,
  type Model,
  ModelError,
  type ModelReply,
  type ModelSettings,
} from './model.js';
import type { ReplyStop } from './protocols/finish-reason.js';
import type { ModelProtocol, ReplyParts, Workaround } from './protocols/protocol.js';
import { toolCallParser } from './protocols/tool-calls.js';
import { BodyEncoder } from './request/encode.js';
import { withoutImages } from './request/images.js';
import { AdaptiveRequest } from './request/request.js';
import type { ProviderStates } from './retry/provider-state.js';
import { FailureCounts } from './retry/retry.js';
import { attemptErrorOf, ModelServer } from './server.js';
import { AttemptError, ServerError } from './transport/errors.js';
import { MaskedTextStream } from './transport/masked-text.js';
import { estimateInputTokens } from './usage/usage.js';

/** A model behind an HTTP server: runs each call's attempts over any protocol. */
export class HttpModel<Body extends object> implements Model {
  readonly name: string;
  readonly api: Api;
  readonly contextTokens: number | undefined;
  readonly reasoningEffort: string | undefined;
  // Truly private, so that printing or serialising a model cannot show the key.
  readonly #settings: ModelSettings;
  private readonly server: ModelServer<Body>;
  private readonly encoder: BodyEncoder;
  private readonly provenWorkarounds = new Set<Workaround<Body>>();
  /** Takes every call, once the server has asked for the Responses API. */
  private responsesModel?: Model;

  constructor(
    settings: ModelSettings,
    private readonly protocol: ModelProtocol<Body>,
    providers: ProviderStates,
    readonly forward: Model['forward'],
    readonly fallbacks?: readonly Model[],
    private readonly connectOverResponses?: () => Model,
  ) {
    this.name = settings.name;
    this.api = settings.api;
    this.contextTokens = settings.contextTokens ?? (asksForLongWindow(settings.name) ? 1_000_000 : undefined);
    this.reasoningEffort = settings.reasoningEffort;
    this.#settings = settings;
    this.server = new ModelServer(settings, protocol, providers);
    this.encoder = new BodyEncoder(protocol.historyField);
  }

  async complete(request: CompletionRequest, options: CallOptions): Promise<ModelReply> {
    const adaptive = new AdaptiveRequest(request, this.#settings, this.protocol, this.provenWorkarounds);
    for (const failures = new FailureCounts(); ; ) {
      options.signal.throwIfAborted();
      if (this.responsesModel) return this.responsesModel.complete(request, options);
      const outcome = await this.attempt(adaptive, options);
      options.signal.throwIfAborted();
      if (!(outcome instanceof AttemptError)) {
        const { reply, stop } = outcome;
        adaptive.keepWorkarounds(options);
        if (stop.kind === 'refused') throw new ModelError('refused', reply.stopDetail ?? '');
        if (stop.kind !== 'unfinished' || !(await this.server.retry.waitToRetryUnfinished(stop.why, failures, options)))
          return reply;
      } else if (
        this.connectOverResponses &&
        outcome instanceof ServerError &&
        outcome.causes.has('needs_responses_api')
      ) {
        if (!this.responsesModel) options.onNotice?.(`${this.name} needs the Responses API, so calls now use that.`);
        this.responsesModel ??= this.connectOverResponses();
      } else if (!adaptive.tryWorkaround(outcome)) await this.server.retry.waitOrGiveUp(outcome, failures, options);
    }
  }

  private async attempt(
    { request, body }: AdaptiveRequest<Body>,
    options: CallOptions,
  ): Promise<{ reply: ModelReply; stop: ReplyStop } | AttemptError> {
    const { server, protocol } = this;
    const estimatedInput = estimateInputTokens(request);
    server.truncation.checkSize(estimatedInput, options);
    // The estimate of an image is too rough to suspect the server by.
    const promptTokens = estimateInputTokens(withoutImages(request));
    const shownText = new MaskedTextStream(server.secrets, options.onText);
    const reader = server.newReader((text) => shownText.add(text));
    const { bytes, release } = this.encoder.encode(body);
    const post = {
      path: protocol.pathFor(this.#settings, true),
      bytes,
      headers: protocol.headersFor?.(body, this.#settings),
    };
    const { error, usage, durationMs } = await server.attempt({ post, reader, estimatedInput, promptTokens }, options);
    const { stop } = reader;
    // A broken connection after the finish reason loses only the token counts: the reply is paid for, so keep it.
    if (!stop || error instanceof ServerError) return attemptErrorOf(reader, error);
    if (!error) release();
    const parts = reader.finish(toolCallParser(request.messages, stop.kind));
    shownText.end(parts.content);
    const message = this.toMessage(parts);
    return {
      reply: { message, ...server.retry.stopFields(stop), durationMs, contextTokens: totalTokens(usage) },
      stop,
    };
  }

  private toMessage({ content, toolCalls, reasoning, replayData }: ReplyParts): AssistantMessage {
    const clean = <T>(value: T) => this.server.masked(value);
    const { name: model, api } = this.#settings;
    return {
      role: 'assistant',
      content: clean(content),
      toolCalls: clean(toolCalls),
      ...(reasoning && { reasoning: clean(reasoning) }),
      ...(replayData !== undefined && { replay: { model, api, data: clean(replayData) } }),
    };
  }
}
