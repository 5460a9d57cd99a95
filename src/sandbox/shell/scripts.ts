import { shellQuote } from '../../support/text/text.js';
import { KILLED_ALL_EXIT_CODE } from './background.js';
import { writeMark } from './marks.js';

// `BASH` keeps to what bash 3.2 has, since that is the version on macOS. The other scripts suit any POSIX shell.

/** Linux allows 128 KiB for one argument. */
export const MAX_ARGUMENT_BYTES = 100_000;

/** For ahe's own steps, so that they do not run what the agent has put earlier on the PATH. */
export const SYSTEM_PATH_FIRST = 'PATH=/usr/bin:/bin:$PATH';

export interface ShellJob {
  command: string;
  cwd: string;
  env: Record<string, string>;
  /** How many bytes of input follow the job, or that all the rest of the shell's stdin is its input. */
  input?: number | 'rest';
}

/** How to talk to one kind of shell. */
export interface ShellDialect {
  name: 'bash' | 'sh';
  /** Whether a job's input may be a number of bytes, after which the shell can take another job. */
  countsInput: boolean;
  loop(token: string): string;
  /** What to write to the loop's stdin. */
  job(token: string, job: ShellJob): string;
  /** What to write so that the loop ends with `KILLED_ALL_EXIT_CODE` in `ahe_status`. */
  lastJob(token: string): string;
}

export const BASH: ShellDialect = {
  name: 'bash',
  countsInput: true,
  loop: loopScript,
  job: (token, job) => `${token}${jobScript(token, job)}\0`,
  lastJob: (token) => `${token}exit ${KILLED_ALL_EXIT_CODE}\0`,
};

/**
 * A shell's main loop: read one job from stdin, run it, and offer to take another.
 *
 * Each job writes through two `cat`s of its own, so the loop comes round only when no background child holds
 * the job's output. Until then such a child can write freely, and nothing it writes reaches a later job.
 */
function loopScript(token: string): string {
  const cat = `${SYSTEM_PATH_FIRST} cat`;
  const relayed = `{ "$BASH" --norc -c ${shellQuote(takeJobScript(token))} 2>&1 >&3 3>&- | ${cat} >&2 3>&-; } 3>&1 | ${cat}`;
  return `set -o pipefail; while ${relayed}; ahe_status=$?; [ $ahe_status = 0 ]; do :; done`;
}

/** Input that a command left unread must never be taken for the next job. It lacks the token, and so ends the loop. */
export function takeJobScript(token: string): string {
  const isJob = `IFS= read -r -d "" -n ${token.length} ahe_job && [ "$ahe_job" = ${token} ]`;
  const run = 'IFS= read -r -d "" ahe_job && eval "$ahe_job"';
  // It has to say so, since a pod's exec does not end while it has input to deliver.
  const spent = writeMark(token, 'spent');
  return `${writeMark(token, 'ready')}; if ${isJob}; then ${run}; else ${spent}; ${spent} >&2; false; fi`;
}

/** The command waits for one line on stdin, so it cannot have run unless its process group is known. */
function jobScript(token: string, job: ShellJob): string {
  const onBothStreams = (mark: string) => `${mark}; ${mark} >&4`;
  return [
    '{',
    onBothStreams(writeMark(token, 'begin')),
    'set -m',
    `( read -r _ || exit; exec 2>&4 4>&-; ${launchScript(job)} ) <&0 &`,
    'set +m',
    writeMark(token, 'group', '$!'),
    'wait $!',
    'ahe_status=$?',
    ...(job.input === 'rest' ? [] : [`kill -0 -$! || ${writeMark(token, 'alone')}`]),
    onBothStreams(writeMark(token, 'exit', '$ahe_status')),
    // The shell's own notices, such as "Killed", are not the command's output.
    '} 4>&2 2>/dev/null',
    job.input === 'rest' ? 'exit 1' : ':',
  ].join('\n');
}

/** `export` keeps values off command lines. `others` are arguments for `env`: the names that a shell will not assign. */
export function splitVariables(env: ShellJob['env']): { exports: string[]; others: string[] } {
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const isExportable = (assignment: string) => /^(?!(?:E?UID|PPID)=)[A-Za-z_]\w*=/.test(assignment);
  const exports = assignments.filter(isExportable).map((assignment) => `export ${shellQuote(assignment)}`);
  const others = assignments.filter((assignment) => !isExportable(assignment)).map(shellQuote);
  return { exports, others };
}

function launchScript({ command, cwd, env, input }: ShellJob): string {
  const { exports, others } = splitVariables(env);
  const bash = others.length > 0 ? `/usr/bin/env -- ${others.join(' ')} "$BASH"` : '"$BASH"';
  const program =
    Buffer.byteLength(command) <= MAX_ARGUMENT_BYTES
      ? `-c ${shellQuote(command)} bash`
      : `<(printf %s ${shellQuote(command)})`;
  // `head` holds on to the job's stderr, so that the loop does not come round while it may still read.
  const feed = input === 'rest' ? 'cat' : `head -c ${input} 5>&2`;
  return [
    // Through a pipe, since /dev/stdin cannot be opened when it is a socket.
    input ? `exec < <(${SYSTEM_PATH_FIRST}; exec ${feed} 2>/dev/null)` : 'exec </dev/null',
    `cd -- ${shellQuote(cwd)} || exit 126`,
    ...exports,
    `exec ${bash} ${program}`,
  ].join('; ');
}

/** The wait has an end because a killed process stays in its group for as long as nobody reaps it. */
export function killScript(group: number): string {
  return `i=0; while [ $((i += 1)) -le 300 ] && kill -KILL -${group} 2>/dev/null; do sleep 0.01; done`;
}

/** Becomes a program, with an empty environment. `words` are quoted already. */
export function bareExecScript(words: string): string {
  return `if [ "$BASH" ]; then exec -c ${words}; else exec env -i ${words}; fi`;
}

/** Runs an executable file. One that asks for a bash which is not there gets the shell that is, and says so last. */
export function runFileScript(path: string): string {
  const file = shellQuote(path);
  const note = `ahe: the image has no bash, so ${path} ran under sh. If it needs bash, add that to the image.`;
  return `first=; { IFS= read -r first <${file}; } 2>/dev/null
set -f; set -- \${first#??}
case $first in
  '#!'*) case $1 in */env) shift;; esac; [ "$1" != -S ] || shift
    if [ "\${1##*/}" != bash ] || command -v "$1" >/dev/null; then exec ${file}; fi; shift;;
  ?ELF*) exec ${file};;
  *) set --; [ -z "$BASH" ] || exec ${file};;
esac
[ -z "$BASH" ] || exec "$BASH" "$@" ${file}
sh "$@" ${file}; status=$?; printf '\\n%s\\n' ${shellQuote(note)} >&2; exit $status`;
}

/** A link at `path` is removed and not followed. */
export function emptyFolderScript(path: string): string {
  const folder = shellQuote(path);
  const remove = `rm -rf ${folder} 2>/dev/null || { chmod -R u+rwX ${folder}; rm -rf ${folder}; }`;
  return `if [ -e ${folder} ] || [ -L ${folder} ]; then ${remove}; fi && mkdir -p ${folder}`;
}

export function logFoldersScript(logs: string): string {
  const folders = ['', '/agent', '/verifier', '/artifacts'].map((name) => shellQuote(logs + name)).join(' ');
  return `mkdir -p ${folders} && chmod 777 ${folders}`;
}
