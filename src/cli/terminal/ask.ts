import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { deferred, unlessAborted } from '../../support/async/waiting.js';
import type { Line, Terminal } from './terminal.js';

/** Long enough to read, and so drop, what was typed before the question could be seen. */
const TYPE_AHEAD_MS = 50;

interface MultipleChoice<Answer> {
  preamble: readonly Line[];
  prompt: Line;
  /** By what is typed, in lower case. */
  answers: ReadonlyMap<string, Answer>;
  /** For an empty line, and for input that has ended. */
  otherwise: Answer;
}

/** The terminal keeps its own line editing, so Ctrl-C is the usual signal here too. */
export async function askToChoose<Answer>(
  terminal: Terminal,
  { preamble, prompt, answers, otherwise }: MultipleChoice<Answer>,
  signal: AbortSignal,
): Promise<Answer> {
  if (process.stdin.readableEnded) return otherwise;
  const lines = createInterface({ input: process.stdin, terminal: false });
  const answer = deferred<Answer>();
  for (const end of ['close', 'error']) lines.once(end, () => answer.resolve(otherwise));
  try {
    await unlessAborted(sleep(TYPE_AHEAD_MS), signal);
    for (const line of preamble) terminal.note(line);
    terminal.prompt(prompt);
    lines.on('line', (line) => {
      const typed = line.trim().toLowerCase();
      const chosen = typed === '' ? otherwise : answers.get(typed);
      if (chosen === undefined) terminal.prompt(prompt);
      else answer.resolve(chosen);
    });
    return await unlessAborted(answer.promise, signal);
  } finally {
    if (process.stdin.readableEnded) terminal.note('');
    lines.close();
  }
}
