import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Emit } from '../../support/events.js';
import { oneLine } from '../../support/text/text.js';
import { treesOf } from './candidates/candidates.js';
import { readFix } from './fix/fix.js';
import { areRelated, type MinedChange } from './fix/related.js';
import { type MadeTask, type MakeTaskContext, makeTask } from './make-task.js';
import type { MinedTask, MiningRecord, TaskCandidate } from './record.js';
import { Rejection, type RejectionReason } from './rejection.js';
import type { Commit, GitHistory } from './repository/repository.js';
import { writeTask } from './task-files.js';

export interface MinerContext {
  repository: GitHistory;
  history: readonly Commit[];
  record: MiningRecord;
  /** Stands for the settings that a rejection depends on. */
  settingsKey(reason: RejectionReason): string;
  /** Is told before each task is listed. */
  onKept(): Promise<void>;
  concurrency: number;
  /** Is asked once there is something to try, so that a run with nothing to do starts no sandbox. */
  prepare(): Promise<MakeTaskContext>;
  emit: Emit;
  signal: AbortSignal;
}

/** Tries candidates in order, and records what becomes of each as it ends. */
export class Miner {
  readonly #changes = new Map<string, MinedChange>();
  readonly #oneAtATime = pLimit(1);
  #prepared?: Promise<MakeTaskContext>;

  constructor(private readonly context: MinerContext) {}

  /** Starts no more than could all be kept, so the tasks are the first valid ones however long each takes. */
  async mine(candidates: readonly TaskCandidate[], total: number): Promise<void> {
    const { record, concurrency } = this.context;
    const failure = new AbortController();
    const signal = AbortSignal.any([this.context.signal, failure.signal]);
    setMaxListeners(0, signal);
    const running = new Set<Promise<void>>();
    const hasRoom = () => running.size < concurrency && record.list.tasks.length + running.size < total;
    for (const candidate of candidates.filter((each) => !this.#isDecided(each))) {
      while (running.size > 0 && !hasRoom()) await Promise.race(running);
      if (!hasRoom() || signal.aborted) break;
      this.#prepared ??= this.context.prepare();
      const work: Promise<void> = this.#try(candidate, { ...(await this.#prepared), signal }, total)
        .catch((error) => failure.abort(error))
        .finally(() => running.delete(work));
      running.add(work);
    }
    await Promise.all(running);
    signal.throwIfAborted();
  }

  /** The fixes of the tasks that come from commits. */
  async changes(): Promise<(MinedChange & { name: string })[]> {
    const changes = [];
    for (const task of this.context.record.list.tasks.filter(({ origin }) => origin !== 'injected'))
      changes.push({ name: task.name, ...(await this.#changeOf(task)) });
    return changes;
  }

  /** An install may have failed only because a registry was down. */
  #isDecided({ name }: TaskCandidate): boolean {
    const { record, settingsKey } = this.context;
    const rejected = record.rejected[name];
    const isFinal =
      rejected && rejected.settings === settingsKey(rejected.reason) && rejected.reason !== 'install_failed';
    return Boolean(isFinal) || record.list.tasks.some((task) => task.name === name);
  }

  async #try(candidate: TaskCandidate, context: MakeTaskContext, total: number): Promise<void> {
    const { record, settingsKey, emit } = this.context;
    const tell = (outcome: string) =>
      emit({ type: 'notice', message: `  [${record.list.tasks.length}/${total} kept] ${candidate.name}: ${outcome}` });
    const startedAt = performance.now();
    try {
      const message = await this.#messageOf(candidate);
      await this.#keep(await makeTask(candidate, message, context), message);
      tell(`kept, in ${Math.ceil((performance.now() - startedAt) / 1000)} s`);
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      record.rejected[candidate.name] = {
        reason: error.reason,
        detail: error.detail,
        settings: settingsKey(error.reason),
      };
      await record.save();
      tell(`rejected: ${oneLine(error.message)}`);
    }
  }

  /** One at a time, so that of two related tasks that end together, the second sees the first. */
  async #keep({ task: made, trees, fix }: MadeTask, message: string): Promise<void> {
    const { record } = this.context;
    const change = { commit: made.commit, message, fix };
    await this.#oneAtATime(async () => {
      const others = made.origin === 'injected' ? [] : await this.changes();
      const task: MinedTask = {
        ...made,
        related: others.filter((each) => areRelated(change, each)).map(({ name }) => name),
      };
      this.#changes.set(task.name, change);
      await this.context.onKept();
      await writeTask(record.out, task, trees);
      record.noteWritten(task);
      record.list.tasks.push(task);
      delete record.rejected[task.name];
      await record.save();
    });
  }

  async #changeOf(task: MinedTask): Promise<MinedChange> {
    const known = this.#changes.get(task.name);
    if (known) return known;
    const { before, after } = await treesOf(this.context.repository, task);
    const change = { commit: task.commit, message: await this.#messageOf(task), fix: readFix(before, after) };
    this.#changes.set(task.name, change);
    return change;
  }

  async #messageOf({ origin, commit }: TaskCandidate): Promise<string> {
    const found = origin === 'injected' ? undefined : this.context.history.find(({ hash }) => hash === commit);
    return found ? this.context.repository.messageOf(found) : '';
  }
}
