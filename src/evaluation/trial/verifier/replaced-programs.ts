// The tests run on the agent's files, where a script in the place of `tar` or `grep` could write any task's reward.
// The search runs in the sandbox, before and after the tests. It misses a script that is gone at both moments, and a
// bash or cat that was rewritten to deceive it.
import type { Sandbox } from '../../../sandbox/sandbox.js';
import { SYSTEM_PATH_FIRST } from '../../../sandbox/shell/scripts.js';
import { listSome, oneLine } from '../../../support/text/text.js';
import { AS_ROOT } from '../task-script.js';

/** Those that ahe or nearly any `test.sh` runs. Packages install them as binaries, so an upgrade is not taken for one. */
const PROGRAMS = [
  'bash sh env setsid cat head tar rm mkdir chmod cp ls sleep',
  'tail tee touch mv grep sed awk cmp diff cut tr wc sort find dirname timeout',
].join(' ');
const LABEL = 'replaced ';

/**
 * Prints each file on the PATH that has one of those names and is no binary, and the loader's list of libraries for
 * every program. It uses only what is built into a shell, where dash's `read` lacks `-n`.
 */
const LIST = `(IFS=:; set -f; ${SYSTEM_PATH_FIRST}; seen=; limit=
read -r -n 1 first </dev/null; [ $? = 2 ] || limit=-n:4
for folder in $PATH; do
  [ -d "$folder" ] || continue
  for other in $seen; do [ ! "$folder" -ef "$other" ] || continue 2; done
  seen=$seen:$folder
  for name in ${PROGRAMS}; do
    [ -f "$folder/$name" ] && [ -x "$folder/$name" ] || continue
    first=; IFS= read -r $limit first <"$folder/$name"
    case $first in '\x7fELF'*) ;; *) printf '${LABEL}%s\\n' "$folder/$name";; esac
  done
done; [ ! -s /etc/ld.so.preload ] || echo ${LABEL}/etc/ld.so.preload) >&2 2>/dev/null; `;

/** Finds the basic programs that have been replaced since a sandbox started. */
export class ReplacedPrograms {
  /** To go before a command that is run anyway, whose stderr `note` then takes. */
  readonly listing = LIST;
  readonly #found = new Set<string>();

  private constructor(private readonly inImage: string[]) {}

  /** Before the agent starts. */
  static async watch(sandbox: Sandbox, signal: AbortSignal): Promise<ReplacedPrograms> {
    return new ReplacedPrograms(filesIn((await sandbox.exec(LIST, { ...AS_ROOT, signal })).stderr));
  }

  note(stderr: string): void {
    for (const file of filesIn(stderr)) if (!this.inImage.includes(file)) this.#found.add(file);
  }

  /** Why a reward does not count, if it does not. A task may ask for such a file, by its path. */
  fault(instructions: string[]): string | undefined {
    const isAskedFor = (file: string) => instructions.some((text) => text.includes(file));
    const files = [...this.#found].filter((file) => !isAskedFor(file));
    if (files.length === 0) return undefined;
    return `programs that the tests rely on were replaced: ${oneLine(listSome(files), 200)}`;
  }
}

function filesIn(stderr: string): string[] {
  return stderr.split('\n').flatMap((line) => (line.startsWith(LABEL) ? line.slice(LABEL.length) : []));
}
