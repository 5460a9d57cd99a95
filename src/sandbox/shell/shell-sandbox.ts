import { posix } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { finishesWithin, unlessAborted } from '../../support/async/waiting.js';
import { messageOf } from '../../support/errors.js';
import { oneLine, shellQuote } from '../../support/text/text.js';
import { packReadable } from '../archive.js';
import {
  IsolationError,
  KILLED,
  type Sandbox,
  SandboxError,
  type SandboxExecOptions,
  type SandboxExecResult,
  type SpawnedProgram,
  type SpawnOptions,
  type TestNeeds,
} from '../sandbox.js';
import { type BackgroundProcesses, FIND_BACKGROUND } from './background.js';
import { ImageTests } from './image-tests.js';
import type { SandboxMachine } from './machine.js';
import { ShellPool } from './pool.js';
import { emptyFolderScript, killScript, SYSTEM_PATH_FIRST } from './scripts.js';
import { ANSWER_TIMEOUT_MS, type RunningJob, type Streams } from './shell.js';

const CANNOT_EXECUTE = 126;
const INTERNAL_TIMEOUT_MS = 600_000;
const MAX_BUFFERED_BYTES = 2 ** 20;
const LAST_OUTPUT_WAIT_MS = 2_000;
const NUL_REFUSAL = 'bash: a command, its folder and its environment cannot contain a NUL character\n';

type RunOptions = Omit<SandboxExecOptions, 'stdin'> & Streams;

/** A `Sandbox` on any machine that can start a shell. Commands, timeouts and uploads are so the same on every backend. */
export class ShellSandbox implements Sandbox {
  readonly #shells: ShellPool;
  readonly #secondSandboxes = new Set<Sandbox>();
  #first?: ShellSandbox;
  #imageTests?: ImageTests;
  #stopped?: Promise<void>;

  constructor(
    private readonly machine: SandboxMachine,
    readonly paths: Sandbox['paths'],
    private readonly env: Record<string, string> = {},
  ) {
    this.#shells = new ShellPool(machine);
  }

  exec(command: string, { stdin, ...options }: SandboxExecOptions): Promise<SandboxExecResult> {
    const env = this.#envWith(options.env);
    return this.#run(command, { ...options, env, input: stdin ? Buffer.from(stdin) : undefined });
  }

  warmUp(user?: string): void {
    this.#shells.warmUp(user);
  }

  /** Says where the image has bash, so that no shell is started from one that the agent has put earlier on the PATH. */
  useBashAt(path: string): void {
    this.#shells.bash = path;
  }

