import { _iterSSEMessages as serverSentEvents } from 'openai/core/streaming';
import { Agent, type Dispatcher, EnvHttpProxyAgent, interceptors, request } from 'undici';
import { hasCode, messageOf } from '../../support/errors.js';
import { KEY_HEADERS } from '../../support/headers.js';
import { isObject, type JsonObject, parseJson } from '../json.js';
import type { ModelEndpoint } from './endpoint.js';
import { AttemptError, ConnectionError, looksLikeWebPage, reportsError, ServerError } from './errors.js';
import type { Watchdog } from './watchdog.js';

const MOST_REDIRECTS = 20;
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

export function openTransport(endpoint: ModelEndpoint, fixedHeaders: Record<string, string>): Transport {
  // The watchdog keeps the time. By default undici gives up after 300 s of silence.
  const noTimeouts = { headersTimeout: 0, bodyTimeout: 0 };
  const agent = endpoint.isLoopback ? new Agent(noTimeouts) : new EnvHttpProxyAgent(noTimeouts);
  const protectHeaders = dropHeadersOnRedirect(new URL(endpoint.address).origin, [
    ...KEY_HEADERS,
    ...Object.keys(fixedHeaders),
  ]);
  const dispatcher = agent.compose(protectHeaders, interceptors.redirect({ maxRedirections: MOST_REDIRECTS }));
  return async function* (post, watchdog) {
    const { path, bytes: body, headers: ownHeaders } = post;
    const url = new URL(endpoint.address + path);
    url.search = new URLSearchParams({ ...endpoint.query, ...Object.fromEntries(url.searchParams) }).toString();
    const headers = mergeHeaders(COMMON_HEADERS, ownHeaders, fixedHeaders);
    let response: Dispatcher.ResponseData | undefined;
    try {
      // Not `fetch`, which copies the body twice: a long history makes that the dearest part of a step.
      response = await request(url, { method: 'POST', body, headers, dispatcher, signal: watchdog.signal });
      post.onHeaders?.(headersOf(response));
      yield* readEvents(response, watchdog, post);
    } catch (error) {
      throw watchdog.signal.aborted ? watchdog.signal.reason : toAttemptError(error, response !== undefined);
    }
  };
}

/** After a redirect to another origin, undici drops only `authorization` and cookies. Its headers are then one flat list. */
function dropHeadersOnRedirect(origin: string, names: string[]): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const { headers } = options;
    if (!Array.isArray(headers) || new URL(options.origin ?? origin).origin === origin)
      return dispatch(options, handler);
    const kept = headers.filter((_, position) => !names.includes(String(headers[position - (position % 2)])));
    return dispatch({ ...options, headers: kept }, handler);
  };
}

/** A later value replaces an earlier one, except in the list of Anthropic's betas, to which each adds. */
export function mergeHeaders(...sets: (Record<string, string> | undefined)[]): Record<string, string> {
  const betas = new Set(sets.flatMap((set) => set?.['anthropic-beta']?.match(/[^\s,]+/g) ?? []));
  return Object.assign({}, ...sets, betas.size > 0 && { 'anthropic-beta': [...betas].join(',') });
}

/** Goes by what the body holds, since simple servers label it wrongly. */
async function* readEvents(
  response: Dispatcher.ResponseData,
  watchdog: Watchdog,
  post: PostRequest,
): AsyncGenerator<JsonObject> {
  const { statusCode, body } = response;
  const serverError = (content: unknown, status?: number) => new ServerError(content, status, headersOf(response));
  if (statusCode >= 300) {
    const text = await body.text().catch(messageOf);
    throw serverError(parseJson(text) ?? text, statusCode);
  }
  const eventIn = (event: unknown) => {
    // The text is not quoted: it may end in the middle of a secret.
    if (!isObject(event)) throw new ConnectionError('the reply was not valid JSON');
    if (reportsError(event)) throw serverError(event);
    return event;
  };
  const decoder = new TextDecoder();
  let isStream = false;
  let plainBody = '';
  async function* watched() {
    for await (const bytes of body) {
      watchdog.bytesArrived();
      if (!isStream) plainBody += decoder.decode(bytes, { stream: true });
      if (/^\s*\{/.test(plainBody)) watchdog.replyBegan();
      yield bytes;
    }
    // Some servers leave out the blank line that ends the last event.
    yield '\n\n';
  }
  // The SDK's own stream would wait for the server to hang up after [DONE], and hide an abort.
  const events = serverSentEvents({ body: watched() } as unknown as Response, new AbortController());
  for await (const { data, event } of events) {
    isStream = true;
    post.onStreamEvent?.(event === 'ping');
    if (event === 'error') throw serverError(parseJson(data) ?? data);
    if (data.startsWith('[DONE]')) return;
    if (data.trim() && event !== 'ping') yield eventIn([parseJson(data)].flat()[0]);
  }
  if (isStream || !plainBody.trim()) return;
  if (looksLikeWebPage(plainBody)) throw serverError(plainBody, statusCode);
  // Gemini's stream is one JSON array where a proxy has dropped `alt=sse`.
  const [first, ...others] = [parseJson(plainBody)].flat();
  for (const event of [first, ...others]) {
    if (others.length > 0) post.onStreamEvent?.(false);
    yield eventIn(event);
  }
}

function headersOf({ headers }: Dispatcher.ResponseData): Headers {
  return new Headers(Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]));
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
