import { existsSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import type { PermissionQuestion } from '../../agent/user-controls.js';
import { addUsage, describeUsage, NO_USAGE, totalTokens } from '../../support/usage.js';
import { newWarningFilter } from '../../support/warning.js';
import { CONVERSATION_FILE } from '../../workflows/interactive/conversation.js';
import type { ConversationEvent } from '../../workflows/interactive/events.js';
import { formatDuration } from '../terminal/figures.js';
import type { Terminal } from '../terminal/terminal.js';
import { renderEvent } from './event-lines.js';
import type { ConversationInterface, PermissionReply } from './interface.js';
import { askPermissionOnTerminal } from './permission-question.js';

const REFRESH_MS = 250;
const QUIET_MS = 1_000;
const NOBODY_TO_ASK =
  'With no terminal to ask on, whatever needs a yes is refused. Allow it with --allow or --permission-mode.';

/** The agent's words on stdout as they arrive, what it does on stderr, and questions on the terminal. */
export class TerminalInterface implements ConversationInterface {
  readonly ask: ConversationInterface['ask'];
  readonly #timer = setInterval(() => this.#refresh(), REFRESH_MS).unref();
  readonly #isNew = newWarningFilter();
  /** What other agents did while a question was on the screen. */
  #postponed?: ConversationEvent[];
  #lastOfTools?: ConversationEvent;
  #streamed = '';
  #spent = NO_USAGE;
  #toolsRunning = 0;
  #quietSince?: number;

  constructor(
    private readonly terminal: Terminal,
    private readonly commandToContinue: (conversation: string) => string,
  ) {
    const inTurn = pLimit(1);
    if (process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded)
      this.ask = (question, signal) => inTurn(() => this.#ask(question, signal));
  }

  show(event: ConversationEvent): void {
    if (this.#postponed) return void this.#postponed.push(event);
    if (event.type === 'warning' && !this.#isNew(event)) return;
    this.#track(event);
    if (event.type === 'text' && event.agent.length === 0) this.#say(event.text);
    if (event.type === 'reply' && event.agent.length === 0) this.#finishSaying(event.content);
    for (const line of renderEvent(event, this.#lastOfTools)) this.terminal.note(line);
    if (event.type === 'tool_started' || event.type === 'tool_finished') this.#lastOfTools = event;
    if (event.type === 'start' && !this.ask && ['default', 'accept-edits'].includes(event.permission_mode))
      this.terminal.note([{ text: NOBODY_TO_ASK, tone: 'dim' }]);
    // A run that ended before its first message has nothing to go on with.
    if (event.type === 'end' && existsSync(path.join(path.dirname(event.trace), CONVERSATION_FILE)))
      this.terminal.note([{ text: 'Continue: ', tone: 'dim' }, this.commandToContinue(event.conversation)]);
  }

  close(): void {
    clearInterval(this.#timer);
    this.terminal.clearStatus();
  }

  #track(event: ConversationEvent): void {
    this.#quietSince = event.type === 'end' ? undefined : performance.now();
    if (event.type === 'usage') this.#spent = addUsage(this.#spent, event.usage);
    else if (event.type === 'tool_started') this.#toolsRunning += 1;
    else if (event.type === 'tool_finished') this.#toolsRunning -= 1;
    else if (event.type === 'retry') this.#streamed = '';
  }

  #say(text: string): void {
    this.#streamed += text;
    this.terminal.stream(text);
  }

  /** A reply may not have been streamed at all, or a middleware may have put another in its place. */
  #finishSaying(content: string): void {
    if (content.startsWith(this.#streamed)) this.terminal.stream(content.slice(this.#streamed.length));
    else if (content.trim() !== this.#streamed.trim()) {
      this.terminal.endStream();
      this.terminal.stream(content);
    }
    this.terminal.endStream();
    this.#streamed = '';
  }

  async #ask(question: PermissionQuestion, signal: AbortSignal): Promise<PermissionReply> {
    const postponed: ConversationEvent[] = [];
    this.#postponed = postponed;
    try {
      return await askPermissionOnTerminal(this.terminal, question, signal);
    } finally {
      this.#postponed = undefined;
      this.#quietSince = performance.now();
      for (const event of postponed) this.show(event);
    }
  }

  #refresh(): void {
    const quietMs = performance.now() - (this.#quietSince ?? Number.POSITIVE_INFINITY);
    if (this.#postponed || quietMs < QUIET_MS) return;
    const facts = [
      `${this.#toolsRunning > 0 ? 'Running' : 'Thinking'} for ${formatDuration(quietMs)}`,
      totalTokens(this.#spent) > 0 && describeUsage(this.#spent),
      'Ctrl-C stops',
    ];
    this.terminal.status([{ text: facts.filter(Boolean).join(' · '), tone: 'dim' }]);
  }
}
