import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { readDocument } from '../../support/files/document.js';
import { FileFault } from '../../support/files/file-fault.js';
import { displayPath, ifPresent } from '../../support/files/files.js';
import { linesInJson, parseJson } from '../../support/formats/json.js';
import { coerceToSchema, isRecord, type Schema } from '../../support/formats/schema.js';
import { decodeFile } from '../../support/text/encoding.js';
import { type FoldedManifest, foldedByPath, foldedOnDisk, isRecordName } from './folding/record.js';
import { type Change, type Manifest, manifestFormat } from './manifest.js';
import { fromResearchDialect, isResearchDialect, researchManifestFormat } from './research-dialect.js';

const PLACEHOLDER = /^\W*(TODO|TBD|FIXME)\b/;
export const EVIDENCE_FIELDS = ['failure_evidence', 'root_cause', 'targeted_fix'] as const;

/** A manifest of either dialect, in the terms of HARNESS.md v1.0. */
export interface ManifestFile {
  /** For one that is folded, where its file would be. */
  file: string;
  text: string;
  manifest: Manifest;
  folded?: FoldedManifest;
}

export type ManifestReading =
  | (ManifestFile & { faults?: never })
  | { file: string; manifest?: never; faults: FileFault[]; isDraft?: boolean; folded?: FoldedManifest };

export function isManifestName(name: string): boolean {
  return /^[^.].*\.json$/i.test(name);
}

/** Those that are files of their own. */
export async function listManifests(workspace: string): Promise<string[]> {
  const dir = path.join(workspace, 'manifests');
  const names = (await ifPresent(readdir(dir))) ?? [];
  const files: string[] = [];
  for (const name of names.filter(isManifestName).sort())
    if (!(await isOtherJson(path.join(dir, name)))) files.push(path.join(dir, name));
  return files;
}

/** A real project may keep other things in manifests/, such as Kubernetes objects. A file that does not parse counts as a manifest. */
async function isOtherJson(file: string): Promise<boolean> {
  const value: unknown = await readDocument(file)
    .then(JSON.parse)
    .catch(() => undefined);
  const keys = isRecord(value) ? Object.keys(value) : [];
  return keys.length > 0 && !keys.some((key) => /^(changes|iteration|verification|harness_spec_version)$/.test(key));
}

/** Folded or not, in the order of their names. Each damaged line of a record is a reading of that record. */
export async function readManifests(workspace: string): Promise<ManifestReading[]> {
  const readings = await readFolded(workspace);
  for (const file of await listManifests(workspace)) readings.push(await readPlain(file));
  return readings.sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file));
}

/** The manifest at a path, or the one that was folded from there; or all that are in the record at that path. */
export async function readManifestsAt(file: string): Promise<ManifestReading[]> {
  const [dir, isThere] = [path.dirname(file), existsSync(file)];
  if (isThere && isRecordName(file)) {
    const record = `manifests/${path.basename(file)}`;
    if (path.basename(dir) !== 'manifests') {
      const fix = "Move it to a workspace's manifests/.";
      return [{ file, faults: [new FileFault(displayPath(file), 'a record is read only where it belongs', fix)] }];
    }
    return (await readFolded(path.dirname(dir))).filter((each) => each.folded?.record === record || each.file === file);
  }
  const folded = isThere || path.basename(dir) !== 'manifests' ? [] : await readFolded(path.dirname(dir));
  const found = folded.filter((each) => each.file === file);
  const damage = folded.filter((each) => !each.folded);
  // It may be what a damaged line held.
  return found.length > 0 ? found : damage.length > 0 ? damage : [await readPlain(file)];
}

async function readFolded(workspace: string): Promise<ManifestReading[]> {
  const { folded, faults } = foldedOnDisk(workspace);
  const plain = new Map<string, Buffer>();
  for (const { file } of folded) {
    const content = await ifPresent(readFile(path.join(workspace, file)));
    if (content) plain.set(file, content);
  }
  const readings = [...foldedByPath(folded, plain)].map(([file, entry]): ManifestReading => {
    const reading = { ...parseManifest(path.join(workspace, file), entry.content), folded: entry };
    if (!reading.faults) return reading;
    const record = displayPath(path.join(workspace, entry.record));
    const inRecord = ({ problem, fix }: FileFault) =>
      new FileFault(record, `in ${path.basename(file)}, ${problem}`, fix, { line: entry.line });
    return { ...reading, faults: reading.faults.map(inRecord) };
  });
  return [...readings, ...faults.map(({ record, fault }) => ({ file: path.join(workspace, record), faults: [fault] }))];
}

