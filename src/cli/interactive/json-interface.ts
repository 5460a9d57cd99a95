import { createInterface, type Interface } from 'node:readline';
import type { PermissionQuestion } from '../../agent/operator.js';
import { parseJson } from '../../model/json.js';
import { isRecord, Schema } from '../../support/schema.js';
import { oneLine } from '../../support/text.js';
import { deferred, unlessAborted } from '../../support/waiting.js';
import { type ConversationEvent, type ConversationInput, INPUTS } from '../../workflows/interactive/events.js';
import type { Terminal } from '../terminal/terminal.js';
import type { ConversationInterface, PermissionReply } from './interface.js';

const FORMATS = new Map(Object.entries(INPUTS).map(([type, schema]) => [type, new Schema<ConversationInput>(schema)]));

/** `--json`: an event a line on stdout, and a message a line on stdin. */
export class JsonInterface implements ConversationInterface {
  readonly ask: ConversationInterface['ask'];
  readonly #open = new Map<number, (answer: PermissionReply) => void>();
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
      const fault = line.trim() === '' ? undefined : this.#obey(parseJson(line));
      if (fault) this.show({ type: 'error', message: `The input line ${oneLine(line, 80)} is ignored: ${fault}.` });
    });
    this.#lines.once('close', () => {
      this.#isInputOver = true;
      for (const answer of this.#open.values()) answer('no');
    });
  }

  /** Says what is wrong with a message that cannot be obeyed. */
  #obey(message: unknown): string | undefined {
    if (!isRecord(message)) return 'it is not a JSON object';
    const format = FORMATS.get(String(message.type));
    if (!format) return `type must be one of: ${[...FORMATS.keys()].join(', ')}`;
    if (!format.accepts(message)) return format.problems(message).join('; ');
    if (message.type === 'interrupt') return void this.options.interrupt();
    const answer = this.#open.get(message.id);
    if (!answer) return `no permission request with the id ${message.id} is waiting`;
    this.#open.delete(message.id);
    return void answer(message.answer);
  }

  async #request(question: PermissionQuestion, signal: AbortSignal): Promise<PermissionReply> {
    if (this.#isInputOver) return 'no';
    const id = ++this.#requests;
    const answer = deferred<PermissionReply>();
    this.#open.set(id, answer.resolve);
    this.show({ type: 'permission_request', id, ...question });
    return unlessAborted(answer.promise, signal).finally(() => this.#open.delete(id));
  }
}
