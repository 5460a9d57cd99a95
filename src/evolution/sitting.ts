import type { BudgetLimits } from '../config/schema.js';
import type { TaskChecker } from '../evaluation/check.js';
import { Evaluator } from '../evaluation/evaluator.js';
import type { SandboxBackend } from '../sandbox/sandbox.js';
import type { Emit } from '../support/events.js';
import { describeCommand } from '../support/telemetry.js';
import { count } from '../support/text.js';
import { sumUsage } from '../support/usage.js';
import { Budget } from './budget.js';
import { readLog } from './event-log.js';
import { Ledger } from './ledger.js';
import type { Session } from './preflight.js';
import type { Run } from './run.js';
import { settingsHasher } from './trial-settings.js';

/** One process's work on a run. Its events go to the run's log as well as to the session. */
export interface Sitting extends Session {
  run: Run;
  budget: Budget;
  /** One for each of the run's trial stores. */
  evaluator: Evaluator;
  finalEvaluator: Evaluator;
  idleEvaluator: Evaluator;
}

interface Place {
  run: Run;
  resumed: boolean;
  backend: SandboxBackend;
  checker: TaskChecker;
  limits?: BudgetLimits;
}

export async function sit(session: Session, { run, resumed, backend, checker, limits }: Place): Promise<Sitting> {
  const { config } = session;
  const ledger = await Ledger.open(run.dir, config, session.signal);
  const { signal } = ledger;
  const { spending, dearestCall } = readLog(run.dir, config);
  const budget = new Budget(limits ?? config.budget ?? {}, spending, ledger, dearestCall);
  const emit: Emit = (event) => {
    ledger.record(event);
    budget.record(event);
    session.emit(event);
  };
  const spent = sumUsage(Object.values(spending.usage));
  emit({ type: 'run_opened', name: run.name, resumed, sandbox: backend.name, spent });
  signal.throwIfAborted();
  await describeCommand({ 'ahe.run.name': run.name, 'ahe.run.resumed': resumed, 'ahe.sandbox': backend.name });
  // Idle trials are not rollouts, and nearly all fail, so only their start is told.
  const emitIdle: Emit = (event) => {
    if (event.type === 'warning') emit(event);
    if (event.type === 'batch_started')
      emit({ type: 'notice', message: `${event.label}: ${count(event.trials, 'task')}.` });
  };
  const setting = { backend, checker, secrets: config.secrets, concurrency: config.concurrency, signal };
  const settingsHashOf = settingsHasher(config, run.state.inputs);
  return {
    ...{ config, emit, signal, run, budget },
    evaluator: new Evaluator({ ...setting, emit, purse: budget, store: ledger.watch(run.trials), settingsHashOf }),
    finalEvaluator: new Evaluator({
      ...setting,
      emit,
      purse: budget,
      store: ledger.watch(run.finalTrials),
      pastTrials: run.trials,
    }),
    idleEvaluator: new Evaluator({ ...setting, emit: emitIdle, purse: budget.clock, store: run.idleTrials }),
  };
}
