// Every workflow that buys trials takes the same steps: a `RunFinder` lists the stored runs, `chooseRun` picks one or
// names a new one, and `withRun` opens it.

import { tmpdir } from 'node:os';
import type { Task } from '../../dataset/task/task.js';
import type { TaskChecker } from '../../evaluation/checks/checks.js';
import { Evaluator, type EvaluatorContext } from '../../evaluation/evaluation.js';
import type { TrialStore } from '../../evaluation/store/store.js';
import { triesIn } from '../../evaluation/store/tries.js';
import { DiskWatch } from '../../evaluation/trial/disk-watch.js';
import type { Snapshot } from '../../harness/snapshot.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import type { Emit } from '../../support/events.js';
import { count } from '../../support/text/text.js';
import { sumUsage } from '../../support/usage.js';
import { describeCommand } from '../../telemetry/telemetry.js';
import { Budget } from '../budget/budget.js';
import type { CommandContext } from '../context.js';
import { limitsOfRun } from '../flags.js';
import { readLog } from '../log/log.js';
import { EventLogWriter } from '../log/writer.js';
import { warnOfMaskedRules } from '../preflight/masked-rules.js';
import { createTaskChecker } from '../preflight/preflight.js';
import type { Run } from '../run.js';
import { prepareSecrets } from '../secrets/secrets.js';
import { settingsHasher } from '../trials/settings-hash.js';
import { requireSameInputs } from './changed-inputs.js';
import type { ChosenRun } from './choose-run.js';

/** One process's work on a run. Its events go to the run's log as well as to the command. */
export interface OpenRun extends CommandContext {
  run: Run;
  budget: Budget;
  /** One for each of the run's trial stores. */
  evaluator: Evaluator;
  finalEvaluator: Evaluator;
  idleEvaluator: Evaluator;
  /** For the Evolve Agent's tries, each of which is run apart. */
  evaluatorOptions: Omit<EvaluatorContext, 'emit' | 'store'>;
  triesStore: TrialStore;
}

interface Opening extends ChosenRun {
  backend: SandboxBackend;
  /** The one that has checked the tasks already, if any has. */
  checker?: TaskChecker;
  tasks: readonly Task[];
  /** Those that the first trials will run. The user is warned where a task's own files would mask their rules. */
  harnesses: readonly Snapshot[];
  /** Saves what this command asks of the run, its budget included, before anything is spent. */
  prepare(): Promise<void>;
}

/** Does `work` as the only process in a run, with its spending logged and its budget enforced. */
export async function withRun<T>(
  command: CommandContext,
  opening: Opening,
  work: (open: OpenRun) => Promise<T>,
): Promise<T> {
  const { run, wanted, backend, tasks, harnesses } = opening;
  if (harnesses.length > 0) await warnOfMaskedRules(command, backend, tasks, harnesses);
  return run.exclusively(async () => {
    // Another process may have begun a run of this name since it was chosen.
    requireSameInputs(run, wanted);
    await prepareSecrets(command, run);
    await opening.prepare();
    const disk = new DiskWatch([command.config.runs, tmpdir()]);
    const log = await EventLogWriter.open(run.dir, command.config, command.signal, disk);
    try {
      return await work(await open(command, opening, log, disk));
    } catch (error) {
      log.recordStop(error);
      throw error;
    }
  });
}

async function open(command: CommandContext, opening: Opening, log: EventLogWriter, disk: DiskWatch): Promise<OpenRun> {
  const { run, resumed, backend, checker = createTaskChecker(command, backend), tasks } = opening;
  const { config } = command;
  const { signal } = log;
  const { spending, costliestCall } = readLog(run.dir, config);
  const budget = new Budget(limitsOfRun(run.state), spending, log, costliestCall, run.state.cap !== undefined);
  const emit: Emit = (event) => {
    void disk.check();
    log.record(event);
    budget.record(event);
    command.emit(event);
  };
  const spent = sumUsage(Object.values(spending.usage));
  emit({ type: 'run_opened', name: run.name, resumed, sandbox: backend.name, spent });
  signal.throwIfAborted();
  await describeCommand({ 'ahe.run.name': run.name, 'ahe.run.resumed': resumed, 'ahe.sandbox': backend.name });
  const emitFinal: Emit = (event) => emit(event.type === 'batch_started' ? { ...event, is_final: true } : event);
  // Trials with a model that does nothing are free and nearly all fail, so only their start is reported.
  const emitIdle: Emit = (event) => {
    if (event.type === 'warning') emit(event);
    if (event.type === 'batch_started')
      emit({ type: 'notice', message: `${event.label}: ${count(event.trials, 'task')}.` });
  };
  const setting = { backend, checker, tasks, disk, secrets: config.secrets, concurrency: config.concurrency, signal };
  const settingsHashOf = settingsHasher(config, run.state.inputs);
  return {
    ...{ config, emit, signal, run, budget },
    evaluator: new Evaluator({
      ...setting,
      emit,
      spendingLimit: budget,
      store: log.logTrialsOf(run.trials),
      settingsHashOf,
    }),
    finalEvaluator: new Evaluator({
      ...setting,
      emit: emitFinal,
      spendingLimit: budget,
      store: log.logTrialsOf(run.finalTrials),
      pastTrials: run.trials,
    }),
    idleEvaluator: new Evaluator({
      ...setting,
      emit: emitIdle,
      spendingLimit: budget.timeLimit,
      store: run.idleTrials,
    }),
    evaluatorOptions: setting,
    triesStore: log.logTrialsOf(triesIn(run.dir)),
  };
}
