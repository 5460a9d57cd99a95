import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import path from 'node:path';
import { decodeText, isInside } from '../../support/files.js';
import { type JsonObject, parseJsonObject } from '../../support/lenient-json.js';
import { traceFault } from '../../trace/files/files.js';

const LARGEST_RECORD_MEGABYTES = 64;
const VERIFIER_LOG_BYTES = 2 ** 20;

/** A trial's `result.json` or `config.json`. */
export function readTrialRecord(file: string): JsonObject {
  if (statSync(file).size > LARGEST_RECORD_MEGABYTES * 2 ** 20) {
    throw traceFault(
      file,
      `it is larger than ${LARGEST_RECORD_MEGABYTES} MB`,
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
  if (!existsSync(file) || !isInside(realpathSync(trial), realpathSync(file)) || !statSync(file).isFile()) return '';
  const handle = await open(file).catch(() => undefined);
  if (!handle) return '';
  try {
    const { size } = await handle.stat();
    const length = Math.min(size, VERIFIER_LOG_BYTES);
    return decodeText((await handle.read(Buffer.alloc(length), 0, length, size - length)).buffer);
  } finally {
    await handle.close();
  }
}
