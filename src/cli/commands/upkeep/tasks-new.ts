import { displayPath } from '../../../support/files/files.js';
import { shellWord } from '../../../support/text/text.js';
import { addTask } from '../../../workflows/tasks/new.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';

export async function tasksNewCommand(name: string, flags: SharedFlags, invocation: Invocation): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  printResult(flags, invocation, await addTask(config, name), ({ dir }) => [
    `Created ${displayPath(dir)}. Rewrite its instruction.md, environment/, solution/solve.sh and tests/test.sh, then run:`,
    `  ahe tasks check ${shellWord(displayPath(dir))}`,
  ]);
}
