// Runs the debugger or the Evolve Agent on the agent loop, with ahe's own tools and no sandbox.
import { readMiddleware } from '../harness/load/bindings.js';
import { type Model, ModelError, TruncatedPromptError } from '../model/model.js';
import { renderPrompt } from '../support/assets.js';
import { InfrastructureError } from '../support/errors.js';
import type { Emit } from '../support/events.js';
import { count } from '../support/text/text.js';
import { Recorder } from '../trace/recorder.js';
import { startCode } from './isolate/load.js';
import { AgentStop } from './loop/ending.js';
import { LimitTracker } from './loop/limit-tracker.js';
import { runAgent } from './loop/loop.js';
import type { NamedMiddleware } from './loop/middleware.js';
import type { AgentTool } from './tools/tools.js';

const STEPS_TO_WRAP_UP = 3;
/** Its steps and the deadline of each call bound an assistant, so its clock need not. */
const A_WEEK_SEC = 7 * 24 * 3600;
/** None of these puts a time or a temporary path in a request, which would keep a resume from finding its reply. */
const STOCK_MIDDLEWARE = {
  // Above the pages that the assistants' tools give, which say themselves how to read on.
  'ahe:long-tool-output': { max_output_chars: 20_000 },
  'ahe:context-compaction': {},
  'ahe:llm-failover': {},
};

export interface AssistantOptions {
  model: Model;
  maxSteps: number;
  /** For all of one assignment's calls together. */
  maxTokens?: number;
  emit: Emit;
  signal: AbortSignal;
}

export interface AssistantJob {
  role: 'debugger' | 'evolver';
  system: string;
  instruction: string;
  tools: readonly AgentTool[];
  /** The tool through which the work is handed in. */
  closingTool: string;
  isDone(): boolean;
  /** What to say, once, to a model that stops before it is done. Nothing lets it stop. */
  reminder(): string | undefined;
}

/** Runs one of ahe's own agents. `shortfall` says why it stopped, when it did not stop by choice. */
export async function runAssistant(job: AssistantJob, options: AssistantOptions) {
  const { model, maxSteps, maxTokens, emit, signal } = options;
  const recorder = new Recorder(`ahe-${job.role}`, model.name);
  const middleware = Object.entries(STOCK_MIDDLEWARE).map(([name, params]) =>
    readMiddleware({ files: new Map() }, name, params),
  );
  const stock = await startCode({ tools: [], middleware });
  try {
    const { kind, detail } = await runAgent({
      ...job,
      model,
      middleware: [...stock.middleware, wrapUpMiddleware(job, maxTokens)],
      limitTracker: new LimitTracker({ steps: maxSteps, seconds: A_WEEK_SEC, tokens: maxTokens }),
      recorder,
      emit,
      signal,
    });
    return { recorder, ending: kind, shortfall: detail };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error instanceof TruncatedPromptError) {
      const message = `The ${job.role} cannot go on: ${error.message}\nThen run the same command to continue.`;
      throw new InfrastructureError(message, { cause: error });
    }
    if (error.kind === 'rejected') return { recorder, shortfall: error.message };
    throw new InfrastructureError(
      `The ${job.role}'s model is not answering: ${error.message}\nRun the same command to continue once it is back.`,
      { cause: error },
    );
  } finally {
    await stock.close();
  }
}

function wrapUpMiddleware(
  { closingTool, reminder }: AssistantJob,
  maxTokens = Number.POSITIVE_INFINITY,
): NamedMiddleware {
  // Counted from the history and not from the bill, so that a resume, whose replies are free, says the same things.
  let tokensLeft = maxTokens;
  let hasWarned = false;
  let hasReminded = false;
  return {
    name: 'prompter',
    origin: 'ahe',
    beforeModel({ step, remaining, model: { historyTokens } }) {
      if (historyTokens > tokensLeft) throw new AgentStop('token_limit', `used up its ${count(maxTokens, 'token')}`);
      const steps = Math.min(remaining.steps, Math.floor(tokensLeft / historyTokens));
      tokensLeft -= historyTokens;
      // A summary or a failed call takes a step too, so the count may skip a number.
      if (hasWarned || step === 0 || steps > STEPS_TO_WRAP_UP || steps === 0) return;
      hasWarned = true;
      return { message: renderPrompt('agent/wrap-up', { steps, tool: closingTool }) };
    },
    beforeFinish() {
      const message = hasReminded ? undefined : reminder();
      hasReminded = true;
      return { message };
    },
  };
}
