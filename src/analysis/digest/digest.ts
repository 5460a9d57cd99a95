// Writes an analysis for its readers: analysis.json, an overview, and a Markdown page for each task that needs one.

import { readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { mapInParallel } from '../../support/async/parallel.js';
import { ifPresent, toJson, writeAtomically } from '../../support/files/files.js';
import { ANALYSIS_FILE, type Analysis, DETAILS_FOLDER } from '../record.js';
import { renderDetail } from './detail.js';
import { renderOverview } from './overview.js';

/** Returns the overview, which is written last: an analysis is whole once it is there. */
export async function writeDigests(analysis: Analysis, outDir: string, signal: AbortSignal): Promise<string> {
  const details = path.join(outDir, DETAILS_FOLDER);
  const wanted = new Map(
    analysis.tasks
      .filter(({ outcome, rollouts }) => outcome !== 'passed' || rollouts.some(({ findings }) => findings.length > 0))
      .map((task) => [`${task.slug}.md`, task]),
  );
  for (const name of (await ifPresent(readdir(details))) ?? [])
    if (!wanted.has(name) && name.endsWith('.md')) await rm(path.join(details, name));
  await mapInParallel([...wanted], { concurrency: 8, signal }, ([name, task]) =>
    writeAtomically(path.join(details, name), renderDetail(task)),
  );
  await writeAtomically(path.join(outDir, ANALYSIS_FILE), toJson(analysis));
  const overview = renderOverview(analysis);
  await writeAtomically(path.join(outDir, 'overview.md'), overview);
  return overview;
}
