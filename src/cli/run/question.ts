import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Question } from '../../agent/operator.js';
import { deferred, unlessAborted } from '../../sandbox/shell/waiting.js';
import { type Terminal, unicodeEscape } from '../terminal.js';
import type { Answer } from './front.js';

/** Long enough to read, and so drop, what was typed before the question could be seen. */
const TYPE_AHEAD_MS = 50;
const CHOICES = [{ text: 'Allow it?', tone: 'bold' }, ' [y]es, [a]lways, [N]o: '] as const;
const ANSWERS = new Map<string, Answer>([
  ['y', 'once'],
  ['yes', 'once'],
  ['a', 'always'],
  ['always', 'always'],
  ['', 'no'],
  ['n', 'no'],
  ['no', 'no'],
]);

/** The terminal keeps its own line editing, so Ctrl-C is the usual signal here too. */
export async function askOnTerminal(terminal: Terminal, question: Question, signal: AbortSignal): Promise<Answer> {
  if (process.stdin.readableEnded) return 'no';
  const lines = createInterface({ input: process.stdin, terminal: false });
  const answer = deferred<Answer>();
  for (const end of ['close', 'error']) lines.once(end, () => answer.resolve('no'));
  try {
    await unlessAborted(sleep(TYPE_AHEAD_MS), signal);
    terminal.note([{ text: `? ${spelledOut(question.asker)} wants to do this:`, tone: 'yellow' }]);
    for (const line of question.action.split('\n')) terminal.note([{ text: '  │ ', tone: 'yellow' }, spelledOut(line)]);
    terminal.note([{ text: `  ${spelledOut(question.reason)}`, tone: 'dim' }]);
    terminal.prompt(CHOICES);
    lines.on('line', (line) => {
      const chosen = ANSWERS.get(line.trim().toLowerCase());
      if (chosen) answer.resolve(chosen);
      else terminal.prompt(CHOICES);
    });
    return await unlessAborted(answer.promise, signal);
  } finally {
    if (process.stdin.readableEnded) terminal.note('');
    lines.close();
  }
}

/** Dropping an escape sequence, as other output does, would hide the part of a command that lies inside it. */
function spelledOut(text: string): string {
  return text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, unicodeEscape);
}
