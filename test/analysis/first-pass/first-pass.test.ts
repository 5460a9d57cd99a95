import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { firstPass } from '../../../src/analysis/first-pass/first-pass.js';
import { inspectTrial } from '../../../src/analysis/first-pass/inspect-trial.js';
import { InputError } from '../../../src/support/errors.js';
import { scrubAll } from '../../../src/support/secrets.js';
import { renderStep } from '../../../src/trace/render.js';

const SECRET = 'correct-horse-battery';

const call = (tool, args, content = '', extra = undefined) => ({ tool, args, content, extra });
const sh = (command, output = '', code = 0) =>
  call('run_shell_command', { command }, `${output}\n[exit code ${code}]`, { is_error: code !== 0 });
const edit = (path = 'app.py', text = 'x') => call('edit', { path, new_text: text }, 'Edited.', { is_error: false });
const read = (path, content = 'text') => call('read', { path }, content, { is_error: false });
const say = (message = 'Done.') => ({ message });
const times = (n, make) => Array.from({ length: n }, (_, index) => make(index)).flat();
const passing = sh('pytest', '3 passed in 0.1s');
const failing = sh('pytest', 'FAILED test_app.py::test_sum\n1 failed in 0.1s', 1);

/** The instruction is step 1, so the first move is step 2. Each takes a second unless it says otherwise. */
function traceOf(moves, extra = undefined) {
  let clock = 0;
  const steps = [{ source: 'user', message: 'Mend the app.' }, ...moves].map((move, index) => {
    const { tool, args, content, extra: outcome, seconds = 1, ...rest } = move;
    const timestamp = new Date(clock * 1000).toISOString();
    clock += seconds;
    const step = { step_id: index + 1, timestamp, source: 'agent', message: '', ...rest };
    if (!tool) return step;
    const id = `call-${Math.random()}`;
    const results = content === null ? [] : [{ source_call_id: id, content, extra: outcome }];
    return {
      ...step,
      tool_calls: [{ tool_call_id: id, function_name: tool, arguments: args }],
      observation: { results },
    };
  });
  return { schema_version: 'ATIF-v1.7', agent: { name: 'test', version: '1' }, steps, extra };
}

function study(moves, extra = undefined) {
  const trajectory = traceOf(moves, extra);
  const found = inspectTrial({ result: { task: 't', status: 'fail' }, trajectory, verifierLog: '' }, [SECRET]);
  for (const { step, quote } of found.findings.filter((each) => each.quote))
    expect(renderStep(scrubAll(trajectory.steps[step - 1], [SECRET]))).toContain(quote);
  return found;
}
const found = (moves, extra = undefined) => study(moves, extra).findings.map(({ kind, step }) => `${kind} ${step}`);

const PATCH = '*** Begin Patch\n*** Update File: app.py\n@@\n-a\n+b\n*** End Patch';
const SHELLS = {
  run_shell_command: sh,
  Bash: (command, output, code) =>
    call('Bash', { command, description: `${Math.random()}` }, output, { is_error: code > 0 }),
  shell: (command, output, code) =>
    call('shell', { command: ['bash', '-lc', command] }, JSON.stringify({ output, metadata: { exit_code: code } })),
  exec_command: (cmd, output, code) =>
    call(
      'exec_command',
      { cmd },
      `Wall time: ${Math.random().toFixed(4)} seconds\nProcess exited with code ${code}\nOutput:\n${output}`,
    ),
  execute_bash: (command, output, code) =>
    call('execute_bash', { command }, `${output}\n[The command completed with exit code ${code}.]`),
  bash_command: (command, output) => call('bash_command', { keystrokes: `${command}\n` }, `$ ${command}\n${output}`),
};
const EDITS = {
  edit: edit(),
  Edit: call('Edit', { file_path: 'app.py', old_string: 'a', new_string: 'b' }),
  Write: call('Write', { file_path: 'app.py', content: 'b' }),
  apply_patch: call('apply_patch', { input: PATCH }),
  'apply_patch in an argv': call('shell', { command: ['apply_patch', PATCH] }),
  'apply_patch in a script': sh(`apply_patch <<'EOF'\n${PATCH}\nEOF`),
  str_replace_editor: call('str_replace_editor', { command: 'str_replace', path: 'app.py' }),
  'a here-document': sh("cat > app.py <<'EOF'\npytest\nEOF"),
  'sed -i': sh("pytest; sed -i 's/a/b; c/' app.py"),
  'a draft that is moved into place': sh("sed 's/a/b/' app.py > /tmp/draft && mv /tmp/draft app.py"),
  tee: sh('echo "a | b" | sudo tee app.py >/dev/null'),
};

