import { sha256 } from '../../../support/files/files.js';
import { totalTokens, type Usage } from '../../../support/usage.js';
import { usageOfSteps } from '../../../trace/builder/totals.js';
import type { SessionIdentity } from '../../../trace/formats/format.js';
import type { Trajectory } from '../../../trace/trace.js';
import { allSteps } from '../../../trace/trace.js';
import { usageOfTrace } from '../../../trace/usage.js';

/** All that is kept of a session's log to find its copies: 16 bytes for each reply. */
export interface SessionFingerprint {
  session: SessionIdentity;
  isStream: boolean;
  /** A hash of each reply's id. */
  ids: Float64Array;
  /** A hash of what each reply answers and says, or 0 if its id is enough or it left no reply. */
  contents: Float64Array;
  /** What the session had cost after a reply, by the reply's hash, where its log says. */
  costs: Map<number, number>;
  /** The first reply and its time, which only a copy shares. */
  opening?: string;
  start: number;
  end: number;
  steps: number;
  usage: Usage;
  /** The tokens of its steps, which a stated total may exceed. */
  stepTokens: number;
}

export const NO_TIME = Number.MAX_SAFE_INTEGER;
/** An id as long as Anthropic's, or a UUID. Replies of different sessions may share a counter, a time or a count. */
const UNIQUE_ID = /[\w-]{24,}/;

export function fingerprintSession(trace: Trajectory, session: SessionIdentity, isStream = false): SessionFingerprint {
  const steps = allSteps(trace);
  const [ids, contents]: [number[], number[]] = [[], []];
  const costs = new Map<number, number>();
  let [prompt, opening]: [string, string?] = [''];
  for (const { source, message, tool_calls = [], timestamp, extra, metrics } of steps) {
    if (source === 'user') prompt = sha256(message);
    // A copy whose counts were set to 0 must not stand for the reply.
    if (!extra?.reply_id || (metrics && !metrics.prompt_tokens && !metrics.completion_tokens)) continue;
    // A copy that starts after a compaction lacks the prompt.
    const isCompared = source === 'agent' && (session.hasLocalIds || (prompt && !UNIQUE_ID.test(extra.reply_id)));
    ids.push(hashToNumber(extra.reply_id));
    contents.push(isCompared ? hashToNumber(JSON.stringify([prompt, message, tool_calls])) : 0);
    if (extra.cost_so_far !== undefined) costs.set(hashToNumber(extra.reply_id), extra.cost_so_far);
    if (ids.length === 1 && timestamp) opening = `${timestamp} ${ids[0]} ${contents[0]}`;
  }
  const times = trace.steps.map(({ timestamp }) => Date.parse(timestamp ?? '')).filter(Number.isFinite);
  return {
    session,
    isStream,
    ids: Float64Array.from(ids),
    contents: Float64Array.from(contents),
    costs,
    opening,
    start: times[0] ?? NO_TIME,
    end: times.at(-1) ?? NO_TIME,
    steps: steps.length,
    usage: usageOfTrace(trace),
    stepTokens: usageOfTrace(trace).estimated ? 0 : totalTokens(usageOfSteps(steps)),
  };
}

/** The 52 bits that a number holds exactly. */
export function hashToNumber(text: string): number {
  return Number.parseInt(sha256(text).slice(0, 13), 16);
}
