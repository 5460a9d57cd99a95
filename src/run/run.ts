// A run's folder, and what every workflow does with one. open/ chooses and opens a run, preflight/ checks what it needs,
// log/ and budget/ track its spending, trials/ and judging/ buy and weigh trials, and secrets/ keeps secrets out of it.

import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import path from 'node:path';
import { equalTrialsPerTask } from '../evaluation/store/results.js';
import { type TrialResult, TrialStore } from '../evaluation/store/store.js';
import { RunRepository } from '../harness/git/run-repository.js';
import { HarnessStore } from '../harness/store.js';
import { InputError } from '../support/errors.js';
import { displayPath, ifPresent, readStored, sha256, toJson, writeAtomically } from '../support/files/files.js';
import { redact } from '../support/secrets.js';
import { didYouMean } from '../support/text/text.js';
import type { Warn } from '../support/warning.js';
import { lockRun } from './lock.js';
import { type RunState, runFormat } from './state.js';

/** One run's folder. `run.json` is the record; its git history and its other files follow from it. */
export class Run {
  readonly name: string;
  readonly trials: TrialStore;
  /** Those of the final comparison. No agent can read them. */
  readonly finalTrials: TrialStore;
  /** Those with a model that does nothing, which show whether a change holds an answer. No agent can read them. */
  readonly idleTrials: TrialStore;
  readonly harnesses: HarnessStore;
  readonly repository: RunRepository;

  constructor(
    readonly dir: string,
    public state: RunState,
    private readonly secrets: readonly string[] = [],
  ) {
    this.name = path.basename(dir);
    this.trials = new TrialStore(path.join(dir, 'trials'), secrets);
    this.finalTrials = new TrialStore(path.join(dir, 'final'), secrets);
    this.idleTrials = new TrialStore(path.join(dir, 'idle'), secrets);
    this.harnesses = new HarnessStore(path.join(dir, 'harnesses'));
    this.repository = new RunRepository(path.join(dir, 'workspace'));
  }

  static async read(dir: string, secrets?: readonly string[]): Promise<Run | undefined> {
    const state = await readState(dir);
    return state && new Run(dir, state, secrets);
  }

  get userWorkspace(): string {
    return path.resolve(this.dir, this.state.workspace);
  }

  /** Holds the steps of an adoption until all are done. While it exists, the workspace may hold half of a change. */
  adoptionJournal(workspace = this.userWorkspace): string {
    return path.join(this.dir, `adoption-${sha256(path.relative(this.dir, workspace)).slice(0, 8)}.json`);
  }

  /** Does `work` as the only process in this run, on the state as it stands once that is so. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    await mkdir(this.dir, { recursive: true });
    const unlock = await lockRun(this.dir);
    try {
      this.state = (await readState(this.dir)) ?? this.state;
      return await work();
    } finally {
      await unlock();
    }
  }

  async save(changes: Partial<RunState> = {}): Promise<void> {
    this.state = { ...this.state, ...changes };
    await this.write('run.json', toJson(this.state));
  }

  write(file: string, text: string): Promise<void> {
    return writeAtomically(path.join(this.dir, file), redact(text, this.secrets));
  }

  trainingTrialsOf(harness: string, most?: number): Promise<TrialResult[]> {
    return this.trials.trialsOf(harness, Object.keys(this.state.inputs.tasks), most);
  }

  /** Up to `k` stored trials of each task, or nothing while a task has none: a part is never scored as the whole. */
  async firstTrialsOf(harness: string): Promise<TrialResult[] | undefined> {
    const { tasks, k } = this.state.inputs;
    const trials = await this.trainingTrialsOf(harness, k);
    return trials.filter(({ n }) => n === 1).length === Object.keys(tasks).length ? trials : undefined;
  }

  /** The same, cut to an equal number of each task, so that they can be scored. */
  async evaluationOf(harness: string): Promise<TrialResult[] | undefined> {
    const trials = await this.firstTrialsOf(harness);
    return trials && equalTrialsPerTask(trials);
  }
}

function readState(dir: string): Promise<RunState | undefined> {
  return readStored(path.join(dir, 'run.json'), runFormat);
}

export function runFolder(runsDir: string, name: string): string {
  if (/^[\p{L}\p{N}][\p{L}\p{N}._ -]{0,63}$/u.test(name)) return path.join(runsDir, name);
  throw new InputError(
    `"${name}" cannot name a run. Use up to 64 letters, digits, dots and dashes; --runs-dir says where runs are kept.`,
  );
}

export function freshRunName(prefix: string, runsDir: string): string {
  const stem = `${prefix}-${new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}`;
  let name = stem;
  for (let copy = 2; existsSync(path.join(runsDir, name)); copy += 1) name = `${stem}-${copy}`;
  return name;
}

/** Newest first. One that cannot be read is reported, and does not hide the rest. */
export async function listRuns(
  runsDir: string,
  options: { secrets?: readonly string[]; onDamaged: Warn },
): Promise<Run[]> {
  const runs: Run[] = [];
  for (const name of (await ifPresent(readdir(runsDir))) ?? []) {
    try {
      const run = await Run.read(path.join(runsDir, name), options.secrets);
      if (run) runs.push(run);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      options.onDamaged({ code: 'damaged_record', subject: name, message: error.message });
    }
  }
  return runs.sort((a, b) => b.state.created_at.localeCompare(a.state.created_at));
}

export async function requireRun(runsDir: string, name: string): Promise<Run> {
  const run = await Run.read(runFolder(runsDir, name));
  if (run) return run;
  const hint = didYouMean(name, (await ifPresent(readdir(runsDir))) ?? []) ?? 'Check --runs-dir.';
  throw new InputError(`${displayPath(runsDir)} has no run named ${name}. ${hint}`);
}
