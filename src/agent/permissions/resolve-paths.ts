import path from 'node:path';
import { isInsidePosix } from '../../support/files/files.js';
import type { RunContext } from '../api.js';
import { type Access, isFileAccess } from './access.js';

/** `realpath -m` for bash 3.2, since macOS has no such option. Paths come and go NUL-terminated. */
const FOLLOW_LINKS = `
printf '%s\\0' "$HOME"
while IFS= read -r -d '' rest; do
  case $rest in '~' | '~/'*) rest=$HOME/\${rest#?} ;; /*) ;; *) rest=$PWD/$rest ;; esac
  real= hops=0
  while [ -n "$rest" ]; do
    part=\${rest%%/*}
    case $rest in */*) rest=\${rest#*/} ;; *) rest= ;; esac
    if [ "$part" = .. ]; then real=\${real%/*}
    elif [ -z "$part" ] || [ "$part" = . ]; then :
    elif [ -L "$real/$part" ] && ((hops++ < 64)); then
      target=$(readlink "$real/$part" && echo .) || exit
      rest=\${target%??}/$rest
      case $target in /*) real= ;; esac
    else real=$real/$part
    fi
  done
  printf '%s\\0' "\${real:-/}"
done`;

export type PathResolver = Pick<RunContext, 'exec' | 'workdir'>;

/** Asks the sandbox where each path leads. If it cannot say, the paths stay unknown. */
export async function resolvePaths(accesses: Access[], { exec, workdir }: PathResolver): Promise<Access[]> {
  const paths = [...new Set(accesses.filter(isFileAccess).flatMap((access) => access.path ?? []))];
  if (paths.length === 0) return accesses;
  const { stdout, exitCode } = await exec(FOLLOW_LINKS, { stdin: `${['.', ...paths].join('\0')}\0` });
  const [home = '', realWorkdir = '', ...reals] = stdout.split('\0').slice(0, -1);
  if (exitCode !== 0 || reals.length !== paths.length) return accesses;
  const resolved = new Map(
    reals.map((followed, index) => {
      const given = paths[index] ?? '';
      // The working directory may itself be behind a link, and rules know it by the name that the agent does.
      const real = isInsidePosix(realWorkdir, followed)
        ? path.posix.join(workdir, path.posix.relative(realWorkdir, followed))
        : followed;
      const written = path.posix.resolve(
        workdir,
        given.replace(/^~(?=\/|$)/, () => home),
      );
      return [given, { real, names: [real, followed, written], workdir, home }];
    }),
  );
  return accesses.map((access) =>
    isFileAccess(access) && access.path ? { ...access, resolved: resolved.get(access.path) } : access,
  );
}

/** A path that no shell expands, so that `~` is a name like any other. */
export function literalPath(file: string): string | undefined {
  if (file.includes('\0')) return undefined;
  return file === '' || file.startsWith('~') ? `./${file}` : file;
}
