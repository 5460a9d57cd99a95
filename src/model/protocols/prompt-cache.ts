// Claude caches a prompt only up to a breakpoint. Proxies such as OpenRouter take those in OpenAI's protocols too.

import { sha256 } from '../../support/files/files.js';
import { asObject, asObjects, type JsonObject } from '../../support/formats/lenient-json.js';
import type { CompletionRequest, ModelSettings } from '../model.js';
import type { Workaround } from './protocol.js';

export const CACHED = { cache_control: { type: 'ephemeral' } } as const;
/** A request may have four, and one goes to the system prompt. */
export const HISTORY_BREAKPOINTS = 3;

/** Marks the system prompt of a Chat Completions request, and the places where it and the last requests ended. */
export function withChatBreakpoints<Message extends object>(messages: Message[]): Message[] {
  const roles = messages.map((message) => asObject(message).role);
  const ends = roles.flatMap((role, position) =>
    (role === 'user' || role === 'tool') && (roles[position + 1] ?? 'assistant') === 'assistant' ? position : [],
  );
  const system = roles.findIndex((role) => role !== 'system' && role !== 'developer') - 1;
  const marked = [system, ...ends.slice(-HISTORY_BREAKPOINTS)];
  return messages.map((message, position) => (marked.includes(position) ? withBreakpoint(message) : message));
}

/** Whether another program has set breakpoints of its own, to which more might be too many. */
export function hasBreakpoints(body: JsonObject): boolean {
  const items = [body.tools, body.messages, body.input].flatMap(asObjects);
  return [body, ...items, ...items.flatMap(({ content }) => asObjects(content))].some((part) => part.cache_control);
}

export const WITHOUT_BREAKPOINTS = {
  errorPattern: /cache_control|content\b.{0,60}(must|should) be a (valid )?string/i,
  apply<Body extends object>(body: Body): Body {
    const { cache_control, ...rest } = asObject(body);
    const messages = rest.messages && { messages: asObjects(rest.messages).map(withoutBreakpoint) };
    return { ...rest, ...asObject(messages) } as Body;
  },
  appliesToProxied: true,
} satisfies Workaround<object>;

function withBreakpoint<Message extends object>(message: Message): Message {
  const { content } = asObject(message);
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : asObjects(content);
  // An empty text may not be marked.
  const last = parts.findLastIndex(({ text }) => typeof text === 'string' && /\S/.test(text));
  return last < 0 ? message : { ...message, content: parts.with(last, { ...parts[last], ...CACHED }) };
}

function withoutBreakpoint(message: JsonObject): JsonObject {
  const marked = asObjects(message.content);
  if (!marked.some((part) => part.cache_control)) return message;
  const parts = marked.map(({ cache_control, ...part }) => part);
  return { ...message, content: parts.length === 1 && parts[0]?.type === 'text' ? parts[0].text : parts };
}

/**
 * The same throughout a conversation. OpenAI routes by the start of the prompt, which all trials of a harness share,
 * and spills a busy route over to machines that lack the cache.
 */
export function promptCacheKey({ system, messages }: CompletionRequest, settings: ModelSettings): string | undefined {
  return settings.sendsCacheKey ? sha256(`${system}\n${messages[0]?.content}`).slice(0, 32) : undefined;
}
