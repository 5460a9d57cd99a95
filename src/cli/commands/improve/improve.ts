// Declares the flags of the commands that improve a harness, score it and put it to work.

import { type Command, Option } from 'commander';
import { SETTING_CHOICES, SETTING_RANGES } from '../../../workflows/project/choices.js';
import { addSharedFlags, MODEL_FLAGS, PROJECT_FLAGS, RUN_FLAGS, repeatableOption } from '../../flags/flags.js';
import { parseInPlaceSandbox, parseNonEmpty, wholeNumberParser } from '../../flags/parsers.js';
import type { BeginInvocation } from '../../invocation.js';
import { commandNamed } from '../../overview.js';

const YES_HELP = 'do not ask before starting a run that has no budget and may cost over $100';
const SKIP_CHECK_HELP = 'do not check for broken tasks before the run';
const BRANCH_HELP = 'commit the kept changes to a new git branch, and leave your files as they are';

export function declareImproveCommands(program: Command, begin: BeginInvocation): void {
  for (const declare of [declareEvolve, declarePrune, declareEval, declareAdopt, declareRun]) declare(program, begin);
}

function declareEvolve(program: Command, begin: BeginInvocation): void {
  const evolve = commandNamed(program, 'evolve')
    .option(
      '--iterations <n>',
      'how many rounds of changes to make (default: 10)',
      wholeNumberParser(SETTING_RANGES.iterations),
    )
    .option('--plan', 'spend nothing, and show what the budget buys and how small a gain it could detect')
    .option('--yes', YES_HELP)
    .option('--no-adopt', 'do not write the kept changes to the workspace; `ahe adopt` can do so later')
    .option('--branch <name>', BRANCH_HELP, parseNonEmpty)
    .addOption(
      repeatableOption(
        '--notes <path>',
        'a file or folder for the Evolve Agent to read: the output of `ahe analyze`, or your own notes',
      ),
    )
    .option('--skip-check', SKIP_CHECK_HELP);
  addSharedFlags(evolve, ['policy', 'goal', 'keep', 'holdout', 'variants', ...RUN_FLAGS, ...PROJECT_FLAGS]).action(
    async (flags) => (await import('./evolve.js')).evolveCommand(flags, await begin()),
  );
}

function declarePrune(program: Command, begin: BeginInvocation): void {
  const prune = commandNamed(program, 'prune')
    .option('--plan', 'spend nothing, and list the parts of the harness and what measuring them would cost')
    .option('--apply', 'remove the parts that harm or only add cost, once new trials confirm the smaller harness')
    .option(
      '--branch <name>',
      'remove those parts on a new git branch, and leave your files as they are',
      parseNonEmpty,
    )
    .addOption(repeatableOption('--remove <id>', 'also remove the part with this id, such as one that no task used'))
    .option('--yes', YES_HELP)
    .option('--skip-check', SKIP_CHECK_HELP);
  addSharedFlags(prune, ['holdout', ...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (flags) =>
    (await import('./prune.js')).pruneCommand(flags, await begin()),
  );
}

function declareEval(program: Command, begin: BeginInvocation): void {
  addSharedFlags(commandNamed(program, 'eval'), [...RUN_FLAGS, ...PROJECT_FLAGS]).action(async (flags) =>
    (await import('./eval.js')).evalCommand(flags, await begin()),
  );
}

function declareAdopt(program: Command, begin: BeginInvocation): void {
  addSharedFlags(commandNamed(program, 'adopt'), ['run', 'workspace', ...PROJECT_FLAGS], {
    run: 'the same as the [run] argument',
    workspace: 'the folder to write the changes to (default: the one that the run began from)',
  })
    .argument('[run]', "the name of the run (default: the workspace's newest run that has verdicts)")
    .option('--dry-run', 'show the diff, and write nothing')
    .option('--branch <name>', BRANCH_HELP, parseNonEmpty)
    .option('--keep-mine', "where your own edits conflict with the run's, keep your version of the file")
    .action(async (run, flags) => (await import('./adopt.js')).adoptCommand({ run, ...flags }, await begin()));
}

function declareRun(program: Command, begin: BeginInvocation): void {
  const run = commandNamed(program, 'run')
    .argument('[prompt]', 'what the agent is to do; "/name ..." starts with that skill, and - reads it from stdin')
    .option('--dir <dir>', 'the folder to work on (default: the current one)', parseNonEmpty)
    .option('--continue', "continue the folder's newest conversation, or the one that --run names")
    .option('--run <name>', 'the name of the conversation', parseNonEmpty)
    .addOption(
      new Option('--permission-mode <mode>', 'what the agent may do without asking').choices(
        SETTING_CHOICES.permissionMode,
      ),
    )
    .addOption(repeatableOption('--allow <rule>', 'let the agent do this without asking, as in "Bash(npm test:*)"'))
    .addOption(repeatableOption('--deny <rule>', 'never let the agent do this, as in "Edit(secrets/**)"'))
    .addOption(
      new Option(
        '--sandbox <name>',
        "where the agent's commands run: auto, the default, takes bubblewrap, and process has no isolation",
      )
        .choices(SETTING_CHOICES.inPlaceSandbox)
        .argParser(parseInPlaceSandbox),
    );
  addSharedFlags(run, ['workspace', ...MODEL_FLAGS, 'budgetUsd', 'config', 'runsDir'])
    .option('--json', 'for a program: print one JSON event a line, and read JSON messages from stdin')
    .option('--ask-on-stdin', 'with --json, wait for an answer on stdin to each permission request')
    .action(async (prompt, flags) => (await import('./run.js')).interactiveCommand(prompt, flags, await begin()));
}
