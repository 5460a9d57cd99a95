import { createInterface, type Interface } from 'node:readline';
import type { PermissionQuestion } from '../../agent/user-controls.js';
import { deferred, unlessAborted } from '../../support/async/waiting.js';
import { oneLine } from '../../support/text/text.js';
import type { ConversationEvent } from '../../workflows/interactive/events.js';
import { parseInputLine } from '../../workflows/interactive/input.js';
import type { Terminal } from '../terminal/terminal.js';
import type { ConversationInterface, PermissionReply } from './interface.js';

/** `--json`: an event a line on stdout, and a message a line on stdin. */
export class JsonInterface implements ConversationInterface {
  readonly ask: ConversationInterface['ask'];
  readonly #waiting = new Map<number, (answer: PermissionReply) => void>();
  /** Warnings that came before `start`, which is always the first line. */
  readonly #early: ConversationEvent[] = [];
  #lines?: Interface;
  #isInputOver = false;
  #requests = 0;

  constructor(
    private readonly terminal: Terminal,
    private readonly options: { answers: boolean; interrupt(): void },
  ) {
    this.ask = options.answers ? (question, signal) => this.#request(question, signal) : undefined;
  }

  show(event: ConversationEvent): void {
    if (event.type === 'start') this.#listen();
    if (this.#lines) for (const each of [event, ...this.#early.splice(0)]) this.terminal.jsonLine(each);
    else this.#early.push(event);
    if (event.type === 'end') this.close();
  }

  close(): void {
    if (!this.#lines) return;
    this.#lines.close();
    process.stdin.destroy();
  }

  #listen(): void {
    this.#lines = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY });
    this.#lines.on('line', (line) => {
      const problem = line.trim() === '' ? undefined : this.#handleInput(line);
      if (problem) this.show({ type: 'error', message: `The input line ${oneLine(line, 80)} is ignored: ${problem}.` });
    });
    this.#lines.once('close', () => {
      this.#isInputOver = true;
      for (const answer of this.#waiting.values()) answer('no');
    });
  }

  /** Acts on a line of input, or says why it cannot. */
  #handleInput(line: string): string | undefined {
    const message = parseInputLine(line);
    if (message.type === 'invalid') return message.problem;
    if (message.type === 'interrupt') return void this.options.interrupt();
    const answer = this.#waiting.get(message.id);
    if (!answer) return `no permission request with the id ${message.id} is waiting`;
    this.#waiting.delete(message.id);
    return void answer(message.answer);
  }

  async #request(question: PermissionQuestion, signal: AbortSignal): Promise<PermissionReply> {
    if (this.#isInputOver) return 'no';
    const id = ++this.#requests;
    const answer = deferred<PermissionReply>();
    this.#waiting.set(id, answer.resolve);
    this.show({ type: 'permission_request', id, ...question });
    return unlessAborted(answer.promise, signal).finally(() => this.#waiting.delete(id));
  }
}
