import { describe, expect, it } from 'vitest';
import { inspectTrial } from '../../../src/analysis/first-pass/inspect-trial.js';
import { harborTrial } from '../../../src/analysis/sources/harbor.js';
import { renderStep } from '../../../src/trace/render.js';

const at = (seconds: number) => new Date(Date.UTC(2026, 2, 2) + seconds * 1000).toISOString();
const call = (tool, args, content: string | null = '', seconds?: number, is_error?: boolean) => ({
  ...{ tool, args, content },
  extra: { is_error, duration_ms: seconds && seconds * 1000 },
});
const sh = (command, output: string | null = '', seconds?: number) => call('Bash', { command }, output, seconds);
const failed = (command, output) => call('Bash', { command }, output, undefined, true);
const keys = (command, duration = 1) => call('bash_command', { keystrokes: `${command}\n`, duration }, null);

/** A step at a time, given in seconds or as a timestamp. */
function step(time, calls = [], more = {}) {
  const { screen, ...rest } = more as { screen?: string };
  const results = calls.flatMap(({ content, extra, ref }, n) =>
    content === null ? [] : { source_call_id: `c${n}`, content, extra, subagent_trajectory_ref: ref },
  );
  return {
    timestamp: typeof time === 'number' ? at(time) : time,
    source: 'agent',
    message: calls.length > 0 ? '' : 'Done.',
    ...(calls.length > 0 && {
      tool_calls: calls.map(({ tool, args }, n) => ({ tool_call_id: `c${n}`, function_name: tool, arguments: args })),
      observation: { results: screen === undefined ? results : [{ content: screen }] },
    }),
    ...rest,
  };
}
const user = (time) => step(time, [], { source: 'user', message: 'Go on.' });
const does = (...calls) => step(undefined, calls);
const done = does();

function study(steps, { result = {}, name = 'test', ...rest } = {}) {
  const numbered = steps.map((each, index) => ({ ...each, step_id: index + 1 }));
  const trajectory = { schema_version: 'ATIF-v1.7', agent: { name, version: '1' }, steps: numbered, ...rest };
  const { findings, time } = inspectTrial(
    { result: { task: 't', status: 'unscored', ...result }, trajectory, verifierLog: '' },
    [],
  );
  for (const { step, quote = '' } of findings) expect(renderStep(numbered[step - 1])).toContain(quote);
  return { found: findings.map(({ step, detail }) => `${step}: ${detail}`), total: time?.total_sec };
}

const CRASH = 'Traceback (most recent call last):\n  File "/app/a.py", line 4, in <module>\nValueError: bad';
const FAILED = 'FAILED test_a.py::test_sum\n1 failed in 0.1s';
const screenOf = (...typed: string[][]) =>
  `New Terminal Output:\n${typed.map(([command, output]) => `root@box:/app# ${command}\n${output}\n`).join('')}root@box:/app#`;
const typing = (screen: string, ...commands: string[]) =>
  step(
    undefined,
    commands.map((each) => keys(each)),
    { screen },
  );
const [a, b] = ['python a.py', 'python b.py'];

describe('an ignored error names', () => {
  const long = `${a} ${'--flag '.repeat(30)}--last`;
  const wrapped = screenOf([long.replace(/.{100}/, '$&\n'), CRASH], [b, 'ok']);

  it.each([
    ['the first command on a screen', [typing(screenOf([a, CRASH], [b, 'ok']), a, b)], a],
    ['the last command on a screen', [typing(screenOf([b, 'ok'], [a, CRASH]), b, a)], a],
    ['a command before a look', [typing(screenOf([a, CRASH], ['ls', 'a.py']), a, 'ls')], a],
    ['a command whose echo has scrolled off', [typing(`${CRASH}\n$ ${b}\nok`, a, b)], a],
    ['a command that the next was typed ahead of', [typing(`$ ${a}\n${b}\n${CRASH}\n$ ${b}\nok`, a, b)], a],
    ['a command whose echo is wrapped', [typing(wrapped, long, b)], long.slice(0, 100)],
    ['one of parallel calls', [does(failed('pytest', FAILED), sh('ruff check'))], 'pytest'],
    ['the script of a list that crashed', [does(failed(`${a}; ${b}`, `${CRASH}\nok`))], a],
    ['the tests of a list', [does(sh(`${b} && pytest -q | tail`, FAILED))], 'pytest -q'],
    ['the run after a here-document', [does(failed(`cat >a.py <<E\n${'x\n'.repeat(200)}E\n${a}`, CRASH))], a],
    ['a run before a commit', [does(failed('pytest', FAILED)), does(sh('git add . && git commit -m x'))], 'pytest'],
  ])('%s', (_, steps, command) => {
    const [finding = '', ...others] = study([...steps, done]).found;
    expect(others).toEqual([]);
    expect(finding.split('its last run: ')[1]?.slice(0, 100)).toBe(command);
  });

  it.each([
    ['what an earlier command printed late', [typing(`${CRASH}\n$ ${b}\nok`, b)]],
    ['a screen with no echoes, of two programs', [typing(CRASH, a, b)]],
    ['a run that passes later in its step', [typing(screenOf([a, CRASH], [a, 'ok']), a, a)]],
    ['tests that pass later in their command', [does(sh('pytest; ./mend; pytest', `${FAILED}\n2 passed in 0.1s`))]],
    ["a run before the project's own bin/test", [does(failed('pytest', 'No module')), does(sh('bin/test x'))]],
  ])('nothing for %s', (_, steps) => expect(study([...steps, done]).found).toEqual([]));
});

