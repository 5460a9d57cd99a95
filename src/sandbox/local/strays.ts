import { readdir, readFile } from 'node:fs/promises';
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
    const processes = await (process.platform === 'linux' ? listFromProc(tag) : listFromPs(tag));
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

async function listFromProc(tag: string): Promise<HostProcess[]> {
  const processes: HostProcess[] = [];
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    // A process may end at any moment, and other users' cannot be read.
    const read = (file: string) => readFile(`/proc/${pid}/${file}`, 'utf8').catch(() => '');
    const [stat, environ] = await Promise.all([read('stat'), read('environ')]);
    const [state, , , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (!session || state === 'Z') continue;
    processes.push({ pid: Number(pid), family: Number(session), tagged: environ.split('\0').includes(tag) });
  }
  return processes;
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
