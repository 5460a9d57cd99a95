import { readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import type { TaskStep } from '../../../dataset/task/step.js';
import { stepsOf, type Task } from '../../../dataset/task/task.js';
import type { Environment } from '../../../sandbox/environment.js';
import type { TestNeeds } from '../../../sandbox/sandbox.js';
import { walk } from '../../../support/files/files.js';

/** A larger file is data. */
const MAX_SCRIPT_BYTES = 2 ** 20;
const PROCESS_TOOLS =
  /\b(ps|pgrep|pkill|kill|killall|killpg|pidof|pstree|lsof|fuser|netstat|psutil|nginx|\w+ctl)\b|\bss\W+-|\bservice\W+[\w-]+\W+(status|stop|restart|reload)\b|\b(stop|restart|reload|shutdown)[\w-]*\.(sh|py)\b|\/proc\b|\/init\.d\/|(?<![a-z])pid(s|file)?(?![a-z])/i;

/** What the sandbox has to know when it starts. There is nothing if the tests all run in separate ones. */
export function isolationOf(task: Task): Environment['isolatesTests'] {
  if (stepsOf(task).every(({ verifier }) => verifier.separate)) return undefined;
  // A mined task's tests are copied into the checkout, where any process could rewrite them.
  return { endsBackground: task.mined !== undefined };
}

export function testNeedsOf(task: Task, { verifier }: TaskStep): TestNeeds {
  return { ...isolationOf(task), user: verifier.user, looksAtProcesses: () => mentionsProcessTools(verifier.testDirs) };
}

/** Tests that see the agent's processes can be sent signals by them, so only those that need to are let see them. */
async function mentionsProcessTools(testDirs: readonly string[]): Promise<boolean> {
  for (const folder of testDirs) {
    for await (const entry of walk(folder)) {
      const file = path.join(folder, entry.path);
      if (entry.isLink || (await stat(file)).size > MAX_SCRIPT_BYTES) continue;
      if (PROCESS_TOOLS.test(await readFile(file, 'latin1'))) return true;
    }
  }
  return false;
}
