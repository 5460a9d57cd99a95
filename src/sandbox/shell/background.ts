// Finding and ending the processes that commands have left running. The scripts suit any POSIX shell on Linux.

/** What runs in a sandbox beside ahe's own shells. The `essential` ones would take the sandbox with them. */
export type BackgroundProcesses = 'none' | 'some' | 'essential';

/** The exit code of a shell that has ended every other process. */
export const KILLED_ALL_EXIT_CODE = 42;

/** `line` is emptied each time, as bash keeps its value when a read fails, which happens if the process has just ended. */
export const WORDS_OF_FUNCTION = `words_of() { words=; while line=; IFS= read -r line || [ "$line" ]; do words=$words$line; done <"$1/cmdline"; }`;

/**
 * Prints the sandbox's `BackgroundProcesses`. ahe's own processes are `cat`s, or have `ahe_job` in their script. A process can
 * pose as one or slip past the listing, so `none` only says that nothing is lost by ending them all.
 * Under an emulator, a program's path comes before its arguments.
 */
export const FIND_BACKGROUND = `${WORDS_OF_FUNCTION}
words_of /proc/1
case $words in
  sh-cwhile*ahe_job* | */shsh-cwhile*ahe_job* | bash--norc-c*ahe_job* | sleep* | tail-f/dev/null) ;;
  *) echo essential; exit;;
esac
for each in /proc/[0-9]*; do
  words_of "$each" 2>/dev/null
  case $each:$words in /proc/1:* | *: | *:cat | */catcat | *ahe_job*) ;; *) echo some; exit;; esac
done
echo none`;

/**
 * A shell's loop, for a container. Asked to, it ends all other processes with one signal, which none can outrun by
 * forking. The engine reports its exit code, so no process can answer in its place.
 */
export function withKillAllCommand(loop: string): string {
  return `${loop}\n[ "$ahe_status" != ${KILLED_ALL_EXIT_CODE} ] || { kill -KILL -1; exit ${KILLED_ALL_EXIT_CODE}; }`;
}

/** Ends a second sandbox's other processes, where it shares its process numbers with the first. */
export const END_OWN_PROCESSES = `for each in /proc/[0-9]*; do
  [ "$each" = /proc/$$ ] || [ ! "$each/ns/mnt" -ef /proc/$$/ns/mnt ] || kill -KILL "\${each#/proc/}"
done 2>/dev/null`;