async function readPlain(file: string): Promise<ManifestReading> {
  try {
    return parseText(file, await readDocument(file));
  } catch (error) {
    return readingOfFault(file, error);
  }
}

export function parseManifest(file: string, content: Buffer): ManifestReading {
  try {
    return parseText(file, decodeFile(content, displayPath(file)));
  } catch (error) {
    return readingOfFault(file, error);
  }
}

function readingOfFault(file: string, error: unknown): ManifestReading {
  if (error instanceof FileFault) return { file, faults: [error] };
  throw error;
}

function parseText(file: string, text: string): ManifestReading {
  const value = parseJson(text, displayPath(file));
  const faults: FileFault[] = [];
  const reportFault: ReportFault = (at, problem, fix) => {
    faults.push(new FileFault(displayPath(file), problem, fix, { line: linesInJson(text)(at) }));
  };
  const research = isResearchDialect(value) ? checkFormat(researchManifestFormat, value, reportFault) : undefined;
  const manifest = isResearchDialect(value)
    ? research && fromResearchDialect(research)
    : checkFormat(manifestFormat, value, reportFault);
  if (manifest) checkChanges(manifest.changes, reportFault);
  return manifest && faults.length === 0 ? { file, text, manifest } : { file, faults, isDraft: isDraft(value) };
}

/** The file that holds it, from the workspace's root. */
export function storagePathOf(workspace: string, { file, folded }: ManifestReading): string {
  return folded?.record ?? path.relative(workspace, file);
}

/** `verify-manifest` has work to do on it. */
export function isOutstanding({ verification, changes }: Manifest): boolean {
  return verification.status === 'pending' || (verification.status !== 'reverted' && changes.some(awaitsRevert));
}

/** Nothing more is to be done about it. */
export function isSettled(manifest: Manifest): boolean {
  const isOpen = manifest.changes.some(({ outcome }) => outcome === 'open');
  return manifest.verification.status !== 'draft' && !isOutstanding(manifest) && !isOpen;
}

/** Every file that a change names, from the workspace's root, however its author's system writes paths. */
export function filesOfChange({ file_path, files = [] }: Change): string[] {
  return [...new Set([file_path, ...files].map((file) => path.posix.normalize(file.replaceAll('\\', '/'))))];
}

/** Refuted, and still in the workspace. */
export function awaitsRevert({ verdict, revert_commit, reverted_at }: Change): boolean {
  return verdict === 'revert' && !revert_commit && !reverted_at;
}

function isDraft(value: unknown): boolean {
  return isRecord(value) && isRecord(value.verification) && value.verification.status === 'draft';
}

type ReportFault = (at: (string | number)[], problem: string, fix: string) => void;

function checkFormat<T>(format: Schema<T>, written: unknown, reportFault: ReportFault): T | undefined {
  const value = coerceToSchema(written, format.definition);
  if (format.accepts(value)) return value;
  for (const { at, problem } of format.faults(value))
    reportFault(at, problem, 'See schemas/change-manifest.schema.json.');
  return undefined;
}

function checkChanges(changes: readonly Change[], reportFault: ReportFault): void {
  const ids = new Set<string>();
  for (const [index, change] of changes.entries()) {
    const id = change.change_id;
    if (ids.has(id)) reportFault(['changes', index], `two changes have the id ${id}`, 'Give each its own.');
    ids.add(id);
    for (const field of EVIDENCE_FIELDS.filter((each) => PLACEHOLDER.test(change[each]))) {
      reportFault(['changes', index, field], `the ${field} of ${id} is still a placeholder`, 'Fill it in.');
    }
    for (const file of filesOfChange(change).filter((each) =>
      /^(\/|\w:|\.\.(\/|$))|(^|\/)\.git(\/|$)|\0/i.test(each),
    )) {
      reportFault(
        ['changes', index],
        `${id} names ${file}, which is outside the harness`,
        "Write paths from the workspace's root.",
      );
    }
  }
}

export function isReverted(change: Change): boolean {
  return change.verdict === 'revert' && !awaitsRevert(change);
}
