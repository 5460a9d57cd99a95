// Chat Completions and Responses are sent through OpenAI's own client. It makes the request and checks the status,
// and the rest is ahe's, because compatible servers stray from what the client expects. Its event stream waits for
// the server to hang up after [DONE], hides an abort, and cannot read plain JSON. Its errors keep only part of a body.
// Its headers identify the machine and take in OPENAI_ variables, and its encoder would serialise the whole history
// again at every step.
import { ReadableStream } from 'node:stream/web';
import { MAX_TIMER_MS } from '../../support/async/timers.js';
import type { HttpReply, SendHttp } from './http.js';

/** The client sends with `send`. It is loaded at the first request, so a command that calls no model never loads it. */
export function throughOpenAiClient(send: SendHttp): SendHttp {
  return async (url, request) => {
    const { OpenAI } = await import('openai');
    let sent: Promise<HttpReply> | undefined;
    const fetch = async (address: string | URL | Request, init?: RequestInit) => {
      sent = send(new URL(address + url.search), { ...request, body: init?.body as Uint8Array });
      const { status, headers, body } = await sent;
      return new Response(status < 300 ? (ReadableStream.from(body) as Response['body']) : null, { status, headers });
    };
    try {
      // The key is already among the request's headers, and the watchdog keeps the time.
      const settings = { apiKey: 'unused', maxRetries: 0, timeout: MAX_TIMER_MS, logLevel: 'off' } as const;
      const client = new OpenAI({ ...settings, baseURL: url.origin, fetch });
      const posted = client.post(url.pathname, { body: request.body, signal: request.signal });
      const { status, headers, body } = await posted.asResponse();
      return { status, headers, body: body as AsyncIterable<Uint8Array> };
    } catch {
      // The server's own reply, or the connection's own error, says more than the client's error does.
      // Nothing was sent if the client could not start, as with a malformed OPENAI_CUSTOM_HEADERS.
      return sent ?? send(url, request);
    }
  };
}
