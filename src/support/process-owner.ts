import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { hasCode } from './errors.js';

/**
 * Names this process, so that another can tell whether what it left behind is still in use: `pid@host@start`.
 * The start, which only Linux tells, sets it apart from a later process with the same id.
 */
export function currentOwner(): string {
  return [process.pid, hostname(), statOf(process.pid)?.start ?? []].flat().join('@');
}

/** An owner on another machine cannot be checked, so it counts as alive. */
export function isAlive(owner: string): boolean {
  const [pid, host, start] = owner.split('@');
  if (host !== hostname()) return true;
  const stat = statOf(Number(pid));
  if (stat) return !stat.isZombie && (start === undefined || start === stat.start);
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}

/** As much of an owner as a user can look up. */
export function displayOwner(owner: string): string {
  return owner.split('@', 2).join('@');
}

function statOf(pid: number): { isZombie: boolean; start?: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { isZombie: fields[0] === 'Z', start: fields[19] };
  } catch {
    return undefined;
  }
}
