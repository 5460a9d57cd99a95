// The CLI turns flags into a request, calls a workflow and prints the result. `overview.ts` lists the commands.
import { type Command, CommanderError } from 'commander';
import { EXIT, hasCode } from '../support/errors.js';
import type { Telemetry } from '../telemetry/telemetry.js';
import type { Invocation } from './invocation.js';
import { createOverview } from './overview.js';
import { quickCommandOf } from './quick-start.js';

// A reader that has gone away, as in `ahe evolve | head`, is no reason to abandon paid work or to print a stack.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (hasCode(error, 'EPIPE', 'EIO')) return;
    if (!hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
    if (stream === process.stderr) return;
    console.error(
      'error: The result was not written, as the disk that holds the output is full. Free some space there.',
    );
    process.exitCode = EXIT.infrastructure;
  });
}

let invocation: Invocation | undefined;
let telemetry: Telemetry | undefined;

/** Only a command that runs needs the terminal, which is slow to load. */
async function begin(): Promise<Invocation> {
  invocation ??= await (await import('./lifetime.js')).beginInvocation();
  return invocation;
}

async function startSpans(_program: Command, command: Command): Promise<void> {
  const [{ terminal }, { startTelemetry }] = await Promise.all([begin(), import('../telemetry/telemetry.js')]);
  telemetry = startTelemetry(command.name(), process.env, terminal.warn);
}

async function main(): Promise<void> {
  try {
    // Declaring every flag takes a third as long as starting Node, and `ahe --help` shows none of them.
    const isOverview = quickCommandOf(process.argv.slice(2)) === 'help';
    const program = isOverview ? createOverview() : (await import('./program.js')).createProgram(begin);
    await program.hook('preAction', startSpans).parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
    else process.exitCode = (await import('./failure.js')).reportFailure(error, await begin());
  }

  if (telemetry && !(await telemetry.finish(Number(process.exitCode ?? EXIT.done)))) {
    // The exporter's sockets and retries would keep the process alive.
    await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
    process.exit();
  }
}

// Not awaited, as the bundles for the quick commands are plain scripts.
void main();
