import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { isInside } from '../../support/files/files.js';
import { type JsonObject, parseJsonObject } from '../../support/formats/lenient-json.js';
import { decodeText } from '../../support/text/encoding.js';
import { readByteRange, traceFault } from '../../trace/files/files.js';

const MAX_RECORD_MEGABYTES = 64;
const VERIFIER_LOG_BYTES = 2 ** 20;

/** A trial's `result.json` or `config.json`. */
export function readTrialRecord(file: string): JsonObject {
  if (statSync(file).size > MAX_RECORD_MEGABYTES * 2 ** 20) {
    throw traceFault(
      file,
      `it is larger than ${MAX_RECORD_MEGABYTES} MB`,
      'Delete its "rollout_details" key, which ahe does not read.',
    );
  }
  const record = parseJsonObject(decodeText(readFileSync(file)));
  if (!record) throw traceFault(file, 'it is not a valid JSON object', 'Restore it, or run the trial again.');
  return record;
}

/** The end of the tests' output, where they sum up. A sandbox wrote the folder, so no link leads out of it. */
export async function readVerifierLog(trial: string): Promise<string> {
  const file = path.join(trial, 'verifier', 'test-stdout.txt');
  if (!existsSync(file) || !isInside(realpathSync.native(trial), realpathSync.native(file))) return '';
  const info = statSync(file);
  if (!info.isFile()) return '';
  try {
    return decodeText(readByteRange(file, { start: Math.max(0, info.size - VERIFIER_LOG_BYTES), end: info.size }));
  } catch {
    // The trace is still worth reading without it.
    return '';
  }
}
