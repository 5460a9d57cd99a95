/**
 * What a shell reports between the bytes of a command's output. `alone` says that nothing is left of its group,
 * and `spent` that the shell will take no other job.
 */
export type MarkName = 'ready' | 'begin' | 'group' | 'alone' | 'exit' | 'spent';

/** The command that writes a mark. `value` is expanded by the shell. */
export function writeMark(token: string, name: MarkName, value = '0'): string {
  return `printf "\\0%s:%s %s\\n" ${token} ${name} ${value}`;
}

const MAX_MARK_BYTES = 128;

interface Listener {
  output(bytes: Buffer): void;
  mark(name: MarkName, value: number): void;
}

/** Separates one stream into output and marks, wherever its chunks happen to be cut. */
export class MarkReader {
  readonly #prefix: Buffer;
  #held: Buffer = Buffer.alloc(0);

  constructor(
    token: string,
    private readonly listener: Listener,
  ) {
    this.#prefix = Buffer.from(`\0${token}:`);
  }

  read(chunk: Buffer): void {
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    for (let start = rest.indexOf(this.#prefix); start >= 0; start = rest.indexOf(this.#prefix)) {
      const end = rest.indexOf('\n', start);
      if (end < 0) break;
      const [name, value] = rest.toString('latin1', start + this.#prefix.length, end).split(' ');
      this.listener.output(rest.subarray(0, start));
      this.listener.mark(name as MarkName, Number(value));
      rest = rest.subarray(end + 1);
    }
    const possibleMark = rest.indexOf(0, Math.max(0, rest.length - MAX_MARK_BYTES));
    const certain = possibleMark < 0 ? rest.length : possibleMark;
    this.listener.output(rest.subarray(0, certain));
    this.#held = rest.subarray(certain);
  }
}
