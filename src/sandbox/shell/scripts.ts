import { shellQuote } from '../../support/text.js';
import { writeMark } from './marks.js';

// These scripts keep to what bash 3.2 has, since that is the version on macOS.

/** Linux allows 128 KiB for one argument. */
const LONGEST_ARGUMENT = 100_000;

export interface Job {
  command: string;
  cwd: string;
  env: Record<string, string>;
  hasInput: boolean;
}

/**
 * A shell's main loop: read one job from stdin, run it, and offer to take another.
 *
 * Each job writes through two `cat`s of its own, so the loop comes round only when no background child holds
 * the job's output. Until then such a child can write freely, and nothing it writes reaches a later job.
 */
export function loopScript(token: string): string {
  const takeJob = `${writeMark(token, 'ready')}; IFS= read -r -d "" ahe_job && eval "$ahe_job"`;
  const relayed = `{ "$BASH" --norc -c ${shellQuote(takeJob)} 2>&1 >&3 3>&- | cat >&2 3>&-; } 3>&1 | cat`;
  return `set -o pipefail; while ${relayed}; do :; done`;
}

/** The command waits for one line on stdin, so it cannot have run unless its process group is known. */
export function jobScript(token: string, job: Job): string {
  const onBothStreams = (mark: string) => `${mark}; ${mark} >&4`;
  return [
    // The shell's own notices, such as "Killed", are not the command's output.
    'exec 4>&2 2>/dev/null',
    onBothStreams(writeMark(token, 'begin')),
    'set -m',
    `( read -r _ || exit; exec 2>&4 4>&-; ${launch(job)} ) <&0 &`,
    'set +m',
    writeMark(token, 'group', '$!'),
    'wait $!',
    'ahe_status=$?',
    onBothStreams(writeMark(token, 'exit', '$ahe_status')),
    // Input that the command left unread must never be taken for the next job, so it ends the loop.
    `exit ${job.hasInput ? 1 : 0}`,
  ].join('\n');
}

function launch({ command, cwd, env, hasInput }: Job): string {
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const isExportable = (assignment: string) => /^(?!(?:E?UID|PPID)=)[A-Za-z_]\w*=/.test(assignment);
  // `export` keeps values off command lines; `env` is for the names that bash will not assign.
  const exports = assignments.filter(isExportable).map((assignment) => `export ${shellQuote(assignment)}`);
  const others = assignments.filter((assignment) => !isExportable(assignment)).map(shellQuote);
  const bash = others.length > 0 ? `/usr/bin/env -- ${others.join(' ')} "$BASH"` : '"$BASH"';
  const program =
    Buffer.byteLength(command) <= LONGEST_ARGUMENT
      ? `-c ${shellQuote(command)} bash`
      : `<(printf %s ${shellQuote(command)})`;
  return [
    // Through a pipe, since /dev/stdin cannot be opened when it is a socket.
    hasInput ? 'exec < <(exec cat 2>/dev/null)' : 'exec </dev/null',
    `cd -- ${shellQuote(cwd)} || exit 126`,
    ...exports,
    `exec ${bash} ${program}`,
  ].join('; ');
}

/** The wait has an end because a killed process stays in its group for as long as nobody reaps it. */
export function killScript(group: number): string {
  return `for ((i = 0; i < 300; i++)); do kill -KILL -- -${group} 2>/dev/null || break; sleep 0.01; done`;
}

/** A link at `path` is removed and not followed. */
export function emptyFolderScript(path: string): string {
  const folder = shellQuote(path);
  return `{ rm -rf ${folder} 2>/dev/null || { chmod -R u+rwX ${folder}; rm -rf ${folder}; }; } && mkdir -p ${folder}`;
}

export function logFoldersScript(logs: string): string {
  const folders = ['', '/agent', '/verifier', '/artifacts'].map((name) => shellQuote(logs + name)).join(' ');
  return `mkdir -p ${folders} && chmod 777 ${folders}`;
}