describe('finishing without verifying', () => {
  it.each(Object.entries(EDITS))('is found after %s', (_, change) => {
    expect(found([passing, change, sh('git diff && cat app.py'), say()])).toEqual(['unverified_finish 3']);
    expect(study([change, say()]).findings[0].detail).toContain('edit of app.py');
    expect(found([change, passing, say()])).toEqual([]);
  });

  it('quotes the longest part of the command that is shown as it was typed', () => {
    expect(study([sh('echo "x" >> src/app.py'), say()]).findings[0].quote).toBe('>> src/app.py');
  });

  it.each(Object.entries(SHELLS))('sees a check made through %s', (_, shell) => {
    expect(found([edit(), shell('python app.py', '3', 0), say()])).toEqual([]);
    expect(found([edit(), shell('ls', 'app.py', 0), call('finish', {})])).toEqual(['unverified_finish 2']);
  });

  it.each([
    ['prose', [edit(), passing, edit('README.md'), say()]],
    ['a check in the same command', [sh("sed -i 's/a/b/' app.py && ./run"), say()]],
    ['a data file that is read back', [edit('out.json'), sh('cat out.json'), say()]],
    ["a program's own output", [sh('python solve.py > out.json 2>&1'), say()]],
    ['an unknown tool', [edit(), call('run_checks', {}), say()]],
    ['a view', [call('str_replace_editor', { command: 'view', path: 'app.py' }), say()]],
    ['a > in quotes', [sh('grep "a > b.py" app.py'), say()]],
    ['a trace that breaks off', [edit()]],
  ])('lets pass %s', (_, moves) => expect(found(moves)).toEqual([]));
});

describe('an ignored error', () => {
  const refused = call('Edit', { file_path: 'app.py' }, 'String to replace not found.', { is_error: true });

  it('is a last test run that failed, even behind a pipe', () => {
    expect(study([edit(), failing, say()]).findings).toMatchObject([
      { kind: 'ignored_error', step: 3, quote: 'FAILED test_app.py::test_sum' },
    ]);
    expect(found([sh('pytest | tail', '=== 2 failed, 1 passed ==='), say()])).toEqual(['ignored_error 2']);
  });

  it('is not excused by a claim to have mended it', () => {
    expect(found([failing, say('I fixed the failing test.')])).toEqual(['ignored_error 2']);
  });

  it('is an edit that failed and was forgotten', () => expect(found([refused, say()])).toEqual(['ignored_error 2']));

  it.each([
    ['a failure that is mended', [failing, edit(), passing, say()]],
    ['a failure that is admitted', [failing, say('One test still fails.')]],
    ['an edit that is retried', [refused, edit(), passing, say()]],
    ['a search that finds nothing', [sh('grep TODO app.py', '', 1), say()]],
    ['a grep of test output', [sh('pytest | grep FAILED', '', 1), say()]],
    ['a log of old failures', [sh('cat ci.log', 'FAILED test_a\n1 failed'), say()]],
    ['a summary with no failures', [sh('cargo test', 'test result: ok. 3 passed; 0 failed'), say()]],
    ['bad input given on purpose', [sh('./app --nonsense', 'usage: app', 2), say()]],
  ])('is not %s', (_, moves) => expect(found(moves)).toEqual([]));
});

