// The interface to a model, and its protocol-neutral messages. `connectModel` makes one for an HTTP server.

import type { JsonObject } from '../support/formats/lenient-json.js';
import type { MODEL_APIS } from '../support/services/model-apis.js';
import type { Usage } from '../support/usage.js';
import type { Warn } from '../support/warning.js';

export interface ModelTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
}

export interface ModelToolCall {
  /** Never empty, and unique within a conversation. */
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  /** The text that the model sent, when it was cut off or was not a JSON object. `arguments` is then empty. */
  malformedArguments?: string;
}

export interface UserMessage {
  role: 'user';
  content: string;
}

export interface AssistantMessage {
  role: 'assistant';
  content: string;
  toolCalls: ModelToolCall[];
  /** Readable reasoning, for the trace. */
  reasoning?: string;
  /** What the server needs back unchanged. Plain JSON, sent only to the model that made it. */
  replay?: { model: string; api: Api; data: unknown };
}

export interface ModelImage {
  mediaType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  /** Base64. */
  data: string;
}

export interface ToolMessage {
  role: 'tool';
  toolCallId: string;
  content: string;
  images?: ModelImage[];
}

export type ModelMessage = UserMessage | AssistantMessage | ToolMessage;

export interface CompletionRequest {
  system: string;
  messages: readonly ModelMessage[];
  tools: readonly ModelTool[];
  /** Lowered to the model's own reasoning effort, and ignored when it has none. */
  effort?: ReasoningEffort;
}

export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type ReasoningEffort = (typeof EFFORTS)[number];

export interface ModelReply {
  message: AssistantMessage;
  /**
   * `length`: the reply was cut off at the output limit. `unfinished`: however often it was asked, the model gave a
   * reply that was empty or had an unknown finish reason. `refused` comes only from `forward`: `complete` throws.
   */
  stop: 'end' | 'length' | 'unfinished' | 'refused';
  /** For the last two, what happened, in a sentence. */
  stopDetail?: string;
  /** How long the attempt that succeeded took. Failed attempts and waits are left out. */
  durationMs: number;
  /** The size of the request and this reply together, as the server counted it or else estimated. */
  contextTokens?: number;
}

export type Api = (typeof MODEL_APIS)[number];

/** Dollars per million tokens. */
export interface Rates {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
  cacheWriteHour?: number;
}

export interface Price extends Rates {
  /** Other rates for a call with more input tokens than `aboveTokens`. */
  tiers?: readonly (Rates & { aboveTokens: number })[];
}

export interface ModelSettings {
  name: string;
  baseUrl: string;
  apiKey?: string;
  /** The key is known to be a bearer token, whatever the protocol. */
  isBearerKey?: boolean;
  /** Sent with every request. Their names are in lower case. */
  headers?: Record<string, string>;
  api: Api;
  /** Nobody chose `api`, so it gives way to one that the server asks for. */
  isApiAssumed?: boolean;
  /** `api` is the one that an external agent speaks, so `model.api` cannot change it. */
  isAgentsApi?: boolean;
  reasoningEffort?: string;
  temperature?: number;
  maxOutputTokens?: number;
  contextTokens?: number;
  /** False for a model that takes none. */
  images?: boolean;
  /** The server is known to take `prompt_cache_key`. */
  sendsCacheKey?: boolean;
  price?: Price;
  /** The deadline for one attempt, from request to last byte. */
  timeoutMs: number;
  /** The longest silence allowed once a reply has begun. */
  idleTimeoutMs: number;
  /** Further attempts after the first, for failures that may pass. */
  retries: number;
  /** How long calls wait for a server that has answered before and is now down. With none, `retries` is the end. */
  outageWaitMs?: number;
  fallbacks?: readonly ModelSettings[];
}

export interface CallOptions {
  signal: AbortSignal;
  /** The call has to wait its turn, as the server is overloaded or down. */
  onHold?(): void;
  /** Called just before each attempt is sent. */
  onSend?(): void;
  /** Called once for each attempt that the server may bill, including failed and aborted ones. */
  onUsage(usage: Usage): void;
  /** Each piece of the reply's text as it arrives. After `onRetry` the text starts again. */
  onText?(text: string): void;
  onRetry?(retry: { reason: string; waitMs: number }): void;
  onWarning?: Warn;
  /** News of the server, which only one of the calls under way is told. */
  onNotice?(message: string): void;
  /** The call that finds the server down is told so, and is told when it is back. */
  onOutage?(isDown: boolean): void;
}

/** A request that another program wrote, in a protocol of its own choice. */
export interface ProxiedRequest {
  api: Api;
  /** The Responses API's call that shortens a history. */
  isCompaction?: boolean;
  /** The sender wants the reply as it is written. */
  isStream?: boolean;
  body: JsonObject;
  headers: Record<string, string>;
  /** Charged when the server gives no count. */
  estimatedInput: number;
  /** The part of that estimate which the server is bound to count, unless it cuts the prompt. */
  promptTokens: number;
}

/** Takes a reply in the server's own protocol, with secrets masked. An attempt that is retried gives it nothing. */
export interface ReplySink {
  /** Comes first. */
  headers(headers: Record<string, string>): void;
  event(event: JsonObject): void;
  whole(reply: JsonObject): void;
}

export interface Model {
  readonly name: string;
  /** Absent for a model that no server runs. */
  readonly api?: Api;
  readonly contextTokens?: number;
  readonly reasoningEffort?: string;
  /** Other models, for when this one fails. It never turns to them by itself. */
  readonly fallbacks?: readonly Model[];
  /** Throws the signal's reason when aborted, and otherwise only `ModelError` or an error meant for the user. */
  complete(request: CompletionRequest, options: CallOptions): Promise<ModelReply>;
  /** Like `complete`, with this model's name and settings put into the request. Absent for a model that no server runs. */
  forward?(request: ProxiedRequest, sink: ReplySink, options: CallOptions): Promise<ModelReply>;
}

/** A call failed in a way that leaves other calls possible. */
export class ModelError extends Error {
  constructor(
    /**
     * `unavailable`: retries ran out. `rejected`: the server found this request invalid, or cut its prompt.
     * `refused`: the model or a content filter declined it. `no_reply`: a forwarded reply was `unfinished`.
     */
    readonly kind: 'unavailable' | 'context_length' | 'rejected' | 'refused' | 'no_reply',
    message: string,
    /** The HTTP status of the last attempt, if it had one. */
    readonly status?: number,
    /** The message without its advice to check the server, for a caller that has seen the server answer. */
    readonly withoutAdvice = message,
  ) {
    super(message);
  }
}

/** The server's window is too small, so no workaround can help. */
export class TruncatedPromptError extends ModelError {
  constructor(message: string) {
    super('rejected', message);
  }
}

/** A forwarded call failed in a way that is left to its sender, who may try again or shorten the history. */
export class ProxiedError extends ModelError {
  constructor(
    { kind, message, status }: Pick<ModelError, 'kind' | 'message' | 'status'>,
    /** The server's own words, masked, as agents recognise an error by them. */
    readonly serverBody?: { body: JsonObject; isEvent: boolean },
  ) {
    super(kind, message, status);
  }
}
