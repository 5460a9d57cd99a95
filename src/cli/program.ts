// Gives every command its flags and its action. A command's own code is loaded only when it runs.

import type { Command } from 'commander';
import { declareCheckCommands } from './commands/checks/checks.js';
import { declareExperimentCommands } from './commands/experiments/experiments.js';
import { declareImproveCommands } from './commands/improve/improve.js';
import { declareInspectCommands } from './commands/inspect/inspect.js';
import { declareStartCommands } from './commands/start/start.js';
import { declareUpkeepCommands } from './commands/upkeep/upkeep.js';
import { addCommandExamples } from './examples.js';
import type { BeginInvocation } from './invocation.js';
import { createOverview } from './overview.js';

const GROUPS = [
  declareStartCommands,
  declareImproveCommands,
  declareInspectCommands,
  declareExperimentCommands,
  declareCheckCommands,
  declareUpkeepCommands,
];

/** Builds the whole program and runs nothing. `begin` is called only when a command is about to run. */
export function createProgram(begin: BeginInvocation): Command {
  const program = createOverview();
  for (const declare of GROUPS) declare(program, begin);
  addCommandExamples(program);
  return program;
}
