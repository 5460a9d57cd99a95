import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { BASH, type ShellDialect, takeJobScript } from '../shell/scripts.js';
import type { ShellChannel } from '../shell/shell.js';

/** Endings of the named pipes for a shell's jobs. Turns alternate between the two pairs. */
export const JOB_PIPES = ['a.out', 'a.err', 'b.out', 'b.err'];

/**
 * `BASH` for a shell on this machine, whose `$1` is the stem of its `JOB_PIPES`. ahe reads them itself, so a command
 * costs one process and not five. Opening a pair blocks until `readingPipes` has seen the end of the other pair,
 * so here too the loop comes round only when no background child holds the last job's output.
 * For Linux only: on macOS an event loop is not told when a named pipe ends.
 */
export const PIPED_BASH: ShellDialect = {
  ...BASH,
  loop: (token) =>
    [
      `[ -p "$1.a.out" ] || mkfifo ${JOB_PIPES.map((ending) => `"$1.${ending}"`).join(' ')} || exit`,
      'echo',
      `ahe_turn() { { ${takeJobScript(token)}; } >"$1.out" 2>"$1.err"; }`,
      'while ahe_turn "$1.a" && ahe_turn "$1.b"; do :; done',
    ].join('\n'),
};

/** Opens at once, whether or not anything writes to the pipe yet. */
export function readPipe(file: string): Socket {
  return new Socket({ fd: openSync(file, constants.O_RDONLY | constants.O_NONBLOCK), readable: true, writable: false });
}

/** Joins the turns of a `PIPED_BASH` into one channel. The shell's own streams tell only of its start and its end. */
export function readingPipes(shell: ShellChannel, stem: string): ShellChannel {
  const outputs = { out: new Readable({ read() {} }), err: new Readable({ read() {} }) };
  const pipes = new Set<Socket>();
  let hasBegun = false;
  let isShellGone = false;
  let isClosed = false;

  const close = () => {
    if (isClosed) return;
    isClosed = true;
    shell.close();
    for (const pipe of pipes) pipe.destroy();
    for (const output of Object.values(outputs)) output.push(null);
  };
  const readTurn = (pair: 'a' | 'b') => {
    if (isClosed || isShellGone) return close();
    hasBegun = false;
    try {
      for (const [ending, output] of Object.entries(outputs)) {
        const pipe = readPipe(`${stem}.${pair}.${ending}`);
        pipes.add(pipe);
        pipe.on('error', close).on('data', (bytes) => {
          hasBegun = true;
          output.push(bytes);
        });
        pipe.once('close', () => {
          pipes.delete(pipe);
          if (pipes.size > 0) return;
          // Whatever ends without a word is not the shell's pipe, and would do so again and again.
          if (hasBegun) readTurn(pair === 'a' ? 'b' : 'a');
          else close();
        });
      }
    } catch {
      close();
    }
  };

  shell.stdout.on('error', close).once('data', () => readTurn('a'));
  shell.stderr.on('error', close).on('data', (bytes) => isClosed || outputs.err.push(bytes));
  shell.stderr.once('close', () => {
    isShellGone = true;
    // A pipe that nothing has opened would never end.
    if (!hasBegun) close();
  });
  return { stdin: shell.stdin, stdout: outputs.out, stderr: outputs.err, close };
}
