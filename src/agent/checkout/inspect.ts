import { posix } from 'node:path';
import { BOUNDARY_FILES } from '../../harness/external/nested.js';
import { isAtOrBelow } from '../../support/files/files.js';
import { shellQuote } from '../../support/text/text.js';
import type { AgentMachine } from '../machine.js';
import { runSetupScript } from '../setup-script.js';
import type { HarnessPaths } from './placement.js';

const DEPENDENCY_FOLDERS = ['node_modules', '.venv'];

/** What the agent's user sees in a checkout. Paths are from its top. */
export interface CheckoutContents {
  /** The places that it has, as a file, a folder or a link. */
  found: string[];
  /** Those of the paths asked about that are folders. */
  folders: Set<string>;
  /** Those that are links, each with the path that it leads to. */
  links: Map<string, string>;
  /** Whether a path lies in another repository, project or task. */
  isInOtherProject(file: string): boolean;
  /** The user's, as `chown` takes them. */
  owner: string;
}

export async function inspectCheckout(
  machine: Pick<AgentMachine, 'sandbox' | 'user'>,
  { top, nested }: HarnessPaths,
  asked: readonly string[],
  signal: AbortSignal,
): Promise<CheckoutContents> {
  const literal = (place: string) => place.replace(/[*?[\\]/g, '\\$&');
  const anyOf = (test: string, patterns: string[]) =>
    `\\( ${patterns.map((pattern) => `${test} ${shellQuote(pattern)}`).join(' -o ')} \\)`;
  const places = [...top.map((place) => `./${literal(place)}`), ...nested.map((place) => `*/${literal(place)}`)];
  // `find` fails at a folder that the user cannot read, and the agent can load nothing from there.
  const script = `
printf 'owner %s:%s\\0' "$(id -u)" "$(id -g)"
for path in ${asked.map(shellQuote).join(' ')}; do
  if [ -L "./$path" ]; then printf 'link %s\\0%s\\0' "$path" "$(readlink "./$path")"
  elif [ -d "./$path" ]; then printf 'folder %s\\0' "$path"; fi
done
find . ${anyOf('-name', DEPENDENCY_FOLDERS)} -prune -o ${anyOf('-path', places)} -prune -print0 \\
  -o ${anyOf('-name', BOUNDARY_FILES)} -prune -print0 || [ $? = 1 ]`;
  const printed = await runSetupScript(machine, script, "list the checkout's harness files", signal);

  const contents = { folders: new Set<string>(), links: new Map<string, string>(), owner: '' };
  const [found, apart]: [string[], string[]] = [[], []];
  const records = printed.split('\0').values();
  for (const record of records) {
    const [, kind, path = ''] = /^(\w+ |\.\/)(.*)$/s.exec(record) ?? [];
    if (kind === 'owner ') contents.owner = path;
    if (kind === 'folder ') contents.folders.add(path);
    if (kind === 'link ') contents.links.set(path, targetOf(path, records.next().value ?? ''));
    if (kind !== './') continue;
    if (top.includes(path) || !BOUNDARY_FILES.includes(posix.basename(path))) found.push(path);
    else if (path.includes('/')) apart.push(posix.dirname(path));
  }
  const isApart = (file: string) => apart.some((folder) => isAtOrBelow(folder, file));
  return { ...contents, isInOtherProject: isApart, found: found.filter((place) => !isApart(place)).sort() };
}

function targetOf(link: string, target: string): string {
  return posix.isAbsolute(target) ? target : posix.join(posix.dirname(link), target, '.');
}
