import { setTimeout as sleep } from 'node:timers/promises';
import { redact } from '../support/secrets.js';
import { retryWaitMs } from './backoff.js';
import { describeFault, diagnose } from './diagnosis.js';
import { type Endpoint, endpointOf } from './endpoint.js';
import { Disruption, Fault, Refusal } from './fault.js';
import { repairRequest } from './history.js';
import { mapStrings } from './json.js';
import { estimateInputTokens, usageOf } from './metering.js';
import {
  type AssistantMessage,
  type CallOptions,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from './model.js';
import type { Protocol, ReplyParts, ReplyReader, Workaround } from './protocol.js';
import { toolCallParser } from './tool-calls.js';
import { openTransport, type Transport } from './transport.js';
import { Watchdog } from './watchdog.js';
import { WindowWatch } from './window-watch.js';

interface Call {
  request: ModelRequest;
  estimatedInput: number;
  options: CallOptions;
}

/** A model behind an HTTP server: runs each call's attempts over any protocol. */
export class ServedModel<Body extends object> implements Model {
  readonly name: string;
  // Truly private, so that printing or serialising a model cannot show the key.
  readonly #settings: ModelSettings;
  readonly #endpoint: Endpoint;
  private readonly transport: Transport;
  private readonly window: WindowWatch;
  private readonly provenWorkarounds = new Set<Workaround<Body>>();

  constructor(
    settings: ModelSettings,
    private readonly protocol: Protocol<Body>,
  ) {
    this.name = settings.name;
    this.#settings = settings;
    this.#endpoint = endpointOf(settings);
    const { apiKey, basicToken, address } = this.#endpoint;
    this.transport = openTransport(this.#endpoint, {
      ...(basicToken && { authorization: `Basic ${basicToken}` }),
      ...(apiKey && protocol.keyHeaders(apiKey)),
    });
    this.window = new WindowWatch({ name: settings.name, contextTokens: settings.contextTokens }, address);
  }

  async complete(original: ModelRequest, options: CallOptions): Promise<ModelReply> {
    const request = repairRequest(original, this.#settings);
    const call = { request, estimatedInput: estimateInputTokens(request), options };
    this.window.checkSize(call.estimatedInput, options);
    const usualBody = this.protocol.write(request, this.#settings);
    const workarounds = [...this.provenWorkarounds];
    for (let retries = 0; ; ) {
      options.signal.throwIfAborted();
      const body = workarounds.reduce((reworded, { apply }) => apply(reworded), usualBody);
      const outcome = await this.attempt(body, call);
      options.signal.throwIfAborted();
      if (!(outcome instanceof Fault)) {
        for (const workaround of workarounds) this.provenWorkarounds.add(workaround);
        return outcome;
      }
      const untried = this.workaroundsFor(outcome).find((workaround) => !workarounds.includes(workaround));
      if (untried) workarounds.push(untried);
      else await this.waitOrGiveUp(outcome, retries++, options);
    }
  }

  private async attempt(body: Body, { request, estimatedInput, options }: Call): Promise<ModelReply | Fault> {
    const reader = this.protocol.newReader();
    const started = performance.now();
    const fault = await this.receive(body, reader, options.signal);
    const durationMs = Math.round(performance.now() - started);
    if (mayBeBilled(reader, fault)) options.onUsage(usageOf(reader, estimatedInput, this.#settings.price));
    const { stop, tokens } = reader;
    if (fault instanceof Refusal) return fault;
    // A disruption after the finish reason loses only the token counts: the reply is paid for, so keep it.
    if (!stop) return fault ?? new Disruption('the reply ended with no finish reason');
    if (tokens?.input) this.window.checkReported(tokens.input, estimatedInput, options);
    return { message: this.toMessage(reader.finish(toolCallParser(request.messages, stop))), stop, durationMs };
  }

  private async receive(body: Body, reader: ReplyReader, signal: AbortSignal): Promise<Fault | undefined> {
    const watchdog = new Watchdog(this.#settings, signal);
    try {
      for await (const event of this.transport(this.protocol.path, body, watchdog)) {
        reader.add(event);
        if (reader.begun) watchdog.replyBegan();
      }
      return undefined;
    } catch (error) {
      if (error instanceof Fault) return error;
      throw error;
    } finally {
      watchdog.stop();
    }
  }

  private toMessage({ content, toolCalls, reasoning, replayData }: ReplyParts): AssistantMessage {
    const clean = <T>(value: T) => mapStrings(value, (text) => redact(text, this.#endpoint.secrets));
    const { name: model, api } = this.#settings;
    return {
      role: 'assistant',
      content: clean(content),
      toolCalls: clean(toolCalls),
      ...(reasoning && { reasoning: clean(reasoning) }),
      ...(replayData !== undefined && { replay: { model, api, data: clean(replayData) } }),
    };
  }

  private workaroundsFor(fault: Fault): Workaround<Body>[] {
    return fault instanceof Refusal ? this.protocol.workarounds.filter(({ refusal }) => refusal.test(fault.clues)) : [];
  }

  private async waitOrGiveUp(fault: Fault, earlierRetries: number, { signal, onRetry }: CallOptions): Promise<void> {
    const lasting = diagnose(fault, this.#settings, this.#endpoint);
    if (lasting) throw lasting;
    const reason = describeFault(fault, this.#endpoint);
    if (earlierRetries >= this.#settings.retries) {
      const attempts = earlierRetries === 0 ? '1 attempt' : `${earlierRetries + 1} attempts`;
      const failure = `The model server at ${this.#endpoint.address} gave no reply in ${attempts} (${reason}).`;
      throw new ModelError('unavailable', `${failure} Check that it is running and that model.base_url is right.`);
    }
    const waitMs = retryWaitMs(earlierRetries, fault instanceof Refusal ? fault.headers : undefined);
    onRetry?.({ reason, waitMs });
    await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}

function mayBeBilled(reader: ReplyReader, fault: Fault | undefined): boolean {
  if (fault instanceof Refusal) return reader.outputChars > 0 || Boolean(reader.tokens?.input);
  return !(fault instanceof Disruption) || fault.wasSent;
}
