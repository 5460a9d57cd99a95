import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, type JSONPath, modify } from 'jsonc-parser';
import type { Manifest } from '../harness/manifest.js';
import type { ManifestFile } from '../harness/manifest-file.js';
import { writeAtomically } from '../support/files.js';
import { isRecord } from '../support/schema.js';

/** Writes back only the values that differ, so that a manifest keeps its dialect, layout and extra keys. */
export async function recordManifest({ file, text, manifest }: ManifestFile, updated: Manifest): Promise<void> {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length, eol: '\n' };
  const written = JSON.parse(text);
  const edits = [
    ...updated.changes.flatMap((change, index) => differences(['changes', index], manifest.changes[index], change)),
    ...differences(['verification'], written.verification, updated.verification),
  ];
  const edited = edits.reduce(
    (json, [at, value]) => applyEdits(json, modify(json, at, value, { formattingOptions })),
    text,
  );
  await writeAtomically(file, (await readFile(file)).includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited);
}

function differences(at: JSONPath, before: unknown, after: unknown): [JSONPath, unknown][] {
  if (after === undefined || isDeepStrictEqual(before, after)) return [];
  if (!isRecord(before) || !isRecord(after)) return [[at, after]];
  return Object.entries(after).flatMap(([key, value]) =>
    differences([...at, key], Object.hasOwn(before, key) ? before[key] : undefined, value),
  );
}
