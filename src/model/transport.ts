import OpenAI, { APIError } from 'openai';
import { _iterSSEMessages as serverSentEvents } from 'openai/core/streaming';
import { Agent, EnvHttpProxyAgent, fetch, type RequestInit } from 'undici';
import { hasCode, messageOf } from '../support/errors.js';
import type { Endpoint } from './endpoint.js';
import { Disruption, Fault, looksLikeWebPage, Refusal, reportsError } from './fault.js';
import { isObject, type JsonObject, parseJson } from './json.js';
import { LONGEST_TIMER_MS, type Watchdog } from './watchdog.js';

const COMMON_HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
  'user-agent': 'ahe',
};

/** Posts a request and yields its reply's events, or the whole reply if that is plain JSON. Throws only `Fault`. */
export type Transport = (
  path: string,
  body: Uint8Array,
  watchdog: Watchdog,
  headers?: Record<string, string>,
) => AsyncGenerator<JsonObject>;

export function openTransport(endpoint: Endpoint, authHeaders: Record<string, string>): Transport {
  // The watchdog keeps the time. By default undici gives up after 300 s of silence.
  const noTimeouts = { headersTimeout: 0, bodyTimeout: 0 };
  const dispatcher = endpoint.isLoopback ? new Agent(noTimeouts) : new EnvHttpProxyAgent(noTimeouts);
  return async function* (path, body, watchdog, ownHeaders) {
    const headers = { ...COMMON_HEADERS, ...authHeaders, ...ownHeaders };
    let response: Response | undefined;
    try {
      const client = createClient(endpoint, { body, headers, dispatcher });
      response = await client.post(path, { signal: watchdog.signal }).asResponse();
      yield* readEvents(response, watchdog);
    } catch (error) {
      throw watchdog.signal.aborted ? watchdog.signal.reason : toFault(error, response !== undefined);
    }
  };
}

/** The SDK keeps only the body's `error` field, which many servers do not use. */
class WholeErrorClient extends OpenAI {
  protected override makeStatusError(status: number, json: object, text: string | undefined, headers: Headers) {
    return new APIError(status, json ?? { message: text }, text, headers);
  }
}

/** `init` replaces the SDK's headers, which draw on OPENAI_* variables that no option turns off. */
function createClient(endpoint: Endpoint, init: RequestInit): OpenAI {
  return new WholeErrorClient({
    baseURL: endpoint.address,
    defaultQuery: endpoint.query,
    apiKey: 'never sent',
    maxRetries: 0,
    timeout: LONGEST_TIMER_MS,
    logLevel: 'off',
    fetch: (url, usual) => fetch(String(url), { ...(usual as RequestInit), ...init }) as Promise<Response>,
  });
}

/** Goes by what the body holds, since simple servers label it wrongly. */
async function* readEvents(response: Response, watchdog: Watchdog): AsyncGenerator<JsonObject> {
  const decoder = new TextDecoder();
  let isStream = false;
  let plainBody = '';
  const watched = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, output) {
      watchdog.heardBytes();
      if (!isStream) plainBody += decoder.decode(bytes, { stream: true });
      if (/^\s*\{/.test(plainBody)) watchdog.replyBegan();
      output.enqueue(bytes);
    },
    // Some servers leave out the blank line that ends the last event.
    flush: (output) => output.enqueue(Buffer.from('\n\n')),
  });
  const body = new Response(response.body?.pipeThrough(watched) ?? '');
  // The SDK's own stream would wait for the server to hang up after [DONE], and hide an abort.
  for await (const { data, event } of serverSentEvents(body, new AbortController())) {
    isStream = true;
    if (event === 'error') throw new Refusal(parseJson(data) ?? data, undefined, response.headers);
    if (data.startsWith('[DONE]')) return;
    if (data.trim() && event !== 'ping') yield parseEvent(data, response);
  }
  if (isStream || !plainBody.trim()) return;
  if (looksLikeWebPage(plainBody)) throw new Refusal(plainBody, response.status);
  yield parseEvent(plainBody, response);
}

function parseEvent(text: string, response: Response): JsonObject {
  const [event] = [parseJson(text)].flat();
  // The text is not quoted: it may end in the middle of a secret.
  if (!isObject(event)) throw new Disruption('the reply was not valid JSON');
  if (reportsError(event)) throw new Refusal(event, undefined, response.headers);
  return event;
}

function toFault(error: unknown, wasAnswered: boolean): Fault {
  if (error instanceof Fault) return error;
  if (error instanceof APIError && error.status) return new Refusal(error.error, error.status, error.headers);
  const cause = rootCause(error);
  const wasSent = wasAnswered || hasCode(cause, 'ECONNRESET', 'UND_ERR_SOCKET');
  return new Disruption(`${wasSent ? 'the connection broke' : 'could not connect'}: ${messageOf(cause)}`, wasSent);
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}
