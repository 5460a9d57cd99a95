// Rebuilds an external agent's trace from its requests.
// A tool's result is read from the next request, so one that the agent never sends is missing.

import type { AssistantMessage, ModelToolCall } from '../../../model/model.js';
import { sha256 } from '../../../support/files/files.js';
import { slugOf } from '../../../support/files/slug.js';
import { mapStrings, stringOrEmpty } from '../../../support/formats/lenient-json.js';
import { clip } from '../../../support/text/text.js';
import { addUsage, NO_USAGE, sumUsage, type Usage } from '../../../support/usage.js';
import type { Recorder } from '../../../trace/recorder.js';
import { isFromModel, type Transcript, type TranscriptEntry } from '../transcript/entries.js';
import { AgentConversation, type ReplyStep } from './conversation.js';
import { appendToList, type ConversationKey, ReplyIndex, textKey } from './reply-index.js';

const MAX_TEXT_LENGTH = 200_000;
/** Once a trace holds this much text, only the ends of each further one are kept. */
const MAX_CHARS = 16_000_000;
const SHORT_TEXT = 500;
const MAX_NEW_MESSAGES = 200;

/** One call's part in the trace. */
export interface TracedCall {
  spend(usage: Usage): void;
  replied(message: AssistantMessage): void;
}

interface Delegator {
  turn: ReplyStep;
  call: ModelToolCall;
}

/**
 * Sorts an agent's requests into conversations. A request goes on from the last reply in its history, so only what
 * follows that reply is new. Which conversation is the main one is known only at the end, when the trace is written.
 */
export class ConversationTracker {
  readonly #replies = new ReplyIndex();
  /** The conversations that no call started. */
  readonly #roots = new Set<AgentConversation>();
  /** The same, by their tools and by their system prompts. */
  readonly #byRole = new Map<string, AgentConversation>();
  /** Those of them that ask about another conversation. */
  readonly #sideCalls = new Set<AgentConversation | undefined>();
  readonly #byId = new Map<string, AgentConversation>();
  readonly #byOpening = new Map<string, AgentConversation>();
  /** The calls that may yet turn out to have started a sub-agent, by each text that they were given. */
  readonly #callsByArgument = new Map<string, Delegator[]>();
  readonly #spawns: Delegator[] = [];
  readonly #claimed = new Set<ModelToolCall>();
  #chars = 0;

  begin(transcript: Transcript): TracedCall {
    const { tools, conversationId } = transcript;
    const firstReply = transcript.entries.findIndex(isFromModel);
    const head = firstReply < 0 ? transcript.entries : transcript.entries.slice(0, firstReply);
    const opening = sha256(JSON.stringify([conversationId, head.filter(({ kind }) => kind === 'user')]));
    const key = {
      conversationId,
      opening,
      prompt: sha256(JSON.stringify(promptOf(transcript))),
      hasTools: tools.length > 0,
    };
    const entries = this.#replies.withKnownIds(transcript.entries, key);
    const lastReply = entries.findLastIndex(isFromModel);
    this.#addResults(entries, key);

    const found = this.#replies.find(entries[lastReply], key);
    const isOtherRole = found && found.hasTools !== key.hasTools && found.prompt !== key.prompt;
    const followsSideCall = this.#sideCalls.has(found?.conversation ?? this.#rootLike(transcript));
    if (!key.hasTools && lastReply >= 0 && (isOtherRole || followsSideCall))
      return this.#beginSideCall(transcript, entries.slice(lastReply), key);
    // After compaction, the work may go on from a side call's summary.
    const knownReply = isOtherRole && this.#rootLike(transcript) ? undefined : found;
    const conversation =
      knownReply?.conversation ?? this.#byId.get(conversationId) ?? this.#conversationFor(transcript, opening);
    const isNew = conversation.steps.length === 0;
    if (conversationId) this.#byId.set(conversationId, conversation);
    if (this.#roots.has(conversation)) for (const role of rolesOf(transcript)) this.#byRole.set(role, conversation);
    this.#byOpening.set(opening, conversation);
    conversation.hasHistory ||= lastReply >= 0;
    if (tools.length > conversation.tools.length) conversation.tools = this.#clipped(tools);

    this.#addMessages(conversation, head, conversation.seenMessages);
    if (knownReply) this.#addMessages(conversation, entries.slice(lastReply), knownReply.followers);
    // With no known reply to go by, the length of the history stands for the place in it.
    else if (lastReply >= 0)
      this.#addMessages(
        conversation,
        entries.slice(isNew ? firstReply : lastReply),
        conversation.seenMessages,
        `${lastReply}`,
      );
    // An agent that sends no history may put the same question twice.
    else if (conversation.steps.at(-1)?.source === 'agent') this.#addMessages(conversation, head.slice(-1), new Set());
    return this.#tracedCall(conversation, key);
  }

