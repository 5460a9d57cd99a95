// What the messages of a middleware add to each model call. Only a trace shows that.

import type { HarnessOutline } from '../../harness/harness.js';
import { membersOf } from '../../harness/parts/members/members.js';
import type { Part } from '../../harness/parts/part.js';
import { estimateTextTokens } from '../../model/usage/usage.js';
import type { Trajectory } from '../../trace/trace.js';

/** By id, as a mean over the calls of these traces. */
export function tokensAddedBy(
  outline: HarnessOutline,
  parts: readonly Part[],
  traces: readonly Trajectory[],
): Map<string, number> {
  const sent = new Map<string, number>();
  let calls = 0;
  for (const { steps } of traces) {
    let later = 0;
    for (const { source, message, extra } of steps.toReversed()) {
      if (source === 'agent') later += 1;
      // A message is sent again with every later call.
      else if (extra?.middleware)
        sent.set(extra.middleware, (sent.get(extra.middleware) ?? 0) + later * estimateTextTokens(message));
    }
    calls += later;
  }
  const senders = membersOf(outline).members.filter(({ kind }) => kind === 'middleware');
  return new Map(
    parts.map(({ id, members }) => {
      const own = senders.filter(({ key }) => members.includes(key));
      const tokens = own.reduce((total, { name }) => total + (sent.get(name) ?? 0), 0);
      return [id, Math.round(tokens / (calls || 1))];
    }),
  );
}
