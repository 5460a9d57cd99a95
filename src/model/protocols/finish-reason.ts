// Why a reply ended. Proxies pass one vendor's reasons on in another's protocol, so all protocols share the words.

import type { ModelReply } from '../model.js';
import { ConnectionError, WindowFullError } from '../transport/errors.js';

export interface FinishReason {
  means: 'end' | 'calls' | 'length' | 'refused' | 'unknown';
  /** As the server sent it. Empty if it sent none. */
  text: string;
}

/** `why` may quote the server. */
export type ReplyStop =
  { kind: 'end' | 'length' } | { kind: Exclude<ModelReply['stop'], 'end' | 'length'>; why: string };

const REFUSED = /content.?filter|refus|safety|prohibited|blocklist|recitation|spii|sensitive|guardrail|toxic|moderat/i;
const MALFORMED = /malformed|unexpected_tool_call|too_many_tool_calls|missing_thought_signature|pause_turn/i;
const BROKEN_OFF = /^(error|network_error|abort(ed)?|cancell?ed|insufficient_system_resource|(server_)?timeout)$/i;
const WINDOW_FULL = /context.?(window|length)/i;
const LENGTH = /length|max.?(output.?|new.?)?tokens|token.?limit/i;
const CALLS = /^(tool|function).?(calls?|use)$/i;
const END =
  /^(finish_reason_)?((matched_)?stop(ped|.?(sequence|word|token|string)s?)?|eo[gst](.?(token|found))?|end(ed|.?(of.?)?(turn|text|sequence))?|completed?|finish(ed)?|done|success|normal)$/i;

/** Whether a vendor's own reason says more than the `stop` or `error` that a proxy made of it. */
export function isMoreSpecificReason(reason: string): boolean {
  return REFUSED.test(reason) || MALFORMED.test(reason);
}

/** A whole reply may come with no reason. Throws an `AttemptError` for one that reports the server's failure. */
export function readFinishReason(sent: unknown, hasAnswer: boolean): FinishReason {
  if (!sent) return { means: 'end', text: '' };
  if (typeof sent !== 'string') return { means: 'unknown', text: JSON.stringify(sent) };
  const text = sent.trim();
  if (BROKEN_OFF.test(text)) throw new ConnectionError(`the server broke off the reply (${text})`);
  if (WINDOW_FULL.test(text)) {
    if (hasAnswer) return { means: 'length', text };
    throw new WindowFullError();
  }
  if (REFUSED.test(text)) return { means: 'refused', text };
  if (LENGTH.test(text)) return { means: 'length', text };
  if (CALLS.test(text)) return { means: 'calls', text };
  return { means: END.test(text) ? 'end' : 'unknown', text };
}

/** An agent ends its work with a reply that calls no tool, so only words and a known reason may pass for that. */
export function replyStopOf(
  reason: FinishReason,
  { hasText, hasCalls, refusal }: { hasText: boolean; hasCalls: boolean; refusal: string },
  expectsReason = false,
): ReplyStop {
  const { means, text } = reason;
  if (means === 'refused' || (refusal && !hasCalls))
    return { kind: 'refused', why: refusal || `the finish reason was ${text}` };
  if (means === 'length') return { kind: 'length' };
  if (hasCalls) return { kind: 'end' };
  if (means === 'calls') return { kind: 'unfinished', why: `the finish reason was ${text}, but no tool was called` };
  if (means === 'unknown') return { kind: 'unfinished', why: `the finish reason was ${text}` };
  if (!text && expectsReason) return { kind: 'unfinished', why: 'the finish reason was missing' };
  return hasText ? { kind: 'end' } : { kind: 'unfinished', why: 'the reply was empty' };
}
