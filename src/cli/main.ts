#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT } from '../support/errors.js';
import type { Invocation } from './invocation.js';
import { createProgram } from './program.js';

let invocation: Invocation | undefined;

/** Only a command that runs needs the terminal, which is slow to load. */
async function begin(): Promise<Invocation> {
  invocation ??= await (await import('./lifetime.js')).beginInvocation();
  return invocation;
}

try {
  await createProgram(begin).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  else process.exitCode = (await import('./failure.js')).reportFailure(error, await begin());
}
