import type { TaskChecker } from '../evaluation/check.js';
import { Evaluator } from '../evaluation/evaluator.js';
import type { SandboxBackend } from '../sandbox/sandbox.js';
import type { Emit } from '../support/events.js';
import { sumUsage } from '../support/usage.js';
import { openEventLog, readSpend } from './event-log.js';
import type { Session } from './preflight.js';
import type { Run } from './run.js';

/** One process's work on a run. Its events go to the run's log as well as to the session. */
export interface Sitting extends Session {
  run: Run;
  evaluator: Evaluator;
}

export async function sit(
  session: Session,
  { run, resumed, backend, checker }: { run: Run; resumed: boolean; backend: SandboxBackend; checker: TaskChecker },
): Promise<Sitting> {
  const { config, signal } = session;
  const log = await openEventLog(run.dir, config.secrets);
  const emit: Emit = (event) => {
    log(event);
    session.emit(event);
  };
  const spent = sumUsage(Object.values(await readSpend(run.dir)));
  emit({ type: 'run_opened', name: run.name, resumed, sandbox: backend.name, spent });
  const { secrets, concurrency } = config;
  const evaluator = new Evaluator({ backend, checker, secrets, concurrency, emit, signal, store: run.trials });
  return { config, emit, signal, run, evaluator };
}
