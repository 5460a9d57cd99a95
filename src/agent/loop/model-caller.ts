import { CallReport } from '../../model/call-report.js';
import { type CompletionRequest, type Model, ModelError, type ModelReply } from '../../model/model.js';
import type { Emit, Role } from '../../support/events.js';
import { count } from '../../support/text/text.js';
import { CallSpans } from '../../telemetry/span-attributes.js';
import type { Recorder } from '../../trace/recorder.js';
import type { CallChoice } from '../api.js';
import { AgentStop, RecoverableError } from './ending.js';
import type { LimitTracker } from './limit-tracker.js';

export interface ModelCallerSetup {
  role: Role;
  model: Model;
  limitTracker: LimitTracker;
  recorder: Recorder;
  emit: Emit;
}

/** Makes one agent's model calls, and counts what they use. */
export class ModelCaller {
  readonly spans = new CallSpans();
  #hasMainFailed = false;
  #outage?: ModelError;
  /** The model that gave the last reply. */
  lastModel: Model;

  constructor(
    private readonly setup: ModelCallerSetup,
    private readonly signal: AbortSignal,
  ) {
    this.lastModel = setup.model;
  }

  /** Asks for the agent's next reply. */
  async reply(request: CompletionRequest, choice: CallChoice, onText?: (text: string) => void): Promise<ModelReply> {
    const model = this.#chosen(choice);
    try {
      const reply = await this.#call(model, { ...request, ...(choice.effort && { effort: choice.effort }) }, onText);
      this.#outage = undefined;
      this.lastModel = model;
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError) || error.kind === 'context_length') throw error;
      if (error.kind === 'refused' && model.name === this.setup.model.name) {
        this.#outage = undefined;
        // Middleware that could catch this would ask until the model gave in.
        throw new AgentStop('refused', error.message);
      }
      // Another model's refusal is not this trial's outcome.
      const failure = error.kind === 'refused' ? new ModelError('rejected', error.message, error.status) : error;
      if (model === this.setup.model || !this.#outage) this.#outage = failure;
      this.#hasMainFailed = true;
      throw failure;
    }
  }

  /** Asks a question outside the conversation, of the model that is known to answer. */
  askOutsideConversation(request: CompletionRequest): Promise<ModelReply> {
    return this.#call(this.lastModel, request);
  }

  /** Middleware may catch a provider's failure, but only a reply from a model clears it. No outage is ever scored. */
  throwIfUnanswered(): void {
    if (this.#outage) throw this.#outage;
  }

  #chosen({ fallback }: CallChoice): Model {
    const { model } = this.setup;
    if (!fallback) return model;
    const { fallbacks = [] } = model;
    const chosen = fallbacks[fallback - 1];
    if (!chosen)
      throw new RecoverableError(
        `There is no fallback ${fallback}: ahe.yaml has ${count(fallbacks.length, 'fallback')}`,
      );
    if (!this.#hasMainFailed)
      throw new RecoverableError('The model is fixed: a fallback may be asked only once it has failed');
    return chosen;
  }

  async #call(model: Model, request: CompletionRequest, onText?: (text: string) => void): Promise<ModelReply> {
    const { role, limitTracker, recorder, emit } = this.setup;
    this.signal.throwIfAborted();
    const report = new CallReport({ role, emit, log: (line) => recorder.log(line) });
    const reply = await limitTracker.modelCall(() =>
      this.spans.model(model, (onUsage) => {
        const options = report.options(this.signal, onUsage, (usage) => recorder.spend(usage));
        return report.chargingTokens(limitTracker, model.complete(request, { ...options, onText }));
      }),
    );
    if (model !== this.setup.model) recorder.answeredBy(model.name);
    return reply;
  }
}
