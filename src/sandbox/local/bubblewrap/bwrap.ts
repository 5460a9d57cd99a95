import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, openSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Socket } from 'node:net';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { deferred, finishesWithin } from '../../../support/async/waiting.js';
import { oneLine } from '../../../support/text/text.js';
import { SandboxError } from '../../sandbox.js';
import { END_OWN_PROCESSES } from '../../shell/background.js';
import { ANSWER_TIMEOUT_MS, type ShellChannel } from '../../shell/shell.js';
import { runProgram } from '../../temp-folders.js';
import type { LocalMachine } from '../local.js';
import { JOB_PIPES, PIPED_BASH, readingPipes, readPipe } from '../pipes.js';
import { HOSTNAME } from './host-view.js';

/** Where the sandbox sees the folder of named pipes. It is read-only there, so no pipe can be swapped for a link. */
export const PIPES = '/.ahe/pipes';
/** For every sandbox. */
export const CONFINEMENT = [
  ...['--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ...['--uid', '0', '--gid', '0', '--cap-drop', 'ALL', '--hostname', HOSTNAME],
  ...['--new-session', '--die-with-parent'],
];
/** For a sandbox with processes of its own. */
export const ISOLATION = ['--unshare-user', '--unshare-pid', '--as-pid-1', ...CONFINEMENT];
const EXIT_WAIT_MS = 5_000;
/** The descriptor for bwrap's `--info-fd`. Those that `startBwrap` is given follow it. */
export const INFO_FD = 3;

export interface BwrapInstance extends LocalMachine {
  /** The host's number for its first process. */
  pid: number;
}

/**
 * Process 1 of the sandbox. It starts a shell for each line it reads, reaps orphans, and cannot be killed from
 * inside. When its stdin ends, as it does however ahe exits, the kernel ends every other process with it.
 * Without `set -m`, what it starts would ignore SIGINT. Its stdin is a socket, which no other process can open.
 */
export const INIT_SCRIPT = `echo up; exec >/dev/null 2>&1; set -m; cd ${PIPES}
while read -r ahe_job; do
  n=$ahe_job
  if [ $n = end ]; then kill -KILL -1; else "$BASH" --norc -c "$(<$n.sh)" bash $n <$n.in >$n.out 2>$n.err & fi
done
[ $$ = 1 ] || { ${END_OWN_PROCESSES}; }`;

/** Runs `command`, a bwrap call that ends in `INIT_SCRIPT` and has the host folder `pipes` at `PIPES`. */
export async function startBwrap(command: string[], pipes: string, descriptors: number[] = []): Promise<BwrapInstance> {
  const [program = 'bwrap', ...args] = command;
  const init = spawn(program, args, {
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe', ...descriptors],
  }) as ChildProcessWithoutNullStreams;
  await once(init, 'spawn');
  const info = text(init.stdio[INFO_FD] as Readable).catch(() => '');
  const channels = new Set<ShellChannel>();
  const exited = deferred<false>();
  let running = true;
  let errorOutput = '';
  let shells = 0;
  init.stdin.on('error', () => {});
  init.stderr.on('data', (chunk) => {
    errorOutput = `${errorOutput}${chunk}`.slice(-1000);
  });
  init.once('close', () => {
    running = false;
    for (const channel of channels) channel.close();
    exited.resolve(false);
  });
  const destroy = async () => {
    init.stdin.end();
    if (!(await finishesWithin(exited.promise, EXIT_WAIT_MS))) init.kill('SIGKILL');
    await exited.promise;
  };
  const started = Promise.race([once(init.stdout, 'data'), exited.promise]);
  if (!(await finishesWithin(started, ANSWER_TIMEOUT_MS)) || !(await started)) {
    await destroy();
    throw new SandboxError(`bubblewrap could not start a sandbox: ${oneLine(errorOutput) || 'it gave no reason'}`);
  }
  const runBash = async (script: string) => {
    const number = String(++shells);
    const channel = await openPipes(path.join(pipes, number), script);
    channels.add(channel);
    if (running) init.stdin.write(`${number}\n`);
    else setImmediate(channel.close);
    return channel;
  };
  // Lines are taken in order, so a later shell starts only after this.
  const endProcesses = async () => void init.stdin.write('end\n');
  return {
    pid: JSON.parse(await info)['child-pid'],
    dialect: PIPED_BASH,
    runBash,
    endProcesses,
    isRunning: async () => running,
    destroy,
  };
}

async function openPipes(stem: string, script: string): Promise<ShellChannel> {
  await writeFile(`${stem}.sh`, script);
  await runProgram(
    'mkfifo',
    ['in', 'out', 'err', ...JOB_PIPES].map((ending) => `${stem}.${ending}`),
  );
  // Opening a pipe only to write would fail, as nobody reads it yet. Its reader sees the end once it is closed.
  const fd = openSync(`${stem}.in`, constants.O_RDWR | constants.O_NONBLOCK);
  const stdin = new Socket({ fd, readable: false, writable: true });
  const [stdout, stderr] = [readPipe(`${stem}.out`), readPipe(`${stem}.err`)];
  const close = () => {
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
  };
  return readingPipes({ stdin, stdout, stderr, close }, stem);
}
