import { EXIT } from '../support/errors.js';
import type { Invocation } from './invocation.js';
import { Terminal } from './terminal/terminal.js';

/** Takes over the process's signals for one command. */
export async function beginInvocation(): Promise<Invocation> {
  const terminal = await Terminal.open();
  const interruption = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      if (interruption.signal.aborted) process.exit(EXIT.interrupted);
      terminal.note('Stopping. Press Ctrl-C again to quit at once, with no tidying up.');
      interruption.abort();
    });
  }
  return { terminal, signal: interruption.signal };
}
