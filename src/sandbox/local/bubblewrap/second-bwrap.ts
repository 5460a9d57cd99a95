import { closeSync, constants, fstatSync, openSync, readdirSync, readlinkSync } from 'node:fs';
import { mkdir, mkdtemp } from 'node:fs/promises';
import path from 'node:path';
import { hasCode, messageOf } from '../../../support/errors.js';
import { isInside } from '../../../support/files/files.js';
import { SandboxError } from '../../sandbox.js';
import { removeFolder } from '../../temp-folders.js';
import type { LocalMachine } from '../local.js';
import { type BwrapInstance, CONFINEMENT, INFO_FD, ISOLATION } from './bwrap.js';
import type { HostView } from './host-view.js';
import { PRELOAD } from './system-files.js';

/** Linux's flag for naming a file without opening it, which Node has no constant for. */
const O_PATH = 0o10000000;
/** Of no use to a program, beyond making it more privileged than the agent's. */
const SPARE_CAPABILITY = 'CAP_LEASE';
/** bwrap gives up if a process of the first sandbox removes an entry as it is being mounted. */
const ATTEMPTS = 5;
const NEVER_SHARED = ['/tests', '/logs/verifier', '/proc', '/dev', '/.ahe', PRELOAD];

/** `bwrap` is the command up to its mounts. `descriptors` are passed on after `INFO_FD`. */
export type StartBwrap = (plan: {
  bwrap: string[];
  root: string;
  mounts: string[];
  descriptors?: number[];
}) => Promise<BwrapInstance>;

interface FirstInstance {
  root: string;
  pid: number;
  hasOwnNetwork: boolean;
  view: HostView;
}

/** The machine of `SandboxMachine.startSecond`: a sandbox with an empty root, in which the folders of `first` are mounted. */
export async function startSecondBwrap(
  first: FirstInstance,
  sharesProcesses: boolean,
  start: StartBwrap,
): Promise<LocalMachine> {
  for (let attempt = 1; ; attempt += 1) {
    try {
      return await startOnce(first, sharesProcesses, start);
    } catch (error) {
      if (attempt === ATTEMPTS) throw error;
    }
  }
}

async function startOnce(first: FirstInstance, sharesProcesses: boolean, start: StartBwrap): Promise<LocalMachine> {
  const folder = await mkdtemp(path.join(first.root, '..', 'second-'));
  const descriptors: number[] = [];
  const pass = (descriptor: number) => String(INFO_FD + descriptors.push(descriptor));
  const namespace = (kind: string) => `/proc/${first.pid}/ns/${kind}`;
  try {
    const root = path.join(folder, 'root');
    await mkdir(path.join(root, 'logs'), { recursive: true });
    // bwrap cannot join a network. Having joined the first sandbox's users for that, it cannot join them again.
    const bwrap = first.hasOwnNetwork
      ? ['nsenter', '--preserve-credentials', `--user=${namespace('user')}`, `--net=${namespace('net')}`, 'bwrap']
      : ['bwrap', ...(sharesProcesses ? ['--userns', pass(openSync(namespace('user'), 'r'))] : [])];
    if (!sharesProcesses) bwrap.push(...ISOLATION);
    else bwrap.push('--pidns', pass(openSync(namespace('pid'), 'r')), ...CONFINEMENT, '--cap-add', SPARE_CAPABILITY);
    const instance = await start({ bwrap, root, mounts: sharedMounts(first, pass), descriptors });
    return { ...instance, destroy: () => instance.destroy().finally(() => removeFolder(folder)) };
  } catch (error) {
    await removeFolder(folder);
    if (error instanceof SandboxError) throw error;
    throw new SandboxError(`bubblewrap could not start a second sandbox for the tests: ${messageOf(error)}`);
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor);
  }
}

/**
 * bwrap looks paths up on the host, where a link of the agent's could lead anywhere. So it gets each entry as a
 * descriptor that was opened with no link followed, and a folder on the way to one of its mount points is not shared
 * whole, but entry by entry.
 */
function sharedMounts({ root, view }: FirstInstance, pass: (descriptor: number) => string): string[] {
  const own = [...NEVER_SHARED, ...view.mounts.map(({ target }) => target), ...Object.keys(view.links)];
  const share = (hostFolder: string, seenAt: string): string[] =>
    readdirSync(hostFolder).flatMap((name) => {
      const [entry, target] = [path.join(hostFolder, name), path.join(seenAt, name)];
      const descriptor = own.includes(target) ? undefined : openEntry(entry);
      if (descriptor === undefined) return [];
      const stats = fstatSync(descriptor);
      const leadsToOwn = own.some((place) => isInside(target, place));
      if (!leadsToOwn && !stats.isSymbolicLink()) return ['--bind-fd', pass(descriptor), target];
      try {
        if (!leadsToOwn) return ['--symlink', readlinkSync(entry), target];
        return stats.isDirectory() ? share(`/proc/self/fd/${descriptor}`, target) : [];
      } finally {
        closeSync(descriptor);
      }
    });
  const links = Object.entries(view.links).flatMap(([link, target]) => ['--symlink', target, link]);
  return [...links, ...share(root, '/')];
}

function openEntry(entry: string): number | undefined {
  try {
    return openSync(entry, O_PATH | constants.O_NOFOLLOW);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}
