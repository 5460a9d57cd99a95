import type { AgentMachine } from '../agent/machine.js';
import type { SandboxExecResult } from '../sandbox/sandbox.js';
import { MAX_TIMER_MS } from '../support/async/timers.js';
import type { AgentLaunch } from './launch/launch.js';

const KILL_TIMEOUT_MS = 60_000;
const LAST_OUTPUT_WAIT_MS = 2_000;

/** For root to run, so that any user can write the files of the prelude. */
export const CLEAR_PROCESS_FILES = 'rm -rf "$AHE_LOGS/agent/pid" "$AHE_LOGS/agent/instruction.md"';

const PRELUDE = `
echo $$ >"$AHE_LOGS/agent/pid" && cat >"$AHE_INSTRUCTION_FILE" || exit 126
ahe_direct=\${NO_PROXY:-$no_proxy}
export NO_PROXY="\${ahe_direct:+$ahe_direct,}127.0.0.1,localhost"
export no_proxy=$NO_PROXY
`;

/**
 * Agents give each command a session of its own, so killing the agent's process group would leave the current one
 * running. This kills its descendants, each stopped first so that none can fork out of reach. A server that was
 * left running has lost its parent, and is spared.
 */
const KILL_DESCENDANTS = `
exec 2>/dev/null
read -r agent <"$AHE_LOGS/agent/pid" && [ "$agent" -gt 1 ] && [ -d /proc/self ] || exit
kill -STOP "$agent" || exit
family=" $agent " known=
while [ "$family" != "$known" ]; do
  known=$family
  for file in /proc/[0-9]*/stat; do
    stat=; while read -r line; do stat="$stat$line "; done <"$file"
    pid=\${stat%% *}; set -- \${stat##*) }
    case $family in *" $pid "*) ;; *" $2 "*) kill -STOP "$pid" && family="$family$pid ";; esac
  done
done
kill -KILL $family
for pid in $family; do
  i=0
  while [ $((i += 1)) -le 300 ] && read -r stat <"/proc/$pid/stat" && [ "\${stat#*) Z }" = "$stat" ]; do sleep 0.01; done
done
`;

/** Runs an agent until it exits or `stop` aborts. There is no result if its output was lost in killing it. */
export async function runProcess(
  { sandbox, user }: AgentMachine,
  { script, env }: AgentLaunch,
  instruction: string,
  stop: AbortSignal,
): Promise<SandboxExecResult | undefined> {
  if (stop.aborted) return undefined;
  const { logs, harness } = sandbox.paths;
  const killGroup = new AbortController();
  let killing: Promise<unknown> | undefined;
  const kill = () => {
    killing = sandbox
      .exec(KILL_DESCENDANTS, { timeoutMs: KILL_TIMEOUT_MS, user: 'root', cwd: '/' })
      .finally(() => setTimeout(() => killGroup.abort(), LAST_OUTPUT_WAIT_MS).unref());
    killing.catch(() => {});
  };
  stop.addEventListener('abort', kill);
  try {
    return await sandbox.exec(PRELUDE + script, {
      timeoutMs: MAX_TIMER_MS,
      env: { ...env, AHE_WORKSPACE: harness, AHE_INSTRUCTION_FILE: `${logs}/agent/instruction.md` },
      stdin: instruction,
      user,
      signal: killGroup.signal,
    });
  } catch (error) {
    if (error !== killGroup.signal.reason) throw error;
    return undefined;
  } finally {
    stop.removeEventListener('abort', kill);
    await killing;
  }
}
