import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { type Emit, warnThrough } from '../../support/events.js';
import { displayPath, FORMAT_VERSION, ifPresent } from '../../support/files/files.js';
import { shellWord } from '../../support/text/text.js';
import type { CommandContext } from '../context.js';
import type { RunFinder } from '../finder.js';
import { freshRunName, Run, runFolder } from '../run.js';
import type { RunState } from '../state.js';
import { describeChangedInputs, type RunIdentity, requireSameInputs } from './changed-inputs.js';
import { lacksReport } from './finish.js';

/** What a new run makes before its `run.json`, and may leave if it is killed just then. */
const FIRST_FILES = /^(lock.*|run\.json\..*|harnesses)$/;

export interface WantedRun extends RunIdentity {
  /** By default, the value of `--run`. */
  name?: string;
  /** With no name, any run of the same seed and inputs will do, finished or not. */
  reusesFinished?: boolean;
  /** Narrows the runs that `reusesFinished` may take. */
  accepts?(run: Run): boolean;
  /** With no name, the newest run will do though it is finished, if it was stopped before this was written. */
  reportFile?: string;
}

export interface ChosenRun {
  run: Run;
  /** False for a new run, which is not on disk yet. */
  resumed: boolean;
  /** `withRun` checks the run against this again, once it holds the lock. */
  wanted: RunIdentity;
}

type Caller = Pick<CommandContext, 'config' | 'emit'>;

/** The run that a command is to continue, or else a new one. Nothing is written. */
export async function chooseRun({ config, emit }: Caller, runs: RunFinder, wanted: WantedRun): Promise<ChosenRun> {
  const { name = runs.runName } = wanted;
  const earlier =
    name === undefined
      ? (wanted.reusesFinished && (await findMatchingRun(runs, wanted))) ||
        (await findUnfinishedRun(runs, wanted, emit))
      : await findNamedRun(runs, wanted, runFolder(config.runs, name));
  if (earlier) return { run: earlier, resumed: true, wanted };
  const dir = runFolder(config.runs, name ?? freshRunName(runs.kind, config.runs));
  const state: RunState = {
    format_version: FORMAT_VERSION,
    kind: runs.kind,
    created_at: new Date().toISOString(),
    status: 'unfinished',
    inputs: wanted.inputs,
    commits: config.commits,
    seed: wanted.seed,
    workspace: path.relative(dir, config.workspace),
    iterations: 0,
    rounds: [],
  };
  return { run: new Run(dir, state, config.secrets), resumed: false, wanted };
}

async function findNamedRun(runs: RunFinder, wanted: WantedRun, dir: string): Promise<Run | undefined> {
  const run = await runs.named(wanted.name);
  if (!run) {
    if (((await ifPresent(readdir(dir))) ?? []).every((file) => FIRST_FILES.test(file))) return undefined;
    throw new InputError(`${displayPath(dir)} already holds files, and no run.json. Give this run another name.`);
  }
  requireSameInputs(run, wanted);
  return run;
}

async function findMatchingRun(runs: RunFinder, wanted: WantedRun): Promise<Run | undefined> {
  return (await runs.all())
    .filter((run) => run.state.kind === runs.kind && (wanted.accepts?.(run) ?? true))
    .find(({ state }) => describeChangedInputs(state, wanted).length === 0);
}

async function findUnfinishedRun(runs: RunFinder, wanted: WantedRun, emit: Emit): Promise<Run | undefined> {
  const own = await runs.own(warnThrough(emit));
  const fits = ({ state }: Run) => describeChangedInputs(state, wanted).length === 0;
  const [latest] = own;
  if (latest && lacksReport(latest, wanted.reportFile) && fits(latest)) return latest;
  const unfinished = own.filter(({ state }) => state.status === 'unfinished');
  const match = unfinished.find(fits);
  const [newest] = unfinished;
  if (!match && newest) {
    const changes = describeChangedInputs(newest.state, wanted).join('; ');
    const price = runs.kind === 'compare' ? 'every trial that it cannot reuse' : 'every trial again';
    const message =
      `The unfinished run ${newest.name} is left as it is: ${changes}. A new run pays for ${price}. ` +
      `To continue ${newest.name} instead, stop this one, put that back and pass --run ${shellWord(newest.name)}.`;
    emit({ type: 'warning', code: 'run_not_resumed', subject: newest.name, message });
  }
  return match;
}
