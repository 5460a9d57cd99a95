import { expect, it } from 'vitest';
import { isFinishing, traceActions } from '../../../src/analysis/actions/actions.js';
import { scrubFinding } from '../../../src/analysis/first-pass/raw-finding.js';
import { FAILURE, SUBMIT } from '../../trace/formats/agent-logs.js';

const callOf = (function_name: string, args: Record<string, unknown>) => ({
  tool_call_id: 'c',
  function_name,
  arguments: args,
});

/** As the gateway or Harbor would record it: the result as the model saw it, and no flag. */
function actionOf(tool: string, args: Record<string, unknown>, content = '') {
  const observation = { results: [{ source_call_id: 'c', content }] };
  return traceActions([{ step_id: 1, source: 'agent', message: '', tool_calls: [callOf(tool, args)], observation }])[0];
}

const LONG = `python - <<EOF\n${'print(1)\n'.repeat(500)}EOF`;
const run = { command: 'pytest' };

it.each<[string, Record<string, unknown>, string, object]>([
  ['write', { filePath: 'a.py' }, '', { effect: 'edit', writes: ['a.py'], isError: false }],
  ['edit', { filePath: 'a.py' }, 'Could not find oldString in the file.', { isError: true }],
  ['replace', { file_path: 'a.py' }, 'Failed to edit, 0 occurrences found', { isError: true }],
  ['read_file', { absolute_path: '/a' }, '{"error":"File not found"}', { label: 'read_file /a', isError: true }],
  ['tracker_create_task', {}, '', { effect: 'plan' }],
  ['task_tracker', { command: 'plan' }, '', { effect: 'plan', command: undefined }],
  ['swe_agent_action', { raw_action: 'open "a b.py" 3' }, '', { effect: 'look', label: 'open a b.py' }],
  ['swe_agent_action', { raw_action: 'edit 1:1\nx' }, 'Your edit was not applied', { effect: 'edit', isError: true }],
  ['swe_agent_action', { raw_action: 'pytest\n' }, '', { effect: 'test', command: 'pytest' }],
  ['run_shell_command', run, 'Output: ok\nProcess Group PGID: 7', { output: 'ok\n', isError: false }],
  [
    'run_shell_command',
    run,
    'Stdout: x\nError: (none)\nExit Code: 2\nSignal: (none)',
    { output: 'x\nExit Code: 2\n', isError: true },
  ],
  [
    'bash',
    run,
    JSON.stringify({ returncode: -9, output: FAILURE }),
    { output: expect.stringContaining(`\n${FAILURE}`), isError: true },
  ],
  ['bash', { command: SUBMIT }, '', { effect: 'plan' }],
  ['bash', { command: `pytest && ${SUBMIT}` }, '', { effect: 'test' }],
])('%s with %j and the result %j is understood', (tool, args, content, expected) => {
  expect(actionOf(tool, args, content)).toMatchObject(expected);
});

it.each([
  [
    `The last command <command>${LONG}</command> timed out and has been killed.\n${LONG}`,
    'timed out and has been killed',
  ],
  [
    `<exception>Command '${LONG}' timed out after 60 seconds</exception>\n<returncode>-1</returncode>`,
    'timed out after 60 seconds',
  ],
  [
    `The command '${LONG}' was cancelled because it took more than 30 seconds. `,
    'was cancelled because it took more than 30 seconds',
  ],
  [
    '\n<shell_metadata>\nshell tool terminated command after exceeding timeout 9 ms.',
    'shell tool terminated command after exceeding timeout 9 ms',
  ],
  ['<returncode>0</returncode>\n<output>\nEXECUTION TIMED OUT\n</output>', undefined],
])('finds the notice of a time limit (%#)', (content, timeoutNotice) => {
  expect(actionOf('bash', run, content)).toMatchObject({ timeoutNotice, isError: timeoutNotice !== undefined });
});

it('knows a command that finishes from one that only mentions the word', () => {
  const commands = [SUBMIT, 'grep -r COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT .'];
  expect(commands.map((command) => isFinishing(callOf('bash', { command })))).toEqual([true, false]);
});

it('quotes of a result in JSON only words that the step shows', () => {
  const content = JSON.stringify({ returncode: 1, output: FAILURE });
  const [action, line] = [actionOf('bash', run, content), FAILURE.split('\n')[0]];
  const { quote } = scrubFinding({ kind: 'ignored_error', step: 1, detail: '', line, action }, []);
  expect(quote).toBe('FAILED test_sum.py::test_sum - assert');
});
