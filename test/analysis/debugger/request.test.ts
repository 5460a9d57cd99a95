import { expect, it } from 'vitest';
import { userRequestText } from '../../../src/analysis/debugger/diagnosis.js';

const TASK = 'Strip each <system-reminder>…</system-reminder> from the log.';

it.each([
  ['Claude Code', ['<system-reminder>\nContents of CLAUDE.md\n</system-reminder>\n']],
  [
    'Codex',
    [
      '# AGENTS.md instructions\n\n<INSTRUCTIONS>\nBe tidy.\n</INSTRUCTIONS>',
      '<environment_context>\n  <cwd>/app</cwd>\n</environment_context>',
    ],
  ],
  ['Gemini CLI', ['<session_context>\n<loaded_context>Be tidy.</loaded_context>\n</session_context>']],
])("shows the debugger the task without what %s adds in the user's name", (_, context) => {
  expect(userRequestText([...context, TASK].map((message) => ({ source: 'user', message })))).toBe(TASK);
});

it('finds the task behind what a hook has put in the same message', () => {
  expect(userRequestText([{ source: 'user', message: `<hook_context>Be tidy.</hook_context>\n\n${TASK}` }])).toBe(TASK);
});
