import { totalTokens, type Usage } from '../../../support/usage.js';
import { NO_TIME, type SessionFingerprint } from './fingerprint.js';

export interface CopiedReplies {
  /** The replies that another log counts, as `markCopies` takes them. */
  ids: Set<number>;
  /** What the session had cost by the last of those, if any log says. */
  cost?: number;
  /** The totals of an earlier run of its session, which its own go on from. */
  carried?: Usage;
  /** The log has nothing of its own. */
  isDuplicate: boolean;
}

/** Gives each reply to one of the logs that hold it: the original, as far as that can be told. */
export function findCopies<Log extends SessionFingerprint>(logs: readonly Log[]): Map<Log, CopiedReplies> {
  const repeated = repeatedIds(logs);
  const costs = new Map(logs.flatMap((log) => [...log.costs]));
  const familyOf = familiesOf(logs);
  const holders = new Map<string, { log: Log; content: number }[]>();
  const bySession = new Map<string | undefined, Log[]>();
  const found = new Map<Log, CopiedReplies>();
  // What a CLI printed is in the session's own log too.
  const logged = new Set(logs.flatMap(({ isStream, session }) => (isStream ? [] : (session.id ?? []))));
  for (const log of originalsFirst(logs)) {
    if (log.isStream && logged.has(log.session.id ?? '')) {
      found.set(log, { ids: new Set(), isDuplicate: true });
      continue;
    }
    const ids = new Set<number>();
    let cost: number | undefined;
    const scope = log.session.hasLocalIds ? familyOf(log) : '';
    for (const [index, id] of log.ids.entries()) {
      if (!repeated.has(id)) continue;
      const [key, content] = [`${scope} ${id}`, log.contents[index] ?? 0];
      const earlier = holders.get(key) ?? [];
      const isAlike = (other: number) => other === content || other === 0 || content === 0;
      if (earlier.some((each) => isAlike(each.content) && mayCopy(log, each.log))) {
        ids.add(id);
        cost = costs.get(id);
      } else holders.set(key, [...earlier, { log, content }]);
    }
    const forms = bySession.get(log.session.id) ?? [];
    if (log.session.id) bySession.set(log.session.id, [...forms, log]);
    const isDuplicate =
      log.ids.length > 0 ? log.ids.every((id) => ids.has(id)) : forms.some((other) => looksSame(log, other));
    found.set(log, { ids, cost, isDuplicate });
  }
  for (const [log, copies] of found) {
    if (log.session.hasRunningTotals && copies.ids.size === 0)
      copies.carried = earlierRunUsage(log, bySession.get(log.session.id) ?? []);
  }
  return found;
}

/** A CLI that resumes a session may print the totals of the whole session. They then leave room for an earlier run's. */
function earlierRunUsage(stream: SessionFingerprint, others: readonly SessionFingerprint[]): Usage | undefined {
  const total = totalTokens(stream.usage);
  const fits = (usage: Usage) => totalTokens(usage) < total && totalTokens(usage) + stream.stepTokens <= total;
  const earlier = others.flatMap(({ isStream, usage }) => (isStream && !usage.estimated && fits(usage) ? usage : []));
  return stream.usage.estimated ? undefined : earlier.sort((a, b) => totalTokens(b) - totalTokens(a))[0];
}

function repeatedIds(logs: readonly SessionFingerprint[]): Set<number> {
  const all = new Float64Array(logs.reduce((sum, { ids }) => sum + ids.length, 0));
  let place = 0;
  for (const { ids } of logs) {
    all.set(ids, place);
    place += ids.length;
  }
  return new Set(all.sort().filter((id, index) => id === all[index - 1]));
}

/** Logs are of one family if they are joined, however distantly, by a fork, a sub-agent, an id or a first reply. */
function familiesOf(logs: readonly SessionFingerprint[]): (log: SessionFingerprint) => string {
  const links = new Map<string, string>();
  const rootOf = (name: string) => {
    let root = name;
    for (let next = links.get(root); next !== undefined; next = links.get(root)) root = next;
    return root;
  };
  const names = new Map(logs.map((log, index) => [log, `log ${index}`]));
  for (const [{ session, opening }, name] of names) {
    for (const other of [session.id, session.forkedFrom, session.parent, opening]) {
      if (other && rootOf(other) !== rootOf(name)) links.set(rootOf(name), rootOf(other));
    }
  }
  return (log) => rootOf(names.get(log) ?? '');
}

/** Sub-agents that start afresh with one prompt can make calls that look the same. */
function mayCopy(log: SessionFingerprint, other: SessionFingerprint): boolean {
  const [a, b] = [log.session, other.session];
  const areSiblings = a.parent !== undefined && a.parent === b.parent && a.id !== b.id;
  return log !== other && !(a.hasLocalIds && areSiblings && !a.forkedFrom && !b.forkedFrom);
}

/** For logs of one session whose replies have no ids. */
function looksSame(a: SessionFingerprint, b: SessionFingerprint): boolean {
  return a.steps === b.steps && a.end === b.end && totalTokens(a.usage) === totalTokens(b.usage);
}

/** The oldest session comes first, and the fullest of the logs of one session. Names settle only what is left. */
function originalsFirst<Log extends SessionFingerprint>(logs: readonly Log[]): Log[] {
  const spans = new Map<unknown, [start: number, end: number]>();
  const keyOf = (log: Log) => log.session.id ?? log;
  for (const log of logs) {
    const [start, end] = spans.get(keyOf(log)) ?? [NO_TIME, 0];
    spans.set(keyOf(log), [Math.min(start, log.start), log.end === NO_TIME ? end : Math.max(end, log.end)]);
  }
  const ranked = logs.map((log) => {
    const { parent, forkedFrom } = log.session;
    const span = spans.get(keyOf(log)) ?? [];
    const fullness = [log.ids.length, log.usage.cost_usd ? 1 : 0, log.steps, totalTokens(log.usage)];
    return { log, rank: [parent ? 1 : 0, forkedFrom ? 1 : 0, ...span, ...fullness.map((each) => -each)] };
  });
  const order = (a: number[], b: number[]) => a.map((each, index) => each - (b[index] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort((a, b) => order(a.rank, b.rank)).map(({ log }) => log);
}
