// An agent CLI's logs copy one another when a session is resumed or forked, and a sub-agent has a log of its own. This
// puts them together, so that each reply is counted once.

import path from 'node:path';
import { InputError } from '../../../support/errors.js';
import { absoluteAncestorsOf, isInside } from '../../../support/files/files.js';
import { findTraceFormat } from '../../../trace/formats/registry.js';
import { EmptyTraceFault, readTrace } from '../../../trace/read/read.js';
import type { Trajectory } from '../../../trace/trace.js';
import type { TraceSearch } from '../search.js';
import { findCopies } from './copies.js';
import { fingerprintSession, type SessionFingerprint } from './fingerprint.js';
import { markCopies } from './mark-copies.js';
import { nestTrace } from './nest.js';
import { folderNamedAfter, type SessionLog } from './session-logs.js';

/** A session with its sub-agents, less the replies that another session counts. */
export interface ListedSession {
  file: string;
  id?: string;
  read(): Promise<Trajectory>;
}

type FingerprintedLog = SessionLog & SessionFingerprint;

/** Lists the sessions in these logs. To find the copies each log is read here, one at a time, and read again later. */
export async function listSessions(logs: readonly SessionLog[], search: TraceSearch): Promise<ListedSession[]> {
  if (logs.length === 1)
    return logs.map(({ file, session }) => ({ file, id: session.id, read: () => readTrace(file) }));
  const fingerprinted: FingerprintedLog[] = [];
  for (const log of logs) {
    search.signal?.throwIfAborted();
    try {
      const { isStream } = findTraceFormat(log.format) ?? {};
      const fingerprint = fingerprintSession(await readTrace(log.file), log.session, isStream);
      fingerprinted.push({ ...log, ...fingerprint, start: log.openedAt ?? fingerprint.start });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // A CLI that is opened and closed again leaves a log with only its heading.
      if (error instanceof EmptyTraceFault) search.leftOut.notTraces += 1;
      else search.onDamage(error.message);
    }
  }
  const copies = findCopies(fingerprinted);
  const kept = fingerprinted.filter((log) => !copies.get(log)?.isDuplicate);
  search.leftOut.duplicates += fingerprinted.length - kept.length;
  const parents = parentsAmong(kept);
  const children = groupBy(
    kept.toSorted((a, b) => a.start - b.start),
    (log) => parents.get(log),
  );
  const streams = groupBy(
    fingerprinted.filter(({ isStream }) => isStream),
    ({ session }) => session.id,
  );
  const read = async (log: FingerprintedLog): Promise<Trajectory> => {
    const trace = await readTrace(log.file);
    // A stream is left out for its session's log, which may lack the cost that it printed.
    const [stream, ...others] = streams.get(log.session.id ?? '') ?? [];
    if (stream && others.length === 0 && !log.isStream && log.usage.cost_usd === null) {
      trace.final_metrics = { ...trace.final_metrics, total_cost_usd: stream.usage.cost_usd ?? undefined };
    }
    const copied = copies.get(log);
    if (copied) markCopies(trace, copied);
    for (const child of children.get(log) ?? []) {
      nestTrace(trace, await read(child), child.session.id ?? path.parse(child.file).name);
    }
    return trace;
  };
  return kept
    .filter((log) => !parents.has(log))
    .map((log) => ({ file: log.file, id: log.session.id, read: () => read(log) }));
}

/** A sub-agent whose parent is not among the logs has none, and is a session of its own. */
function parentsAmong(logs: readonly FingerprintedLog[]): Map<FingerprintedLog, FingerprintedLog> {
  const byId = groupBy(logs, ({ session }) => session.id);
  const byFolder = new Map(logs.map((log) => [folderNamedAfter(log.file), log]));
  const parents = new Map<FingerprintedLog, FingerprintedLog>();
  const descendsFrom = (log: FingerprintedLog | undefined, ancestor: FingerprintedLog): boolean =>
    log !== undefined && (log === ancestor || descendsFrom(parents.get(log), ancestor));
  for (const log of logs) {
    if (!log.session.parent) continue;
    const named = byId.get(log.session.parent) ?? [];
    const above = absoluteAncestorsOf(log.file);
    const candidates = [
      ...above.flatMap((folder) => byFolder.get(folder) ?? []),
      // Of several logs of the session, the nearest.
      ...above.flatMap((folder) => named.filter(({ file }) => isInside(folder, file))),
    ];
    const parent = candidates.find((each) => !descendsFrom(each, log));
    if (parent) parents.set(log, parent);
  }
  return parents;
}

function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}
