// Checks tasks before any model is paid for them, and caches the results. `verifier-watch.ts` goes on checking their
// tests during a run.

import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import type { Task } from '../../dataset/task/task.js';
import { mapInParallel } from '../../support/async/parallel.js';
import { InfrastructureError } from '../../support/errors.js';
import {
  FORMAT_VERSION,
  formatVersionSchema,
  readSmallText,
  readStored,
  sha256,
  writeJson,
} from '../../support/files/files.js';
import { Schema } from '../../support/formats/schema.js';
import { redact } from '../../support/secrets.js';
import { declaredSeconds, READS_AT_ONCE } from '../scheduler/durations.js';
import { ImagePrebuilder } from '../scheduler/prebuild-images.js';
import { fillSlots } from '../scheduler/scheduler.js';
import { nop, oracle, type Solver } from '../solvers.js';
import { type FinishedTrial, passed, runTrial, type TrialContext } from '../trial/trial.js';
import { diagnoseCheck, errorOfIdleTrial } from './diagnosis.js';

const ATTEMPTS = 3;
const LOG_TAIL_CHARS = 1200;

const checkSchema = {
  type: 'object',
  required: ['task', 'status'],
  properties: {
    format_version: formatVersionSchema,
    task: { type: 'string' },
    /** `unproven`: doing nothing fails, as it should, but there is no solution to try. */
    status: { enum: ['ok', 'unproven', 'trivial', 'flaky', 'broken'] },
    problem: { type: 'string' },
    fix: { type: 'string' },
    log: { type: 'string' },
    solution_passes: { type: 'boolean' },
    /** Of its last trial, in whole seconds. */
    duration_sec: { type: 'integer' },
  },
  additionalProperties: false,
} as const;

export type TaskCheck = FromSchema<typeof checkSchema>;
const checkFormat = new Schema<TaskCheck>(checkSchema);

export interface CheckContext extends TrialContext {
  cacheDir: string;
  /** How often to run the solution. It takes two runs to see that a task is flaky. */
  repeats: number;
}

/** Finds out, with no model, whether a task can be passed and whether it can be failed. */
export class TaskChecker {
  readonly #checks = new Map<Task, TaskCheck>();
  readonly #solved = new Set<Task>();

  constructor(private readonly context: CheckContext) {}

  /** A task whose check is stored needs no image, so a resume builds nothing for it. */
  async checkAll(
    tasks: readonly Task[],
    { concurrency, signal, isFresh }: { concurrency: number; signal: AbortSignal; isFresh?: boolean },
  ): Promise<TaskCheck[]> {
    const { backend, emit } = this.context;
    emit({ type: 'check_started', tasks: tasks.length });
    const record = (task: Task, check: TaskCheck) => {
      this.#checks.set(task, check);
      emit({ type: 'task_checked', task: task.name, status: check.status });
    };
    const unchecked = await mapInParallel(tasks, { concurrency: READS_AT_ONCE, signal }, async (task) => {
      const known = isFresh ? undefined : await this.#readCached(task);
      if (known) record(task, known);
      return known ? [] : [task];
    });
    const images = new ImagePrebuilder(backend, concurrency);
    const whenReady = (task: Task, waiting: AbortSignal) => images.whenReady(task, undefined, waiting);
    const plan = { concurrency, signal, whenReady, priority: declaredSeconds };
    await fillSlots(unchecked.flat(), plan, async (task, working) => record(task, await this.#run(task, working)));
    return tasks.flatMap((task) => this.#checks.get(task) ?? []);
  }

  /** How long the task's solution and tests took, or 0 if it has not been checked. */
  secondsOf(task: Task): number {
    return this.#checks.get(task)?.duration_sec ?? 0;
  }

  /** What is wrong with a task, if `checkAll` found it broken. */
  whyBroken(task: Task): string | undefined {
    const check = this.#checks.get(task);
    return check?.status === 'broken' ? check.problem : undefined;
  }

  /** Whether its solution has passed every time or, with none, its tests have given a reward. It runs nothing. */
  async hasWorked(task: Task): Promise<boolean> {
    const check = this.#checks.get(task) ?? (await this.#readCached(task));
    if (!check) return this.hasSeenSolutionPass(task);
    this.#checks.set(task, check);
    return task.hasSolution ? check.solution_passes === true : check.status !== 'broken';
  }

  /** Whether this process has seen the task's solution pass. */
  hasSeenSolutionPass(task: Task): boolean {
    return this.#solved.has(task);
  }

  /** For a check that no longer holds. The next run checks the task again. */
  async forget(task: Task): Promise<void> {
    this.#checks.delete(task);
    this.#solved.delete(task);
    await rm(this.#fileOf(task), { force: true });
  }

  /** A fresh trial of the task's solution, or of doing nothing if it has none. */
  async runReference(task: Task, signal: AbortSignal): Promise<FinishedTrial> {
    const trial = await this.#runTrial(task, task.hasSolution ? oracle : nop, signal);
    if (passed(trial)) this.#solved.add(task);
    return trial;
  }

  #fileOf({ name, checksum, verifier: { rewardKey } }: Task): string {
    const { cacheDir, backend } = this.context;
    const key = [backend.name, name, checksum, ...(rewardKey === undefined ? [] : [rewardKey])];
    return path.join(cacheDir, `${sha256(JSON.stringify(key)).slice(0, 32)}.json`);
  }

  /** A broken task is always tried again: the cause may lie outside it, such as a registry that was down. */
  async #readCached(task: Task): Promise<TaskCheck | undefined> {
    const stored = await readStored(this.#fileOf(task), checkFormat, readSmallText).catch(() => undefined);
    return stored?.status === 'broken' ? undefined : stored;
  }

  async #run(task: Task, signal: AbortSignal): Promise<TaskCheck> {
    const { repeats, secrets } = this.context;
    const idle = await this.#runTrial(task, nop, signal);
    const solved: FinishedTrial[] = [];
    while (task.hasSolution && !errorOfIdleTrial(idle) && solved.length < repeats)
      solved.push(await this.#runTrial(task, oracle, signal));
    const durationMs = Date.now() - (solved.at(-1) ?? idle).startedAt.getTime();
    const { log, ...finding } = diagnoseCheck(task, idle, solved);
    const check: TaskCheck = {
      format_version: FORMAT_VERSION,
      task: task.name,
      ...finding,
      log:
        redact(log ?? '', secrets)
          .trim()
          .slice(-LOG_TAIL_CHARS) || undefined,
      solution_passes: solved.length > 0 && solved.every(passed),
      duration_sec: Math.floor(durationMs / 1000),
    };
    if (check.solution_passes) this.#solved.add(task);
    await writeJson(this.#fileOf(task), check);
    return check;
  }

  async #runTrial(task: Task, solver: Solver, signal: AbortSignal): Promise<FinishedTrial> {
    for (let attempt = 1; ; attempt += 1) {
      const trial = await runTrial(task, solver, this.context, signal);
      if (trial.error?.cause !== 'sandbox') return trial;
      if (attempt < ATTEMPTS) continue;
      throw new InfrastructureError(
        `The sandbox keeps failing on ${task.name}: ${trial.error.reason}\nRun \`ahe doctor\`, then try again.`,
      );
    }
  }
}
