// The record of folded manifests: a line of JSON for each, from which its file can be had back byte for byte.

import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { hasCode, InputError } from '../../../support/errors.js';
import { FileFault } from '../../../support/files/file-fault.js';
import { displayPath, FORMAT_VERSION, formatVersionSchema, sha256 } from '../../../support/files/files.js';
import { parseJson } from '../../../support/formats/json.js';
import { Schema } from '../../../support/formats/schema.js';
import { decodeFile, decodeText, decodeVerbatim, encodeVerbatim, isUtf16 } from '../../../support/text/encoding.js';
import { oneLine } from '../../../support/text/text.js';
import type { Snapshot } from '../../snapshot.js';
import type { Change, Manifest } from '../manifest.js';

/** Not `.jsonl`, which many repositories ignore or keep in Git LFS. */
export const MAIN_RECORD = 'manifests/folded.ndjson';
/** As a git pattern. A branch's own record has a longer name, until a later fold moves its lines. */
export const RECORDS_GLOB = 'manifests/folded*.ndjson';

const SUMMARY_CHARS = 100;
/** In a record that a formatter has spread out, every line is a fault. */
const MAX_FAULTS = 10;
const USUAL_LAYOUT = { indent: '  ', ending: '\n' };
const BYTE_ORDER_MARKS = { 'utf-16le': Buffer.from([0xff, 0xfe]), 'utf-16be': Buffer.from([0xfe, 0xff]) };
const RESTORE = 'Restore the line from git, or fix it.';

const text = { type: 'string' } as const;
const lineSchema = {
  type: 'object',
  required: ['file', 'format_version'],
  properties: {
    file: { type: 'string', pattern: '^[^./\\u0000][^/\\u0000]*\\.[jJ][sS][oO][nN]$' },
    format_version: formatVersionSchema,
    manifest: { type: 'object' },
    layout: { type: 'object', required: ['indent', 'ending'], properties: { indent: text, ending: text } },
    text: { ...text, description: 'In place of `manifest`, where printing that again would not give the same bytes.' },
    encoding: { enum: ['utf-16le', 'utf-16be'] },
    patches: { type: 'object', additionalProperties: text },
  },
} as const;
type Line = FromSchema<typeof lineSchema>;
const lineFormat = new Schema<Line>(lineSchema);

/** Paths are from the workspace's root. */
export interface FoldedManifest {
  /** Where its file was. */
  file: string;
  content: Buffer;
  /** What its reverts discarded. */
  patches: Snapshot;
  record: string;
  line: number;
  /** That line, as it is written. */
  source: string;
}

export interface ParsedRecords {
  folded: FoldedManifest[];
  faults: { record: string; fault: FileFault }[];
}

export function isRecordName(file: string): boolean {
  return /^folded(-.+)?\.ndjson$/.test(path.basename(file));
}

export function isSavedPatch(file: string): boolean {
  return /^manifests\/reverted\/[^/\0]+\.patch$/.test(file);
}

/** What the line of this manifest holds, and no other line. */
export function recordLineMarker(file: string): string {
  return `"file":${JSON.stringify(path.basename(file))},"format_version":`;
}

/** The verdict and the summary come first, and are only for people: all else is read from the manifest itself. */
export function formatRecordLine(
  file: string,
  content: Buffer,
  { verification, changes }: Manifest,
  patches: Snapshot,
): string {
  const saved = [...patches].map(([patch, bytes]) => [patch, bytes.toString()]);
  return JSON.stringify({
    verdict: verification.verdict ?? verification.status,
    summary: changes.map(summarizeChange),
    file: path.basename(file),
    format_version: FORMAT_VERSION,
    ...bodyOf(content),
    patches: saved.length > 0 ? Object.fromEntries(saved) : undefined,
  });
}

function summarizeChange({ change_id, verdict, outcome, summary, targeted_fix }: Change): string {
  const head = [change_id, outcome ?? verdict].filter(Boolean).join(' ');
  return `${head}: ${oneLine(summary ?? targeted_fix, SUMMARY_CHARS)}`;
}

function bodyOf(content: Buffer): Partial<Line> {
  const written = decodeVerbatim(content);
  if (isUtf16(content)) return { encoding: content[0] === 0xff ? 'utf-16le' : 'utf-16be', text: written };
  const layout = { indent: /\n([ \t]*)/.exec(written)?.[1] ?? '', ending: written.slice(written.trimEnd().length) };
  const isUsual = layout.indent === USUAL_LAYOUT.indent && layout.ending === USUAL_LAYOUT.ending;
  const body = { layout: isUsual ? undefined : layout, manifest: JSON.parse(decodeText(content)) };
  return contentOf(body).equals(content) ? body : { text: written };
}

