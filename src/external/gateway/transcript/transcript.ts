// Reads an agent's request, in any protocol that the gateway serves, as one list of entries.

import { textOfParts } from '../../../model/content-text.js';
import type { CompletionRequest, ModelMessage, ModelTool } from '../../../model/model.js';
import { toolCallOfItem } from '../../../model/protocols/responses-reader.js';
import { argumentsText } from '../../../model/protocols/tool-calls.js';
import { estimateInputTokens, TOKENS_PER_IMAGE } from '../../../model/usage/usage.js';
import { asObject, asObjects, type JsonObject, stringOrEmpty } from '../../../support/formats/lenient-json.js';
import { readCodexOutput } from '../../../trace/formats/codex.js';
import type { GatewayApi } from '../routes.js';
import { ATTACHMENT, type Transcript, type TranscriptEntry } from './entries.js';
import { geminiTranscript } from './gemini.js';

export const COMPACTION: TranscriptEntry = {
  kind: 'system',
  text: '[The agent has the provider compact its history.]',
};
/** Claude Code puts this in the system prompt for the provider, and changes it with each request. */
const BILLING_LINE = /^x-anthropic-billing-header:.*\n?/;

export function transcriptOf(api: GatewayApi, body: JsonObject, headers: JsonObject): Transcript {
  if (api === 'gemini') return geminiTranscript(body);
  const history = api === 'responses' ? body.input : body.messages;
  const items = typeof history === 'string' ? [{ role: 'user', content: history }] : asObjects(history);
  const system = { role: 'system', content: body.system ?? body.instructions };
  return {
    tools: [body, ...items].flatMap(({ tools }) => toolsOf(tools)),
    entries: [system, ...items].flatMap(entriesOf),
    conversationId: stringOrEmpty(headers['thread-id'] ?? headers['x-claude-code-agent-id']),
  };
}

/** The text alone, which is enough to estimate from, and for a model that no server runs. */
export function asModelRequest({ tools, entries }: Transcript): CompletionRequest {
  const system = entries.flatMap(({ kind, text }) => (kind === 'system' ? text : [])).join('\n\n');
  const messages = entries.flatMap((entry): ModelMessage[] => {
    const content = entry.text;
    if (entry.kind === 'system') return [];
    if (entry.kind === 'result') return [{ role: 'tool', toolCallId: entry.id, content }];
    return [entry.kind === 'user' ? { role: 'user', content } : { role: 'assistant', content, toolCalls: [] }];
  });
  return { system, messages, tools };
}

export function estimateInput(transcript: Transcript): number {
  const attachments = transcript.entries.filter(({ text }) => text.includes(ATTACHMENT)).length;
  return estimateInputTokens(asModelRequest(transcript)) + attachments * TOKENS_PER_IMAGE;
}

/** The tokens that the server is bound to count. None, when the request asks it to drop some of the history. */
export function promptTokens(transcript: Transcript, body: JsonObject): number {
  const edits = asObjects(asObject(body.context_management).edits);
  if (body.truncation === 'auto' || edits.some(({ type }) => !stringOrEmpty(type).startsWith('clear_thinking')))
    return 0;
  const tools = body.contents ? transcript.tools : toolsOf(loadedAtOnce(body.tools));
  return estimateInputTokens({ ...asModelRequest(transcript), tools });
}

/** A server leaves out of the prompt the tools that are to be found by a search. */
function loadedAtOnce(tools: unknown): JsonObject[] {
  return asObjects(tools)
    .filter((tool) => !tool.defer_loading)
    .map((tool) => (tool.tools ? { ...tool, tools: loadedAtOnce(tool.tools) } : tool));
}

function toolsOf(tools: unknown): ModelTool[] {
  return asObjects(tools).flatMap((tool) => {
    if (tool.tools) return toolsOf(tool.tools);
    const { name, description, parameters, input_schema } = asObject(tool.function ?? tool.custom ?? tool);
    const inputSchema = asObject(parameters ?? input_schema);
    return { name: stringOrEmpty(name ?? tool.type), description: stringOrEmpty(description), inputSchema };
  });
}

function entriesOf(item: JsonObject): TranscriptEntry[] {
  const call = toolCallOfItem(item);
  if (call) return [{ kind: 'call', id: call.id, name: call.name, text: call.name + call.arguments }];
  if (stringOrEmpty(item.type).endsWith('_output')) {
    const found = item.tools && toolsOf(item.tools).map(({ name }) => `${name}\n`);
    const result = resultOf(item.call_id ?? item.id, item.output ?? found);
    return [{ ...result, isError: item.status === 'failed' || readCodexOutput(result.text).extra?.is_error }];
  }
  if (item.role === 'tool') return [resultOf(item.tool_call_id, item.content)];
  if (item.type === 'compaction_trigger') return [COMPACTION];
  if (item.type === 'reasoning') return [];
  const kind =
    item.role === 'assistant' ? 'reply' : item.role === 'system' || item.role === 'developer' ? 'system' : 'user';
  const parts = typeof item.content === 'string' ? [{ text: item.content }] : asObjects(item.content);
  return [...parts, ...asObjects(item.tool_calls)].flatMap((part): TranscriptEntry[] => {
    if (part.type === 'tool_result') return [resultOf(part.tool_use_id, part.content, part.is_error === true)];
    if (part.type === 'tool_use' || part.function || part.custom) {
      const { name, input, arguments: sent = input } = asObject(part.function ?? part.custom ?? part);
      return [
        {
          kind: 'call',
          id: stringOrEmpty(part.id),
          name: stringOrEmpty(name),
          text: stringOrEmpty(name) + argumentsText(sent),
        },
      ];
    }
    const text = textOfPart(part).replace(BILLING_LINE, '');
    return text.trim() ? [{ kind, text }] : [];
  });
}

function resultOf(id: unknown, content: unknown, isError?: boolean) {
  const parts = asObjects(content);
  const text =
    parts.length > 0
      ? parts.map((part) => textOfPart(part) || ('text' in part ? '' : JSON.stringify(part))).join('\n')
      : textOfParts(content) || textOfPart(asObject(content));
  return { kind: 'result' as const, id: stringOrEmpty(id), text, isError };
}

function textOfPart(part: JsonObject): string {
  return /image|screenshot|document|file|audio|video/.test(stringOrEmpty(part.type)) ? ATTACHMENT : textOfParts([part]);
}
