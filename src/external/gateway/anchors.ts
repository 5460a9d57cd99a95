import type { AssistantMessage } from '../../model/model.js';
import { sha256 } from '../../support/files.js';
import { callText, type Entry, isModels } from './entries.js';
import type { Thread, Turn } from './thread.js';

/** What tells apart equal replies in two conversations. */
export interface Origin {
  lane: string;
  /** A hash of what the user said before the first reply. */
  opening: string;
  /** A hash of the system prompt. */
  prompt: string;
  hasTools: boolean;
}

/** A reply, as a place that later requests go on from. */
export interface Anchor extends Origin {
  thread: Thread;
  turn: Turn;
  /** Hashes of the messages that have followed it. */
  followers: Set<string>;
}

/** The replies so far, to be found again in the history of a later request. */
export class Anchors {
  readonly #byKey = new Map<string, Anchor[]>();

  add(anchor: Anchor, { content, toolCalls }: AssistantMessage): void {
    const ofCalls = toolCalls.flatMap(({ id, name, arguments: input }) => [
      `call ${id}`,
      `tool ${name}`,
      `input ${sha256(callText(name, input))}`,
    ]);
    for (const key of [textKey(content), ...ofCalls]) append(this.#byKey, key, anchor);
  }

  find(entry: Entry | undefined, { lane, opening }: Origin): Anchor | undefined {
    const anchors = entry ? this.#with('id' in entry ? `call ${entry.id}` : textKey(entry.text)) : [];
    return anchors.findLast((each) => each.opening === opening) ?? anchors.findLast((each) => each.lane === lane);
  }

  /**
   * The same history, with the trace's ids on its last calls and their results. Gemini may give a call no id, and
   * the agent then sends none or makes one up.
   */
  withKnownIds(entries: Entry[], origin: Origin): Entry[] {
    const end = entries.findLastIndex(isModels);
    const last = entries[end];
    if (last?.kind !== 'call' || this.find(last, origin)) return entries;
    const alike = this.#with(`input ${sha256(last.text)}`);
    // A hook may have changed the arguments in the history, and compaction changes the opening.
    const isOwn = ({ opening }: Anchor) => opening === origin.opening;
    const anchor =
      alike.findLast(isOwn) ??
      this.#with(`tool ${last.name}`).findLast(isOwn) ??
      alike.findLast(({ lane }) => lane === origin.lane);
    if (!anchor) return entries;

    const start = entries.findLastIndex((entry, index) => index < end && !isModels(entry));
    const unmatched = new Set(anchor.turn.message.toolCalls);
    const ids = new Map<string, string>();
    return entries.map((entry, index) => {
      if (index <= start || !('id' in entry)) return entry;
      const call = entry.kind === 'call' && [...unmatched].find(({ name }) => name === entry.name);
      if (call && unmatched.delete(call)) ids.set(entry.id, call.id);
      return { ...entry, id: ids.get(entry.id) ?? entry.id };
    });
  }

  #with(key: string): Anchor[] {
    return this.#byKey.get(key) ?? [];
  }
}

export function textKey(text: string): string {
  return sha256(text.trim());
}

export function append<Value>(lists: Map<string, Value[]>, key: string, value: Value): void {
  const list = lists.get(key) ?? [];
  list.push(value);
  lists.set(key, list);
}
