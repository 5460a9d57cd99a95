import type { LimitUsage } from '../../agent/loop/limit-tracker.js';
import type { TaskStep, TaskVerifier } from '../../dataset/task/step.js';
import { stepsOf, type Task } from '../../dataset/task/task.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import type { Environment } from '../../sandbox/environment.js';
import { IsolationError, type Network, type Sandbox, SandboxError } from '../../sandbox/sandbox.js';
import { unlessAborted } from '../../support/async/waiting.js';
import type { Emit } from '../../support/events.js';
import { redact } from '../../support/secrets.js';
import type { Recorder } from '../../trace/recorder.js';
import { oracle, type Solver } from '../solvers.js';
import { ArtifactCollector } from './artifacts.js';
import { setUpStep, waitUntilHealthy } from './setup.js';
import { describeStepResult, type TaskStepResult, whyStepsStop } from './steps.js';
import { ReplacedPrograms } from './verifier/replaced-programs.js';
import { isolationOf, testNeedsOf } from './verifier/test-needs.js';
import { clearRewards, runVerifier, type Verification } from './verifier/verifier.js';

export interface StepRunnerContext {
  backend: SandboxBackend;
  secrets: readonly string[];
  emit: Emit;
  /** Where the trial's artifacts are kept, if they are. */
  artifactsDir?: string;
  /** It ends with the first step's work, so no test ever reaches the sandbox. */
  skipsTests?: boolean;
}

/** A sandbox that the trial has started. */
interface StartedSandbox {
  sandbox: Sandbox;
  useNetwork(network: Network): Promise<void>;
  stop(): Promise<void>;
}

/** Takes a solver through a task's steps. What it has got to can be read even after it has thrown. */
export class StepRunner {
  readonly results: TaskStepResult[] = [];
  /** The step under way. */
  step?: TaskStep;
  /** The environment that was started last. */
  environment: Environment;
  /** Why the trial fails without a verdict of its tests, if it does. */
  disqualified?: string;
  readonly #used: LimitUsage[] = [];
  /** The last tests ran in the agent's own sandbox. */
  #hasHeldTests = false;
  #programs?: ReplacedPrograms;

  constructor(
    private readonly task: Task,
    private readonly solver: Solver,
    private readonly recorder: Recorder,
    private readonly context: StepRunnerContext,
    private readonly signal: AbortSignal,
  ) {
    const { lifetimeMs } = task.environment;
    // The task could not know of a time limit that stands in for its own.
    const extraMs = stepsOf(task).every(({ agent }) => agent.timeoutMs) ? 0 : (solver.seconds ?? 0) * 1000;
    this.environment = {
      ...task.environment,
      bundle: solver.bundleFor?.(task),
      lifetimeMs: lifetimeMs && lifetimeMs + extraMs,
      isolatesTests: isolationOf(task),
    };
  }

  async run(): Promise<void> {
    const { task, recorder, signal } = this;
    const { secrets, artifactsDir: keepIn } = this.context;
    const started = await this.#start(this.environment, 'sandbox');
    const artifacts = new ArtifactCollector(started.sandbox, {
      keepIn,
      secrets,
      signal,
      log: (line) => recorder.log(line),
    });
    try {
      await waitUntilHealthy({ sandbox: started.sandbox, secrets }, task.healthCheck, signal);
      for (const step of stepsOf(task)) {
        this.step = step;
        if (task.steps) await this.#prepare(started, step, task.steps);
        const result = await this.#solve(started, step);
        this.results.push(result);
        if (this.context.skipsTests) break;
        if (result.ending.kind !== 'harness_crash') result.verification = await this.#verify(started, step, artifacts);
        if (task.steps) recorder.message('system', describeStepResult(withRedactedLog(result, secrets)));
        if (this.disqualified || whyStepsStop(result)) break;
      }
    } finally {
      await started.stop();
      await artifacts.discard();
    }
  }

  /**
   * Unlike Harbor, this removes a step's tests before the next agent starts, and leaves the last phase's network mode in
   * place between phases.
   */
  async #prepare({ sandbox, useNetwork }: StartedSandbox, step: TaskStep, steps: readonly TaskStep[]): Promise<void> {
    const { task, recorder, signal } = this;
    const index = steps.indexOf(step);
    recorder.section(`Step ${index + 1} of the task's ${steps.length}, ${step.stepName}, starts a new conversation.`);
    if (index > 0) {
      // With no tests to hide there, a process that stands in the way of this is no reason to start the trial again.
      await clearRewards(sandbox, signal, [sandbox.paths.tests, sandbox.paths.solution]).catch((error) => {
        if (this.#hasHeldTests || !(error instanceof SandboxError)) throw error;
      });
    }
    // Only when something needs it, since whatever an agent left running gets this network too.
    if (step.workdirFiles || step.healthCheck) await useNetwork(task.environment.network);
    const machine = { sandbox, user: step.agent.user, secrets: this.context.secrets };
    await setUpStep(machine, step, task.environment.buildTimeoutMs, signal);
    await waitUntilHealthy(machine, step.healthCheck, signal);
  }

