import type { createLogUpdate } from 'log-update';
import picocolors from 'picocolors';
import { toJson } from '../support/files.js';
import { redact } from '../support/secrets.js';
import { printable } from '../support/text.js';

export type Tone = 'bold' | 'dim' | 'green' | 'red' | 'yellow';
/** Text, or pieces of it with a tone each. Colour is added last, once the text has been made harmless. */
export type Line = string | readonly (string | { text: string; tone: Tone })[];

/** All output goes through here: results to stdout, the rest to stderr, with no key and no control character. */
export class Terminal {
  #secrets: readonly string[] = [];

  private constructor(private readonly liveLine?: ReturnType<typeof createLogUpdate>) {}

  static async open(): Promise<Terminal> {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return new Terminal();
    return new Terminal((await import('log-update')).createLogUpdate(process.stderr, { showCursor: true }));
  }

  get isLive(): boolean {
    return this.liveLine !== undefined;
  }

  conceal(secrets: readonly string[]): void {
    this.#secrets = secrets;
  }

  result(lines: readonly Line[]): void {
    this.clearStatus();
    process.stdout.write(lines.map((line) => `${this.#render(line, process.stdout)}\n`).join(''));
  }

  json(value: unknown): void {
    this.clearStatus();
    process.stdout.write(redact(toJson(value), this.#secrets));
  }

  note(line: Line): void {
    this.clearStatus();
    process.stderr.write(`${this.#render(line, process.stderr)}\n`);
  }

  error(message: string): void {
    this.note([{ text: 'error: ', tone: 'red' }, message]);
  }

  /** A line that the next one replaces. */
  status(line: Line): void {
    this.liveLine?.(this.#render(line, process.stderr));
  }

  clearStatus(): void {
    this.liveLine?.clear();
  }

  #render(line: Line, stream: NodeJS.WriteStream): string {
    const colors = picocolors.createColors(Boolean(stream.isTTY) && stream.hasColors());
    const clean = (text: string) => printable(redact(text, this.#secrets));
    const pieces = typeof line === 'string' ? [line] : line;
    return pieces
      .map((piece) => (typeof piece === 'string' ? clean(piece) : colors[piece.tone](clean(piece.text))))
      .join('');
  }
}
