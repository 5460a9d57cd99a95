import { readdir } from 'node:fs/promises';
import path from 'node:path';
import type { DebuggerOptions } from '../../analysis/debugger/debugger.js';
import { ANALYSIS_FILE, type Analysis, analysisFormat } from '../../analysis/record.js';
import type { TrialSet } from '../../analysis/trial-set.js';
import { linkTo, type TrialResult } from '../../evaluation/store/store.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent, readStored } from '../../support/files/files.js';
import { count, listSome } from '../../support/text/text.js';
import { layoutOfRun } from '../inputs.js';
import { Run } from '../run.js';
import { currentHarness, roundName } from '../state.js';

/** What is to be analyzed. A run also brings its harness, and the answers and patterns of its rounds. */
export interface AnalysisInput extends Partial<Pick<DebuggerOptions, 'harness' | 'answersDir'>> {
  trialSet: TrialSet;
  previous?: Analysis;
}

export function trialSetOf(run: Run, trials: readonly TrialResult[]): TrialSet {
  const loaded = new Map<string, Promise<HarnessOutline>>();
  const harnessOf = (id: string) => {
    const loading = loaded.get(id) ?? run.harnesses.get(id).then((files) => layoutOfRun(run).load(files));
    loaded.set(id, loading);
    return loading;
  };
  const linked = trials.map((trial) => ({ ...trial, link: linkTo(trial) }));
  return { source: run.trials, trials: linked, harnessOf, damaged: [] };
}

export const answersDirOf = (run: Run) => path.join(run.dir, 'diagnoses');

/** A run's trials of one harness, as they are analyzed in round `iteration`. */
export async function analysisInputOf(
  run: Run,
  harness: HarnessOutline | undefined,
  trials: readonly TrialResult[],
  iteration: number,
) {
  const untried = Object.keys(run.state.inputs.tasks).length - new Set(trials.map(({ task }) => task)).size;
  const damaged =
    untried > 0 ? [`${count(untried, 'task')} of the run had no trial of this harness, so the score is partial.`] : [];
  return {
    trialSet: { ...trialSetOf(run, trials), damaged },
    harness,
    answersDir: answersDirOf(run),
    previous: await analysisBefore(run, iteration),
  } satisfies AnalysisInput;
}

/** `named` is the start of a harness's id. */
export async function readAnalysisInput(dir: string, named?: string): Promise<AnalysisInput> {
  const run = await Run.read(dir);
  const tried = (await ifPresent(readdir(path.join(dir, 'trials')))) ?? [];
  if (!run || tried.length === 0) throw new InputError(`${displayPath(dir)} has no trial yet.`);
  const [id, other] = tried.filter((each) => each.startsWith(named ?? currentHarness(run.state)));
  if (!id || other)
    throw new InputError(`Pick one of the harnesses of ${displayPath(dir)} with --harness: ${listSome(tried, 12)}.`);
  // Only an agent with a harness is given a model.
  const harness = run.state.inputs.model && (await layoutOfRun(run).load(await run.harnesses.get(id)));
  return analysisInputOf(run, harness, await run.trainingTrialsOf(id), run.state.rounds.length + 2);
}

async function analysisBefore(run: Run, iteration: number): Promise<Analysis | undefined> {
  for (let earlier = iteration - 1; earlier > 0; earlier -= 1) {
    const analysis = await readStored(path.join(analysisDirOf(run, earlier), ANALYSIS_FILE), analysisFormat);
    if (analysis) return analysis;
  }
  return undefined;
}

export function analysisDirOf(run: Run, iteration: number): string {
  return path.join(run.dir, roundName(iteration), 'analysis');
}
