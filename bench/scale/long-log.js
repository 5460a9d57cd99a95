import { appendFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { eventLogPath, saveCheckpoint } from '../../dist/run/log/log.js';
import { CHECKPOINT_CHARS } from '../../dist/run/log/writer.js';

const CALLS_A_WRITE = 10_000;

function linesOf(call) {
  const tokens = { input_tokens: 20_000 + (call % 9973), cached_tokens: 18_000, output_tokens: 200 + (call % 97) };
  const usage = { ...tokens, cost_usd: tokens.input_tokens / 3e6, estimated: false };
  return [
    { type: 'call_started', call, role: 'agent', input_tokens: tokens.input_tokens },
    { type: 'usage', role: 'agent', usage, call },
  ]
    .map((event) => `${JSON.stringify({ format_version: 1, time: new Date(), ...event })}\n`)
    .join('');
}

/** Measures with as many calls in the log as real trials would make, and its checkpoint as far behind as it ever is. */
export async function withLongLog(runDir, calls, measure) {
  const log = eventLogPath(runDir);
  const { size } = statSync(log);
  const append = (from, to) => {
    for (let first = from; first < to; first += CALLS_A_WRITE) {
      const length = Math.min(CALLS_A_WRITE, to - first);
      appendFileSync(log, Array.from({ length }, (_, index) => linesOf(first + index)).join(''));
    }
  };
  const checkpointed = Math.max(0, calls - Math.floor(CHECKPOINT_CHARS / linesOf(calls).length));
  append(0, checkpointed);
  saveCheckpoint(runDir);
  append(checkpointed, calls);
  try {
    return await measure(() => rmSync(path.join(runDir, 'events.cache')));
  } finally {
    truncateSync(log, size);
  }
}
