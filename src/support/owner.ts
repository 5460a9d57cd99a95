import { hostname } from 'node:os';
import { hasCode } from './errors.js';

/** Names this process, so that another can tell whether what it left behind is still in use. */
export function currentOwner(): string {
  return `${process.pid}@${hostname()}`;
}

/** An owner on another machine cannot be checked, so it counts as alive. */
export function isAlive(owner: string): boolean {
  const [pid, host] = owner.split('@');
  if (host !== hostname()) return true;
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}
