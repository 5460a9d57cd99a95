import path from 'node:path';
import type { Sandbox } from '../sandbox/sandbox.js';
import { redact } from '../support/secrets.js';
import { oneLine } from '../support/text/text.js';
import type { ExecOptions, RunContext } from './api.js';
import { RecoverableError } from './loop/ending.js';

const DEFAULT_TIMEOUT_SEC = 120;
const MAX_TIMEOUT_SEC = 1800;

/** Where an agent's commands run. */
export interface AgentMachine {
  sandbox: Sandbox;
  user?: string;
  secrets: readonly string[];
}

export type MachineAccess = Pick<RunContext, 'workdir' | 'exec' | 'readFile' | 'writeFile'>;

/** Files move through commands too, so a tool can reach nothing that the agent's user cannot. */
export function machineAccess(machine: AgentMachine | undefined, signal: AbortSignal): MachineAccess {
  async function run(command: string, { timeoutSec = DEFAULT_TIMEOUT_SEC, cwd, env, stdin }: ExecOptions = {}) {
    if (!machine) throw new RecoverableError('This agent has no sandbox');
    signal.throwIfAborted();
    const settings = [command, cwd, ...Object.values(env ?? {})];
    if (settings.some((text) => text?.includes('\0'))) {
      return { stdout: '', stderr: 'A command cannot hold a NUL character', exitCode: 2, timedOut: false };
    }
    const timeoutMs = Math.ceil((timeoutSec > 0 ? Math.min(timeoutSec, MAX_TIMEOUT_SEC) : MAX_TIMEOUT_SEC) * 1000);
    const { sandbox, user } = machine;
    const variables = { AHE_WORKSPACE: sandbox.paths.harness, ...env };
    const result = await sandbox.exec(command, { timeoutMs, cwd, env: variables, stdin, user, signal });
    return {
      ...result,
      stdout: redact(result.stdout, machine.secrets),
      stderr: redact(result.stderr, machine.secrets),
    };
  }

  async function onFile(verb: string, file: string, command: string, stdin?: string) {
    const result = await run(command, { env: { FILE: file, FOLDER: path.posix.dirname(file) }, stdin });
    const isCut = 'truncated' in result && result.truncated;
    if (result.exitCode === 0 && !isCut) return result.stdout;
    throw new RecoverableError(`Cannot ${verb} ${file}: ${isCut ? 'it is too large' : oneLine(result.stderr, 300)}`);
  }

  return {
    workdir: machine?.sandbox.paths.workdir ?? '',
    exec: run,
    readFile: (file) => onFile('read', file, 'cat < "$FILE"'),
    writeFile: async (file, content) =>
      void (await onFile('write', file, 'mkdir -p -- "$FOLDER" && cat > "$FILE"', content)),
  };
}
