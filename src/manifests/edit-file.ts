import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Manifest } from '../harness/manifest/manifest.js';
import type { ManifestFile } from '../harness/manifest/read.js';
import { editJson } from '../support/formats/json-edit.js';
import { isRecord } from '../support/formats/schema.js';
import { encodeEdited } from '../support/text/edited-text.js';

/** A manifest's file before and after. Only the values that differ are written, so it keeps its dialect and layout. */
export async function editManifestFile(stored: ManifestFile, updated: Manifest): Promise<[Buffer, Buffer]> {
  const { file, text, manifest, folded } = stored;
  const written = JSON.parse(text);
  const wanted = {
    ...written,
    changes: updated.changes.map((change, index) =>
      applyDifference(written.changes[index], manifest.changes[index], change),
    ),
    verification: applyDifference(written.verification, written.verification, updated.verification),
  };
  const before = folded?.content ?? (await readFile(file));
  return [before, encodeEdited(editJson(text, JSON.parse(JSON.stringify(wanted))), before)];
}

/** `written`, with what differs between `before` and `after`. */
function applyDifference(written: unknown, before: unknown, after: unknown): unknown {
  if (after === undefined || isDeepStrictEqual(before, after)) return written;
  if (!isRecord(before) || !isRecord(after)) return after;
  const own = (record: unknown, key: string) =>
    isRecord(record) && Object.hasOwn(record, key) ? record[key] : undefined;
  const entries = Object.entries(after).map(([key, value]) => [
    key,
    applyDifference(own(written, key), own(before, key), value),
  ]);
  return { ...(isRecord(written) && written), ...Object.fromEntries(entries) };
}
