// Declares the flags of the commands that a new user runs first.

import { type Command, Option } from 'commander';
import { SETTING_CHOICES } from '../../../workflows/project/choices.js';
import { AGENT_FLAGS, addSharedFlags, MODEL_FLAGS, PROJECT_FLAGS } from '../../flags/flags.js';
import { parseNonEmpty } from '../../flags/parsers.js';
import type { BeginInvocation } from '../../invocation.js';
import { commandNamed } from '../../overview.js';

export function declareStartCommands(program: Command, begin: BeginInvocation): void {
  addSharedFlags(commandNamed(program, 'demo'), ['run', 'runsDir', 'sandbox', 'concurrency', 'json'], {
    sandbox: 'where the tasks run (default: bubblewrap, or else process, which has no isolation)',
  }).action(async (flags) => (await import('./demo.js')).demoCommand(flags, await begin()));

  const agent = new Option(
    '--agent <name>',
    'the agent whose harness to evolve; ahe is the built-in agent (default: the one that the folder has files for)',
  ).choices([...SETTING_CHOICES.agentCli, 'ahe']);
  addSharedFlags(commandNamed(program, 'init'), ['profile', 'json'])
    .argument('[dir]', 'the folder to set up (default: the current one)')
    .addOption(agent)
    .option(
      '--preset <name>',
      'a ready-made set-up: paper is that of the AHE paper, on Terminal-Bench 2',
      parseNonEmpty,
    )
    .action(async (dir, flags) => (await import('./init.js')).initCommand(dir, flags, await begin()));

  addSharedFlags(commandNamed(program, 'doctor'), [
    'workspace',
    ...AGENT_FLAGS,
    'dataset',
    ...MODEL_FLAGS,
    'sandbox',
    'registry',
    ...PROJECT_FLAGS,
  ])
    .option('--offline', "check the model's name and key without calling it")
    .action(async (flags) => (await import('./doctor.js')).doctorCommand(flags, await begin()));
}