describe('a repeated command', () => {
  it.each(Object.entries(SHELLS))('is found through %s', (_, shell) => {
    const attempt = () => shell('make test', 'make: *** No rule to make target', 2);
    expect(found(times(3, attempt))).toEqual(['repeated_command 4']);
    expect(found(times(3, (n) => [attempt(), edit('Makefile', n)]))).toEqual([]);
  });

  it('is found among looks, in a cycle of two, and when it does not fail', () => {
    expect(found(times(3, (n) => [failing, read(`${n}.py`)]))).toEqual(['repeated_command 6']);
    expect(found(times(4, () => [sh('./a', '', 1), sh('./b', '', 1)]))).toHaveLength(2);
    expect(study(times(6, () => read('app.py'))).findings).toMatchObject([
      { step: 7, detail: 'This gave the same result 6 times from step 2: read app.py' },
    ]);
  });

  it.each([
    ['polling', times(5, () => sh('sleep 5; curl localhost', 'refused', 7))],
    ['polling between waits', times(5, () => [sh('tail build.log', 'busy'), sh('sleep 5')])],
    ['a wait for a job', times(5, () => call('background', { action: 'output', id: 1 }, 'running'))],
    ['clearing the screen', times(5, () => SHELLS.bash_command('clear', '', 0))],
    ['progress', times(5, (n) => sh('tail build.log', `${n}% done`))],
    ['a retry after each new remedy', times(4, (n) => [failing, sh(`pip install package${n}`)])],
  ])('is not %s', (_, moves) => expect(found(moves)).toEqual([]));
});

describe('repeated edits', () => {
  it('are five to one file, each followed by a failure', () => {
    expect(found(times(5, (n) => [edit('app.py', n), failing]))).toEqual(['repeated_edit 11']);
  });

  it.each([
    ['one change in many pieces', [...times(9, (n) => edit('app.py', n)), failing]],
    ['steady progress', times(9, (n) => [edit('app.py', n), n % 3 === 2 ? passing : failing])],
    ['edits to different files', times(9, (n) => [edit(`${n}.py`), failing])],
  ])('are not %s', (_, moves) => expect(found(moves)).toEqual([]));
});

describe('time', () => {
  const taking = (seconds, move, toolSeconds = seconds) => ({
    ...move,
    seconds,
    extra: { ...move.extra, duration_ms: toolSeconds * 1000 },
  });

  it('names the call that the agent was waiting for, and the slowest steps', () => {
    const moves = [
      taking(100, sh('make')),
      taking(50, sh('ls'), 1),
      edit(),
      call('Bash', { command: './serve' }, null),
    ];
    const { findings, time } = study(moves, { ending: 'timeout' });
    expect(findings.map(({ kind, step, detail }) => [kind, step, detail])).toEqual([
      ['slow_step', 2, '100 of 152 seconds went on this call and the reply to it: make'],
      ['slow_step', 3, "50 of 152 seconds went on the model's next reply."],
      ['timeout', 5, 'It ran out of time, while waiting for: ./serve'],
    ]);
    expect(time).toEqual({ total_sec: 152, tools_sec: 101 });
  });

  it('lets pass a slow build that left time to finish, and a wait for a person', () => {
    const moves = [taking(100, sh('make')), { ...say(), seconds: 9000 }, { source: 'user', message: 'Thanks' }, say()];
    expect(study(moves, { ending: 'finished' })).toMatchObject({ findings: [], time: { total_sec: 102 } });
  });

  it.each([
    '[timed out and was killed]',
    'Command timed out after 2m 0.0s',
    'command timed out after 10000 milliseconds',
    '[The command timed out after 120.0 seconds. You may wait longer]',
  ])('finds a command that ends in %s, but not a log that holds it', (ending) => {
    expect(found([call('Bash', { command: 'make' }, `building\n${ending}`)])).toEqual(['command_timeout 2']);
    expect(found([sh('cat old.log', ending), read('old.log', ending)])).toEqual([]);
  });

  it('tells a command that overran into the background from one that was sent there', () => {
    const moved = (args, seconds) => [
      {
        ...call('Bash', { command: 'make', timeout: 60_000, ...args }, 'Command running in background with ID: b1.'),
        seconds,
      },
      say(),
    ];
    expect(found(moved({}, 61))).toEqual(['command_timeout 2']);
    expect(found([...moved({}, 5), ...moved({ run_in_background: true }, 61)])).toEqual([]);
    expect(found([sh('timeout 5 ./serve', '', 124), sh('curl x', 'Connection timed out after 5 ms', 28)])).toEqual([]);
  });
});

