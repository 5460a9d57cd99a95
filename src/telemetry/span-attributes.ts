// What each kind of span says. Names under `gen_ai` are those of OpenTelemetry's GenAI semantic conventions.

import { addUsage, NO_USAGE, type Usage } from '../support/usage.js';
import { spansBelowHere, withSpan } from './telemetry.js';

interface ModelIdentity {
  name: string;
  api?: string;
}

export function withTrialSpan<Result extends { status: string; cause?: string; reward: number | null }>(
  { task, harness, n, batch }: { task: string; harness: string; n: number; batch: string },
  run: () => Promise<Result>,
): Promise<Result> {
  const attributes = { 'ahe.task': task, 'ahe.harness': harness, 'ahe.trial.n': n, 'ahe.batch': batch };
  return withSpan(`trial ${task}`, attributes, async (span) => {
    const result = await run();
    span.set({ 'ahe.trial.status': result.status, 'ahe.trial.reward': result.reward ?? undefined });
    if (result.cause) span.fail(result.cause);
    return result;
  });
}

export function withAgentSpan<Ending extends { kind: string }>(
  name: string,
  model: ModelIdentity,
  run: () => Promise<Ending>,
): Promise<Ending> {
  const attributes = { ...operation('invoke_agent', model), 'gen_ai.agent.name': name };
  return withSpan(`invoke_agent ${name}`, attributes, async (span) => {
    const ending = await run();
    span.set({ 'ahe.agent.ending': ending.kind });
    if (ending.kind !== 'finished') span.fail(ending.kind);
    return ending;
  });
}

/** The calls of the agent in whose span this is made. They stay below it, whichever middleware passes them on. */
export class CallSpans {
  readonly #withSpan = spansBelowHere();

  model<Reply extends { stop: string; message: { toolCalls: unknown[] } }>(
    model: ModelIdentity,
    call: (onUsage: (usage: Usage) => void) => Promise<Reply>,
  ): Promise<Reply> {
    return this.#withSpan(`chat ${model.name}`, operation('chat', model), async (span) => {
      let billed = NO_USAGE;
      const reply = await call((usage) => {
        billed = addUsage(billed, usage);
        span.addUsage(usage);
        span.set({
          'gen_ai.usage.input_tokens': billed.input_tokens,
          'gen_ai.usage.cache_read.input_tokens': billed.cached_tokens,
          'gen_ai.usage.output_tokens': billed.output_tokens,
        });
      });
      const reason = reply.message.toolCalls.length > 0 ? 'tool_calls' : 'stop';
      span.set({ 'gen_ai.response.finish_reasons': [reply.stop === 'length' ? 'length' : reason] });
      return reply;
    });
  }

  tool<Result extends { isError?: boolean }>(
    tools: readonly { name: string }[],
    call: { id: string; name: string },
    run: () => Promise<Result>,
  ): Promise<Result> {
    // A name that no tool has is the model's own text.
    const name = tools.some((tool) => tool.name === call.name) ? call.name : '_OTHER';
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.tool.type': 'function',
      'gen_ai.tool.call.id': call.id,
    };
    return this.#withSpan(`execute_tool ${name}`, attributes, async (span) => {
      const result = await run();
      if (result.isError) span.fail('tool_error');
      return result;
    });
  }
}

/** The conventions name a provider by the API that is spoken, whoever serves it. */
function operation(name: string, model: ModelIdentity) {
  const provider = model.api === 'anthropic' ? 'anthropic' : model.api === 'gemini' ? 'gcp.gemini' : 'openai';
  return { 'gen_ai.operation.name': name, 'gen_ai.provider.name': provider, 'gen_ai.request.model': model.name };
}
