import { describe, expect, test } from 'vitest';
import { SEED } from '../../harness/fixtures.js';
import { output } from '../../sandbox/fixtures.js';
import { INSTRUCTION, registering, say, shell, useTrials } from '../fixtures.js';
import { filesIn, person, printing, REFUSED } from './fixtures.js';

const { trial } = useTrials();
const BYPASS = { mode: 'bypass' };
const BLOCK = 'echo Not now. >&2; exit 2';
const hook = (command: string, rest = {}) => [{ command, ...rest }];

const OWNERS = {
  user: (hooks, script) => trial(SEED, script, { userControls: { permissions: BYPASS, hooks } }),
  workspace: (hooks, script) => trial(registering({ hooks }), script),
};

describe.each(Object.entries(OWNERS))("the %s's", (owner, hooked) => {
  test('start hook adds to the system prompt, and prompt hook to the prompt', async () => {
    const hooks = { start: hook('echo Use tabs.'), prompt: hook(printing({ additionalContext: 'It is urgent.' })) };
    const { requests, heard, interventions } = await hooked(hooks);
    expect(requests[0].system).toMatch(/\n\nUse tabs\.$/);
    expect(heard).toEqual([INSTRUCTION, 'It is urgent.']);
    expect(interventions).toContain(`the ${owner}'s start hook 1 added context: Use tabs.`);
  });

  test.each(['start', 'prompt'])('%s hook blocks before the model is called', async (event) => {
    const { ending, requests } = await hooked({ [event]: hook(BLOCK) });
    expect(ending).toEqual({ kind: 'blocked', detail: `the ${owner}'s ${event} hook 1 ended the run: Not now.` });
    expect(requests).toEqual([]);
  });

  test('before_tool hook changes a call, or blocks it', async () => {
    const change = printing({ updatedInput: { command: 'touch changed' }, additionalContext: 'Renamed.' });
    const hooks = { before_tool: hook(`if grep -q first; then ${change}; else ${BLOCK}; fi`) };
    const run = await hooked(hooks, [shell('touch first'), shell('touch second')]);
    expect(filesIn(run)).toEqual(['changed']);
    expect(run.results).toEqual(['[exit code 0]\n\nRenamed.', 'A hook blocked this call: Not now.']);
  });

  test('after_tool hook adds to a result, or withholds it', async () => {
    const hooks = { after_tool: hook(`grep -q sum=42 && { ${BLOCK}; }; ${printing({ additionalContext: 'Seen.' })}`) };
    const { heard } = await hooked(hooks, [shell('echo plain'), shell('echo sum=$((6 * 7))')]);
    expect([heard[2], heard[4]]).toEqual([
      'plain\n[exit code 0]\n\nSeen.',
      'run_shell_command ran, but a hook withheld its result: Not now.',
    ]);
  });

  test('stop hook keeps the agent working until it is content', async () => {
    const hooks = { stop: hook(`test -e made || ${printing({ decision: 'block', reason: 'Make it.' })}`) };
    const { requests, heard, ending } = await hooked(hooks, [say('Done.'), shell('touch made')]);
    expect([ending.kind, requests.length]).toEqual(['finished', 3]);
    expect(heard[2]).toBe('A hook says that the work is not done: Make it.');
  });
});

test('each hook is told what happened', async () => {
  const events = ['start', 'prompt', 'before_tool', 'after_tool', 'stop'];
  const hooks = Object.fromEntries(events.map((event) => [event, hook('cat >> log')]));
  const { sandbox } = await OWNERS.user(hooks, [shell('echo hi')]);
  const inputs = (await output(sandbox, 'cat log')).trim().split('\n');
  const called = { tool_name: 'run_shell_command', tool_input: { command: 'echo hi' } };
  expect(inputs.map((line) => JSON.parse(line))).toEqual(
    [
      { hook_event_name: 'SessionStart', source: 'startup' },
      { hook_event_name: 'UserPromptSubmit', source: 'startup' },
      { hook_event_name: 'PreToolUse', ...called },
      { hook_event_name: 'PostToolUse', ...called, tool_response: { content: 'hi\n[exit code 0]', is_error: false } },
      { hook_event_name: 'Stop', last_assistant_message: 'Done.', stop_hook_active: false },
    ].map((own, index) => ({ ...own, event: events[index], prompt: INSTRUCTION, cwd: sandbox.paths.workdir })),
  );
});

