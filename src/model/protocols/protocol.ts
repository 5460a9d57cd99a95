import type { JsonObject } from '../../support/formats/lenient-json.js';
import type { Warning } from '../../support/warning.js';
import type { CompletionRequest, ModelSettings, ModelToolCall } from '../model.js';
import type { ReplyStop } from './finish-reason.js';

/** One wire protocol. It only translates: sending, retries, deadlines, cost and redaction are shared. */
export interface ModelProtocol<Body extends object> {
  /** Its name in messages, such as `Chat Completions`. */
  title: string;
  /** Whether its requests are sent through the `openai` package's client. */
  usesOpenAiClient?: boolean;
  /** For a protocol whose clients take a server's address in more than one form. */
  baseUrlFrom?(configured: string): string;
  /** Appended to the base URL. It may have a query. */
  pathFor(settings: ModelSettings, isStream: boolean): string;
  /** The field of the body that lists the conversation. */
  historyField: string;
  /** An item of that list, if it is not `{ role, content }`. */
  userTurn?(text: string): object;
  /** The header in which the protocol's own vendor takes a key, if that is not a bearer token. */
  keyHeader?: string;
  headersFor?(body: Body, settings: ModelSettings): Record<string, string>;
  /** For a protocol that restricts the characters of a call's id. */
  validCallId?(id: string): string;
  /** The history is already repaired, and any `replay` left in it came from this model and protocol. */
  write(request: CompletionRequest, settings: ModelSettings): Body;
  /** Puts the configured effort and limits into a request that another program wrote, and has its usage reported. */
  applySettings(body: JsonObject, settings: ModelSettings): JsonObject;
  workarounds: readonly Workaround<Body>[];
  /** `onText` takes the reply's text as it streams in. While `expectsReason`, a reply that gives none is unfinished. */
  newReader(onText: (text: string) => void, expectsReason?: () => boolean): ReplyReader;
}

/** Another way to write a request, for servers that refuse the usual one. */
export interface Workaround<Body> {
  errorPattern: RegExp;
  /** Changes the request before it is written. Returns the same one when it has nothing to change. */
  simplify?(request: CompletionRequest): CompletionRequest;
  apply?(body: Body): Body;
  /** It touches only what `applySettings` may write, so it serves for forwarded requests too. */
  appliesToProxied?: boolean;
  /** The cause lies in one conversation, so other calls go on as usual. */
  isForOneCall?: boolean;
  /** Follows the model's name, once the workaround is kept. */
  warning?: Warning;
}

/** Assembles the reply of one attempt. */
export interface ReplyReader {
  /** Takes one stream event, or a whole reply sent as plain JSON. Throws an `AttemptError` when that reports a failure. */
  add(event: JsonObject): void;
  /** Gives a copy of the event that was added last what the server left out of it, and other programs cannot do without. */
  fillIn?(event: JsonObject): void;
  /** The model is writing, so silence from here on is a stall. */
  readonly hasBegun: boolean;
  /** Set once the server has said that the reply is complete. */
  readonly stop: ReplyStop | undefined;
  /** The server gave a finish reason, in a protocol where some servers do not. */
  readonly hasFinishReason?: boolean;
  /** A whole reply had the field for one, with nothing in it. */
  readonly hasBlankReason?: boolean;
  /** The reply holds words or a call. Reasoning is neither. */
  readonly hasAnswer: boolean;
  readonly hasReasoned: boolean;
  readonly tokens: TokenCounts | undefined;
  /** The length of the output so far, to estimate from when the server gives no count. */
  readonly outputChars: number;
  finish(toToolCall: (call: SentToolCall) => ModelToolCall): ReplyParts;
}

export interface SentToolCall {
  id: string;
  name: string;
  arguments: string;
  /** `arguments` is plain text, such as a patch, and is not meant to be JSON. */
  isFreeform?: boolean;
}

export interface ReplyParts {
  content: string;
  toolCalls: ModelToolCall[];
  reasoning: string;
  /** Undefined when the server needs nothing back. */
  replayData: unknown;
}

/** Zero stands for a count that the server left out. */
export interface TokenCounts {
  /** Includes `cached` and `cacheWrite`. */
  input: number;
  cached: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour. */
  cacheWriteHour?: number;
  output: number;
  /** What the server says that the call cost. */
  dollars?: number;
}