  async spawn(command: string, options: SpawnOptions): Promise<SpawnedProgram> {
    const input = new PassThrough();
    const env = this.#envWith(options.env);
    const job = containsNul(command, { ...options, env })
      ? await this.#start(`printf %s ${shellQuote(NUL_REFUSAL)} >&2; exit ${CANNOT_EXECUTE}`, { input })
      : await this.#start(command, { ...options, env, input });
    // Killed once, and no later than its end, after which the group's number may pass to another process.
    let killed: Promise<void> | undefined;
    const kill = () => (killed ??= this.#kill(job));
    const exitCode = job.exitCode.then(kill).then(() => this.#exitCodeOf(job));
    exitCode.catch(() => {});
    return { stdin: input, stderr: () => job.stderr.text(), exitCode, close: () => kill().catch(() => {}) };
  }

  async upload(hostDir: string, path: string): Promise<void> {
    const folder = posix.resolve(this.paths.workdir, path);
    const beneath = folder === this.paths.tests ? (this.#first ?? this).#imageTests : undefined;
    if (beneath) await this.unpack(beneath.read(), posix.dirname(folder), emptyFolderScript(folder));
    await this.unpack(await packReadable(hostDir), folder, beneath ? undefined : emptyFolderScript(folder));
  }

  /** For an image that has files at `paths.tests`, before the agent can touch them. */
  async saveImageTests(): Promise<void> {
    const { tests } = this.paths;
    const pack = async () => {
      const archive = new PassThrough();
      const script = `tar -cf - -C ${shellQuote(posix.dirname(tests))} ${shellQuote(posix.basename(tests))}`;
      this.runInternal(`save what the image has in ${tests}`, script, {
        onOutput: (bytes) => archive.write(bytes),
      }).then(
        () => archive.end(),
        (error) => archive.destroy(error),
      );
      return archive;
    };
    this.#imageTests = await ImageTests.save(() => this.machine.archive?.(tests) ?? pack());
  }

  async isolateTests({ user, endsBackground, looksAtProcesses }: TestNeeds): Promise<Sandbox | undefined> {
    const { machine } = this;
    const { startSecond } = machine;
    if (!startSecond) {
      if ((await this.#background()) === 'none') return undefined;
      throw new IsolationError('This sandbox has no isolation: use --sandbox docker or --sandbox bubblewrap.');
    }
    // A process can make this fail, by killing the shells.
    if (await this.#endUnneeded(endsBackground).catch(() => false)) return undefined;
    // A user other than root keeps no capability, so nothing would stand between its processes and the agent's.
    const sharesProcesses = machine.account(user) === machine.account('root') && (await looksAtProcesses());
    const second = new ShellSandbox(await this.#whileRunning(startSecond(sharesProcesses)), this.paths, this.env);
    second.#first = this;
    second.#shells.bash = this.#shells.bash;
    this.#secondSandboxes.add(second);
    if (this.#stopped) await second.stop();
    return {
      paths: second.paths,
      exec: (command, options) => this.#whileRunning(second.exec(command, options)),
      spawn: (command, options) => this.#whileRunning(second.spawn(command, options)),
      upload: (hostDir, path) => this.#whileRunning(second.upload(hostDir, path)),
      stop: () => second.stop(),
    };
  }

  /** Extracts inside the sandbox, where a link that the agent planted cannot lead to the host. */
  async unpack(archive: Readable, folder: string, prepare = `mkdir -p ${shellQuote(folder)}`): Promise<void> {
    const purpose = `copy files to ${folder}`;
    const unreadable = new AbortController();
    archive.on('error', (error) => unreadable.abort(new SandboxError(`Cannot ${purpose}: ${messageOf(error)}`)));
    try {
      if (this.machine.extract) {
        await this.runInternal(purpose, prepare);
        await this.machine.extract(archive, folder);
      } else {
        const script = `${prepare} && tar -xpof - -C ${shellQuote(folder)}`;
        const input = await unlessAborted(bufferIfSmall(archive), unreadable.signal);
        await this.runInternal(purpose, script, { input, signal: unreadable.signal });
      }
    } finally {
      archive.destroy();
    }
  }

  /** Runs one of the backend's own commands, which has to succeed, and gives its output. */
  async runInternal(purpose: string, script: string, options: Partial<RunOptions> = {}): Promise<string> {
    const result = await this.#run(`${SYSTEM_PATH_FIRST}; ${script}`, {
      timeoutMs: INTERNAL_TIMEOUT_MS,
      user: 'root',
      cwd: '/',
      ...options,
    });
    if (result.exitCode === 0) return result.stdout;
    const cause = result.timedOut ? 'it timed out' : oneLine(result.stderr, 500) || `exit code ${result.exitCode}`;
    throw new SandboxError(`Cannot ${purpose}: ${cause}`);
  }

  stop(): Promise<void> {
    this.#shells.stop();
    this.#stopped ??= Promise.allSettled([...this.#secondSandboxes].map((second) => second.stop()))
      .then(() => this.machine.destroy())
      .finally(() => this.#imageTests?.discard());
    return this.#stopped;
  }

  /** A second sandbox that fails while this one runs on may have been made to, by a process in this one. */
  async #whileRunning<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if (!(error instanceof SandboxError) || this.#stopped) throw error;
      throw (await this.machine.isRunning?.().catch(() => false)) ? new IsolationError(error.message) : error;
    }
  }

  async #background(): Promise<BackgroundProcesses> {
    const known = await this.machine.background?.();
    if (known) return known;
    const { stdout } = await this.#run(FIND_BACKGROUND, { timeoutMs: ANSWER_TIMEOUT_MS, user: 'root', cwd: '/' });
    return stdout === 'none\n' ? 'none' : stdout === 'some\n' ? 'some' : 'essential';
  }

  /** Ends every process if none is needed, and says whether it did. */
  async #endUnneeded(endsBackground = false): Promise<boolean> {
    const background = await this.#background();
    if (background === 'essential' || (background === 'some' && !endsBackground)) return false;
    return this.#shells.endAllProcesses();
  }

  #envWith(env: SandboxExecOptions['env']): Record<string, string> {
    return { ...this.env, AHE_LOGS: this.paths.logs, ...env };
  }

  async #run(command: string, options: RunOptions): Promise<SandboxExecResult> {
    options.signal?.throwIfAborted();
    if (containsNul(command, options)) {
      return { stdout: '', stderr: NUL_REFUSAL, exitCode: CANNOT_EXECUTE, timedOut: false, truncated: false };
    }
    const job = await this.#start(command, options);
    let finished = false;
    try {
      finished = await finishesWithin(unlessAborted(job.exitCode, options.signal), options.timeoutMs);
    } catch (reason) {
      // The caller is waiting for its own reason, even if the sandbox has gone in the meantime.
      await this.#kill(job).catch(() => {});
      throw reason;
    }
    if (!finished) await this.#kill(job);
    const exitCode = finished ? await this.#exitCodeOf(job) : KILLED;
    const { stdout, stderr } = job;
    const truncated = stdout.truncated || stderr.truncated;
    return { stdout: stdout.text(), stderr: stderr.text(), exitCode, timedOut: !finished, truncated };
  }

  async #exitCodeOf(job: RunningJob): Promise<number> {
    const reported = await job.exitCode;
    if (reported === undefined && (await job.wasCut?.()))
      throw new SandboxError('The connection to the sandbox was cut in the middle of a command.');
    const exitCode = reported ?? KILLED;
    // A command also ends this way when the whole sandbox is killed, and that must not pass for a result.
    if (exitCode === KILLED) await this.#shells.requireAlive();
    return exitCode;
  }

