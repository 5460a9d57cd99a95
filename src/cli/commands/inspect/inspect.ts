// Declares the flags of the commands that show what happened in a run or a trace.

import type { Command } from 'commander';
import { addSharedFlags, MODEL_FLAGS, PROJECT_FLAGS } from '../../flags/flags.js';
import { parseNonEmpty, wholeNumberParser } from '../../flags/parsers.js';
import type { BeginInvocation } from '../../invocation.js';
import { type CommandName, commandNamed } from '../../overview.js';

export function declareInspectCommands(program: Command, begin: BeginInvocation): void {
  const analyze = commandNamed(program, 'analyze')
    .argument('<path>', 'the folder of a run or a Harbor job, a trace file, or a folder of trace files')
    .option(
      '--out <dir>',
      "the folder to write the findings to (default: the run's analysis/, or a new folder in runs/)",
      parseNonEmpty,
    )
    .option(
      '--harness <id>',
      "in a run, the harness whose trials to read (default: the run's newest verified one)",
      parseNonEmpty,
    );
  addSharedFlags(analyze, [...MODEL_FLAGS, 'concurrency', 'budgetUsd', ...PROJECT_FLAGS])
    .option('--no-model', 'use only the fixed rules, which cost nothing, and do not ask a model')
    .action(async (path, flags) => (await import('./analyze.js')).analyzeCommand(path, flags, await begin()));

  const commandOnRun = (name: CommandName) =>
    addSharedFlags(commandNamed(program, name), ['run', ...PROJECT_FLAGS], {
      run: 'the same as the [run] argument',
    }).argument('[run]', "a run's name or folder, or a folder that `ahe analyze` wrote (default: the newest run)");
  commandOnRun('status').action(async (run, flags) =>
    (await import('./status.js')).statusCommand({ run, ...flags }, await begin()),
  );
  commandOnRun('report')
    .option('-o, --out <file>', "the file to write (default: report.html in the run's folder)", parseNonEmpty)
    .action(async (run, flags) => (await import('./report.js')).reportCommand({ run, ...flags }, await begin()));
  commandOnRun('view')
    .option(
      '--port <n>',
      'the port to listen on (default: any free one)',
      wholeNumberParser({ minimum: 0, maximum: 65_535 }),
    )
    .action(async (run, flags) => (await import('./view.js')).viewCommand({ run, ...flags }, await begin()));

  addSharedFlags(commandNamed(program, 'replay'), ['run', ...PROJECT_FLAGS], {
    run: 'the run to look for the link in (default: the newest that has it)',
  })
    .argument('<link>', 'a trace:// link, or a trace file')
    .option('--full', 'do not shorten long messages and output')
    .option('--outline', 'print only one line for each step')
    .action(async (link, flags) => (await import('./replay.js')).replayCommand(link, flags, await begin()));
}
