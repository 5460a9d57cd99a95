// The CLI's one way to stdout and stderr. The other files here draw progress, ask questions and lay text out.

import type { createLogUpdate } from 'log-update';
import picocolors from 'picocolors';
import { toJson } from '../../support/files/files.js';
import { redact } from '../../support/secrets.js';
import { printable } from '../../support/text/text.js';
import { withoutRepeats } from '../../support/warning.js';

export type Tone = 'bold' | 'dim' | 'green' | 'red' | 'yellow';
/** Text, or pieces of it with a tone each. Colour is added last, once the text has been made harmless. */
export type Line = string | readonly (string | { text: string; tone: Tone })[];

// biome-ignore lint/suspicious/noControlCharactersInRegex: it is there to find them.
const UNFINISHED_ESCAPE = /\x1b(\[[0-?]{0,64}|\][^\x07\x1b\n]{0,2048}\x1b?)?$/;
/** What `JSON.stringify` leaves as it is, though a terminal or a reader of lines would act on it. */
const ACTIVE_IN_JSON = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** All output goes through here: results to stdout, the rest to stderr, with no key and no control character. */
export class Terminal {
  #secrets: readonly string[] = [];
  #unfinishedEscape = '';
  #isMidLine = false;

  private constructor(private readonly liveLine?: ReturnType<typeof createLogUpdate>) {}

  static async open(): Promise<Terminal> {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return new Terminal();
    return new Terminal((await import('log-update')).createLogUpdate(process.stderr, { showCursor: true }));
  }

  get isLive(): boolean {
    return this.liveLine !== undefined;
  }

  hideSecrets(secrets: readonly string[]): void {
    this.#secrets = secrets;
  }

  result(lines: readonly Line[]): void {
    this.clearStatus();
    process.stdout.write(lines.map((line) => `${this.#render(line, process.stdout)}\n`).join(''));
  }

  json(value: unknown): void {
    this.clearStatus();
    process.stdout.write(redact(toJson(value), this.#secrets).replace(ACTIVE_IN_JSON, unicodeEscape));
  }

  jsonLine(value: unknown): void {
    const line = redact(JSON.stringify(value), this.#secrets);
    process.stdout.write(`${line.replace(ACTIVE_IN_JSON, unicodeEscape)}\n`);
  }

  /** The next piece of a result that is still arriving. Pieces must not split a key. */
  stream(piece: string): void {
    const text = this.#unfinishedEscape + piece;
    const cut = UNFINISHED_ESCAPE.exec(text)?.index ?? text.length;
    this.#unfinishedEscape = text.slice(cut);
    const shown = this.#render(text.slice(0, cut), process.stdout);
    if (shown === '') return;
    this.clearStatus();
    process.stdout.write(shown);
    this.#isMidLine = !shown.endsWith('\n');
  }

  endStream(): void {
    if (this.#isMidLine) process.stdout.write('\n');
    this.#isMidLine = false;
    this.#unfinishedEscape = '';
  }

  /** Leaves the cursor after the line, for the answer. */
  prompt(line: Line): void {
    this.clearStatus();
    process.stderr.write(this.#render(line, process.stderr));
  }

  note(line: Line): void {
    this.endStream();
    this.clearStatus();
    process.stderr.write(`${this.#render(line, process.stderr)}\n`);
  }

  /** Shows each warning once. */
  readonly warn = withoutRepeats(({ message }) => this.note([{ text: 'warning: ', tone: 'yellow' }, message]));

  error(message: string): void {
    this.note([{ text: 'error: ', tone: 'red' }, message]);
  }

  /** A line that the next one replaces. */
  status(line: Line): void {
    if (!this.#isMidLine) this.liveLine?.(this.#render(line, process.stderr));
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

export function unicodeEscape(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function plainText(line: Line): string {
  return typeof line === 'string'
    ? line
    : line.map((piece) => (typeof piece === 'string' ? piece : piece.text)).join('');
}