function contentOf({ manifest, layout = USUAL_LAYOUT, text, encoding }: Partial<Line>): Buffer {
  const written = text ?? JSON.stringify(manifest, null, layout.indent) + layout.ending;
  return encoding ? encodeVerbatim(written, BYTE_ORDER_MARKS[encoding]) : Buffer.from(written);
}

/** Of the records among a workspace's `files`. A line that is damaged hides no other. */
export function parseRecords(workspace: string, files: Snapshot): ParsedRecords {
  const records: ParsedRecords = { folded: [], faults: [] };
  for (const [record, bytes] of [...files].filter(([file]) => isRecordName(file))) {
    const shown = displayPath(path.join(workspace, record));
    const notingFault = (read: () => void) => {
      try {
        read();
      } catch (fault) {
        if (!(fault instanceof FileFault)) throw fault;
        if (records.faults.length < MAX_FAULTS) records.faults.push({ record, fault });
      }
    };
    notingFault(() => {
      for (const [index, source] of decodeFile(bytes, shown).split('\n').entries()) {
        const line = index + 1;
        if (source.trim()) notingFault(() => records.folded.push({ ...parseLine(source, shown, line), record, line }));
      }
    });
  }
  return records;
}

function parseLine(source: string, shown: string, line: number) {
  const fault = (problem: string, fix = RESTORE) => new FileFault(shown, problem, fix, { line });
  if (/^([<=>|])\1{6}/.test(source))
    throw fault('this line marks a merge conflict', 'Delete it, and keep the lines of both sides.');
  let value: unknown;
  try {
    value = parseJson(source, shown);
  } catch (error) {
    throw error instanceof FileFault ? fault('this line is not valid JSON') : error;
  }
  if (Object(value).format_version > FORMAT_VERSION) throw fault('a newer ahe wrote this line', 'Upgrade ahe.');
  if (!lineFormat.accepts(value))
    throw fault(`this line is no folded manifest: ${lineFormat.faults(value)[0]?.problem}`);
  if ((value.manifest === undefined) === (value.text === undefined))
    throw fault('this line must have either "manifest" or "text"');
  const patches = new Map(Object.entries(value.patches ?? {}).map(([file, patch]) => [file, Buffer.from(patch)]));
  if (![...patches.keys()].every(isSavedPatch)) throw fault('this line has a patch outside manifests/reverted/');
  return { file: `manifests/${value.file}`, content: contentOf(value), patches, source };
}

export function recordsOnDisk(workspace: string): Snapshot {
  const dir = path.join(workspace, 'manifests');
  try {
    const names = readdirSync(dir).filter(isRecordName).sort();
    return new Map(names.map((name) => [`manifests/${name}`, readFileSync(path.join(dir, name))]));
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR') && Object(error).path === dir) return new Map();
    throw error;
  }
}

export function foldedOnDisk(workspace: string): ParsedRecords {
  return parseRecords(workspace, recordsOnDisk(workspace));
}

/** Whatever would write a record asks this first, as a damaged line may be the only copy of a manifest. */
export function requireUndamagedRecords({ folded, faults }: ParsedRecords): FoldedManifest[] {
  if (faults.length === 0) return folded;
  throw new InputError(`${faults.map(({ fault }) => fault.message).join('\n')}\nNothing was changed.`);
}

/** A checkout may have other line ends than its commit. */
export function isSameText(a: Buffer, b: Buffer): boolean {
  return a.equals(b) || decodeText(a) === decodeText(b);
}

/**
 * Each folded manifest once, by a path of its own. A name may have been used again, or two branches may have judged
 * one manifest: then a `plain` file has the name, or else the last to be judged, and the others have a hash added.
 */
export function foldedByPath(
  folded: readonly FoldedManifest[],
  plain: Snapshot = new Map(),
): Map<string, FoldedManifest> {
  const versions = new Map([...plain].map(([file, content]) => [file, [content]]));
  const paths = new Map<FoldedManifest, string>();
  const dated = folded.map((entry) => ({ entry, time: judgedAt(entry) }));
  for (const { entry } of dated.sort((a, b) => a.time - b.time).reverse()) {
    const { file, content } = entry;
    const later = versions.get(file) ?? [];
    if (later.some((each) => isSameText(each, content))) continue;
    versions.set(file, [...later, content]);
    paths.set(entry, later.length ? `${file.slice(0, -5)}~${sha256(decodeText(content)).slice(0, 6)}.json` : file);
  }
  return new Map(folded.flatMap((entry) => (paths.has(entry) ? [[paths.get(entry) ?? '', entry] as const] : [])));
}

function judgedAt({ content }: FoldedManifest): number {
  return Date.parse(/"completed_at":\s*"([^"]*)"/.exec(decodeText(content))?.[1] ?? '') || 0;
}

/** By the path that each had. */
export function foldedTexts({ folded }: { folded: readonly FoldedManifest[] }): Map<string, string> {
  return new Map([...foldedByPath(folded)].map(([file, { content }]) => [file, decodeText(content)]));
}
