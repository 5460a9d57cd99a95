// The HTTP server that an external agent takes for its model provider. It limits, meters and traces every call.
import { randomBytes } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Model, ModelError } from '../../model/model.js';
import { messageOf } from '../../support/errors.js';
import { type JsonObject, tryParseJson } from '../../support/formats/lenient-json.js';
import { isRecord } from '../../support/formats/schema.js';
import { redact } from '../../support/secrets.js';
import { servedName } from '../../support/services/model-name.js';
import { oneLine } from '../../support/text/text.js';
import { GatewayCalls, type GatewaySetup } from './calls.js';
import { ConversationTracker } from './conversations/conversations.js';
import { filterHeaders, filterRequest } from './filter/filter.js';
import { RefusedRequest } from './refusal.js';
import { GatewayResponse } from './response.js';
import { type GatewayRoute, routeOf } from './routes.js';
import { COMPACTION, estimateInput, promptTokens, transcriptOf } from './transcript/transcript.js';
import { SUPPORTED_ROUTES, type UnsupportedRequest, unsupportedRequestError } from './unsupported.js';

/** One trial's way to the model, for an agent that runs in the sandbox. */
export interface Gateway {
  /** The agent's API key: random, and for this trial alone. */
  readonly token: string;
  /** Serves HTTP/1.1 on a connection of the agent's. Nothing on the host listens. */
  accept(connection: Duplex): void;
  /** Aborts with the error that must end the trial: a limit, the budget, or a provider that cannot serve it. */
  readonly halted: AbortSignal;
  /**
   * Why the agent's last model call failed, unless one has succeeded since. Tells an outage from a failure.
   * For an agent that has made none, why the gateway turned it away.
   */
  readonly lastFailure: ModelError | UnsupportedRequest | undefined;
  /** Ends the token, aborts and charges the calls in flight, and writes the trace and its usage to the recorder. */
  close(): Promise<void>;
}

const MIB = 2 ** 20;
const MAX_REQUEST_SIZE = 32 * MIB;
/** Over all the requests that are being read, waiting or in flight. */
const MAX_BYTES_HELD = 128 * MIB;
const MAX_REQUESTS_HELD = 256;
const MAX_NOTES = 100;

export function openGateway(setup: GatewaySetup): Gateway {
  return new TrialGateway(setup);
}

class TrialGateway implements Gateway {
  readonly token = `ahe-${randomBytes(24).toString('hex')}`;
  readonly #server = createServer({ keepAliveTimeout: 0 }, (request, response) => this.#onRequest(request, response));
  readonly #connections = new Set<Duplex>();
  readonly #underWay = new Map<AbortController, Promise<void>>();
  readonly #noted = new Set<string>();
  readonly #conversations = new ConversationTracker();
  readonly #calls: GatewayCalls;
  #bytesHeld = 0;
  #hasEnded = false;
  #unsupported?: UnsupportedRequest;
  #closed?: Promise<void>;