  async #solve({ sandbox, useNetwork }: StartedSandbox, step: TaskStep): Promise<TaskStepResult> {
    const { recorder, signal } = this;
    const { secrets, emit } = this.context;
    await useNetwork(step.agent.network);
    const machine = { sandbox, user: step.agent.user, secrets };
    // A sandbox with no isolation has the host's programs, and guards nothing.
    if (isolationOf(this.task) && this.context.backend.isolates) {
      this.#programs ??= await ReplacedPrograms.watch(sandbox, signal);
    }
    sandbox.warmUp?.(machine.user);
    const task = { ...this.task, ...step };
    const ending = await this.solver.solve({ task, used: this.#used, machine, recorder, emit, signal });
    recorder.ensureStarted(step.instruction);
    return { step, ending };
  }

  /** The agent's network stays until the tests are due, and a sandbox that they do not share never leaves it. */
  async #verify(started: StartedSandbox, step: TaskStep, artifacts: ArtifactCollector): Promise<Verification> {
    const { separate } = step.verifier;
    await artifacts.collect(step);
    if (!separate) return this.#verifyInPlace(started, step, artifacts);
    await artifacts.collectDefaultFolder(step);
    if (step === stepsOf(this.task).at(-1)) await started.stop();
    return this.#verifySeparately(separate, step, artifacts);
  }

  async #verifyInPlace(
    { sandbox, useNetwork }: StartedSandbox,
    step: TaskStep,
    artifacts: ArtifactCollector,
  ): Promise<Verification> {
    const { signal } = this;
    let second: Sandbox | undefined;
    try {
      second = await this.#isolateTests(sandbox, step);
      this.#hasHeldTests = !second;
      if (second) this.recorder.log('processes are still running, so the tests get a second sandbox');
      const { hasArtifacts } = await clearRewards(second ?? sandbox, signal, [], this.#programs);
      if (hasArtifacts) await artifacts.collectDefaultFolder(step);
      await useNetwork(step.verifier.network);
      const verification = await runVerifier(second ?? sandbox, step, this.context.secrets, signal, this.#programs);
      const reason = verification.reward && this.#programs?.fault(stepsOf(this.task).map((each) => each.instruction));
      return reason
        ? this.#disqualify('tampering', redact(reason, this.context.secrets), verification.log)
        : verification;
    } catch (error) {
      // As an error, it would earn the agent another attempt.
      if (!(error instanceof IsolationError)) throw error;
      return this.#disqualify(
        'processes_left',
        `processes were left running, and the tests could not be kept out of their reach. ${error.message}`,
      );
    } finally {
      await second?.stop().catch((error) => this.recorder.log(`the second sandbox could not be removed: ${error}`));
    }
  }

  async #isolateTests(sandbox: Sandbox, step: TaskStep): Promise<Sandbox | undefined> {
    const { name, isolates } = this.context.backend;
    // A task's own solution forges nothing, so a task with a server can still be checked where there is no isolation.
    if (this.solver === oracle && !isolates) return undefined;
    if (!sandbox.isolateTests) throw new IsolationError(`The ${name} sandbox cannot isolate tests.`);
    return unlessAborted(sandbox.isolateTests(testNeedsOf(this.task, step)), this.signal);
  }

  #disqualify(cause: 'tampering' | 'processes_left', reason: string, log = reason): Verification {
    this.disqualified = reason;
    this.context.emit({
      type: 'warning',
      code: 'trial_disqualified',
      subject: `${this.task.name}: ${cause}`,
      message: `A trial of ${this.task.name} fails, as ${reason}`,
    });
    return { log, reward: 0, rewards: { reward: 0 } };
  }

  async #verifySeparately(
    separate: NonNullable<TaskVerifier['separate']>,
    step: TaskStep,
    artifacts: ArtifactCollector,
  ) {
    const { signal } = this;
    const { secrets } = this.context;
    const { sandbox, useNetwork, stop } = await this.#start(separate.environment, 'sandbox for the verifier');
    try {
      await waitUntilHealthy({ sandbox, secrets }, separate.healthCheck, signal);
      await useNetwork(step.verifier.network);
      await artifacts.copyInto(sandbox);
      await clearRewards(sandbox, signal);
      return await runVerifier(sandbox, step, secrets, signal);
    } finally {
      await stop();
    }
  }

  async #start(environment: Environment, what: string): Promise<StartedSandbox> {
    const { backend } = this.context;
    const log = (line: string) => this.recorder.log(line);
    this.environment = environment;
    const sandbox = await backend.start(environment, this.signal);
    log(`${backend.name} ${what} started`);
    let current = environment.network;
    let stopped: Promise<void> | undefined;
    return {
      sandbox,
      async useNetwork(network) {
        if (network === current) return;
        if (!sandbox.setNetwork) throw new SandboxError(`The ${backend.name} sandbox cannot change its network.`);
        await sandbox.setNetwork(network);
        current = network;
        log(`the network mode is now ${network}`);
      },
      // A sandbox that cannot be removed now is cleaned up later, and is no reason to lose a paid trial.
      stop: () => (stopped ??= sandbox.stop().catch((error) => log(`the ${what} could not be removed: ${error}`))),
    };
  }
}

/** Before the log is shortened, or the cut could leave half a key. */
function withRedactedLog({ verification, ...result }: TaskStepResult, secrets: readonly string[]): TaskStepResult {
  return { ...result, verification: verification && { ...verification, log: redact(verification.log, secrets) } };
}
