import path from 'node:path';
import { runAssistant } from '../../agent/assistant.js';
import { type AgentTool, hostTool } from '../../agent/tools/tools.js';
import { COMPONENTS } from '../../harness/components.js';
import { renderPrompt } from '../../support/assets.js';
import { FORMAT_VERSION, readStored, sha256, writeJson } from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import { scrubAll } from '../../support/secrets.js';
import { type DebuggerContext, textScaleFor } from './context.js';

export const textField = (description: string, maxLength = 1500) =>
  ({ type: 'string', minLength: 1, maxLength, description }) as const;
export const componentAtFault = {
  enum: [...COMPONENTS, 'none'],
  description: 'The part of the harness where a fix belongs, or none if no harness change could help.',
} as const;

interface SubmissionRequest<Submitted, Answer> {
  system: string;
  /** The opening message and the tools, sized for a model with this share of the usual room. */
  prompt(scale: number): { instruction: string; tools: readonly AgentTool[] };
  submitTool: { name: string; description: string; inputSchema: Record<string, unknown> };
  /** Gives what is to be kept, or throws a `ToolError` to send the submission back. */
  accept(submitted: Submitted): Promise<Answer>;
}

export type Submission<Answer> = { answer: Answer; shortfall?: never } | { answer?: never; shortfall: string };

/** Has the debugger work until it makes a submission that is accepted. */
export async function collectSubmission<Submitted, Answer>(
  request: SubmissionRequest<Submitted, Answer>,
  context: DebuggerContext,
): Promise<Submission<Answer>> {
  let answer: Answer | undefined;
  const submit = hostTool<Submitted>(request.submitTool, async (submitted) => {
    answer = scrubAll(await request.accept(submitted), context.secrets);
    return 'Recorded.';
  });
  const runAt = (scale: number) => {
    const { instruction, tools } = request.prompt(scale);
    const assignment = {
      system: request.system,
      instruction,
      tools: [...tools, submit],
      closingTool: submit.name,
      isDone: () => answer !== undefined,
      reminder: () => renderPrompt('debugger/reminder', { tool: submit.name }),
    };
    return runAssistant({ role: 'debugger', ...assignment }, context);
  };
  let outcome = await runAt(textScaleFor(context));
  // Only the server's refusal tells of a window that ahe.yaml does not give, and compaction keeps the opening whole.
  if (outcome.ending === 'context_length' && outcome.recorder.agentSteps === 0)
    outcome = await runAt(textScaleFor(context) / 8);
  if (answer !== undefined) return { answer };
  return { shortfall: outcome.shortfall ?? `it stopped without calling ${submit.name}` };
}

/** Asks only when this model has not yet answered about the same `facts`. */
export function answerCache<Answer>(answerSchema: object) {
  const format = new Schema<{ answer: Answer }>({
    type: 'object',
    required: ['answer'],
    properties: { answer: answerSchema },
  });
  return async (
    facts: unknown,
    context: DebuggerContext,
    ask: () => Promise<Submission<Answer>>,
  ): Promise<Submission<Answer>> => {
    const file = path.join(
      context.answersDir,
      `${sha256(JSON.stringify([context.model.name, facts])).slice(0, 32)}.json`,
    );
    const known = await readStored(file, format).catch(() => undefined);
    if (known) return { answer: known.answer };
    const submission = await ask();
    if (submission.answer) await writeJson(file, { format_version: FORMAT_VERSION, answer: submission.answer });
    return submission;
  };
}
