import type { PermissionQuestion } from '../../agent/user-controls.js';
import { askToChoose } from '../terminal/ask.js';
import { type Line, type Terminal, unicodeEscape } from '../terminal/terminal.js';
import type { PermissionReply } from './interface.js';

const CHOICES = [{ text: 'Allow it?', tone: 'bold' }, ' [y]es, [a]lways, [N]o: '] as const;
const ANSWERS = new Map<string, PermissionReply>([
  ['y', 'once'],
  ['yes', 'once'],
  ['a', 'always'],
  ['always', 'always'],
  ['n', 'no'],
  ['no', 'no'],
]);

export function askPermissionOnTerminal(
  terminal: Terminal,
  question: PermissionQuestion,
  signal: AbortSignal,
): Promise<PermissionReply> {
  const preamble: Line[] = [
    [{ text: `? ${escapeControls(question.asker)} wants to do this:`, tone: 'yellow' }],
    ...question.action.split('\n').map((line): Line => [{ text: '  │ ', tone: 'yellow' }, escapeControls(line)]),
    [{ text: `  ${escapeControls(question.reason)}`, tone: 'dim' }],
  ];
  return askToChoose(terminal, { preamble, prompt: CHOICES, answers: ANSWERS, otherwise: 'no' }, signal);
}

/** Dropping an escape sequence, as other output does, would hide the part of a command that lies inside it. */
function escapeControls(text: string): string {
  return text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, unicodeEscape);
}