describe('other findings name', () => {
  const late = '[The command timed out after 30 seconds]';
  const flood = 'text\n'.repeat(10_000);
  const started = call(
    'Bash',
    { command: 'make', run_in_background: true },
    'Command running in background with ID: b1',
  );
  const status = does(sh('git status', 'clean'));

  it.each([
    ['no edit that its own command went on to run', [does(sh(`echo >a.py; ${a}; echo >notes.md`)), done], []],
    [
      'the edit that came after the run',
      [does(sh(`echo >a.py; ${a}; echo >b.py`)), done],
      ['1: It finished at step 2, having run nothing since this edit of b.py'],
    ],
    [
      'the command that timed out, once, and not the wait for it',
      [does(sh('make', 'busy')), does(sh('', late)), does(sh('', late))],
      ['2: This ran past its time limit: make'],
    ],
    [
      'the command of a screen that timed out',
      [typing('Previous command:\nmake\n\nThe previous command timed out after 5 seconds', 'make', b)],
      ['1: This ran past its time limit: make'],
    ],
    [
      'the background command that a flood is from',
      [does(started), does(sh('ls')), does(call('BashOutput', { bash_id: 'b1' }, flood))],
      ['3: About 50,000 characters came from: make'],
    ],
    ['no flood in what is handed in', [does(sh('echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; git diff', flood))], []],
    ['no loop in what a person asks for again', [1, 2, 3, 4].flatMap(() => [user(undefined), status, done]), []],
    ['nothing in copied steps', [{ ...does(sh('find /', flood)), is_copied_context: true }, status], []],
  ])('%s', (_, steps, expected) => expect(study(steps).found).toEqual(expected));

  it('the call that was awaited only if it was time that ran out', () => {
    const steps = [does(sh('ls', null), sh('make', null)), step(undefined, [], { source: 'system' })];
    expect(study(steps, { result: { ending: 'timeout' } }).found).toEqual([
      '1: It ran out of time, while waiting for: make',
    ]);
    expect(study(steps, { result: { ending: 'step_limit' } }).found).toEqual(['2: It ran out of steps.']);
  });
});

