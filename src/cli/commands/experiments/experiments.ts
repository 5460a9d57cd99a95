// Declares the flags of the commands that measure one harness against another.

import { type Command, Option } from 'commander';
import { addSharedFlags, PROJECT_FLAGS, RUN_FLAGS, repeatableOption } from '../../flags/flags.js';
import type { BeginInvocation } from '../../invocation.js';
import { type CommandName, commandNamed } from '../../overview.js';

export function declareExperimentCommands(program: Command, begin: BeginInvocation): void {
  const format = new Option('--format <name>', 'how to print the result; markdown suits a comment on a pull request');
  const compare = commandNamed(program, 'compare')
    .argument('<a>', 'the baseline harness: a folder, or a git ref of the workspace')
    .argument('<b>', 'the harness to compare with it, given in the same way')
    .addOption(format.choices(['text', 'json', 'markdown']))
    .option('--markdown', 'the same as --format markdown')
    .option('--plan', 'spend nothing, and show which trials would be reused and which paid for')
    .option('--fresh', 'run every trial anew, and reuse none that earlier runs stored');
  addSharedFlags(compare, [...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (a, b, flags) =>
    (await import('./compare.js')).compareCommand(a, b, flags, await begin()),
  );

  const commandAgainstSeed = (name: CommandName) =>
    commandNamed(program, name)
      .argument('[harness]', 'the harness to measure: a folder or a git ref (default: the workspace)')
      .option(
        '--seed <dir|ref>',
        "the seed, which is the harness that it grew from (default: the one that the workspace's first run began with)",
      );
  addSharedFlags(commandAgainstSeed('ablate'), [...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (harness, flags) =>
    (await import('./ablate.js')).ablateCommand({ harness, ...flags }, await begin()),
  );

  const transfer = commandAgainstSeed('transfer')
    .addOption(
      repeatableOption('--model <name>', 'a model to try: a name on the same server, or a key of `models` in ahe.yaml'),
    )
    .addOption(repeatableOption('--dataset <dir|url>', "tasks to try, in Harbor's format: a folder or a git address"));
  const otherRunFlags = RUN_FLAGS.filter((name) => name !== 'model' && name !== 'dataset');
  addSharedFlags(transfer, [...otherRunFlags, ...PROJECT_FLAGS]).action(async (harness, flags) =>
    (await import('./transfer.js')).transferCommand({ harness, ...flags }, await begin()),
  );
}
