import path from 'node:path';
import type { Task } from '../dataset/task.js';
import { type Sandbox, SandboxError } from '../sandbox/sandbox.js';
import { isRecord } from '../support/schema.js';
import { redact } from '../support/secrets.js';
import { oneLine, shellQuote } from '../support/text.js';
import { HOUSEKEEPING, runTaskScript } from './task-script.js';

export const NO_REWARD = 'the verifier wrote no reward';
const REWARD_BYTES = 65_536;

export type Verification = { log: string } & ({ reward: number; fault?: never } | { reward?: never; fault: string });

/** Scores the sandbox as the agent left it. Only now do the tests arrive, and any reward already there goes. */
export async function verify(
  sandbox: Sandbox,
  task: Task,
  secrets: readonly string[],
  signal: AbortSignal,
): Promise<Verification> {
  const folder = shellQuote(`${sandbox.paths.logs}/verifier`);
  const housekeep = (command: string) => sandbox.exec(command, { ...HOUSEKEEPING, signal });
  // The agent may have locked these folders, or linked one to its work, which chmod would then alter.
  const unlock = `chmod u+rwx ${shellQuote(sandbox.paths.logs)}; [ -L ${folder} ] || chmod -R u+rwx ${folder}`;
  const cleared = await housekeep(`${unlock}; rm -rf ${folder} && mkdir -p -m 777 ${folder}`);
  if (cleared.exitCode !== 0) throw new SandboxError(`cannot clear the reward folder: ${oneLine(cleared.stderr, 300)}`);
  await sandbox.upload(path.join(task.dir, 'tests'), sandbox.paths.tests);

  const tests = await runTaskScript(sandbox, `${sandbox.paths.tests}/test.sh`, { ...task.verifier, signal });
  const log = tests.stdout + tests.stderr;
  if (tests.timedOut) return { log, fault: `the verifier timed out after ${task.verifier.timeoutMs / 1000} s` };

  const first = `[ -f "$file" ] && { echo "$file"; head -c ${REWARD_BYTES} "$file"; break; }`;
  const { stdout } = await housekeep(`cd ${folder} && for file in reward.json reward.txt; do ${first}; done`);
  const [, file, content = ''] = /^(reward\.\w+)\n([\s\S]*)/.exec(stdout) ?? [];
  if (!file) return { log, fault: NO_REWARD };
  const reward = file === 'reward.json' ? rewardInJson(content) : rewardInText(content);
  if (Number.isFinite(reward)) return { log, reward };
  // Redacted before it is shortened, or the cut could leave half a key.
  const quote = oneLine(redact(content, secrets), 80);
  return { log, fault: content.trim() ? `${file} holds no finite number: ${quote}` : `${file} is empty` };
}

function rewardInText(content: string): number {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(content.trim()) ? Number(content) : Number.NaN;
}

/** The value under `reward`, or else the lowest: a task with several rewards passes when it earns them all. */
function rewardInJson(content: string): number {
  try {
    const parsed: unknown = JSON.parse(content.trim());
    const values = isRecord(parsed) ? ('reward' in parsed ? [parsed.reward] : Object.values(parsed)) : [parsed];
    return values.every((value): value is number => Number.isFinite(value)) ? Math.min(...values) : Number.NaN;
  } catch {
    return Number.NaN;
  }
}
