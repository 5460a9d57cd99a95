import path from 'node:path';
import { type LoadedHarness, loadHarness } from '../agent/code-agent.js';
import type { Config } from '../config/config.js';
import { modelSettings } from '../config/models.js';
import type { Task } from '../dataset/task.js';
import { harnessContestant } from '../evaluation/contestants.js';
import { resultsOf } from '../evaluation/results.js';
import { connectModel } from '../model/connect.js';
import type { Model } from '../model/model.js';
import { InputError } from '../support/errors.js';
import type { Role } from '../support/events.js';
import { toJson } from '../support/files.js';
import { didYouMean } from '../support/text.js';
import { policyNamed } from '../verdict/policies.js';
import { adopt, adoptionStatus } from './adoption.js';
import type { Campaign } from './campaign.js';
import { chooseRun, readNamedRun } from './choose-run.js';
import { renderHistory } from './history.js';
import { inputsOf } from './inputs.js';
import { journaled } from './journal.js';
import { evolveUntilStop } from './loop.js';
import {
  actOnChecks,
  loadWorkspace,
  readTasks,
  refuseUnusable,
  type Session,
  setAsideRefused,
  taskChecker,
  withBackend,
} from './preflight.js';
import type { Run } from './run.js';
import { type Sitting, sit } from './sitting.js';
import { currentHarness, verifiedRounds } from './state.js';
import { type RunSummary, summarize } from './summary.js';

const DEFAULT_STEPS = { debugger: 20, evolver: 60 };

export interface EvolveRequest {
  runName?: string;
  /** From the flag. Unlike the config's number, it always applies to a run that exists. */
  iterations?: number;
  shouldAdopt: boolean;
  shouldCheck: boolean;
}

/** Everything that can be refused is refused before the run's folder exists, and before any model is called. */
export async function evolve(session: Session, request: EvolveRequest): Promise<RunSummary> {
  const { config, emit, signal } = session;
  const named = request.runName === undefined ? undefined : await readNamedRun(config, request.runName, 'evolve');
  if (named?.state.status === 'finished' && iterationsFor(named, config, request) <= named.state.iterations) {
    emit({
      type: 'notice',
      message: `The run ${named.name} is finished. --iterations above ${named.state.iterations} extends it.`,
    });
    return summarize(named, adoptionStatus(named));
  }
  if (config.agent !== 'ahe')
    throw new InputError(`The ${config.agent} agent has no harness to evolve. Use it with \`ahe eval\`.`);
  const settings = modelSettings(config, 'agent');
  const connect = (role: Role) => connectModel(modelSettings(config, role));
  const models = { agent: connect('agent'), debugger: connect('debugger'), evolver: connect('evolver') };
  // A run that exists has its own copy, so later edits to the user's workspace do not concern it.
  const seed = named ? await loadHarness(await named.harnesses.get(named.state.seed)) : await loadWorkspace(config);
  const { tasks, unusable } = await readTasks(config);
  refuseUnusable(unusable);
  refuseUnknownCriticalTasks(config, tasks);

  return withBackend(session, async (backend) => {
    refuseUnusable((await setAsideRefused({ tasks, unusable }, backend)).unusable);
    const inputs = { ...inputsOf(config, tasks, backend.name, settings), policy: config.policy };
    const { run, resumed } = await chooseRun(
      { kind: 'evolve', name: request.runName, seed: seed.id, inputs },
      config,
      emit,
    );
    const checker = taskChecker(session, backend);
    if (request.shouldCheck)
      actOnChecks(await checker.checkAll(tasks, { concurrency: config.concurrency, signal }), emit);
    return run.exclusively(async () => {
      await prepare(run, seed, config, request);
      const sitting = await sit(session, { run, resumed, backend, checker });
      return conduct(campaignOf(sitting, tasks, models), request);
    });
  });
}

async function conduct(campaign: Campaign, request: EvolveRequest): Promise<RunSummary> {
  const { run, tasks, config, emit } = campaign;
  const iterations = Math.max(0, run.state.iterations - verifiedRounds(run.state).length);
  const evaluations = iterations + (run.state.rounds.length === 0 ? 1 : 0);
  emit({ type: 'plan', tasks: tasks.length, k: config.k, iterations, rollouts: evaluations * tasks.length * config.k });
  await run.save({ stop: await evolveUntilStop(campaign) });
  const final = (await run.evaluationOf(currentHarness(run.state))) ?? [];
  await run.write('results.json', toJson(resultsOf(final, run.trials, run.dir)));
  const adoption = request.shouldAdopt ? await adoptOrLeave(campaign) : adoptionStatus(run);
  await run.save({ status: 'finished' });
  return summarize(run, adoption);
}

/** Days of work must not end in an error because the workspace has been moved meanwhile. */
async function adoptOrLeave({ run, emit }: Campaign) {
  try {
    return await adopt(run, { mode: 'if_unedited' });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    emit({ type: 'warning', message: error.message });
    return adoptionStatus(run);
  }
}

/** Brings the run's folder and git history to where `run.json` says that they are. */
async function prepare(run: Run, seed: LoadedHarness, config: Config, request: EvolveRequest): Promise<void> {
  const { state } = run;
  const iterations = iterationsFor(run, config, request);
  if (seed.id === state.seed) await run.harnesses.put(seed.files);
  await run.save({
    status: 'unfinished',
    stop: undefined,
    iterations,
    configured_iterations: config.iterations,
    extended_after: state.stop && iterations > state.iterations ? state.rounds.length : state.extended_after,
  });
  if (state.head) await run.repository.resetTo(state.head);
  else await run.save({ head: await run.repository.create(await run.harnesses.get(state.seed)) });
  await run.write('history.md', renderHistory(run.state));
}

function iterationsFor({ state }: Run, config: Config, request: EvolveRequest): number {
  return (
    request.iterations ?? (config.iterations === state.configured_iterations ? state.iterations : config.iterations)
  );
}

function campaignOf(sitting: Sitting, tasks: readonly Task[], models: Record<Role, Model>): Campaign {
  const { config, run, emit, signal } = sitting;
  const assistant = (role: 'debugger' | 'evolver') => ({
    model: journaled(models[role], path.join(run.dir, 'replies')),
    maxSteps: config[role]?.max_steps ?? DEFAULT_STEPS[role],
    emit,
    signal,
  });
  return {
    ...sitting,
    tasks,
    policy: policyNamed(config.policy),
    debugger: assistant('debugger'),
    evolver: assistant('evolver'),
    contestantOf: (harness) => harnessContestant(harness, models.agent, config.limits),
  };
}

function refuseUnknownCriticalTasks({ critical_tasks: critical = [] }: Config, tasks: readonly Task[]): void {
  const names = tasks.map(({ name }) => name);
  const unknown = critical.find((task) => !names.includes(task));
  if (unknown === undefined) return;
  const hint = didYouMean(unknown, names) ?? 'Remove it from ahe.yaml.';
  throw new InputError(`critical_tasks names ${unknown}, which is not among this run's tasks. ${hint}`);
}
