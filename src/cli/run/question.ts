import type { PermissionQuestion } from '../../agent/operator.js';
import { askToChoose } from '../ask.js';
import { type Line, type Terminal, unicodeEscape } from '../terminal.js';
import type { Answer } from './front.js';

const CHOICES = [{ text: 'Allow it?', tone: 'bold' }, ' [y]es, [a]lways, [N]o: '] as const;
const ANSWERS = new Map<string, Answer>([
  ['y', 'once'],
  ['yes', 'once'],
  ['a', 'always'],
  ['always', 'always'],
  ['n', 'no'],
  ['no', 'no'],
]);

export function askOnTerminal(terminal: Terminal, question: PermissionQuestion, signal: AbortSignal): Promise<Answer> {
  const preamble: Line[] = [
    [{ text: `? ${spelledOut(question.asker)} wants to do this:`, tone: 'yellow' }],
    ...question.action.split('\n').map((line): Line => [{ text: '  │ ', tone: 'yellow' }, spelledOut(line)]),
    [{ text: `  ${spelledOut(question.reason)}`, tone: 'dim' }],
  ];
  return askToChoose(terminal, { preamble, prompt: CHOICES, answers: ANSWERS, otherwise: 'no' }, signal);
}

/** Dropping an escape sequence, as other output does, would hide the part of a command that lies inside it. */
function spelledOut(text: string): string {
  return text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, unicodeEscape);
}
