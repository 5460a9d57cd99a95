import { mapStrings, stringOf } from '../../model/json.js';
import type { AssistantMessage, ModelToolCall } from '../../model/model.js';
import { sha256 } from '../../support/files.js';
import { slugOf } from '../../support/slug.js';
import { clip } from '../../support/text.js';
import { addUsage, NO_USAGE, sumUsage, type Usage } from '../../support/usage.js';
import type { Recorder } from '../../trace/recorder.js';
import { Anchors, append, type Origin, textKey } from './anchors.js';
import { type Entry, isModels, type Transcript } from './entries.js';
import { Thread, type Turn } from './thread.js';

const LONGEST_TEXT = 200_000;
/** Once a trace holds this much text, only the ends of each further one are kept. */
const MOST_CHARS = 16_000_000;
const SHORT_TEXT = 500;
const MOST_NEW_MESSAGES = 200;

/** One call's part in the trace. */
export interface Exchange {
  spend(usage: Usage): void;
  replied(message: AssistantMessage): void;
}

interface Delegator {
  turn: Turn;
  call: ModelToolCall;
}

/**
 * Sorts an agent's requests into conversations. A request goes on from the last reply in its history, so only what
 * follows that reply is new. Which conversation is the main one is known only at the end, when the trace is written.
 */
export class Traffic {
  readonly #anchors = new Anchors();
  /** The conversations that no call started. */
  readonly #roots = new Set<Thread>();
  /** The same, by their tools and by their system prompts. */
  readonly #byRole = new Map<string, Thread>();
  /** Those of them that ask about another conversation. */
  readonly #sideCalls = new Set<Thread | undefined>();
  readonly #byLane = new Map<string, Thread>();
  readonly #byOpening = new Map<string, Thread>();
  /** The calls that may yet turn out to have started a sub-agent, by each text that they were given. */
  readonly #briefs = new Map<string, Delegator[]>();
  readonly #spawns: Delegator[] = [];
  readonly #claimed = new Set<ModelToolCall>();
  #chars = 0;

  begin(transcript: Transcript): Exchange {
    const { tools, lane } = transcript;
    const firstReply = transcript.entries.findIndex(isModels);
    const head = firstReply < 0 ? transcript.entries : transcript.entries.slice(0, firstReply);
    const opening = sha256(JSON.stringify([lane, head.filter(({ kind }) => kind === 'user')]));
    const origin = { lane, opening, prompt: sha256(JSON.stringify(promptOf(transcript))), hasTools: tools.length > 0 };
    const entries = this.#anchors.withKnownIds(transcript.entries, origin);
    const lastReply = entries.findLastIndex(isModels);
    this.#addResults(entries, origin);

    const found = this.#anchors.find(entries[lastReply], origin);
    const isOtherRole = found && found.hasTools !== origin.hasTools && found.prompt !== origin.prompt;
    const followsSideCall = this.#sideCalls.has(found?.thread ?? this.#rootLike(transcript));
    if (!origin.hasTools && lastReply >= 0 && (isOtherRole || followsSideCall))
      return this.#beginSideCall(transcript, entries.slice(lastReply), origin);
    // After compaction, the work may go on from a side call's summary.
    const anchor = isOtherRole && this.#rootLike(transcript) ? undefined : found;
    const thread = anchor?.thread ?? this.#byLane.get(lane) ?? this.#threadFor(transcript, opening);
    const isNew = thread.steps.length === 0;
    if (lane) this.#byLane.set(lane, thread);
    if (this.#roots.has(thread)) for (const role of rolesOf(transcript)) this.#byRole.set(role, thread);
    this.#byOpening.set(opening, thread);
    thread.hasHistory ||= lastReply >= 0;
    if (tools.length > thread.tools.length) thread.tools = this.#kept(tools);

    this.#addMessages(thread, head, thread.heard);
    if (anchor) this.#addMessages(thread, entries.slice(lastReply), anchor.followers);
    // With no known reply to go by, the length of the history stands for the place in it.
    else if (lastReply >= 0)
      this.#addMessages(thread, entries.slice(isNew ? firstReply : lastReply), thread.heard, `${lastReply}`);
    // An agent that sends no history may put the same question twice.
    else if (thread.steps.at(-1)?.source === 'agent') this.#addMessages(thread, head.slice(-1), new Set());
    return this.#exchange(thread, origin);
  }

  /** A question about a conversation, such as whether it loops. The history that it quotes is left out. */
  #beginSideCall(transcript: Transcript, question: Entry[], origin: Origin): Exchange {
    const thread = this.#rootLike(transcript) ?? new Thread();
    this.#roots.add(thread);
    this.#sideCalls.add(thread);
    for (const role of rolesOf(transcript)) this.#byRole.set(role, thread);
    this.#addMessages(thread, promptOf(transcript), thread.heard);
    this.#addMessages(thread, question, new Set());
    return this.#exchange(thread, origin);
  }