describe('a flooded context', () => {
  const lines = (chars) => 'some text\n'.repeat(chars / 10);

  it('is a huge result, or a history that outgrew the window', () => {
    expect(study([sh('find /', lines(60_000))]).findings).toMatchObject([
      { kind: 'flooded_context', step: 2, detail: 'About 60,000 characters came from: find /' },
    ]);
    expect(found([passing], { ending: 'context_length' })).toEqual(['flooded_context 2']);
  });

  it('is not a long source file that was asked for', () => {
    expect(found([read('app.py', lines(60_000)), sh('make', lines(20_000))])).toEqual([]);
  });
});

describe('a crash', () => {
  const traceback = (file) =>
    `Traceback (most recent call last):\n  File "<string>", line 5, in <module>\n  File "${file}", line 2, in f\nKeyError: 'x'`;
  const lint = (output) => call('lint', {}, `${output}\n[lint exited with code 1]`, { is_error: true });

  it("is found in a tool's own code, and in middleware", () => {
    expect(study([lint(traceback('/ahe/tools/lint.py'))]).findings).toMatchObject([
      { kind: 'tool_crash', step: 2, quote: "KeyError: 'x'" },
    ]);
    expect(found([lint('/ahe/tools/lint.sh: line 3: FILE: unbound variable')])).toEqual(['tool_crash 2']);
    expect(found([call('query', {}, 'Error executing tool query: boom')])).toEqual(['tool_crash 2']);
    expect(study([passing], { ending: 'harness_crash', ending_detail: 'middleware/a.ts threw' }).findings).toEqual([
      { kind: 'harness_crash', step: 2, detail: 'middleware/a.ts threw' },
    ]);
  });

  it.each([
    ['import missing_module', "ModuleNotFoundError: No module named 'missing_module'"],
    ['def broken(: pass', 'SyntaxError: invalid syntax'],
  ])('is found when real Python cannot load a tool that says %s', (code, quote) => {
    const dir = mkdtempSync(path.join(tmpdir(), 'ahe-tool-'));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const file = path.join(dir, 'tools/lint.py');
    mkdirSync(path.dirname(file));
    writeFileSync(file, code);
    for (const args of [[file], ['-c', 'import runpy, sys; runpy.run_path(sys.argv[1])', file]]) {
      const { stderr } = spawnSync('python3', args, { encoding: 'utf8' });
      expect(study([lint(stderr)]).findings).toMatchObject([{ kind: 'tool_crash', quote }]);
    }
  });

  it("is not a tool's refusal, or a crash of the task's code", () => {
    const moves = [
      lint('2 problems'),
      lint(traceback('/app/a.py')),
      sh('python tools/a.py', traceback('/app/tools/a.py'), 1),
    ];
    expect(found(moves)).toEqual([]);
  });
});

describe('findings', () => {
  it('are capped, and a common kind does not crowd out a rare one', () => {
    const slow = (n) => call('Bash', { command: `make ${n}` }, '[timed out and was killed]');
    expect(found([...times(40, slow), edit(), say()])).toEqual([
      ...[2, 3, 4].map((step) => `command_timeout ${step}`),
      'unverified_finish 42',
    ]);
  });

  it.each([0, 150, 200, 1990])('hold no part of a secret that starts %i characters into a command', (offset) => {
    const { findings } = study(times(3, () => sh(`login ${'x'.repeat(offset)} ${SECRET} "a"`, '', 1)));
    expect(findings).toHaveLength(1);
    expect(JSON.stringify(findings)).not.toContain(SECRET.slice(0, 3));
  });

  it('come from commands that no shell would accept', () => {
    const commands = [`echo "${'a\\'.repeat(50_000)}`, `cat <<E\n${"'".repeat(99_999)}`, 'a'.repeat(1e6), '>'];
    const moves = [
      ...commands.map((command) => sh(command)),
      call('shell', { command: [] }),
      call('edit', { path: 7 }),
    ];
    expect(found([...moves, edit(), say()])).toEqual(['unverified_finish 8']);
  });
});

