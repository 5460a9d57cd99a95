import type { AssistantSetting } from '../agent/assistant.js';
import type { LoadedHarness } from '../agent/code-agent.js';
import type { Task } from '../dataset/task.js';
import type { Contestant } from '../evaluation/contestants.js';
import type { Evaluator } from '../evaluation/evaluator.js';
import type { Policy } from '../verdict/policy.js';
import type { Session } from './preflight.js';
import type { Run } from './run.js';

/** An evolving run and everything that it works with. */
export interface Campaign extends Session {
  run: Run;
  tasks: readonly Task[];
  policy: Policy;
  evaluator: Evaluator;
  debugger: AssistantSetting;
  evolver: AssistantSetting;
  /** A harness around the fixed model. */
  contestantOf(harness: LoadedHarness): Contestant;
}
