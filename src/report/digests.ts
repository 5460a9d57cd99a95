import { existsSync } from 'node:fs';
import path from 'node:path';
import { leftOutLines } from '../analysis/digest/left-out.js';
import { analysisCaveats, analysisHeadline, describeErrors, findingCounts } from '../analysis/digest/summary.js';
import { ANALYSIS_FILE, type Analysis, analysisFormat } from '../analysis/record.js';
import { roundName } from '../run/state.js';
import { readStored, readTextIfPresent } from '../support/files/files.js';
import { scrubAll } from '../support/secrets.js';
import type { RunOrAnalysis } from '../workflows/project/run-or-analysis.js';
import type { Digest, DigestSummary } from './data.js';
import { requireInside } from './require-inside.js';

const OVERVIEW_FILE = 'overview.md';

/** The analyses that a subject has, oldest first. A round is analysed before `run.json` lists it. */
export function listDigests({ dir, run }: RunOrAnalysis): { id: string; label: string; folder: string }[] {
  if (!run) return [{ id: 'analysis', label: 'Analysis', folder: dir }];
  const ofRounds = Array.from({ length: run.state.rounds.length + 1 }, (_, index) => ({
    id: String(index + 1),
    label: `Round ${index + 1}`,
    folder: path.join(dir, roundName(index + 1), 'analysis'),
  }));
  return [...ofRounds, { id: 'analysis', label: 'ahe analyze', folder: path.join(dir, 'analysis') }].filter(
    ({ folder }) => [ANALYSIS_FILE, OVERVIEW_FILE].some((file) => existsSync(path.join(folder, file))),
  );
}

export async function readDigest({ dir }: RunOrAnalysis, folder: string, secrets: readonly string[]): Promise<Digest> {
  await requireInside(
    dir,
    [ANALYSIS_FILE, OVERVIEW_FILE].map((file) => path.join(folder, file)),
  );
  const analysis = await readStored(path.join(folder, ANALYSIS_FILE), analysisFormat);
  const digest = analysis
    ? { analysis, summary: summaryOf(analysis) }
    : { overview: (await readTextIfPresent(path.join(folder, OVERVIEW_FILE))) ?? '' };
  return scrubAll(digest, secrets);
}

function summaryOf(analysis: Analysis): DigestSummary {
  const errors = describeErrors(analysis);
  return {
    headline: analysisHeadline(analysis),
    caveats: [...(errors ? [`${errors}.`] : []), ...analysisCaveats(analysis)],
    leftOut: leftOutLines(analysis),
    findingCounts: findingCounts(analysis),
  };
}
