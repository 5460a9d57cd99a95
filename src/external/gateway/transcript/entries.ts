import type { ModelTool } from '../../../model/model.js';
import { isRecord } from '../../../support/formats/schema.js';

/** One thing that was said. A message of several parts makes several. */
export type TranscriptEntry =
  | { kind: 'system' | 'user' | 'reply'; text: string }
  | { kind: 'call'; id: string; name: string; text: string }
  | { kind: 'result'; id: string; text: string; isError?: boolean };

/** A request, whichever protocol it came in. */
export interface Transcript {
  tools: ModelTool[];
  entries: TranscriptEntry[];
  /** The agent's own name for the conversation, if it gives one. */
  conversationId: string;
}

export const ATTACHMENT = '[attachment]';

export function isFromModel({ kind }: TranscriptEntry): boolean {
  return kind === 'reply' || kind === 'call';
}

/** The same text for the same call, in whatever order a client writes its arguments. */
export function callText(name: string, input: unknown): string {
  const sorted = (_key: string, value: unknown) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return name + JSON.stringify(input ?? {}, sorted);
}
