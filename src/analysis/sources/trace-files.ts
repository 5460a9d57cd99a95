import path from 'node:path';
import { asObject, asObjects, asString } from '../../support/formats/lenient-json.js';
import { decodeText } from '../../support/text/encoding.js';
import { traceFault } from '../../trace/files/files.js';
import { findTraceFormat } from '../../trace/formats/registry.js';
import { parsePartialJson, sniffFile, type TraceFormatName } from '../../trace/read/detect.js';
import { readTraceBytes } from '../../trace/read/listing.js';
import { reportingDamage, type TraceSearch } from './search.js';

/** A file with such a name is a trace even if it is past telling by its content. */
const NAMED_AS_TRACE = /^(trajectory|rollout-.*|nexau_in_memory_tracer(\.cleaned)?)\.jsonl?$|\.atif(-e)?\.jsonl$/;
/** No traces, and not left out either: Claude Code's notes on sub-agents, and parts of OpenCode's and OpenHands' traces. */
const SIDE_FILES = [
  /\/subagents\/(.*\/)?(journal\.jsonl|agent-[^/]*\.meta\.json)$/,
  /\/(message\/ses_[^/]*|part\/(ses_[^/]*\/)?msg_[^/]*)\/[^/]*\.json$/,
  /\/base_state\.json$/,
];
const REF_KEY = /_trajectory_ref"\s*:(?!\s*null)/g;
const MAX_REF_CHARS = 2 ** 16;

export interface TraceFile {
  file: string;
  /** None for a file that reading will find fault with. */
  format?: TraceFormatName;
  /** The session that a `trajectory.json` was made from. */
  session?: string;
}

/** The files that hold traces, without unrelated files, second forms, and the parts that another trace reads. */
export function traceFilesAmong(files: readonly string[], { onDamage, leftOut }: TraceSearch): TraceFile[] {
  const traces = files.flatMap((file) => {
    const head = reportingDamage(file, onDamage, () => sniffFile(file));
    if (!head) return [];
    if (head.unsupported) leftOut.addUnsupported(file, head.unsupported);
    else if (head.format || NAMED_AS_TRACE.test(path.basename(file))) {
      const session =
        path.basename(file) === 'trajectory.json' ? asString(asObject(head.values[0]).session_id) : undefined;
      return [
        {
          file,
          format: head.format,
          session,
          owners: findTraceFormat(head.format)?.ownersOf?.(file, head.values) ?? [],
        },
      ];
    } else if (head.isEmpty) onDamage(traceFault(file, 'it is empty').message);
    else if (head.isBroken) {
      onDamage(traceFault(file, 'it is not valid JSON', 'If it is a trace, restore it or save it as UTF-8.').message);
    } else if (!SIDE_FILES.some((name) => name.test(file.replaceAll(path.sep, '/')))) leftOut.notTraces += 1;
    return [];
  });
  const known = new Set(traces.map(({ file }) => file));
  const owners = new Map<string, string>();
  const own = (part: string, owner: string) => isOwnedBy(owner, part, owners) || owners.set(part, owner);
  for (const { file, owners: candidates } of traces) {
    const owner = candidates.find((each) => known.has(each));
    if (owner) own(file, owner);
  }
  for (const { file, format } of traces.length > 1 ? traces : []) {
    if (format !== 'atif') continue;
    const parts = reportingDamage(
      file,
      () => {},
      () => filesNamedBy(file),
    );
    for (const part of parts ?? []) own(part, file);
  }
  return traces.filter(({ file }) => !owners.has(file)).map(({ owners: _, ...trace }) => trace);
}

/** Keeps traces that name each other from all being left out. */
function isOwnedBy(file: string | undefined, owner: string, owners: Map<string, string>): boolean {
  return file !== undefined && (file === owner || isOwnedBy(owners.get(file), owner, owners));
}

/** An ATIF trace's sub-agent and continuation files. Searching its text costs a small part of parsing it. */
function filesNamedBy(file: string): string[] {
  const text = decodeText(readTraceBytes(file));
  const names: unknown[] = [];
  for (const { 0: key, index } of text.matchAll(REF_KEY)) {
    const value = parsePartialJson(text.slice(index + key.length, index + MAX_REF_CHARS));
    names.push(value, ...asObjects(value).map((ref) => ref.trajectory_path));
  }
  return names.flatMap((name) => asString(name) ?? []).map((name) => path.resolve(path.dirname(file), name));
}
