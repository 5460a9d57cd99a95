import type { ServerResponse } from 'node:http';
import type { ProxiedError, ReplySink } from '../../model/model.js';
import { type JsonObject, stringOrEmpty } from '../../support/formats/lenient-json.js';
import { errorBody } from './refusal.js';
import { EVENTS_OF, joinedGeminiReply } from './replies.js';
import type { GatewayApi, StreamFormat } from './routes.js';

/** The answer to one request of the agent, in the agent's protocol. */
export class GatewayResponse implements ReplySink {
  /** Undefined when the agent wants the reply whole. */
  stream: StreamFormat | undefined;
  /** What a Gemini server has streamed of a reply that the agent wants whole. */
  readonly #pieces: JsonObject[] = [];

  constructor(
    private readonly api: GatewayApi,
    private readonly response: ServerResponse,
  ) {}

  get hasBegun(): boolean {
    return this.response.headersSent;
  }

  headers(headers: Record<string, string>): void {
    for (const [name, value] of Object.entries(headers)) this.response.setHeader(name, value);
  }

  event(event: JsonObject): void {
    const { response, api } = this;
    // Google's clients cannot read past a comment.
    if (event.type === 'ping' && api === 'gemini') return;
    if (api === 'gemini' && !this.stream) return void this.#pieces.push(event);
    const isFirst = !response.headersSent;
    const type = this.stream === 'array' ? 'application/json' : 'text/event-stream';
    if (isFirst) response.writeHead(200, { 'content-type': type, 'cache-control': 'no-cache' });
    if (this.stream === 'array') return void response.write(`${isFirst ? '[' : ',\n'}${JSON.stringify(event)}`);
    if (event.type === 'ping' && api !== 'anthropic') return void response.write(': ping\n\n');
    const name = api !== 'chat' && /^[\w.]+$/.test(stringOrEmpty(event.type)) ? `event: ${event.type}\n` : '';
    response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
  }

  whole(reply: JsonObject): void {
    if (this.stream) for (const event of EVENTS_OF[this.api](reply)) this.event(event);
    else this.json(200, reply);
  }

  json(status: number, body: JsonObject): void {
    const text = JSON.stringify(body);
    this.response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) });
    this.response.end(text);
  }

  end(): void {
    if (this.response.writableEnded) return;
    if (this.#pieces.length > 0) this.json(200, joinedGeminiReply(this.#pieces));
    else this.response.end(this.stream === 'array' ? ']' : this.api === 'chat' ? 'data: [DONE]\n\n' : undefined);
  }

  /** Gives the server's own words where there are some. */
  sendServerError({ kind, status: sent = 502, message, serverBody }: ProxiedError): void {
    // A client would retry a 429 or a 5xx, and take a 403 for a bad key.
    const status = (kind === 'context_length' || kind === 'refused') && sent !== 413 ? 400 : sent;
    if (!serverBody) this.fail(status, message, kind === 'context_length' ? 'context_length_exceeded' : null);
    else if (!serverBody.isEvent || (this.api === 'gemini' && !this.hasBegun)) this.json(status, serverBody.body);
    else this.#endWith(serverBody.body);
  }

  fail(status: number, message: string, code: string | null = null): void {
    const { api, response } = this;
    if (response.writableEnded) return;
    const body = errorBody(api, status, message, code);
    if (!response.headersSent) this.json(status, body);
    else if (api !== 'responses') this.#endWith(body);
    else {
      const error = { code: code ?? 'server_error', message };
      this.#endWith({ type: 'response.failed', response: { status: 'failed', output: [], error } });
    }
  }

  #endWith(event: JsonObject): void {
    if (this.api === 'gemini') {
      this.event(event);
      // Google's older clients take an error in an event for an empty reply, and notice only one that stands bare.
      return void this.response.end(this.stream === 'array' ? ']' : JSON.stringify(event));
    }
    this.event({ ...(this.api !== 'chat' && { type: 'error' }), ...event });
    // The model's refusal to go on is reported as its reason to stop.
    if (event.type === 'message_delta') this.event({ type: 'message_stop' });
    this.response.end();
  }
}
