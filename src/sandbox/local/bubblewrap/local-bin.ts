// Many an installer puts its program in /usr/local/bin, which a bubblewrap sandbox has from the host, read-only.

import { readdir, readlink, realpath } from 'node:fs/promises';
import path from 'node:path';
import { ifPresent, isInside } from '../../../support/files/files.js';

const LOCAL_BIN = '/usr/local/bin';
/** Where, among a bundle's programs, install.sh keeps what was added there. */
const ADDED = '.ahe/local-bin';

/** The bwrap arguments that let an install add to the folder, or that show a trial what its bundle added. */
export async function localBinArguments(
  { programs, isInstalling }: { programs?: string; isInstalling?: boolean },
  hiddenPaths: string[],
): Promise<string[]> {
  const added = programs ? await entriesOf(path.join(programs, ADDED)) : [];
  if (added.length === 0 && !isInstalling) return [];
  const isHidden = hiddenPaths.some((hidden) => isInside(hidden, LOCAL_BIN) || isInside(LOCAL_BIN, hidden));
  if (isHidden || !(await isRealFolder(LOCAL_BIN))) return [];
  const entries = new Map([...(await entriesOf(LOCAL_BIN)), ...added]);
  // An agent could otherwise put a program there for the tests to run.
  return ['--tmpfs', LOCAL_BIN, ...[...entries.values()].flat(), ...(isInstalling ? [] : ['--remount-ro', LOCAL_BIN])];
}

/** By each entry's name, the arguments that put it in place. A link is made anew, never followed on the host. */
async function entriesOf(folder: string): Promise<[string, string[]][]> {
  const entries = (await isRealFolder(folder)) ? await readdir(folder, { withFileTypes: true }) : [];
  return Promise.all(
    entries.map(async (entry) => {
      const [source, target] = [path.join(folder, entry.name), path.join(LOCAL_BIN, entry.name)];
      const words = entry.isSymbolicLink() ? ['--symlink', await readlink(source)] : ['--ro-bind', source];
      return [entry.name, [...words, target]];
    }),
  );
}

async function isRealFolder(folder: string): Promise<boolean> {
  return (await ifPresent(realpath(folder))) === folder;
}
