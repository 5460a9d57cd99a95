import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../../../support/errors.js';
import { runProgram } from '../../temp-folders.js';

/** Marks every process of a sandbox, so that all of them can be found again. */
export const TAG_NAME = 'AHE_SANDBOX';
const MAX_KILL_PASSES = 200;
/** A listing costs more the more trials there are, so those that end together share one. */
const MAX_GAP_MS = 50;
const GAP_IN_LISTINGS = 4;

interface HostProcess {
  pid: number;
  /** Its session on Linux, and elsewhere its process group. */
  family: number;
  group: number;
  has(variable: string): boolean;
  worksIn?(folder: string): boolean;
}

let nextListing: Promise<HostProcess[]> | undefined;
let nextListingAt = 0;

/**
 * Kills every process whose `TAG_NAME` is `tag`, with its family and the `known` ones, and waits until they are dead.
 * The tag finds daemons that left their group; their families include children that cleared their environment.
 */
export async function killTagged(tag: string, known: number[] = []): Promise<number> {
  const killed = new Set<number>();
  const families = new Set(known);
  for (let round = 0; round < MAX_KILL_PASSES; round++) {
    const processes = await listProcesses();
    for (const { family, has } of processes) if (has(`${TAG_NAME}=${tag}`)) families.add(family);
    const signalled = processes.filter(({ family }) => families.has(family)).filter(({ pid }) => kill(pid));
    if (signalled.length === 0) break;
    for (const { pid } of signalled) killed.add(pid);
  }
  return killed.size;
}

/** Whether any process of the sandbox is outside the process groups of its `shells`, as far as one can be traced to it. */
export async function hasBackgroundProcesses(tag: string, shells: () => number[]): Promise<boolean> {
  const processes = await listProcesses();
  // Only now, since one may have started meanwhile.
  const own = shells();
  return processes.some(
    ({ family, group, has, worksIn }) =>
      !own.includes(group) && (own.includes(family) || has(`${TAG_NAME}=${tag}`) || worksIn?.(tag)),
  );
}

/** The listing is always begun after the call. */
function listProcesses(): Promise<HostProcess[]> {
  nextListing ??= sleep(Math.max(0, nextListingAt - performance.now())).then(() => {
    nextListing = undefined;
    const began = performance.now();
    const isLinux = process.platform === 'linux';
    const listing = isLinux ? listFromProc() : listFromPs();
    const ended = performance.now();
    nextListingAt = ended + (isLinux ? Math.min(GAP_IN_LISTINGS * (ended - began), MAX_GAP_MS) : MAX_GAP_MS);
    return listing;
  });
  return nextListing;
}

function kill(pid: number): boolean {
  try {
    return process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (hasCode(error, 'ESRCH', 'EPERM')) return false;
    throw error;
  }
}

/** Synchronous, as this runs after every trial, and through the thread pool it was a third of a short trial's CPU. */
function listFromProc(): HostProcess[] {
  return readdirSync('/proc').flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, 'stat') : '';
    const [state, , group, session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    // The kernel's own threads are in session 0.
    if (!Number(session) || state === 'Z') return [];
    const environment = `\0${readProc(pid, 'environ')}\0`;
    let cwd: string | undefined;
    return {
      pid: Number(pid),
      family: Number(session),
      group: Number(group),
      has: (variable) => environment.includes(`\0${variable}\0`),
      worksIn(folder) {
        cwd ??= `${readFolder(pid)}/`;
        return cwd.startsWith(`${folder}/`);
      },
    };
  });
}

function readFolder(pid: string): string {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return '';
  }
}

/** A process may end at any moment, and other users' cannot be read. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

async function listFromPs(): Promise<HostProcess[]> {
  const withEnvironment = process.platform === 'darwin' ? '-E' : '-e';
  const columns = ['pid=', 'pgid=', 'state=', 'command='].flatMap((column) => ['-o', column]);
  const { stdout } = await runProgram('ps', ['-xww', withEnvironment, ...columns], { maxBuffer: 2 ** 28 });
  return stdout.split('\n').flatMap((line) => {
    const [pid, group, state] = line.trim().split(/\s+/, 3);
    if (!state || state.startsWith('Z')) return [];
    return [
      {
        pid: Number(pid),
        family: Number(group),
        group: Number(group),
        has: (variable) => `${line} `.includes(` ${variable} `),
      },
    ];
  });
}
