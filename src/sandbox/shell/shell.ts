// Runs commands in a sandbox through long-lived shells. `shell-sandbox.ts` builds a whole `Sandbox` on them, for any
// backend that implements `machine.ts`.

import { randomBytes } from 'node:crypto';
import type { Readable, Writable } from 'node:stream';
import { deferred, finishesWithin } from '../../support/async/waiting.js';
import { oneLine } from '../../support/text/text.js';
import { SandboxError } from '../sandbox.js';
import { KILLED_ALL_EXIT_CODE } from './background.js';
import { type MarkName, MarkReader } from './marks.js';
import { BoundedOutput } from './output.js';
import type { ShellDialect, ShellJob } from './scripts.js';

/** How long a healthy sandbox may take over something that involves no work. */
export const ANSWER_TIMEOUT_MS = 60_000;
const LAST_JOB_TIMEOUT_MS = 10_000;

/** The streams of a program running in a sandbox. Both outputs close when it, or the sandbox, is gone. */
export interface ShellChannel {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  close(): void;
  /** Asked once the outputs have closed: whether it was only the connection that ended. */
  wasCut?(): Promise<boolean>;
  /** Asked once the outputs have closed, and answered from outside the sandbox. */
  exitCode?(): Promise<number | undefined>;
}

export interface RunningJob {
  group: number;
  stdout: BoundedOutput;
  stderr: BoundedOutput;
  /** Has no value when the shell was lost first. */
  exitCode: Promise<number | undefined>;
  /** Whether it is known to have ended with no process left in its group. */
  endedAlone(): boolean;
  wasCut: ShellChannel['wasCut'];
}

export interface Streams {
  /** A stream uses up the shell. */
  input?: Buffer | Readable;
  /** Takes stdout as it comes, in place of the job's `stdout`. */
  onOutput?(bytes: Buffer): void;
}

type StreamName = 'stdout' | 'stderr';

/** All that is known of the job that a shell has been given. */
class JobState {
  readonly output = { stdout: new BoundedOutput(), stderr: new BoundedOutput() };
  readonly group = deferred<number | undefined>();
  readonly exitCode = deferred<number | undefined>();
  readonly open = new Set<StreamName>();
  endedAlone = false;
  #exits = 0;

  constructor(private readonly onOutput?: Streams['onOutput']) {}

  add(stream: StreamName, bytes: Buffer): void {
    if (!this.open.has(stream)) return;
    if (stream === 'stdout' && this.onOutput) this.onOutput(bytes);
    else this.output[stream].add(bytes);
  }

  mark(stream: StreamName, name: MarkName, value: number): void {
    if (name === 'begin') this.open.add(stream);
    if (name === 'group') this.group.resolve(value);
    if (name === 'alone') this.endedAlone = true;
    if (name === 'exit' && this.open.delete(stream) && ++this.#exits === 2) this.exitCode.resolve(value);
  }
}

/**
 * A shell process in a sandbox that runs jobs one after another. Starting a program from outside is the slow
 * part of every backend, and a shell does it once for many commands.
 */
export class Shell {
  readonly #startupOutput = new BoundedOutput();
  readonly #ended = deferred();
  #ready = deferred<boolean>();
  #job?: JobState;
  #closed = false;

  private constructor(
    private readonly dialect: ShellDialect,
    private readonly token: string,
    private readonly channel: ShellChannel,
  ) {
    // A broken stream also closes, which is where it is dealt with.
    channel.stdin.on('error', () => {});
    void Promise.all([this.#listen('stdout'), this.#listen('stderr')]).then(() => this.close());
  }

  static async open(dialect: ShellDialect, run: (script: string) => Promise<ShellChannel>): Promise<Shell> {
    const token = randomBytes(12).toString('hex');
    const shell = new Shell(dialect, token, await run(dialect.loop(token)));
    if ((await finishesWithin(shell.ready, ANSWER_TIMEOUT_MS)) && (await shell.ready)) return shell;
    shell.close();
    const cause = oneLine(shell.#startupOutput.text(), 500) || 'it is gone';
    throw new SandboxError(`The sandbox cannot run ${dialect.name}: ${cause}`);
  }

  /** True once the shell can take a job; false if it ends instead. */
  get ready(): Promise<boolean> {
    return this.#ready.promise;
  }

  /** Gives nothing if the shell turns out to be dead, in which case the command has not run. */
  async start(job: Omit<ShellJob, 'input'>, { input, onOutput }: Streams): Promise<RunningJob | undefined> {
    if (this.#closed) return undefined;
    const state = new JobState(onOutput);
    this.#job = state;
    this.#ready = deferred();
    const { stdin } = this.channel;
    const isCounted = Buffer.isBuffer(input) && this.dialect.countsInput;
    stdin.write(this.dialect.job(this.token, { ...job, input: isCounted ? input.length : input && 'rest' }));
    if (!(await finishesWithin(state.group.promise, ANSWER_TIMEOUT_MS))) this.close();
    const group = await state.group.promise;
    if (group === undefined) return undefined;
    stdin.write('\n');
    if (isCounted) stdin.write(input);
    else if (Buffer.isBuffer(input)) stdin.end(input);
    else input?.pipe(stdin);
    const { wasCut } = this.channel;
    return { group, ...state.output, exitCode: state.exitCode.promise, endedAlone: () => state.endedAlone, wasCut };
  }

  /** Has an idle shell of `endingAllWhenAsked` end every process and itself, and says whether it is sure to have. */
  async endAll(): Promise<boolean> {
    if (this.#closed) return false;
    this.channel.stdin.write(this.dialect.lastJob(this.token));
    const hasEnded = await finishesWithin(this.#ended.promise, LAST_JOB_TIMEOUT_MS);
    this.close();
    return hasEnded && (await this.channel.exitCode?.()) === KILLED_ALL_EXIT_CODE;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#ended.resolve();
    this.#ready.resolve(false);
    this.#job?.group.resolve(undefined);
    this.#job?.exitCode.resolve(undefined);
    this.channel.close();
  }

  #listen(stream: StreamName): Promise<void> {
    const ended = deferred<void>();
    const reader = new MarkReader(this.token, {
      output: (bytes) => {
        if (this.#job) this.#job.add(stream, bytes);
        else this.#startupOutput.add(bytes);
      },
      mark: (name, value) => {
        if (name === 'ready') this.#ready.resolve(true);
        else if (name === 'spent') ended.resolve();
        else this.#job?.mark(stream, name, value);
      },
    });
    const source = this.channel[stream];
    source.on('data', (chunk: Buffer) => reader.read(chunk)).on('error', () => {});
    source.once('close', () => ended.resolve());
    return ended.promise;
  }
}