  async #kill(job: RunningJob): Promise<void> {
    // The number came from inside the sandbox, and to `kill` a group of 0 or 1 means far more than one group.
    if (!(Number.isInteger(job.group) && job.group > 1)) throw new SandboxError('The sandbox gave a garbled answer.');
    const killer = await this.#start(killScript(job.group), { user: 'root', cwd: '/' });
    if (!(await finishesWithin(killer.exitCode, ANSWER_TIMEOUT_MS))) {
      throw new SandboxError('The sandbox has stopped answering, so a command in it could not be ended.');
    }
    await finishesWithin(job.exitCode, LAST_OUTPUT_WAIT_MS);
  }

  #start(command: string, options: Omit<RunOptions, 'timeoutMs'>): Promise<RunningJob> {
    const job = { command, cwd: posix.resolve(this.paths.workdir, options.cwd ?? '.'), env: options.env ?? {} };
    return this.#shells.start(job, options.user, options);
  }
}

/** Input of a known length leaves its shell fit for another job. */
async function bufferIfSmall(stream: Readable): Promise<Buffer | Readable> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_BUFFERED_BYTES) break;
  }
  if (bytes <= MAX_BUFFERED_BYTES) return Buffer.concat(chunks);
  const all = new PassThrough();
  all.write(Buffer.concat(chunks));
  return stream.pipe(all);
}

function containsNul(command: string, { cwd, env = {} }: Pick<SandboxExecOptions, 'cwd' | 'env'>): boolean {
  return [command, cwd, ...Object.entries(env).flat()].some((text) => text?.includes('\0'));
}