describe('a task', () => {
  async function run(...trials) {
    const trialSet = {
      damaged: [],
      trials: trials.map(([status], index) => ({
        task: 't',
        status,
        link: { harness: 'h', task: 't', n: index + 1 },
      })),
      source: {
        verifierLog: async () => 'FAIL: wrong sum',
        trajectory: async ({ n }) => {
          if (!trials[n - 1][1]) throw new InputError('trace.json is cut short');
          return traceOf(trials[n - 1][1]);
        },
      },
    };
    return firstPass(trialSet, { secrets: [], signal: new AbortController().signal });
  }
  const divergence = async (...trials) => Object.values((await run(...trials)).tasks[0].parting ?? {});
  const at = (n, step) => `trace://h/t/${n}#step=${step}`;
  const nudge = { source: 'user', message: 'Mind the time.' };

  it('diverges at a different step in each trial, past plans, looks and cosmetics', async () => {
    const build = (id) => SHELLS.Bash(`make  OUT=/tmp/tmp.${id}`, '', 0);
    const failure = [sh('ls'), build('a1b2c3d4'), edit(), say()];
    const pass = [
      sh('mkdir out'),
      call('Agent', { subagent_type: 'Explore', prompt: 'Find the build.' }),
      call('TodoWrite', { todos: [] }),
      sh('ls -la'),
      build('z9y8x7w6'),
      edit(),
      passing,
      say(),
    ];
    expect(await divergence(['fail', failure], ['pass', pass])).toEqual([at(1, 5), at(2, 8)]);
  });

  it('diverges at a look if nothing else differs, and nowhere if nothing does', async () => {
    expect(await divergence(['fail', [read('a'), edit()]], ['pass', [read('b'), edit()]])).toEqual([
      at(1, 2),
      at(2, 2),
    ]);
    const reordered = call('edit', { new_text: 'x', description: 'Mend', path: 'app.py' }, 'Edited.');
    expect(await divergence(['fail', [edit(), say('a')]], ['pass', [reordered, say('b')]])).toEqual([]);
  });

  const installed = (speed) => sh('pip install x', `Downloading x ${speed}`);
  it.each([
    ["a hook's message", [edit(), say()], [edit(), say(), nudge, passing, say()], [3, 4]],
    ['an error', [read('a'), failing, edit('a')], [passing, edit('b')], [3, 2]],
    ['what a look shows', [read('a', 'x = 1'), edit('a')], [sh('ls'), read('a', 'x = 2'), edit('b')], [2, 3]],
    ['no order of a listing', [sh('find .', 'a\nb'), edit('a')], [sh('find .', 'b\na'), edit('b')], [3, 3]],
    ['nothing that an installer prints', [installed('━╸'), edit('a')], [installed('━━'), edit('b')], [3, 3]],
  ])('diverges at %s', async (_, failure, pass, [ours, theirs]) => {
    expect(await divergence(['fail', failure], ['pass', pass])).toEqual([at(1, ours), at(2, theirs)]);
  });

  it.each([
    ['3 passed in 0.12s', '3 passed in 1m 4.5s'],
    ['-rw-r--r-- 1 root 12 Aug  8 05:26 a', '-rw-r--r-- 1 root 12 Aug 13 19:44 a'],
    ['2026-01-02T03:04:05.678Z up, pid 81', '2026-01-03T10:00:00.001Z up, pid 1204'],
    ['[main 3f2a9c1] <Row at 0x7f01ab22>', '[main b81e0d4] <Row at 0x7fe9c310>'],
    ['/tmp/pytest-of-root/pytest-0/a.txt', '/tmp/pytest-of-root/pytest-3/a.txt'],
  ])('takes %s for the same result as %s', async (ours, theirs) => {
    expect(await divergence(['fail', [sh('make', ours)]], ['pass', [sh('make', theirs)]])).toEqual([]);
  });

  it('compares the two trials that stay together longest', async () => {
    const trials = [
      ['fail', [edit('b.py')]],
      ['fail', [edit(), edit('c.py')]],
      ['pass', [edit(), passing]],
    ];
    expect(await divergence(...trials)).toEqual([at(2, 3), at(3, 3)]);
  });

  it('goes on past a damaged trace', async () => {
    const { tasks, damaged } = await run(['fail'], ['fail', [say()]]);
    expect(damaged).toEqual(['trace.json is cut short']);
    expect(tasks[0].rollouts).toMatchObject([{ steps: 0 }, { steps: 2, assertions: ['FAIL: wrong sum'] }]);
  });
});
