import { readFile } from 'node:fs/promises';

/** Deals out the least used CPUs, so that trials share one only when there are too few to go round. */
export class CpuPool {
  private constructor(private readonly cpus: { id: number; users: number }[]) {}

  static async ofThisProcess(): Promise<CpuPool> {
    const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(await readFile('/proc/self/status', 'utf8'))?.[1] ?? '0';
    const cpus = list.split(',').flatMap((range) => {
      const [first = 0, last = first] = range.split('-').map(Number);
      return Array.from({ length: last - first + 1 }, (_, offset) => ({ id: first + offset, users: 0 }));
    });
    return new CpuPool(cpus);
  }

  get size(): number {
    return this.cpus.length;
  }

  /** `list` is written as `taskset` reads it. */
  take(wanted: number): { list: string; release(): void } {
    const taken = this.cpus.toSorted((a, b) => a.users - b.users).slice(0, wanted);
    for (const cpu of taken) cpu.users++;
    const release = () => {
      for (const cpu of taken) cpu.users--;
    };
    return { list: taken.map(({ id }) => id).join(','), release };
  }
}