test('a matcher picks the calls', async () => {
  const before_tool = [...hook(BLOCK, { matcher: 'Edit|mcp__*' }), ...hook('touch matched', { matcher: 'Bash' })];
  expect(filesIn(await OWNERS.user({ before_tool }, [shell('touch made')]))).toEqual(['made', 'matched']);
});

test('continue: false ends the run, and new arguments must fit the tool', async () => {
  const hooks = {
    before_tool: hook(`grep -q unfit && ${printing({ updatedInput: { command: 1 } })}; true`),
    after_tool: hook(printing({ continue: false, stopReason: 'Enough.' })),
  };
  const run = await OWNERS.user(
    hooks,
    ['unfit', 'last', 'late'].map((file) => shell(`touch ${file}`)),
  );
  expect(run.results[0]).toContain('do not fit the tool');
  expect(run.ending).toEqual({ kind: 'blocked', detail: expect.stringContaining('Enough.') });
  expect(filesIn(run)).toEqual(['last']);
});

test("the user's hook can allow or ask, but not lift a deny rule", async () => {
  const decide = (permissionDecision) => printing({ hookSpecificOutput: { permissionDecision } });
  const hooks = { before_tool: hook(`if grep -q touch; then ${decide('allow')}; else ${decide('ask')}; fi`) };
  const { ask, questions } = person();
  const userControls = { permissions: { deny: ['Bash(touch b)'] }, hooks, ask };
  const run = await trial(
    SEED,
    ['touch a', 'touch b', 'ls'].map((each) => shell(each)),
    { userControls },
  );
  expect(run.results).toEqual(['[exit code 0]', REFUSED, REFUSED]);
  expect(questions.map(({ action }) => action)).toEqual(['ls']);
});

test("stop hooks are overruled after five blocks, and a workspace's do not use up the user's", async () => {
  const userControls = { permissions: BYPASS, hooks: { stop: hook('echo Operator. >&2; exit 2') } };
  const { heard, ending } = await trial(registering({ hooks: { stop: hook(BLOCK) } }), [], { userControls });
  const times = (text: string) => heard.filter((each) => each.endsWith(text)).length;
  expect([ending.kind, times('Not now.'), times('Operator.')]).toEqual(['finished', 5, 5]);
});

describe.each([
  ['crashes', hook('echo Oops. >&2; exit 1'), 'it exited with code 1. Oops.'],
  ['times out', hook('sleep 600', { timeout_sec: 0.1 }), 'it timed out'],
  ['prints bad JSON', hook('echo {oops'), 'is not JSON'],
  ['prints an unknown field', hook(printing({ decison: 'block' })), 'decison'],
])('a hook that %s', (_, broken, cause) => {
  const others = { start: broken, prompt: broken, after_tool: broken, stop: broken };

  test("is noted, and blocks nothing if it is the workspace's", async () => {
    const run = await OWNERS.workspace({ ...others, before_tool: broken }, [shell('touch made')]);
    expect([run.ending.kind, filesIn(run)]).toEqual(['finished', ['made']]);
    expect(run.heard).toEqual([INSTRUCTION, '', '[exit code 0]']);
    expect(run.interventions).toEqual(Array(5).fill(expect.stringContaining(cause)));
  });

  test("blocks the call if it is the user's before_tool", async () => {
    const run = await OWNERS.user({ ...others, before_tool: broken }, [shell('touch made')]);
    expect([run.ending.kind, filesIn(run)]).toEqual(['finished', []]);
    expect(run.results).toEqual([expect.stringContaining(cause)]);
  });
});
