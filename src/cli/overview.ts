// The list of commands, as `ahe --help` shows it. `program.ts` adds their flags and what they do.

import { Command } from 'commander';
import { aheVersion } from '../support/version.js';
import { addExamples } from './examples.js';

/** By their heading in the help. Each group has its folder in `commands/`. */
const COMMANDS = {
  'Get started:': {
    demo: 'watch a harness evolve, offline and with no key, on a scripted model',
    init: 'set up a repository or a new folder for ahe, adding only the files that are missing',
    doctor: 'check git, the config, the harness, the tasks and the sandbox, and make one small call to each model',
  },
  'Improve a harness, and use it:': {
    evolve: 'improve the harness in rounds: study failed trials, make changes, and keep those that help',
    prune: 'measure which rules, skills and hooks of the harness help; with --apply, remove those that do not',
    eval: 'score the harness on the tasks, and change nothing',
    adopt: "write a run's kept changes to the workspace, and show the diff",
    run: 'have the built-in agent work on a folder of yours, with this harness',
  },
  'See what happened:': {
    analyze: 'find out why tasks failed, from the traces of a run, a Harbor job or agent logs',
    status: "show a run's progress, verdicts and spending, and how to continue it",
    report: 'write the report of a run or an analysis, as one HTML file',
    view: 'serve the report to a browser on this machine, and keep it current while the run works',
    replay: 'print a trace, the record of what an agent did, step by step',
  },
  'Run experiments:': {
    compare: 'run two harnesses on the same tasks, and exit with 1 if the second is worse',
    ablate: 'find which components of a harness made the difference, by trying each alone and leaving each out',
    transfer: "check whether a harness's gain over its seed holds on other models and tasks",
  },
  'Check edits made by hand:': {
    audit: "list a harness's faults, and the tokens that its files add to each model call; needs no model",
    validate: 'check a harness or one manifest, and exit with 1 on any error; suits CI and a pre-commit hook',
    'verify-manifest':
      "judge whether the edits that manifests record helped, or check a run's verdicts against its trials",
    manifest: 'write and manage Change Manifests, which record an edit to the harness and what it should fix',
  },
  'Make tasks, and tidy up:': {
    tasks: 'make and check the tasks that a harness is scored on',
    clean: 'remove the sandboxes that killed runs left behind, and cached task checks; runs are never removed',
  },
};

type NamesIn<Group> = Group extends object ? keyof Group : never;
export type CommandName = NamesIn<(typeof COMMANDS)[keyof typeof COMMANDS]>;

/** A program that can print its own help and version, but whose commands have no flags and do nothing yet. */
export function createOverview(): Command {
  const program = new Command('ahe')
    .description(
      "Improve a coding agent's harness (its rules, tools, skills and hooks) while the model stays fixed, and see which changes really helped.",
    )
    .version(aheVersion(), '-V, --version', "print ahe's version")
    .helpOption('-h, --help', 'show this help')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride();
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const [name, description] of Object.entries(commands)) program.command(name).description(description);
  }
  return addExamples(program.helpCommand('help [command]', "show a command's flags and examples"));
}

export function commandNamed(program: Command, name: CommandName): Command {
  return program.commands.find((command) => command.name() === name) as Command;
}
