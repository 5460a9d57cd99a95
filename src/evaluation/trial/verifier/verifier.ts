// Runs a task's tests, and reads their reward in a way that the agent cannot forge.

import type { TaskStep } from '../../../dataset/task/step.js';
import { KILLED, type Sandbox, SandboxError } from '../../../sandbox/sandbox.js';
import { FIND_BACKGROUND } from '../../../sandbox/shell/background.js';
import { SYSTEM_PATH_FIRST } from '../../../sandbox/shell/scripts.js';
import { oneLine, shellQuote } from '../../../support/text/text.js';
import { AS_ROOT, mergeIntoFolder, runTaskScript } from '../task-script.js';
import type { ReplacedPrograms } from './replaced-programs.js';
import { printRewardFiles, type Reward, readReward } from './reward.js';

export type Verification = { log: string } & Reward;

/** The programs are looked at first, before one of them can run and put the real one back. */
async function runAsRoot(sandbox: Sandbox, command: string, signal: AbortSignal, programs?: ReplacedPrograms) {
  const result = await sandbox.exec(`${programs?.listing ?? ''}${SYSTEM_PATH_FIRST}; ${command}`, {
    ...AS_ROOT,
    signal,
  });
  programs?.note(result.stderr);
  return result;
}

/**
 * Empties the reward folder, and removes the folders in `also`.
 * To save a round trip, it also tells whether anything is in the folder for artifacts.
 */
export async function clearRewards(
  sandbox: Sandbox,
  signal: AbortSignal,
  also: string[] = [],
  programs?: ReplacedPrograms,
) {
  const logs = shellQuote(sandbox.paths.logs);
  const folders = [`${logs}/verifier`, ...also.map(shellQuote)];
  // The agent may have locked these folders, or linked one to its work, which chmod would then alter.
  const unlock = [
    `chmod u+rwx ${logs}`,
    ...folders.map((each) => `[ -L ${each} ] || chmod -R u+rwx ${each} 2>/dev/null`),
  ];
  // A folder that a sidecar shares is a mount, which can only be emptied.
  const remove = (each: string) =>
    `{ rm -rf ${each} || { [ ! -L ${each} ] && left=$(ls -A ${each}) && [ -z "$left" ]; }; }`;
  const make = `mkdir -p -m 777 ${logs}/verifier`;
  const force = [...unlock, [...folders.map(remove), make].join(' && ')].join('; ');
  const clear = `{ rm -rf ${folders.join(' ')} && ${make}; } 2>/dev/null || { ${force}; } || exit`;
  const look = `cd ${logs}/artifacts 2>/dev/null || exit 0
    for each in * .[!.]* ..?*; do if [ -e "$each" ] || [ -L "$each" ]; then echo some; break; fi; done`;
  const { exitCode, stdout, stderr } = await runAsRoot(sandbox, `${clear}; ${look}`, signal, programs);
  if (exitCode !== 0) throw new SandboxError(`cannot clear the reward folder: ${oneLine(stderr, 300)}`);
  return { hasArtifacts: stdout !== '' };
}

/** Scores a sandbox whose rewards have been cleared. Only now do the tests arrive. */
export async function runVerifier(
  sandbox: Sandbox,
  { verifier }: TaskStep,
  secrets: readonly string[],
  signal: AbortSignal,
  programs?: ReplacedPrograms,
): Promise<Verification> {
  const { timeoutMs, user, env, testDirs, separate } = verifier;
  const script = `${sandbox.paths.tests}/test.sh`;
  const asRoot = (command: string) => runAsRoot(sandbox, command, signal, programs);
  const areInImage = separate && (await asRoot(`[ -f ${shellQuote(script)} ]`)).exitCode === 0;
  const [base, ...layers] = testDirs;
  if (base && !areInImage) await sandbox.upload(base, sandbox.paths.tests);
  // An image that was built from the task's tests does not hold the step's.
  const isStepInImage = areInImage && separate.environment.contextDir === testDirs.at(-1);
  for (const layer of isStepInImage ? [] : layers) await mergeIntoFolder(sandbox, layer, sandbox.paths.tests, signal);

  const tests = await runTaskScript(sandbox, script, { timeoutMs, user, env, signal });
  const log = tests.stdout + tests.stderr;
  if (tests.timedOut)
    return { log, faultCode: 'timed_out', fault: `the verifier timed out after ${timeoutMs / 1000} s` };

  const folder = `${sandbox.paths.logs}/verifier`;
  // The process sandbox would list the whole machine's.
  const listing = (sandbox.paths.root ?? '/') === '/' ? `(${FIND_BACKGROUND}) >&2; ` : '';
  const { stdout, stderr, exitCode } = await asRoot(listing + printRewardFiles(folder));
  if (exitCode === KILLED) throw new SandboxError('The sandbox did not answer when the reward was read.');
  const reward = readReward(stdout, verifier, secrets);
  // The tests ran the agent's code, which may have started a process of its own.
  if (reward.reward && /^(some|essential)$/m.test(stderr)) {
    const watch = `cd ${shellQuote(folder)} && rm -f reward.json reward.txt && sleep 1 && ${printRewardFiles(folder)}`;
    if ((await asRoot(watch)).stdout)
      return { log, faultCode: 'written_late', fault: 'a process went on writing the reward after the tests' };
  }
  return { log, ...reward };
}