  constructor(private readonly setup: GatewaySetup) {
    this.#calls = new GatewayCalls(setup, this.#conversations);
    setup.signal.addEventListener('abort', this.#end);
    if (setup.signal.aborted) this.#end();
  }

  get halted(): AbortSignal {
    return this.#calls.halted;
  }

  get lastFailure(): ModelError | UnsupportedRequest | undefined {
    return this.#calls.hasBeenCalled ? this.#calls.lastFailure : this.#unsupported;
  }

  readonly accept = (connection: Duplex): void => {
    this.#connections.add(connection);
    connection.once('close', () => this.#connections.delete(connection));
    this.#server.emit('connection', connection);
  };

  close(): Promise<void> {
    this.#end();
    this.#closed ??= Promise.all(this.#underWay.values()).then(() => this.#conversations.writeTo(this.setup.recorder));
    return this.#closed;
  }

  readonly #end = (): void => {
    this.#hasEnded = true;
    this.setup.signal.removeEventListener('abort', this.#end);
    for (const request of this.#underWay.keys()) request.abort();
    for (const connection of this.#connections) connection.destroy();
  };

  #onRequest(request: IncomingMessage, response: ServerResponse): void {
    const [path = ''] = (request.url ?? '').split('?');
    const route = routeOf(request);
    const answer = new GatewayResponse(route.api, response);
    const hangUp = new AbortController();
    response.once('close', () => hangUp.abort());
    const served = this.#serve(request, route, answer, hangUp.signal).catch((error) => {
      if (hangUp.signal.aborted) return;
      const shown = redact(path, [this.token]);
      this.#logOnce(`refused ${request.method} ${shown}: ${messageOf(error)}`);
      const found =
        error instanceof RefusedRequest ? unsupportedRequestError(request.method ?? '', shown, error) : undefined;
      if (found && (!found.isProbe || !this.#unsupported)) this.#unsupported = found;
      answer.fail(error instanceof RefusedRequest ? error.status : 500, messageOf(error));
    });
    this.#underWay.set(
      hangUp,
      served.finally(() => this.#underWay.delete(hangUp)),
    );
  }

  async #serve(
    request: IncomingMessage,
    route: GatewayRoute,
    answer: GatewayResponse,
    signal: AbortSignal,
  ): Promise<void> {
    const { headers } = request;
    const { api, operation } = route;
    const { model } = this.setup;
    if (/websocket/i.test(headers.upgrade ?? ''))
      throw new RefusedRequest(426, 'The gateway has no WebSocket. Use HTTP.');
    // Before the key, which another protocol may send in a form that is not read here.
    if (!operation) throw new RefusedRequest(404, SUPPORTED_ROUTES);
    if (this.#hasEnded || !keysIn(request).includes(this.token))
      throw new RefusedRequest(401, "The API key is not this trial's token, or the trial has ended.");
    if (operation === 'describe') return answer.json(200, geminiModel(model));
    if (operation === 'list')
      return answer.json(200, api === 'gemini' ? { models: [geminiModel(model)] } : modelList(model.name));

    await this.#withBody(request, async (sent) => {
      const { name } = model;
      const asked = route.model ?? sent.model;
      if (asked !== name && asked !== servedName(name))
        this.#logOnce(`the agent asked for ${JSON.stringify(asked)}, and gets ${name}`);
      const body = filterRequest(api, sent, (what) => this.#logOnce(`left out ${what}`));
      const transcript = transcriptOf(api, body, headers);
      if (operation === 'compact') transcript.entries.push(COMPACTION);
      const estimatedInput = estimateInput(transcript);
      if (operation === 'count')
        return answer.json(200, { [api === 'gemini' ? 'totalTokens' : 'input_tokens']: estimatedInput });
      answer.stream = body.stream === true ? 'events' : route.stream;
      const proxied = {
        api,
        body,
        headers: filterHeaders(headers),
        estimatedInput,
        promptTokens: promptTokens(transcript, body),
        isCompaction: operation === 'compact',
        isStream: answer.stream !== undefined,
      };
      await this.#calls.make({ request: proxied, transcript, response: answer, signal });
    });
  }

  async #withBody(request: IncomingMessage, use: (body: JsonObject) => Promise<void>): Promise<void> {
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        size += chunk.length;
        this.#bytesHeld += chunk.length;
        if (size > MAX_REQUEST_SIZE)
          throw new RefusedRequest(413, `A request may be at most ${MAX_REQUEST_SIZE / MIB} MiB.`);
        if (this.#bytesHeld > MAX_BYTES_HELD || this.#underWay.size > MAX_REQUESTS_HELD)
          throw new RefusedRequest(429, 'Too many requests are waiting. Send fewer at once.');
        chunks.push(chunk);
      }
      const body = tryParseJson(new TextDecoder().decode(Buffer.concat(chunks.splice(0))));
      if (!isRecord(body)) throw new RefusedRequest(400, 'The request must be a JSON object, not compressed.');
      await use(body);
    } finally {
      this.#bytesHeld -= size;
      // Many clients read no answer until they have sent everything.
      request.resume();
    }
  }

  #logOnce(text: string): void {
    const line = oneLine(text, 300);
    if (this.#noted.has(line) || this.#noted.size >= MAX_NOTES) return;
    this.#noted.add(line);
    this.setup.recorder.log(`gateway: ${line}`);
  }
}

/** Clients for Azure and Google put the key in a header of their own, or in the query. */
function keysIn({ headers, url = '' }: IncomingMessage): unknown[] {
  const query = new URLSearchParams(url.split('?')[1]);
  const inHeaders = ['x-api-key', 'api-key', 'x-goog-api-key'].map((name) => headers[name]);
  return [headers.authorization?.replace(/^Bearer +/i, ''), ...inHeaders, ...query.values()];
}

/** Has the fields of OpenAI's list, Anthropic's, and the catalogue that Codex asks for. */
function modelList(id: string): JsonObject {
  const forOpenAi = { object: 'model', created: 0, owned_by: 'ahe' };
  const forAnthropic = { type: 'model', display_name: id, created_at: new Date(0).toISOString() };
  const data = [{ id, ...forOpenAi, ...forAnthropic }];
  return { object: 'list', data, has_more: false, first_id: id, last_id: id, models: [] };
}

function geminiModel({ name, contextTokens }: Model): JsonObject {
  return {
    name: `models/${name.replace(/^models\//, '')}`,
    displayName: name,
    inputTokenLimit: contextTokens,
    supportedGenerationMethods: ['generateContent', 'countTokens'],
  };
}
