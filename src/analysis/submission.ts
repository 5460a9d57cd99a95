import { type AssistantSetting, runAssistant } from '../agent/assistant.js';
import { type AgentTool, hostTool } from '../agent/tools.js';
import { renderPrompt } from '../support/assets.js';

interface Inquiry<Answer> {
  system: string;
  instruction: string;
  tools: readonly AgentTool[];
  form: { name: string; description: string; inputSchema: Record<string, unknown> };
  /** Throws a `Refusal` to send the answer back. */
  check(answer: Answer): Promise<void>;
}

export type Submission<Answer> = { answer: Answer; shortfall?: never } | { answer?: never; shortfall: string };

/** Has the debugger work until it hands in a form that passes its check. */
export async function collectSubmission<Answer>(
  inquiry: Inquiry<Answer>,
  setting: AssistantSetting,
): Promise<Submission<Answer>> {
  let answer: Answer | undefined;
  const submit = hostTool<Answer>(inquiry.form, async (submitted) => {
    await inquiry.check(submitted);
    answer = submitted;
    return 'Recorded.';
  });
  const { shortfall } = await runAssistant(
    {
      role: 'debugger',
      system: inquiry.system,
      instruction: inquiry.instruction,
      tools: [...inquiry.tools, submit],
      closingTool: submit.name,
      isDone: () => answer !== undefined,
      reminder: () => renderPrompt('debugger/reminder', { tool: submit.name }),
    },
    setting,
  );
  return answer === undefined ? { shortfall: shortfall ?? `it stopped without calling ${submit.name}` } : { answer };
}
