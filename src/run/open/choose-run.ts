import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../config/config.js';
import { InputError } from '../../support/errors.js';
import { type Emit, warnThrough } from '../../support/events.js';
import { displayPath, FORMAT_VERSION, ifPresent } from '../../support/files.js';
import { listSome, shellWord } from '../../support/text.js';
import { freshRunName, listRuns, Run, runFolder } from '../run.js';
import type { RunInputs, RunState } from '../state.js';
import { lacksReport } from './finish.js';

/** What a new run makes before its `run.json`, and may leave if it is killed just then. */
const FIRST_FILES = /^(lock.*|run\.json\..*|harnesses)$/;

export interface WantedRun {
  kind: RunState['kind'];
  name?: string;
  seed: string;
  /** Other ids of the same seed, under which a run may have stored it with its secrets. */
  formerSeeds?: readonly string[];
  inputs: RunInputs;
  /** With no name, any run of the same seed and inputs will do, finished or not. */
  reusesFinished?: boolean;
  /** Narrows the runs that `reusesFinished` may take. */
  accepts?(run: Run): boolean;
  /** With no name, the newest run will do though it is finished, if it was stopped before this was written. */
  reportFile?: string;
}

/** The run that a command is to continue, or else a new one, which is not on disk yet. */
export async function chooseRun(
  wanted: WantedRun,
  config: Config,
  emit: Emit,
): Promise<{ run: Run; resumed: boolean }> {
  const earlier =
    wanted.name === undefined
      ? (wanted.reusesFinished && (await findMatchingRun(wanted, config))) ||
        (await findUnfinishedRun(wanted, config, emit))
      : await findNamedRun(wanted, wanted.name, config);
  if (earlier) return { run: earlier, resumed: true };
  const dir = runFolder(config.runs, wanted.name ?? freshRunName(wanted.kind, config.runs));
  const state: RunState = {
    format_version: FORMAT_VERSION,
    kind: wanted.kind,
    created_at: new Date().toISOString(),
    status: 'unfinished',
    inputs: wanted.inputs,
    commits: config.commits,
    seed: wanted.seed,
    workspace: path.relative(dir, config.workspace),
    iterations: 0,
    rounds: [],
  };
  return { run: new Run(dir, state, config.secrets), resumed: false };
}

export async function readNamedRun(config: Config, name: string, kind: RunState['kind']): Promise<Run | undefined> {
  const run = await Run.read(runFolder(config.runs, name), config.secrets);
  if (!run || run.state.kind === kind) return run;
  throw new InputError(`${displayPath(run.dir)} was made by \`ahe ${run.state.kind}\`. Give this run another name.`);
}

/** The unfinished run that was stopped while it wrote to the config's workspace. */
export async function findHalfAdoptedRun(config: Config, kind: RunState['kind'] = 'evolve'): Promise<Run | undefined> {
  const runs = await listRuns(config.runs, { ...config, onDamaged() {} });
  return runs
    .filter(({ state }) => state.kind === kind && state.status === 'unfinished')
    .find((run) => run.userWorkspace === config.workspace && existsSync(run.adoptionJournal()));
}

export function requireSameInputs({ name, state }: Run, wanted: WantedRun): void {
  const changes = describeChangedInputs(state, wanted);
  if (changes.length === 0) return;
  throw new InputError(
    `The run ${name} cannot continue, because its stored trials would no longer compare: ${changes.join('; ')}. ` +
      'Put that back, or start a new run under another name.',
  );
}

async function findNamedRun(wanted: WantedRun, name: string, config: Config): Promise<Run | undefined> {
  const run = await readNamedRun(config, name, wanted.kind);
  if (!run) {
    const dir = runFolder(config.runs, name);
    if (((await ifPresent(readdir(dir))) ?? []).every((file) => FIRST_FILES.test(file))) return undefined;
    throw new InputError(`${displayPath(dir)} already holds files, and no run.json. Give this run another name.`);
  }
  requireSameInputs(run, wanted);
  return run;
}

