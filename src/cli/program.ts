import { Command } from 'commander';
import { configSchema } from '../config/schema.js';
import { aheVersion } from '../support/assets.js';
import type { Invocation } from './invocation.js';
import { wholeNumber, withShared } from './options.js';

const TASKS = ['dataset', 'task', 'excludeTask'] as const;
const MODEL = ['model', 'baseUrl'] as const;
const TRIALS = ['run', 'workspace', ...TASKS, ...MODEL, 'sandbox', 'k', 'concurrency'] as const;
const PROJECT = ['config', 'runsDir', 'json'] as const;

/** Declares every command. A command's code is loaded only when it runs. */
export function createProgram(invocation: Invocation): Command {
  const program = new Command('ahe')
    .description("Evolve a coding agent's harness around a fixed model, and see which changes really helped.")
    .version(aheVersion())
    .exitOverride();

  withShared(program.command('demo'), ['run', 'runsDir', 'sandbox', 'concurrency', 'json'])
    .description('run the whole loop offline, on a scripted model')
    .action(async (flags) => (await import('./commands/demo.js')).demoCommand(flags, invocation));

  const evolve = program
    .command('evolve')
    .description('evaluate, analyze, improve and verify, round after round')
    .option('--iterations <n>', 'rounds of changes (default: 10)', wholeNumber(configSchema.properties.iterations))
    .option('--no-adopt', 'leave the workspace alone, for `ahe adopt` to update later')
    .option('--skip-check', 'do not first look for broken tasks');
  withShared(evolve, ['policy', ...TRIALS, ...PROJECT]).action(async (flags) =>
    (await import('./commands/evolve.js')).evolveCommand(flags, invocation),
  );

  withShared(program.command('eval'), ['agent', ...TRIALS, ...PROJECT])
    .description('score the workspace once')
    .action(async (flags) => (await import('./commands/eval.js')).evalCommand(flags, invocation));

  withShared(program.command('adopt'), ['run', 'workspace', ...PROJECT])
    .description("bring a run's kept changes into the workspace, and show the diff")
    .argument('[run]', "by default, the workspace's newest run with a verified round")
    .option('--dry-run', 'only show the diff')
    .option('--keep-mine', "where your edits conflict with the run's, keep your file")
    .action(async (run, flags) => (await import('./commands/adopt.js')).adoptCommand({ run, ...flags }, invocation));

  const tasks = program.command('tasks').description('write and check tasks');
  withShared(tasks.command('new'), ['dataset', 'config', 'json'])
    .description('add a small working task to the dataset, for you to rewrite')
    .argument('<name>')
    .action(async (name, flags) => (await import('./commands/tasks.js')).newTaskCommand(name, flags, invocation));
  withShared(tasks.command('check'), [...TASKS, 'sandbox', 'concurrency', ...PROJECT])
    .description('find broken, trivial and flaky tasks, with no model')
    .argument('[dataset]')
    .option('-k, --repeats <n>', 'runs of each solution (default: 2)', wholeNumber(configSchema.properties.k))
    .action(async (dataset, flags) =>
      (await import('./commands/tasks.js')).checkCommand({ dataset, ...flags }, invocation),
    );

  withShared(program.command('doctor'), ['workspace', 'dataset', ...MODEL, 'sandbox', ...PROJECT])
    .description('check git, the config, workspace, dataset and sandboxes, and the model with one small call')
    .option('--offline', 'do not call the model')
    .action(async (flags) => (await import('./commands/doctor.js')).doctorCommand(flags, invocation));

  withShared(program.command('clean'), ['sandbox', ...PROJECT])
    .description('remove sandboxes left by killed runs, and cached task checks; runs are never removed')
    .action(async (flags) => (await import('./commands/clean.js')).cleanCommand(flags, invocation));

  return program;
}
