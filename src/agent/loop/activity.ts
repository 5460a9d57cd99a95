import type { ModelMessage } from '../../model/model.js';
import type { ToolCall } from '../api.js';

/** What an agent is doing, as it does it. `agent` is the path to a sub-agent, and empty for the main one. */
export type AgentActivity = { agent: readonly string[] } & (
  | { type: 'text'; text: string }
  | { type: 'reply'; content: string; toolCalls: readonly ToolCall[] }
  | { type: 'tool_started'; call: ToolCall }
  | { type: 'tool_finished'; call: ToolCall; content: string; isError: boolean; durationMs: number }
  | { type: 'interjection'; from: string; text: string }
  | { type: 'intervention'; description: string }
);

/** A conversation that outlives one run of the agent. */
export interface SavedConversation {
  /** What was said before this run. */
  earlier: readonly ModelMessage[];
  /** Given the whole history each time that it changes. The last call may have no result yet. */
  keep(messages: readonly ModelMessage[]): void;
}
