import { bullets, clip, fenced, oneLine } from '../../../support/text/text.js';
import { REFERENCE } from '../fix/leaks.js';
import { Rejection } from '../rejection.js';
import {
  decidingTestsOf,
  type InstructionInput,
  type InstructionWriter,
  leaksIn,
  withNeededNames,
} from './instruction.js';

const MESSAGE_CHARS = 4000;
const MAX_TITLES = 15;
const MAX_ERRORS = 12;
const MIN_WORDS = 3;
const NOT_PROSE =
  /^([\w-]+-by|Change-Id|git-svn-id):|^\(cherry picked from|^Merge (pull request|branch|remote)|^-{3,}$/i;
const CLOSES = new RegExp(
  String.raw`\b(fix(es|ed)?|close[sd]?|resolve[sd]?|refs?|see):?\s+(${REFERENCE.source})(?:[.,]|:\s*|\s+[-–—]\s+)?`,
  'gi',
);
const IN_BRACKETS = new RegExp(String.raw`\s*[([]((${REFERENCE.source})[\s,]*)+[)\]]`, 'gi');
const FAILURE_LINE =
  /^\s*(E\s+(assert\b|[-+] |\w*(Error|Exception)\b)|[\w.]*(Error|Exception)\b.*:|([Ee]xpected|Received|actual)[\w ]*:)/;

/** Needs no model: the commit's message, and the titles and errors of the tests that fail without it. */
export const fromMessage: InstructionWriter = {
  name: 'commit message',
  async write(input) {
    const isSafe = (line: string) => leaksIn(line, input).length === 0;
    const message = cleaned(input.message)
      .split('\n')
      .filter(isSafe)
      .join('\n')
      .replace(/\n{3,}/g, '\n\n')
      .trim();
    const titles = titlesOf(input).filter(isSafe).slice(0, MAX_TITLES);
    const errors = errorsOf(input).filter(isSafe).slice(0, MAX_ERRORS);
    const said = input.message ? message : [...titles, ...errors].join(' ');
    if ((said.match(/\p{Script=Han}|[\p{L}\d]+/gu) ?? []).length < (titles.length > 0 && message ? 2 : MIN_WORDS))
      throw new Rejection('thin_message', oneLine(input.message, 100));
    const parts = [
      message
        ? `Make this change to the project in the working directory:\n\n${clip(message, MESSAGE_CHARS)}`
        : 'The project in the working directory has a bug. Find it and fix it.',
      ...(titles.length > 0
        ? [`It will be judged by tests that you cannot see, with these titles:\n\n${bullets(titles)}`]
        : []),
      ...(errors.length > 0 ? [`They now fail like this:\n\n${fenced(errors.join('\n'))}`] : []),
    ];
    const instruction = withNeededNames(parts.join('\n\n'), input);
    const [leak] = leaksIn(instruction, input);
    if (leak) throw new Rejection('instruction_leaks_fix', leak);
    return instruction;
  },
};

function cleaned(message: string): string {
  const lines = message
    .split('\n')
    .filter((line) => !NOT_PROSE.test(line.trim()))
    .map((line) => line.replace(IN_BRACKETS, '').replace(CLOSES, '').replace(REFERENCE, '[link]').trimEnd());
  // A squashed commit lists its parts, of which the first is often its subject again.
  const said = lines.map((line) => line.replace(/^[\s*-]+/, ''));
  return lines
    .filter((line, index) => !line || (/[\p{L}\d`]/u.test(line) && said.indexOf(said[index] ?? '') === index))
    .join('\n');
}

/** Without the file, which would point at the bug. */
function titlesOf(input: InstructionInput): string[] {
  const titles = decidingTestsOf(input).map((name) => oneLine(name.split(' > ').slice(1).join(' > '), 200));
  return [...new Set(titles)].filter(Boolean);
}

function errorsOf({ validation }: InstructionInput): string[] {
  const lines = validation.failureLog.split('\n').filter((line) => FAILURE_LINE.test(line));
  return [...new Set(lines.map((line) => oneLine(line.replace(/^E\s/, ''), 300)))].filter(
    (line) => !line.endsWith(':'),
  );
}
