import { type LoadedHarness, placeBuiltInAgent, runBuiltInAgent, type TrialAgentSetup } from '../agent/agent.js';
import type { AgentEnding } from '../agent/loop/ending.js';
import type { AgentLimits, LimitUsage } from '../agent/loop/limit-tracker.js';
import type { AgentMachine } from '../agent/machine.js';
import type { PlacedHarness } from '../agent/placed-harness.js';
import { bundleNeededFor } from '../agent/task-extras.js';
import type { UserControls } from '../agent/user-controls.js';
import type { ExternalAgent } from '../config/agent.js';
import { DEFAULT_SECONDS, type Task } from '../dataset/task/task.js';
import { agentBundleFor, versionOf } from '../external/bundle.js';
import { placeExternalAgent, runExternalAgent } from '../external/external.js';
import { packagesOf } from '../harness/external/packages.js';
import type { LayoutSpec } from '../harness/harness.js';
import { harnessId, type Snapshot } from '../harness/snapshot.js';
import { CallReport } from '../model/call-report.js';
import { type Model, ModelError } from '../model/model.js';
import { ping } from '../model/ping.js';
import type { AgentBundle } from '../sandbox/agent-bundle.js';
import type { Emit } from '../support/events.js';
import { clip } from '../support/text/text.js';
import type { Recorder } from '../trace/recorder.js';
import { DEFAULT_STEPS, limitsLeft } from './trial/limits.js';
import { runTaskScript } from './trial/task-script.js';

const SOLUTION_LOG_CHARS = 20_000;

/** Something that works on tasks: a harness around the model, the task's own solution, or nothing at all. */
export interface Solver {
  /** Its folder under `trials/`. */
  id: string;
  /** Whom its traces name, if not `id`. */
  agent?: { name: string; version?: string };
  bundleFor?(task: Task): AgentBundle | undefined;
  modelName?: string;
  /** Its time for a whole trial, if that is limited. */
  seconds?: number;
  isModelDown?(emit: Emit, signal: AbortSignal): Promise<boolean>;
  solve(input: SolverInput): Promise<AgentEnding>;
  /** Puts its harness in the sandbox as `solve` would, and starts no agent. */
  place?(input: SolverInput): Promise<PlacedHarness>;
}

/** `task` has the fields of the step to work on, and `used` what the trial's earlier steps took. */
interface SolverInput {
  task: Task;
  used: LimitUsage[];
  machine: AgentMachine;
  recorder: Recorder;
  emit: Emit;
  signal: AbortSignal;
}

export type SolverOptions = Pick<UserControls, 'permissions' | 'hooks'> & { limits?: Partial<AgentLimits> };

export function harnessSolver(harness: LoadedHarness, model: Model, options: SolverOptions = {}): Solver {
  const { limits, permissions, hooks } = options;
  // Nobody is there to ask, and the sandbox is the trial's own: only the rules that hold in every mode apply.
  const userControls: UserControls = { permissions: { ...permissions, mode: 'bypass' }, hooks };
  return {
    id: harness.id,
    agent: { name: 'ahe' },
    bundleFor: bundleNeededFor,
    ...modelSolver(model, limits, {
      run: (setup) => runBuiltInAgent(harness, { ...setup, userControls }),
      place: (setup) => placeBuiltInAgent(harness, { ...setup, userControls }),
    }),
  };
}

export function externalSolver(
  agent: ExternalAgent,
  files: Snapshot,
  model: Model,
  options: SolverOptions = {},
  spec?: LayoutSpec,
): Solver {
  // With no profile, nothing says where a command looks for its harness.
  const layout = spec?.is_assumed ? undefined : spec;
  return {
    id: harnessId(files),
    agent: { name: agent.name, version: agent.name === 'command' ? undefined : versionOf(agent) },
    bundleFor: () => agentBundleFor(agent, spec && packagesOf(spec.profile, files)),
    ...modelSolver(model, options.limits, {
      run: (setup) => runExternalAgent(agent, files, { ...setup, layout }),
      place: (setup) => placeExternalAgent(agent, files, { ...setup, layout }),
    }),
  };
}

function modelSolver(
  model: Model,
  limits: Partial<AgentLimits> = {},
  agent: { run(setup: TrialAgentSetup): Promise<AgentEnding>; place(setup: TrialAgentSetup): Promise<PlacedHarness> },
): Omit<Solver, 'id'> {
  const setupOf = ({ task, used, ...input }: SolverInput, allowed: AgentLimits): TrialAgentSetup => ({
    ...input,
    model,
    instruction: task.instruction,
    limits: allowed,
    taskExtras: task,
    checkout: task.isCheckout ? (used.length === 0 ? 'fresh' : 'placed') : undefined,
    fixedFiles: task.mined?.fixedFiles,
  });
  return {
    modelName: model.name,
    seconds: limits.seconds,
    isModelDown: (emit, signal) =>
      ping(model, new CallReport({ role: 'agent', emit }).options(signal)).then(
        () => false,
        (error) => (error instanceof ModelError ? error.kind === 'unavailable' : Promise.reject(error)),
      ),
    async solve(input) {
      const allowed = limitsLeft(limits, input.task.agent.timeoutMs, input.used);
      if ('kind' in allowed) {
        input.recorder.end(allowed.kind, allowed.detail);
        return allowed;
      }
      return agent.run(setupOf(input, allowed));
    },
    place: (input) => agent.place(setupOf(input, { steps: DEFAULT_STEPS, seconds: DEFAULT_SECONDS })),
  };
}

export const oracle: Solver = {
  id: 'oracle',
  async solve({ task, machine: { sandbox, user }, recorder, signal }) {
    if (task.solutionDir) await sandbox.upload(task.solutionDir, sandbox.paths.solution);
    const { stdout, exitCode, timedOut } = await runTaskScript(sandbox, `${sandbox.paths.solution}/solve.sh`, {
      timeoutMs: task.agent.timeoutMs ?? DEFAULT_SECONDS * 1000,
      env: { DEBIAN_FRONTEND: 'noninteractive', ...task.solutionEnv },
      user,
      signal,
    });
    recorder.ensureStarted(task.instruction);
    recorder.reply({ message: clip(stdout, SOLUTION_LOG_CHARS) });
    const ending: AgentEnding = timedOut
      ? { kind: 'timeout', detail: 'solve.sh ran out of time' }
      : { kind: 'finished', detail: exitCode === 0 ? undefined : `solve.sh exited with code ${exitCode}` };
    recorder.end(ending.kind, ending.detail);
    return ending;
  },
};

export const nop: Solver = { id: 'nop', solve: async () => ({ kind: 'finished' }) };

/** Answers every request by stopping, so whatever gets done is the doing of the harness's own code. */
export const idleModel: Model = {
  name: 'idle',
  complete: async () => ({
    message: { role: 'assistant', content: 'Done.', toolCalls: [] },
    stop: 'end',
    durationMs: 0,
  }),
};
