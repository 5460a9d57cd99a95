import path from 'node:path';
import { isInside } from '../../../support/files/files.js';
import { asObjects, parseJsonObject } from '../../../support/formats/lenient-json.js';
import { decodeText } from '../../../support/text/encoding.js';
import { readByteRange } from '../../../trace/files/files.js';
import type { SessionIdentity } from '../../../trace/formats/format.js';
import { findTraceFormat } from '../../../trace/formats/registry.js';
import { detectFormat, parsePartialJson } from '../../../trace/read/detect.js';
import { listFilesBelow, reportingDamage } from '../search.js';

/** Room for two of Codex's headings, each of which holds its instructions. */
const HEAD_BYTES = 2 ** 17;
const DAY_FOLDER = /[/\\]\d{4}[/\\]\d\d[/\\]\d\d$/;
const [LIVE, ARCHIVED] = ['sessions', 'archived_sessions'];

export interface SessionLog {
  file: string;
  format: string;
  session: SessionIdentity;
  /** The time of its first row, which in a fork may be later than the steps that follow. */
  openedAt?: number;
}

/** Nothing, for a format that is no session's log. */
export function openSessionLog(file: string, format: string | undefined): SessionLog | undefined {
  const sessionOf = findTraceFormat(format)?.sessionOf;
  if (!format || !sessionOf) return undefined;
  const values = readHeadRows(file);
  const timestamp = asObjects(values).find((row) => typeof row.timestamp === 'string')?.timestamp;
  return { file, format, session: sessionOf(values, file), openedAt: Date.parse(String(timestamp)) || undefined };
}

/** `a/b` for `a/b.jsonl`, where Claude Code keeps what belongs to that session. */
export function folderNamedAfter(file: string): string {
  return file.slice(0, file.length - path.extname(file).length);
}

/** The logs of a session's sub-agents and of theirs, from the places where the CLIs put them. */
export function subAgentLogs({ file, format, session }: SessionLog): SessionLog[] {
  const isAlike = (other: string) => other !== file && path.extname(other) === path.extname(file);
  let others = [...new Set(filesNear(file, session.id))].filter(isAlike).flatMap((other) => {
    const log = reportingDamage(
      other,
      () => {},
      () => openSessionLog(other, format),
    );
    return log?.session.parent ? log : [];
  });
  const family: SessionLog[] = [{ file, format, session }];
  for (const parent of family) {
    const isChild = (log: SessionLog) =>
      log.session.parent === parent.session.id || isInside(folderNamedAfter(parent.file), log.file);
    family.push(...others.filter(isChild));
    others = others.filter((log) => !isChild(log));
  }
  return family.slice(1);
}

function filesNear(file: string, id: string | undefined): string[] {
  const dir = path.dirname(file);
  const isOwn = (folder: string) => [path.parse(file).name, id].includes(path.relative(dir, folder).split(path.sep)[0]);
  const near = listFilesBelow(dir, isOwn);
  // Codex files a session under the day on which it began, until it is archived.
  const top = dir.replace(DAY_FOLDER, '');
  if (top === dir && path.basename(dir) !== ARCHIVED) return near;
  const isCodexHome = [LIVE, ARCHIVED].includes(path.basename(top));
  const tops = isCodexHome ? [LIVE, ARCHIVED].map((name) => path.join(path.dirname(top), name)) : [top];
  return [...near, ...tops.flatMap((each) => listFilesBelow(each, (folder) => /^\d+$/.test(path.basename(folder))))];
}

/** A row that is cut short is parsed only if it is one of the first two, as that is slow. */
function readHeadRows(file: string): unknown[] {
  const text = decodeText(readByteRange(file, { start: 0, end: HEAD_BYTES }));
  const lines = text.split('\n');
  if (/^\s*[{[]\s*$/.test(lines[0] ?? '')) return [parsePartialJson(text)];
  const rows: unknown[] = lines.flatMap((line) => parseJsonObject(line) ?? []);
  return rows.length < 2 || !detectFormat(rows) ? [...rows, parsePartialJson(lines.at(-1) ?? '')] : rows;
}
