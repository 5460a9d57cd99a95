// Views of a stored run. This file gathers what the report shows, client/ draws it in the browser, and site/ serves it
// or writes it as one file. status/ and replay.ts are for the terminal.

import path from 'node:path';
import { linkTo } from '../evaluation/store/store.js';
import { triesIn } from '../evaluation/store/tries.js';
import { isKept } from '../harness/manifest/manifest.js';
import { evidenceByChange } from '../run/judging/evidence.js';
import { type Mixture, mixturesFile, readMixtures } from '../run/judging/mixtures.js';
import { lockHolder } from '../run/lock.js';
import { readLog } from '../run/log/log.js';
import type { Run } from '../run/run.js';
import { changesOf } from '../run/state.js';
import { InputError } from '../support/errors.js';
import { scrubAll } from '../support/secrets.js';
import { readFinalComparison } from '../workflows/evolve/final-comparison.js';
import { predictionRecord } from '../workflows/evolve/summary/predictions.js';
import { COMPARISONS_FILE, readComparisons } from '../workflows/experiments/comparison/file.js';
import { FINDINGS_FILE, readFindings } from '../workflows/experiments/prune/findings/file.js';
import { MEASURING_ROUND } from '../workflows/experiments/prune/measure/parts-lab.js';
import type { RunOrAnalysis } from '../workflows/project/run-or-analysis.js';
import { describeStop } from '../workflows/text/stops.js';
import type { ReportData, RunFacts } from './data.js';
import { listDigests } from './digests.js';
import { analysisGrid, finalGrid, trainingGrid } from './grids.js';
import { nextSteps } from './next-steps.js';
import { requireInside } from './require-inside.js';
import { budgetUse, reportProgress } from './status/progress.js';
import { TrialIndex } from './trial-index.js';

/** All that the pages show but the digests and traces, which are opened one at a time. */
export async function readReport(
  subject: RunOrAnalysis,
  secrets: readonly string[],
  index = new TrialIndex(),
): Promise<ReportData> {
  const { dir, run, analysis } = subject;
  const model = run ? run.state.inputs.model?.name : analysis.model;
  const report = {
    name: path.basename(dir),
    model,
    isScripted: /^scripted\b/.test(model ?? ''),
    digests: listDigests(subject).map(({ id, label }) => ({ id, label })),
    ...(run ? await readRun(run, index) : { grids: [analysisGrid(analysis)], problems: [] }),
  };
  return scrubAll(report, secrets);
}

async function readRun(run: Run, index: TrialIndex): Promise<Pick<ReportData, 'run' | 'grids' | 'problems'>> {
  const { kind, status, stop, created_at: createdAt, inputs, seed, rounds, cap } = run.state;
  const problems = new Set<string>();
  const onDamaged = (message: string) => void problems.add(message);
  const unlessDamaged = <T>(reading: Promise<T>) =>
    reading.catch((error) => {
      if (!(error instanceof InputError)) throw error;
      return onDamaged(error.message);
    });
  const mixtures = new Map<number, Mixture[]>();
  for (const { iteration } of kind === 'prune' ? [{ iteration: MEASURING_ROUND }] : rounds)
    mixtures.set(iteration, (await unlessDamaged(mixturesOf(run, iteration))) ?? []);
  const trials = await index.read(run.trials, onDamaged);
  const grids = [trainingGrid(run.state, trials, mixtures)];
  const finalTrials = await index.read(run.finalTrials, onDamaged);
  if (finalTrials.size > 0) grids.push(finalGrid(run.state, finalTrials));
  const tries = [...(await index.read(triesIn(run.dir), onDamaged)).values()].flat();
  const [isFinished, isRunning] = [status === 'finished', Boolean(await lockHolder(run.dir))];
  const log = readLog(run.dir);
  const facts: Omit<RunFacts, 'next'> = {
    ...{ kind, createdAt, seed, stop: stop && describeStop(stop, cap) },
    ...{ sandbox: inputs.sandbox, policy: inputs.policy, goal: inputs.goal, k: inputs.k },
    status: isRunning ? 'running' : status,
    rounds: rounds.map((round) => {
      const { iteration, base, result, note } = round;
      return { iteration, base, result, note, changes: changesOf(round), evidence: evidenceByChange(round, rounds) };
    }),
    kept: rounds.flatMap(changesOf).flatMap((change) => (isKept(change) ? change.change_id : [])),
    tries: tries.map((each) => ({ ...linkTo(each), status: each.status })),
    // Until the rounds are over, there is no final harness to compare.
    comparison: kind === 'evolve' && isFinished ? await unlessDamaged(readFinalComparison(run)) : undefined,
    findings: await unlessDamaged(findingsOf(run)),
    comparisons: isFinished || kind === 'prune' ? await unlessDamaged(comparisonsOf(run)) : undefined,
    predictions: predictionRecord(rounds.map(changesOf)),
    spending: log.spending,
    limits: budgetUse(log.spending, run.state),
    progress: isFinished && !isRunning ? undefined : reportProgress(log, run.state),
  };
  const hasFailures = [...trials.values()].flat().some(({ status }) => status === 'fail');
  const next = (await unlessDamaged(nextSteps(run, facts, hasFailures))) ?? [];
  return { run: { ...facts, next }, grids, problems: [...problems] };
}

async function mixturesOf(run: Run, iteration: number) {
  await requireInside(run.dir, [mixturesFile(run, iteration)]);
  return readMixtures(run, iteration);
}

async function findingsOf(run: Run) {
  await requireInside(run.dir, [path.join(run.dir, FINDINGS_FILE)]);
  return readFindings(run);
}

async function comparisonsOf(run: Run) {
  await requireInside(run.dir, [path.join(run.dir, COMPARISONS_FILE)]);
  return readComparisons(run);
}