async function findMatchingRun(wanted: WantedRun, config: Config): Promise<Run | undefined> {
  const runs = await listRuns(config.runs, { ...config, onDamaged() {} });
  return runs
    .filter((run) => run.state.kind === wanted.kind && (wanted.accepts?.(run) ?? true))
    .find(({ state }) => describeChangedInputs(state, wanted).length === 0);
}

async function findUnfinishedRun(wanted: WantedRun, config: Config, emit: Emit): Promise<Run | undefined> {
  const runs = await listRuns(config.runs, { ...config, onDamaged: warnThrough(emit) });
  const own = runs.filter(
    ({ state, userWorkspace }) => state.kind === wanted.kind && userWorkspace === config.workspace,
  );
  const fits = ({ state }: Run) => describeChangedInputs(state, wanted).length === 0;
  const [latest] = own;
  if (latest && lacksReport(latest, wanted.reportFile) && fits(latest)) return latest;
  const unfinished = own.filter(({ state }) => state.status === 'unfinished');
  const match = unfinished.find(fits);
  const [newest] = unfinished;
  if (!match && newest) {
    const changes = describeChangedInputs(newest.state, wanted).join('; ');
    const price = wanted.kind === 'compare' ? 'every trial that it cannot reuse' : 'every trial again';
    const message =
      `The unfinished run ${newest.name} is left as it is: ${changes}. A new run pays for ${price}. ` +
      `To continue ${newest.name} instead, stop this one, put that back and pass --run ${shellWord(newest.name)}.`;
    emit({ type: 'warning', code: 'run_not_resumed', subject: newest.name, message });
  }
  return match;
}

/** Without the keys that are undefined. */
function asStored(inputs: RunInputs): RunInputs {
  return JSON.parse(JSON.stringify(inputs));
}

export function describeChangedInputs(state: RunState, { inputs, seed, formerSeeds = [] }: WantedRun): string[] {
  const { tasks: trained, held_out: held = {}, layout: was, ...settings } = asStored(state.inputs);
  const { tasks: allToTrain, held_out: allToHold = {}, layout: is, ...asked } = asStored(inputs);
  // A task that the run left out may since have been mended or removed.
  const takingPart = (checksums: Record<string, string>) =>
    Object.fromEntries(
      Object.entries(checksums).filter(([name]) => !state.left_out?.some(({ task }) => task === name)),
    );
  const [toTrain, toHold] = [takingPart(allToTrain), takingPart(allToHold)];
  const [before, now] = [
    { ...trained, ...held },
    { ...toTrain, ...toHold },
  ];
  const changed = Object.keys({ ...before, ...now }).filter((task) => before[task] !== now[task]);
  const show = (value: unknown) => JSON.stringify(value) ?? 'unset';
  // A run stored before profiles had `nested` lacks it. Where it adds files, the workspace has changed.
  const placesOf = (layout: RunInputs['layout']) => ({ ...layout?.profile, nested: undefined });
  // With only its final comparison to go, a run is worth finishing whatever has become of the workspace.
  const isNearlyDone = state.stop !== undefined && state.status === 'unfinished';
  const isWanted = (id?: string) => [seed, ...formerSeeds].some((each) => each === id);
  const known = [state.seed, state.pruning?.delivered, ...state.rounds.map(({ result }) => result)];
  const isEdited = !known.some(isWanted) && !isNearlyDone;
  // A run stored before secrets were withheld passed them all, and may go on with those that are named now.
  if (!settings.passed_values) delete asked.passed_values;
  return [
    ...(isEdited && settings.agent === asked.agent ? ['the workspace has changed'] : []),
    ...(settings.agent === asked.agent && !isDeepStrictEqual(placesOf(was), placesOf(is))
      ? ['the profile has changed']
      : []),
    ...(changed.length > 0 ? [`tasks were added, edited or removed (${listSome(changed)})`] : []),
    ...(changed.length === 0 && !isDeepStrictEqual(held, toHold) ? ['other tasks are held out'] : []),
    ...Object.keys({ ...settings, ...asked })
      .filter((key) => !isDeepStrictEqual(settings[key], asked[key]))
      .map((key) => `${key} was ${show(settings[key])} and is now ${show(asked[key])}`),
  ];
}
