import { type Model, ModelError } from '../model/model.js';
import { renderPrompt } from '../support/assets.js';
import { InfrastructureError } from '../support/errors.js';
import type { Emit } from '../support/events.js';
import { Recorder } from '../trace/recorder.js';
import { Allowance } from './allowance.js';
import { runAgent } from './loop.js';
import type { NamedMiddleware } from './middleware.js';
import type { AgentTool } from './tools.js';

const STEPS_TO_WRAP_UP = 3;
/** Its steps and the deadline of each call bound an assistant, so its clock need not. */
const A_WEEK_SEC = 7 * 24 * 3600;

export interface AssistantSetting {
  model: Model;
  maxSteps: number;
  emit: Emit;
  signal: AbortSignal;
}

export interface Assignment {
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
export async function runAssistant(assignment: Assignment, { model, maxSteps, emit, signal }: AssistantSetting) {
  const recorder = new Recorder(`ahe-${assignment.role}`, model.name);
  try {
    const { detail } = await runAgent({
      ...assignment,
      model,
      middleware: [prompter(assignment)],
      allowance: new Allowance({ steps: maxSteps, seconds: A_WEEK_SEC }),
      recorder,
      emit,
      signal,
    });
    return { recorder, shortfall: detail };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.kind === 'rejected') return { recorder, shortfall: error.message };
    throw new InfrastructureError(
      `The ${assignment.role}'s model is not answering: ${error.message}\nRun the same command to continue once it is back.`,
    );
  }
}

function prompter({ closingTool, reminder }: Assignment): NamedMiddleware {
  let hasReminded = false;
  return {
    name: 'prompter',
    origin: 'ahe',
    beforeModel({ step, remaining }) {
      const isTime = step > 0 && remaining.steps === STEPS_TO_WRAP_UP;
      return {
        message: isTime ? renderPrompt('agent/wrap-up', { steps: remaining.steps, tool: closingTool }) : undefined,
      };
    },
    beforeFinish() {
      const message = hasReminded ? undefined : reminder();
      hasReminded = true;
      return { message };
    },
  };
}
