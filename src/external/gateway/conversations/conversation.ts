import type { AssistantMessage, ModelTool } from '../../../model/model.js';
import { NO_USAGE, type Usage } from '../../../support/usage.js';
import type { Recorder } from '../../../trace/recorder.js';

export interface PromptStep {
  source: 'system' | 'user';
  text: string;
  at: number;
}

export interface ReplyStep {
  source: 'agent';
  message: AssistantMessage;
  at: number;
  usage: Usage;
  results: { id: string; text: string; isError?: boolean; durationMs: number }[];
  /** The conversations that its calls started. */
  delegations: { callId: string; name: string; conversation: AgentConversation }[];
}

/** One conversation of an agent's with the model. */
export class AgentConversation {
  readonly steps: (PromptStep | ReplyStep)[] = [];
  /** Hashes of the messages in `steps`. */
  readonly seenMessages = new Set<string>();
  tools: readonly ModelTool[] = [];
  /** What failed calls have cost since the last reply. */
  unassignedUsage = NO_USAGE;
  /** Some request of it held an earlier reply. */
  hasHistory = false;

  get turns(): ReplyStep[] {
    return this.steps.filter((step) => step.source === 'agent');
  }

  writeTo(recorder: Recorder): void {
    if (this.tools.length > 0) recorder.tools(this.tools);
    for (const step of this.steps) {
      const timestamp = new Date(step.at).toISOString();
      if (step.source === 'agent') writeTurn(step, timestamp, recorder);
      else recorder.message(step.source, step.text, undefined, timestamp);
    }
    recorder.spend(this.unassignedUsage);
  }
}

function writeTurn({ message, usage, results, delegations }: ReplyStep, timestamp: string, recorder: Recorder): void {
  const calls = message.toolCalls.map(({ id, name, arguments: input, malformedArguments }) => ({
    tool_call_id: id,
    function_name: name,
    arguments: input,
    ...(malformedArguments !== undefined && { extra: { malformed_arguments: malformedArguments } }),
  }));
  recorder.spend(usage);
  recorder.reply({
    timestamp,
    message: message.content,
    reasoning_content: message.reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
  });
  for (const { callId, name, conversation } of delegations) conversation.writeTo(recorder.subAgent(name, callId));
  for (const { id, text, isError, durationMs } of results)
    recorder.toolResult(id, text, { is_error: isError, duration_ms: durationMs });
}