describe('a slow step', () => {
  const [onCall, onReply] = [
    'seconds went on this call and the reply to it:',
    "seconds went on the model's next reply.",
  ];
  const slow = (...calls) => [step(0, calls), step(600)];
  const started = call(
    'Bash',
    { command: 'make', run_in_background: true },
    'Command running in background with ID: b1',
  );

  it.each([
    ['the longest of parallel calls', slow(sh(a, '', 5), sh('make', '', 590)), `1: 600 of 600 ${onCall} make`],
    [
      'not a look that was queued behind it',
      slow(sh('make', '', 590), sh('ls', '', 591)),
      `1: 600 of 600 ${onCall} make`,
    ],
    ['not a look with an equal share', slow(sh('ls', '', 295), sh('make', '', 295)), `1: 600 of 600 ${onCall} make`],
    ['a look that did take long', slow(sh('find /', '', 590), sh(a, '', 5)), `1: 600 of 600 ${onCall} find /`],
    [
      'all calls that it may have been',
      slow(sh('ls'), sh('make'), sh(a)),
      `1: 600 of 600 seconds went on these 2 calls and the reply to them: make; ${a}`,
    ],
    ['the reply, less the call', slow(sh('make', '', 200)), `1: 400 of 600 ${onReply}`],
    ['the reply to a call that returns at once', slow(started), `1: 600 of 600 ${onReply}`],
    [
      'the background command that it waited for',
      [step(0, [started]), step(1, [call('TaskOutput', { task_id: 'b1' }, '', 590)]), step(601)],
      `2: 600 of 601 ${onCall} make (started at step 1)`,
    ],
    [
      'no whole where only calls are timed',
      [does(sh('make', '', 600)), done],
      '1: 600 seconds went on this call: make',
    ],
  ])('names %s', (_, steps, expected) => expect(study(steps).found).toEqual([expected]));

  it("names a sub-agent by its own trace's time", () => {
    const task = { ...call('Task', { description: 'Find the bug' }), ref: [{ trajectory_id: 's' }] };
    const subagent_trajectories = [{ trajectory_id: 's', steps: [user(1), step(590)] }];
    expect(study(slow(sh(a), task), { subagent_trajectories }).found).toEqual([
      `1: 600 of 600 ${onCall} Task Find the bug`,
    ]);
  });

  it('is the step that ends the wait, for an agent that stamps steps afterwards', () => {
    const steps = [user(0), step(400, [keys('make', 390)], { screen: '' }), step(405, [keys(a)], { screen: '' })];
    expect(study(steps, { name: 'terminus-2' }).found).toEqual([
      '2: 400 of 405 seconds went on this call and the reply that made it: make',
    ]);
  });

  it.each([
    [{ agentSec: 900 }, undefined],
    [{ reason: 'AgentTimeoutError: Agent execution timed out after 900.0 seconds' }, undefined],
    [{}, { ending_detail: 'ran out of time after 900 s' }],
  ])('is a share of all the time that the agent had: %j %j', (result, extra) => {
    const steps = [step(0, [sh('ls')]), step(5, [sh('make')]), step(405, [sh('ls a')])];
    expect(study(steps, { result: { ending: 'timeout', ...result }, extra })).toEqual({
      found: [
        `2: 400 of 900 ${onCall} make`,
        '3: It ran out of time after 900 seconds, of which its steps account for 405.',
      ],
      total: 900,
    });
  });

  it("has that time from a Harbor trial's result", () => {
    const ran = (from, to) => ({ agent_execution: { started_at: at(from), finished_at: at(to) } });
    const results = [ran(10, 910), { step_results: [ran(0, 10), ran(50, 70)] }, { agent_execution: null }];
    expect(results.map((result) => harborTrial('/job/t', result).result.agentSec)).toEqual([900, 30, undefined]);
  });
});

describe("the agent's time leaves out", () => {
  const make = sh('make', '', 2);
  const around = (...calls) => [user(0), step(5, calls), step(1010)];

  it.each([
    ['the wait after an interruption', [user(0), step(5, [make]), user(1000), step(1003)], 10],
    ['a question', around(call('AskUserQuestion', {}, 'Yes', 1000)), 10],
    ['an edit that waited for approval', around(call('Edit', { file_path: 'a.md' }, '', 1000)), 10],
    ['a command that was turned down', around(sh('make', "The user doesn't want to proceed", 1000)), 10],
    ['a wait past the limit of a command', around(call('Bash', { command: 'make', timeout: 9000 }, '', 1000)), 10],
    ['hours of silence in a session', [user(0), step(8, [make]), step(9000)], 10],
    ['copied steps', [{ ...step(0, [make]), is_copied_context: true }, step(1000, [make]), step(1010)], 10],
    [
      'a timestamp that is too late',
      [user(0), step(1000, [sh(a)]), step(5, [sh(b)]), step(8, [sh('ls')]), step(10)],
      10,
    ],
    ['a timestamp that is too early', [user(1000), step(1002, [sh(a)]), step(0, [sh(b)]), step(1010)], 10],
    ['the gap from a zone to none', [user(0), step(10, [sh(a)]), step('2026-03-02T01:00:11')], 10],
    ['no hour when the clocks change', [user('2026-03-29T00:59:55'), step('2026-03-29T01:00:05')], 10],
    ['the blame for steps with no timestamp', [step(0, [sh(a)]), does(sh(b)), step(600)], 600],
  ])('%s', (_, steps, total) => expect(study(steps)).toEqual({ found: [], total }));

  it("nothing before a harness's reminder in a trial", () => {
    const steps = [step(0, [sh('make')]), user(600), step(601)];
    expect(study(steps, { result: { ending: 'finished' } }).total).toBe(601);
  });
});
