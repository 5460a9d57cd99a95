import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../../support/errors.js';
import { runProgram } from './folders.js';

const MOST_ROUNDS = 200;

interface HostProcess {
  pid: number;
  /** Its session on Linux, and elsewhere its process group. */
  family: number;
  tagged: boolean;
}

/**
 * Kills every process that has `tag` (a `NAME=value` pair) in its environment, and waits until they are dead.
 * The tag finds daemons that left their group; their families include children that cleared their environment.
 */
export async function killTagged(tag: string): Promise<number> {
  const killed = new Set<number>();
  const families = new Set<number>();
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const processes = process.platform === 'linux' ? listFromProc(tag) : await listFromPs(tag);
    for (const { family, tagged } of processes) if (tagged) families.add(family);
    const strays = processes.filter(({ family }) => families.has(family)).filter(({ pid }) => kill(pid));
    if (strays.length === 0) break;
    for (const { pid } of strays) killed.add(pid);
    await sleep(round);
  }
  return killed.size;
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
function listFromProc(tag: string): HostProcess[] {
  return readdirSync('/proc').flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, 'stat') : '';
    const [state, , , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    // The kernel's own threads are in session 0.
    if (!Number(session) || state === 'Z') return [];
    return { pid: Number(pid), family: Number(session), tagged: readProc(pid, 'environ').split('\0').includes(tag) };
  });
}

/** A process may end at any moment, and other users' cannot be read. */
function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

async function listFromPs(tag: string): Promise<HostProcess[]> {
  const withEnvironment = process.platform === 'darwin' ? '-E' : '-e';
  const columns = ['pid=', 'pgid=', 'state=', 'command='].flatMap((column) => ['-o', column]);
  const { stdout } = await runProgram('ps', ['-xww', withEnvironment, ...columns], { maxBuffer: 2 ** 28 });
  return stdout.split('\n').flatMap((line) => {
    const [pid, group, state] = line.trim().split(/\s+/, 3);
    if (!state || state.startsWith('Z')) return [];
    return [{ pid: Number(pid), family: Number(group), tagged: `${line} `.includes(` ${tag} `) }];
  });
}
