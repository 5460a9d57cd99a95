import type { AssistantMessage } from '../../../model/model.js';
import { sha256 } from '../../../support/files/files.js';
import { callText, isFromModel, type TranscriptEntry } from '../transcript/entries.js';
import type { AgentConversation, ReplyStep } from './conversation.js';

/** What tells apart equal replies in two conversations. */
export interface ConversationKey {
  conversationId: string;
  /** A hash of what the user said before the first reply. */
  opening: string;
  /** A hash of the system prompt. */
  prompt: string;
  hasTools: boolean;
}

/** A reply, as a place that later requests go on from. */
export interface KnownReply extends ConversationKey {
  conversation: AgentConversation;
  turn: ReplyStep;
  /** Hashes of the messages that have followed it. */
  followers: Set<string>;
}

/** The replies so far, to be found again in the history of a later request. */
export class ReplyIndex {
  readonly #byKey = new Map<string, KnownReply[]>();

  add(reply: KnownReply, { content, toolCalls }: AssistantMessage): void {
    const ofCalls = toolCalls.flatMap(({ id, name, arguments: input }) => [
      `call ${id}`,
      `tool ${name}`,
      `input ${sha256(callText(name, input))}`,
    ]);
    for (const key of [textKey(content), ...ofCalls]) appendToList(this.#byKey, key, reply);
  }

  find(entry: TranscriptEntry | undefined, { conversationId, opening }: ConversationKey): KnownReply | undefined {
    const replies = entry ? this.#with('id' in entry ? `call ${entry.id}` : textKey(entry.text)) : [];
    return (
      replies.findLast((each) => each.opening === opening) ??
      replies.findLast((each) => each.conversationId === conversationId)
    );
  }

  /**
   * The same history, with the trace's ids on its last calls and their results. Gemini may give a call no id, and
   * the agent then sends none or makes one up.
   */
  withKnownIds(entries: TranscriptEntry[], key: ConversationKey): TranscriptEntry[] {
    const end = entries.findLastIndex(isFromModel);
    const last = entries[end];
    if (last?.kind !== 'call' || this.find(last, key)) return entries;
    const alike = this.#with(`input ${sha256(last.text)}`);
    // A hook may have changed the arguments in the history, and compaction changes the opening.
    const isOwn = ({ opening }: KnownReply) => opening === key.opening;
    const reply =
      alike.findLast(isOwn) ??
      this.#with(`tool ${last.name}`).findLast(isOwn) ??
      alike.findLast(({ conversationId }) => conversationId === key.conversationId);
    if (!reply) return entries;

    const start = entries.findLastIndex((entry, index) => index < end && !isFromModel(entry));
    const unmatched = new Set(reply.turn.message.toolCalls);
    const ids = new Map<string, string>();
    return entries.map((entry, index) => {
      if (index <= start || !('id' in entry)) return entry;
      const call = entry.kind === 'call' && [...unmatched].find(({ name }) => name === entry.name);
      if (call && unmatched.delete(call)) ids.set(entry.id, call.id);
      return { ...entry, id: ids.get(entry.id) ?? entry.id };
    });
  }

  #with(key: string): KnownReply[] {
    return this.#byKey.get(key) ?? [];
  }
}

export function textKey(text: string): string {
  return sha256(text.trim());
}

export function appendToList<Value>(lists: Map<string, Value[]>, key: string, value: Value): void {
  const list = lists.get(key) ?? [];
  list.push(value);
  lists.set(key, list);
}