  /** A question about a conversation, such as whether it loops. The history that it quotes is left out. */
  #beginSideCall(transcript: Transcript, question: TranscriptEntry[], key: ConversationKey): TracedCall {
    const conversation = this.#rootLike(transcript) ?? new AgentConversation();
    this.#roots.add(conversation);
    this.#sideCalls.add(conversation);
    for (const role of rolesOf(transcript)) this.#byRole.set(role, conversation);
    this.#addMessages(conversation, promptOf(transcript), conversation.seenMessages);
    this.#addMessages(conversation, question, new Set());
    return this.#tracedCall(conversation, key);
  }

  #tracedCall(conversation: AgentConversation, key: ConversationKey): TracedCall {
    return {
      spend: (usage) => {
        conversation.unassignedUsage = addUsage(conversation.unassignedUsage, usage);
      },
      replied: (message) => this.#addTurn(conversation, message, key),
    };
  }

  writeTo(recorder: Recorder): void {
    const roots = [...this.#roots];
    const isOneLine = roots.every(({ tools, hasHistory }) => tools.length === 0 && !hasHistory);
    const ranked = roots.toSorted((a, b) => b.tools.length - a.tools.length || b.turns.length - a.turns.length);
    const [main, ...others] = isOneLine ? [merged(roots)] : ranked;
    main?.writeTo(recorder);
    for (const conversation of others) conversation.writeTo(recorder.subAgent('side-call', ''));
  }

  /** For a request that holds no known reply: a sub-agent's first, one after compaction, or a side call. */
  #conversationFor(transcript: Transcript, opening: string): AgentConversation {
    const delegator = this.#delegatorOf(transcript);
    if (delegator) {
      const { turn, call } = delegator;
      const conversation = new AgentConversation();
      const { subagent_type, agent_type, agent_name } = call.arguments;
      const name = stringOrEmpty(subagent_type ?? agent_type ?? agent_name) || 'sub-agent';
      this.#claimed.add(call);
      turn.delegations.push({ callId: call.id, name: slugOf(name.toLowerCase()), conversation });
      return conversation;
    }
    const known = this.#byOpening.get(opening);
    if (known && !this.#roots.has(known)) return known;
    const conversation = this.#rootLike(transcript) ?? new AgentConversation();
    this.#roots.add(conversation);
    return conversation;
  }

  #rootLike(transcript: Transcript): AgentConversation | undefined {
    return rolesOf(transcript).flatMap((role) => this.#byRole.get(role) ?? [])[0];
  }

  #delegatorOf({ entries, tools, conversationId }: Transcript): Delegator | undefined {
    if (!conversationId && entries.some(isFromModel)) return undefined;
    const asked = entries.filter(({ kind }) => kind === 'user').reverse();
    const givenThisText = asked.flatMap(({ text }) => this.#callsByArgument.get(textKey(text)) ?? []);
    // Gemini CLI puts the prompt inside words of the sub-agent's own.
    const quoted = this.#spawns.filter(({ turn, call }) => {
      const prompt = stringOrEmpty(call.arguments.prompt).trim();
      const isRunning = !turn.results.some(({ id }) => id === call.id);
      return prompt && isRunning && tools.length > 0 && asked.at(0)?.text.includes(prompt);
    });
    // Codex may encrypt the prompt, but names each sub-agent's conversation.
    return [...givenThisText, ...quoted.sort(byLongestPrompt), ...(conversationId ? this.#spawns : [])].find(
      ({ call }) => !this.#claimed.has(call),
    );
  }

  #addResults(entries: TranscriptEntry[], key: ConversationKey): void {
    const results = new Map<string, Extract<TranscriptEntry, { kind: 'result' }>>();
    for (const entry of entries) {
      // Some servers give every call the same id, and Codex may give one call several results.
      if (entry.kind === 'call') results.delete(entry.id);
      if (entry.kind !== 'result') continue;
      const earlier = results.get(entry.id);
      results.set(entry.id, earlier ? { ...entry, text: `${earlier.text}\n${entry.text}` } : entry);
    }
    for (const result of results.values()) {
      const turn = this.#replies.find(result, key)?.turn;
      if (!turn || turn.results.some(({ id }) => id === result.id)) continue;
      // Only the time until the next request can be seen, so the calls of one reply share it.
      const durationMs = Math.round((Date.now() - turn.at) / turn.message.toolCalls.length);
      turn.results.push({ id: result.id, text: this.#clipped(result.text), isError: result.isError, durationMs });
    }
  }

  #addMessages(conversation: AgentConversation, entries: TranscriptEntry[], seen: Set<string>, place = ''): void {
    const at = Date.now();
    let last: { source: string; text: string } | undefined;
    for (const entry of entries.slice(-MAX_NEW_MESSAGES)) {
      const { kind: source, text } = entry;
      if (source !== 'system' && source !== 'user') continue;
      const hash = place + sha256(source + text);
      if (seen.has(hash)) continue;
      seen.add(hash);
      if (source === 'system' && last?.source === source) last.text += `\n\n${this.#clipped(text)}`;
      else {
        const step = { source, text: this.#clipped(text), at };
        conversation.steps.push(step);
        last = step;
      }
    }
  }

  #addTurn(conversation: AgentConversation, message: AssistantMessage, key: ConversationKey): void {
    const usage = conversation.unassignedUsage;
    conversation.unassignedUsage = NO_USAGE;
    const turn: ReplyStep = {
      source: 'agent',
      message: this.#clipped(message),
      at: Date.now(),
      usage,
      results: [],
      delegations: [],
    };
    conversation.steps.push(turn);
    this.#replies.add({ conversation, turn, ...key, followers: new Set() }, message);
    for (const call of turn.message.toolCalls) {
      if (/^(spawn_agent|invoke_agent|Agent|Task|task)$/.test(call.name)) this.#spawns.push({ turn, call });
      for (const value of Object.values(call.arguments))
        if (typeof value === 'string') appendToList(this.#callsByArgument, textKey(value), { turn, call });
    }
  }

  /** A copy that is short enough to keep. */
  #clipped<T>(value: T): T {
    return mapStrings(value, (text) => {
      const limit = this.#chars < MAX_CHARS ? MAX_TEXT_LENGTH : SHORT_TEXT;
      this.#chars += Math.min(text.length, limit);
      // A slice would keep the whole of its source alive.
      return text.length > limit ? structuredClone(clip(text, limit)) : text;
    });
  }
}

/** One prompt may be part of another. */
function byLongestPrompt(a: Delegator, b: Delegator): number {
  return stringOrEmpty(b.call.arguments.prompt).length - stringOrEmpty(a.call.arguments.prompt).length;
}

function promptOf({ entries }: Transcript): TranscriptEntry[] {
  const end = entries.findIndex(({ kind }) => kind !== 'system');
  return entries.slice(0, end < 0 ? undefined : end);
}

/** Either may change as an agent works: it loads tools, or has the time in its prompt. */
function rolesOf(transcript: Transcript): string[] {
  const { tools } = transcript;
  const byPrompt = [tools.length > 0, promptOf(transcript)];
  const roles = tools.length > 0 ? [tools.map(({ name }) => name), byPrompt] : [byPrompt];
  return roles.map((role) => sha256(JSON.stringify(role)));
}

/** An agent that never sends a history has one line of work, however its prompts differ. */
function merged(conversations: AgentConversation[]): AgentConversation {
  const all = new AgentConversation();
  for (const step of conversations.flatMap(({ steps }) => steps).sort((a, b) => a.at - b.at)) all.steps.push(step);
  all.unassignedUsage = sumUsage(conversations.map(({ unassignedUsage }) => unassignedUsage));
  return all;
}
