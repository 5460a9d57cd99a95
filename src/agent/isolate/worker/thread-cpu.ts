import { existsSync, readFileSync } from 'node:fs';

const STAT = '/proc/thread-self/stat';
const MS_PER_TICK = 10;
const RECENT_MS = 50;

const { threadCpuUsage } = process as { threadCpuUsage?: () => NodeJS.CpuUsage };
const hasStat = existsSync(STAT);

let last = { atMs: Number.NEGATIVE_INFINITY, cpuMs: 0 };

/** At most `RECENT_MS` behind, which spares most entries the cost of a reading. */
export function recentThreadCpuMs(): number {
  const atMs = performance.now();
  if (atMs - last.atMs > RECENT_MS) last = { atMs, cpuMs: threadCpuMs() };
  return last.cpuMs;
}

/** This thread's CPU time. Before Node 22.19 only Linux tells it, and elsewhere the whole process's stands in. */
export function threadCpuMs(): number {
  if (!threadCpuUsage && hasStat) {
    const [user, system] = readFileSync(STAT, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ')
      .slice(11);
    return (Number(user) + Number(system)) * MS_PER_TICK;
  }
  const { user, system } = threadCpuUsage?.() ?? process.cpuUsage();
  return (user + system) / 1000;
}
