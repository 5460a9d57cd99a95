import { readdir } from 'node:fs/promises';
import { DEFAULT_SECONDS, stepsOf, type Task } from '../../dataset/task/task.js';
import { mapInParallel } from '../../support/async/parallel.js';
import { ifPresent } from '../../support/files/files.js';
import { linkTo, type TrialResult, type TrialStore } from '../store/store.js';

export const READS_AT_ONCE = 32;

/** What a task says of itself: its author's estimate, up to the agent's time limit. */
export function declaredSeconds(task: Task): number {
  const limitMs = stepsOf(task).reduce((sum, { agent }) => sum + (agent.timeoutMs ?? DEFAULT_SECONDS * 1000), 0);
  return Math.min(task.estimatedSeconds ?? Number.POSITIVE_INFINITY, limitMs / 1000);
}

class Mean {
  #sum = 0;
  #count = 0;

  add(value: number): void {
    this.#sum += value;
    this.#count += 1;
  }

  get value(): number {
    return this.#count > 0 ? this.#sum / this.#count : 0;
  }
}

/** How long each task's trials take, with any harness. */
export class Durations {
  readonly #byTask = new Map<string, Mean>();
  readonly #withErrors = new Set<string>();
  readonly #overall = new Mean();

  /** An error says little of how long the work takes. */
  note({ task, status, duration_sec }: TrialResult): void {
    if (status === 'error') {
      this.#withErrors.add(task);
      return;
    }
    const own = this.#byTask.get(task) ?? new Mean();
    this.#byTask.set(task, own);
    own.add(duration_sec);
    this.#overall.add(duration_sec);
  }

  /** One stored trial of each task that is not known yet is enough to order them, and keeps a resume quick. */
  async loadFrom(tasks: readonly string[], store: TrialStore, signal: AbortSignal): Promise<void> {
    const unknown = [...new Set(tasks)].filter((task) => !this.knows(task));
    const harnesses = (unknown.length > 0 && (await ifPresent(readdir(store.dir)))) || [];
    await mapInParallel(unknown, { concurrency: READS_AT_ONCE, signal }, async (task) => {
      for (const harness of harnesses) {
        // A damaged trial is reported by whatever needs its score.
        const trial = await store.result(linkTo({ harness, task, n: 1 })).catch(() => undefined);
        if (trial) this.note(trial);
        if (this.knows(task)) return;
      }
    });
  }

  knows(task: string): boolean {
    return this.#byTask.has(task);
  }

  hasOnlyErrors(task: string): boolean {
    return this.#withErrors.has(task) && !this.knows(task);
  }

  /** In seconds. A task whose only trial has been running for `elapsed` is expected to go on for the usual time. */
  expected(task: string, elapsed = 0): number {
    return this.#byTask.get(task)?.value ?? elapsed + this.#overall.value;
  }
}