  #exchange(thread: Thread, origin: Origin): Exchange {
    return {
      spend: (usage) => {
        thread.unassigned = addUsage(thread.unassigned, usage);
      },
      replied: (message) => this.#addTurn(thread, message, origin),
    };
  }

  writeTo(recorder: Recorder): void {
    const roots = [...this.#roots];
    const isOneLine = roots.every(({ tools, hasHistory }) => tools.length === 0 && !hasHistory);
    const ranked = roots.toSorted((a, b) => b.tools.length - a.tools.length || b.turns.length - a.turns.length);
    const [main, ...others] = isOneLine ? [merged(roots)] : ranked;
    main?.writeTo(recorder);
    for (const thread of others) thread.writeTo(recorder.subAgent('side-call', ''));
  }

  /** For a request that holds no known reply: a sub-agent's first, one after compaction, or a side call. */
  #threadFor(transcript: Transcript, opening: string): Thread {
    const delegator = this.#delegatorOf(transcript);
    if (delegator) {
      const { turn, call } = delegator;
      const thread = new Thread();
      const { subagent_type, agent_type, agent_name } = call.arguments;
      const name = stringOf(subagent_type ?? agent_type ?? agent_name) || 'sub-agent';
      this.#claimed.add(call);
      turn.delegations.push({ callId: call.id, name: slugOf(name.toLowerCase()), thread });
      return thread;
    }
    const known = this.#byOpening.get(opening);
    if (known && !this.#roots.has(known)) return known;
    const thread = this.#rootLike(transcript) ?? new Thread();
    this.#roots.add(thread);
    return thread;
  }

  #rootLike(transcript: Transcript): Thread | undefined {
    return rolesOf(transcript).flatMap((role) => this.#byRole.get(role) ?? [])[0];
  }

  #delegatorOf({ entries, tools, lane }: Transcript): Delegator | undefined {
    if (!lane && entries.some(isModels)) return undefined;
    const asked = entries.filter(({ kind }) => kind === 'user').reverse();
    const briefed = asked.flatMap(({ text }) => this.#briefs.get(textKey(text)) ?? []);
    // Gemini CLI puts the brief inside words of the sub-agent's own.
    const quoted = this.#spawns.filter(({ turn, call }) => {
      const brief = stringOf(call.arguments.prompt).trim();
      const isRunning = !turn.results.some(({ id }) => id === call.id);
      return brief && isRunning && tools.length > 0 && asked.at(0)?.text.includes(brief);
    });
    // Codex may encrypt the brief, but names each sub-agent's conversation.
    return [...briefed, ...quoted.sort(byLongestBrief), ...(lane ? this.#spawns : [])].find(
      ({ call }) => !this.#claimed.has(call),
    );
  }

  #addResults(entries: Entry[], origin: Origin): void {
    const results = new Map<string, Extract<Entry, { kind: 'result' }>>();
    for (const entry of entries) {
      // Some servers give every call the same id, and Codex may give one call several results.
      if (entry.kind === 'call') results.delete(entry.id);
      if (entry.kind !== 'result') continue;
      const earlier = results.get(entry.id);
      results.set(entry.id, earlier ? { ...entry, text: `${earlier.text}\n${entry.text}` } : entry);
    }
    for (const result of results.values()) {
      const turn = this.#anchors.find(result, origin)?.turn;
      if (!turn || turn.results.some(({ id }) => id === result.id)) continue;
      // Only the time until the next request can be seen, so the calls of one reply share it.
      const durationMs = Math.round((Date.now() - turn.at) / turn.message.toolCalls.length);
      turn.results.push({ id: result.id, text: this.#kept(result.text), isError: result.isError, durationMs });
    }
  }

  #addMessages(thread: Thread, entries: Entry[], heard: Set<string>, place = ''): void {
    const at = Date.now();
    let last: { source: string; text: string } | undefined;
    for (const entry of entries.slice(-MOST_NEW_MESSAGES)) {
      const { kind: source, text } = entry;
      if (source !== 'system' && source !== 'user') continue;
      const hash = place + sha256(source + text);
      if (heard.has(hash)) continue;
      heard.add(hash);
      if (source === 'system' && last?.source === source) last.text += `\n\n${this.#kept(text)}`;
      else {
        const said = { source, text: this.#kept(text), at };
        thread.steps.push(said);
        last = said;
      }
    }
  }

  #addTurn(thread: Thread, message: AssistantMessage, origin: Origin): void {
    const usage = thread.unassigned;
    thread.unassigned = NO_USAGE;
    const turn: Turn = {
      source: 'agent',
      message: this.#kept(message),
      at: Date.now(),
      usage,
      results: [],
      delegations: [],
    };
    thread.steps.push(turn);
    this.#anchors.add({ thread, turn, ...origin, followers: new Set() }, message);
    for (const call of turn.message.toolCalls) {
      if (/^(spawn_agent|invoke_agent|Agent|Task|task)$/.test(call.name)) this.#spawns.push({ turn, call });
      for (const value of Object.values(call.arguments))
        if (typeof value === 'string') append(this.#briefs, textKey(value), { turn, call });
    }
  }

  /** A copy that is short enough to keep. */
  #kept<T>(value: T): T {
    return mapStrings(value, (text) => {
      const limit = this.#chars < MOST_CHARS ? LONGEST_TEXT : SHORT_TEXT;
      this.#chars += Math.min(text.length, limit);
      // A slice would keep the whole of its source alive.
      return text.length > limit ? structuredClone(clip(text, limit)) : text;
    });
  }
}

/** One brief may be part of another. */
function byLongestBrief(a: Delegator, b: Delegator): number {
  return stringOf(b.call.arguments.prompt).length - stringOf(a.call.arguments.prompt).length;
}

function promptOf({ entries }: Transcript): Entry[] {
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
function merged(threads: Thread[]): Thread {
  const all = new Thread();
  for (const step of threads.flatMap(({ steps }) => steps).sort((a, b) => a.at - b.at)) all.steps.push(step);
  all.unassigned = sumUsage(threads.map(({ unassigned }) => unassigned));
  return all;
}
