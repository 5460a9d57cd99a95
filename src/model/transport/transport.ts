// Sends one HTTP request to a model server, and turns whatever comes back into events or an `AttemptError`.

import { hasCode, messageOf } from '../../support/errors.js';
import type { JsonObject } from '../../support/formats/lenient-json.js';
import { KEY_HEADERS } from '../../support/services/headers.js';
import type { ModelEndpoint } from './endpoint.js';
import { AttemptError, ConnectionError } from './errors.js';
import { readEvents } from './events.js';
import { type HttpReply, httpSender } from './http.js';
import { throughOpenAiClient } from './openai-client.js';
import type { Watchdog } from './watchdog.js';

const COMMON_HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
  'accept-encoding': 'identity',
  'user-agent': 'ahe',
};

export interface PostRequest {
  /** Appended to the base URL. */
  path: string;
  bytes: Uint8Array;
  headers?: Record<string, string>;
  onHeaders?(headers: Headers): void;
  /** Called before each event of a stream is yielded, and for the pings that are not. */
  onStreamEvent?(isPing: boolean): void;
}

/** Posts a request and yields its reply's events, or the whole reply if that is plain JSON. Throws only `AttemptError`. */
export type Transport = (post: PostRequest, watchdog: Watchdog) => AsyncGenerator<JsonObject>;

export function openTransport(
  endpoint: ModelEndpoint,
  fixedHeaders: Record<string, string>,
  { usesOpenAiClient, keyHeader = 'authorization' }: { usesOpenAiClient?: boolean; keyHeader?: string } = {},
): Transport {
  const sendHttp = httpSender(endpoint, [...KEY_HEADERS, keyHeader, ...Object.keys(fixedHeaders)]);
  const send = usesOpenAiClient ? throughOpenAiClient(sendHttp) : sendHttp;
  return async function* (post, watchdog) {
    const { path, bytes: body, headers: ownHeaders } = post;
    const url = new URL(endpoint.address + path);
    url.search = new URLSearchParams({ ...endpoint.query, ...Object.fromEntries(url.searchParams) }).toString();
    const headers = mergeHeaders(COMMON_HEADERS, ownHeaders, fixedHeaders);
    let reply: HttpReply | undefined;
    try {
      reply = await send(url, { body, headers, signal: watchdog.signal });
      post.onHeaders?.(reply.headers);
      yield* readEvents(reply, watchdog, post.onStreamEvent);
    } catch (error) {
      throw watchdog.signal.aborted ? watchdog.signal.reason : toAttemptError(error, reply !== undefined);
    }
  };
}

/** A later value replaces an earlier one, except in the list of Anthropic's betas, to which each adds. */
export function mergeHeaders(...sets: (Record<string, string> | undefined)[]): Record<string, string> {
  const betas = new Set(sets.flatMap((set) => set?.['anthropic-beta']?.match(/[^\s,]+/g) ?? []));
  return Object.assign({}, ...sets, betas.size > 0 && { 'anthropic-beta': [...betas].join(',') });
}

function toAttemptError(error: unknown, wasAnswered: boolean): AttemptError {
  if (error instanceof AttemptError) return error;
  const cause = rootCause(error);
  const wasSent = wasAnswered || hasCode(cause, 'ECONNRESET', 'UND_ERR_SOCKET');
  return new ConnectionError(`${wasSent ? 'the connection broke' : 'could not connect'}: ${messageOf(cause)}`, wasSent);
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}
