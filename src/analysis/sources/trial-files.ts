import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import path from 'node:path';
import { decodeText, isInside, walk } from '../../support/files.js';
import type { Trajectory } from '../../trace/atif.js';
import type { Format } from '../../trace/readers/detect.js';
import { traceFault, unreadable } from '../../trace/readers/file.js';
import { joinTraces } from '../../trace/readers/join.js';
import { readTrace } from '../../trace/readers/read.js';
import { objectIn, type Raw } from '../../trace/readers/values.js';
import { JSON_FILE, traceFilesAmong } from './trace-files.js';

const LARGEST_RECORD_MEGABYTES = 64;
const VERIFIER_LOG_BYTES = 2 ** 20;
/** An agent may leave its work in several forms. The first that is there is read. */
const PREFERRED: (Format | undefined)[] = ['atif', 'claude-code', 'codex', 'nexau', 'conversation', 'messages'];

/** A trial's `result.json` or `config.json`. */
export function readRecord(file: string): Raw {
  if (statSync(file).size > LARGEST_RECORD_MEGABYTES * 2 ** 20) {
    throw traceFault(file, `it is larger than ${LARGEST_RECORD_MEGABYTES} MB`, 'Leave out its rollout details.');
  }
  const record = objectIn(decodeText(readFileSync(file)));
  if (!record) throw traceFault(file, 'it is not a valid JSON object', 'Restore it, or run the trial again.');
  return record;
}

/** The trace in a trial's `agent/` folder: `trajectory.json`, or else the agent's own logs. */
export async function readAgentTrace(trial: string): Promise<Trajectory | undefined> {
  const root = path.join(trial, 'agent');
  try {
    if (!lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    const standard = path.join(root, 'trajectory.json');
    const files = lstatSync(standard, { throwIfNoEntry: false })?.isFile() ? [standard] : await nativeLogs(root);
    const parts = [];
    for (const file of files) parts.push({ trace: await readTrace(file, { root }) });
    const startOf = ({ trace }: { trace: Trajectory }) => Date.parse(trace.steps[0]?.timestamp ?? '');
    return joinTraces(parts.sort((a, b) => startOf(a) - startOf(b) || 0));
  } catch (error) {
    throw unreadable(root, error);
  }
}

async function nativeLogs(root: string): Promise<string[]> {
  const files: string[] = [];
  for await (const entry of walk(root)) {
    if (!entry.isLink && JSON_FILE.test(entry.path)) files.push(path.join(root, entry.path));
  }
  const traces = traceFilesAmong(files, () => {});
  const format = PREFERRED.find((each) => traces.some((trace) => trace.format === each));
  const logs = traces.filter((trace) => !format || trace.format === format).map(({ file }) => file);
  if (format === 'claude-code' || format === 'codex') return logs;
  // Sessions follow one another. Files of other formats repeat one another, and the longest has it all.
  return logs.sort((a, b) => statSync(b).size - statSync(a).size).slice(0, 1);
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
