import pLimit from 'p-limit';
import { CallReport } from '../../model/call-report.js';
import {
  type CallOptions,
  type Model,
  ModelError,
  type ModelReply,
  ProxiedError,
  type ProxiedRequest,
} from '../../model/model.js';
import type { Emit } from '../../support/events.js';
import { CallSpans } from '../../telemetry/span-attributes.js';
import type { Recorder } from '../../trace/recorder.js';
import type { ConversationTracker, TracedCall } from './conversations/conversations.js';
import { wholeReply } from './replies.js';
import type { GatewayResponse } from './response.js';
import type { GatewayApi } from './routes.js';
import type { Transcript, TranscriptEntry } from './transcript/entries.js';
import { asModelRequest } from './transcript/transcript.js';

/** A call's cost is known only when it ends, so this many can begin on the last of a budget. */
export const MAX_IN_FLIGHT = 4;

export interface GatewaySetup {
  model: Model;
  recorder: Recorder;
  emit: Emit;
  signal: AbortSignal;
  /** The trial's tracker. Its `modelCall` throws when a limit is reached. */
  limitTracker: {
    modelCall<Reply extends { durationMs: number }>(call: () => Promise<Reply>): Promise<Reply>;
    spend(tokens: number): void;
  };
}

export interface GatewayCall {
  request: ProxiedRequest & { api: GatewayApi };
  transcript: Transcript;
  response: GatewayResponse;
  /** Aborts when the agent hangs up or the trial ends. */
  signal: AbortSignal;
}

/** Makes one trial's model calls within its limits, and counts what they use. */
export class GatewayCalls {
  readonly #stop = new AbortController();
  readonly #inTurn = pLimit(MAX_IN_FLIGHT);
  readonly #spans = new CallSpans();
  /** The requests with no tools that the model declined. */
  readonly #refused: { history: TranscriptEntry[]; error: ModelError }[] = [];
  #hasReplied = false;
  hasBeenCalled = false;
  lastFailure: ModelError | undefined;

  constructor(
    private readonly setup: GatewaySetup,
    private readonly conversations: ConversationTracker,
  ) {}

  get halted(): AbortSignal {
    return this.#stop.signal;
  }

  /** Answers the agent, however the call ends. */
  async make(call: GatewayCall): Promise<void> {
    const { response, signal } = call;
    this.hasBeenCalled = true;
    await this.#inTurn(async () => {
      if (signal.aborted) return;
      // An agent may do without a title or a summary, but may not ask for it until the model gives in.
      const refusal = this.#refused.find(({ history }) => repeats(call.transcript.entries, history));
      if (refusal) this.#stop.abort(refusal.error);
      if (this.halted.aborted) return refuseFurtherCalls(response);
      const exchange = this.conversations.begin(call.transcript);
      try {
        await this.setup.limitTracker.modelCall(() => this.#run(call, exchange));
        response.end();
      } catch (error) {
        if (error instanceof ModelError) this.#fail(call, error);
        if (error instanceof ProxiedError) return response.sendServerError(error);
        this.#stop.abort(error);
        refuseFurtherCalls(response);
      }
    });
  }

  async #run(call: GatewayCall, exchange: TracedCall): Promise<{ durationMs: number }> {
    const { model, limitTracker, recorder, emit } = this.setup;
    const { signal } = call;
    const report = new CallReport({ role: 'agent', emit, log: (line) => recorder.log(line) });
    try {
      const reply = await this.#spans.model(model, (onUsage) => {
        const options = report.options(signal, onUsage, (usage) => exchange.spend(usage));
        return report.chargingTokens(limitTracker, this.#ask(call, options));
      });
      this.#noteHowReplyEnded(call, reply);
      // The reply to a compaction repeats the user's messages.
      exchange.replied(call.request.isCompaction ? { ...reply.message, content: '' } : reply.message);
      return reply;
    } catch (error) {
      if (!signal.aborted || error !== signal.reason) throw error;
      recorder.log('a model call was given up before its reply was complete');
      const { sentAt, retriedFor } = report;
      const cause = retriedFor ?? (sentAt === undefined ? 'it is overloaded or down' : undefined);
      if (cause && !call.response.hasBegun)
        this.lastFailure = new ModelError('unavailable', `The agent gave up waiting for the model server (${cause}).`);
      // The time counts, or an agent could stop its clock with calls that it never lets finish.
      return { durationMs: sentAt === undefined ? 0 : performance.now() - sentAt };
    }
  }

  /** The agent has had the reply. If it ends its work there, that is not for having finished. */
  #noteHowReplyEnded(call: GatewayCall, { stop, stopDetail = '' }: ModelReply): void {
    if (stop === 'refused') this.#fail(call, new ModelError('refused', stopDetail));
    // A trial in which the model never said anything shows nothing of the harness.
    else if (stop === 'unfinished')
      this.#fail(call, new ModelError(this.#hasReplied ? 'no_reply' : 'unavailable', stopDetail));
    else {
      this.#hasReplied = true;
      this.lastFailure = undefined;
    }
  }

  #fail(call: GatewayCall, error: ModelError): void {
    this.lastFailure = error;
    this.setup.recorder.log(`model call failed: ${error.message}`);
    if (error.kind !== 'refused') return;
    // A request with tools is the work itself. Claude Code and Codex would each ask again, with a note added.
    if (call.transcript.tools.length > 0) this.#stop.abort(error);
    else this.#refused.push({ history: call.transcript.entries, error });
  }

  async #ask({ request, transcript, response }: GatewayCall, options: CallOptions): Promise<ModelReply> {
    const { model } = this.setup;
    if (model.forward) return model.forward(request, response, options);
    const reply = await model.complete(asModelRequest(transcript), options);
    response.whole(wholeReply(request.api, model.name, reply.message.content));
    return reply;
  }
}

/** Whether a history holds all of an earlier one, in order, whatever has been added to it or to its messages. */
function repeats(history: readonly TranscriptEntry[], earlier: readonly TranscriptEntry[]): boolean {
  let found = 0;
  for (const { kind, text } of history) {
    const wanted = earlier[found];
    if (wanted?.kind === kind && text.includes(wanted.text)) found += 1;
  }
  return found === earlier.length;
}

/** The reason is the user's to read, and may name the server. No client retries a 400. */
function refuseFurtherCalls(answer: GatewayResponse): void {
  answer.fail(400, 'This trial may make no more model calls.');
}
