// Declares every command and flag. A command's own code is loaded only when it runs, which keeps `--help` quick.

import { Command } from 'commander';
import { aheVersion } from '../support/version.js';
import { declareCheckCommands } from './commands/checks/checks.js';
import { declareExperimentCommands } from './commands/experiments/experiments.js';
import { declareImproveCommands } from './commands/improve/improve.js';
import { declareInspectCommands } from './commands/inspect/inspect.js';
import { declareStartCommands } from './commands/start/start.js';
import { declareUpkeepCommands } from './commands/upkeep/upkeep.js';
import { addExamples } from './examples.js';
import type { BeginInvocation } from './invocation.js';

/** By their heading in the help. Each group has its folder in `commands/`. */
const COMMAND_GROUPS = {
  'Get started:': declareStartCommands,
  'Improve a harness, and use it:': declareImproveCommands,
  'See what happened:': declareInspectCommands,
  'Run experiments:': declareExperimentCommands,
  'Check edits made by hand:': declareCheckCommands,
  'Make tasks, and tidy up:': declareUpkeepCommands,
};

/** Builds the whole program and runs nothing. `begin` is called only when a command is about to run. */
export function createProgram(begin: BeginInvocation): Command {
  const program = new Command('ahe')
    .description(
      "Improve a coding agent's harness (its rules, tools, skills and hooks) while the model stays fixed, and see which changes really helped.",
    )
    .version(aheVersion(), '-V, --version', "print ahe's version")
    .helpOption('-h, --help', 'show this help')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride();
  for (const [heading, declare] of Object.entries(COMMAND_GROUPS)) declare(program.commandsGroup(heading), begin);
  return addExamples(program.helpCommand('help [command]', "show a command's flags and examples"));
}
