#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT, hasCode } from '../support/errors.js';
import { reportFailure } from './failure.js';
import { createProgram } from './program.js';
import { Terminal } from './terminal.js';

const terminal = new Terminal();
const interruption = new AbortController();

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    if (interruption.signal.aborted) process.exit(EXIT.interrupted);
    terminal.note('Stopping, and removing the sandboxes. Press Ctrl-C again to quit at once.');
    interruption.abort();
  });
}

// A reader that has gone away, as in `ahe evolve | head`, is no reason to abandon paid work.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (!hasCode(error, 'EPIPE', 'EIO')) throw error;
  });
}

try {
  await createProgram({ terminal, signal: interruption.signal }).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  else process.exitCode = reportFailure(error, interruption.signal.aborted, terminal);
}
