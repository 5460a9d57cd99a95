import { shellQuote } from '../../support/text/text.js';
import { KILLED_ALL_EXIT_CODE } from './background.js';
import { writeMark } from './marks.js';
import { MAX_ARGUMENT_BYTES, type ShellDialect, type ShellJob, splitVariables } from './scripts.js';

/**
 * The loop and jobs of `BASH`, for dash and BusyBox's ash. With no terminal they have no job control, so `setsid`
 * makes the process group. A job runs in the foreground, since one started with `&` could never be interrupted.
 */
export const POSIX: ShellDialect = { name: 'sh', countsInput: false, loop, job, lastJob: () => 'last\n' };

// Descriptors: 3 and 4 are a job's stdout and stderr, 5 says to go round again, and 6 is the shell's own stdout.
function loop(token: string): string {
  const takeJob = `ahe_newline='\n'; IFS= read -r ahe_job && eval "$ahe_job"`;
  const run = `setsid sh -c ${shellQuote(takeJob)}`;
  const exit = writeMark(token, 'exit', '$ahe_status');
  const turn = [
    // The shell's own notices, such as "Killed", are not the command's output.
    'exec 4>&2 2>/dev/null 3>&- 6>&-',
    writeMark(token, 'ready'),
    'read -r ahe_input || exit',
    `[ "$ahe_input" != last ] || { echo ${KILLED_ALL_EXIT_CODE} >&5; exit; }`,
    // Through a pipe, since /dev/stdin cannot be opened when it is a socket. Nothing waits for this `cat`.
    `if [ "$ahe_input" ]; then { exec 3<&0 4>&- 5>&-; cat <&3 & } | ${run}; else ${run}; fi`,
    'ahe_status=$?',
    `${exit}; ${exit} >&4`,
    // Input that the command left unread must never be taken for the next job, so it ends the loop.
    '[ "$ahe_input" ] || echo again >&5',
  ].join('\n');
  return [
    'for ahe_need in setsid cat; do',
    '  command -v $ahe_need >/dev/null || { echo "its image has neither bash nor $ahe_need" >&2; exit 127; }',
    'done',
    'exec 6>&1',
    `while ahe_status=$(exec 5>&1; { { ${turn}; } 2>&1 >&3 | cat >&2 3>&-; } 3>&1 | cat >&6)`,
    '[ "$ahe_status" = again ]; do :; done',
  ].join('\n');
}

function job(token: string, { command, cwd, env, input }: ShellJob): string {
  const { exports, others } = splitVariables(env);
  const shell = `${others.length > 0 ? `"$ahe_env" -- ${others.join(' ')} ` : ''}"$ahe_shell"`;
  const program =
    Buffer.byteLength(command) <= MAX_ARGUMENT_BYTES
      ? `-c ${shellQuote(command)} "\${ahe_shell##*/}"`
      : `/dev/fd/9 9<<'${token}'\n${command}\n${token}`;
  const begin = writeMark(token, 'begin');
  const script = [
    `${begin}; ${begin} >&4`,
    writeMark(token, 'group', '$$'),
    'read -r _ || exit',
    `exec 2>&4 4>&- 5>&- ${input ? '' : '</dev/null'}`,
    // A command may have installed bash since the last one.
    'ahe_shell=$(command -v bash || command -v sh)',
    ...(others.length > 0 ? ['ahe_env=$(command -v env)'] : []),
    `cd -- ${shellQuote(cwd)} || exit 126`,
    ...exports,
    `exec ${shell} ${program}`,
  ].join('\n');
  // This `read` stops only at the end of a line.
  return `${input ? 'input' : ''}\neval ${shellQuote(script).replaceAll('\n', () => `'"$ahe_newline"'`)}\n`;
}
