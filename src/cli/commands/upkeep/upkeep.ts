// Declares the flags of the commands that make and check tasks, and the one that removes what killed runs left behind.

import type { Command } from 'commander';
import { SETTING_RANGES } from '../../../workflows/project/choices.js';
import { addSharedFlags, MODEL_FLAGS, PROJECT_FLAGS, TASK_FLAGS } from '../../flags/flags.js';
import { parseNonEmpty, wholeNumberParser } from '../../flags/parsers.js';
import type { BeginInvocation } from '../../invocation.js';
import { commandNamed } from '../../overview.js';

export function declareUpkeepCommands(program: Command, begin: BeginInvocation): void {
  const tasks = commandNamed(program, 'tasks');
  for (const declare of [declareTasksMine, declareTasksNew, declareTasksCheck]) declare(tasks, begin);

  addSharedFlags(commandNamed(program, 'clean'), [...PROJECT_FLAGS, 'sandbox'], {
    sandbox: 'clean up only this kind of sandbox',
  })
    .option('--kits', "also remove the external agents' programs that are stored in Docker, unless a run is using them")
    .action(async (flags) => (await import('./clean.js')).cleanCommand(flags, await begin()));
}

function declareTasksMine(tasks: Command, begin: BeginInvocation): void {
  const mine = tasks
    .command('mine')
    .description("make tasks from this repository's git history, graded by its own tests")
    .option('--out <dir>', 'the folder to write the tasks to (default: .ahe/tasks)', parseNonEmpty)
    .option('--count <n>', 'how many tasks to aim for (default: 60)', wholeNumberParser(SETTING_RANGES.minedTasks))
    .option('--restore', 'look for no new tasks, and write those that mined.json lists; suits CI');
  addSharedFlags(
    mine,
    ['testCommand', 'setupCommand', 'image', 'sandbox', 'concurrency', ...MODEL_FLAGS, 'budgetUsd', 'config', 'json'],
    {
      budgetUsd: "the most dollars to spend on having a model write the tasks' instructions (default: 10)",
      concurrency: 'how many tasks to make at once (default: 4)',
      sandbox:
        "where the project's tests run: auto, the default, takes Docker or else bubblewrap, and process has no isolation",
    },
  )
    .option('--no-model', "use commit messages as the tasks' instructions, which costs nothing")
    .action(async (flags) => (await import('./tasks-mine.js')).tasksMineCommand(flags, await begin()));
}

function declareTasksNew(tasks: Command, begin: BeginInvocation): void {
  addSharedFlags(tasks.command('new'), ['config', 'json'])
    .option('--dataset <dir>', 'the folder to add the task to (default: datasets/starter)', parseNonEmpty)
    .description('add a small working task, for you to rewrite as your own')
    .argument('<name>', "the name of the task's folder")
    .action(async (name, flags) => (await import('./tasks-new.js')).tasksNewCommand(name, flags, await begin()));
}

function declareTasksCheck(tasks: Command, begin: BeginInvocation): void {
  addSharedFlags(tasks.command('check'), [...TASK_FLAGS, 'sandbox', 'registry', 'concurrency', ...PROJECT_FLAGS])
    .description('find tasks that are broken, are flaky or pass with no work done; needs no model')
    .argument('[dataset]', 'the same as --dataset', parseNonEmpty)
    .option(
      '-k, --repeats <n>',
      "how many times to run each task's solution (default: 2)",
      wholeNumberParser(SETTING_RANGES.k),
    )
    .action(async (dataset, flags) =>
      (await import('./tasks-check.js')).tasksCheckCommand({ dataset, ...flags }, await begin()),
    );
}
