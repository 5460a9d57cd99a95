import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Recorder } from '../../../../src/trace/recorder.js';
import { KEY, Project, taskFiles } from '../../project.js';
import { loopScript } from '../../scripts.js';

const numbered = (lines: number) => Array.from({ length: lines }, (_, index) => `line ${index + 1}`).join('\n');

function act(recorder: Recorder, id: string, name: string, args: object, output: string, isError = false) {
  recorder.reply({ message: '', tool_calls: [{ tool_call_id: id, function_name: name, arguments: args }] });
  recorder.toolResult(id, output, { is_error: isError, duration_ms: 1 });
}

test('a link is found in the newest run that has it, and a bad one says what exists', async () => {
  const project = await Project.create([]);
  const verifier = '#!/bin/bash\necho "expected right"; echo 0 > "$AHE_LOGS/verifier/reward.txt"\n';
  project.write(taskFiles('needs-a', { 'tests/test.sh': verifier }));
  project.script = loopScript([]);
  const { problems, harness } = await project.result('eval', '--run', 'old');
  const link = problems[0].trace;
  cpSync(project.path('runs/old'), project.path('runs/new'), { recursive: true });
  cpSync(project.path('runs/old/trials'), project.path('runs/old/final'), { recursive: true });
  project.write({
    'runs/new/run.json': JSON.stringify({ ...project.json('runs/old/run.json'), created_at: new Date() }),
  });

  const { stdout } = await project.ahe('replay', link);
  expect(stdout).toContain(`${link} in runs/new\n`);
  expect(stdout).toContain('The same link is in runs/old.');
  expect(stdout).toContain('$ env; echo wrong > answer.txt');
  expect(stdout).toMatch(/Ended +finished\nResult +fail.*\n\nVerifier output\n +│ expected right/);
  expect(await project.result('replay', `(${link}#step=3).`, '--run', 'old')).toMatchObject({
    found_in: project.path('runs/old'),
    step: 3,
    result: { status: 'fail' },
  });
  expect((await project.ahe('replay', link.replace('//', '//final_'))).stdout).toContain('/needs-a/1 in runs/old\n');

  const refusals = {
    [`${link}#step=9`]: 'it has steps 1 to 4',
    [`${link}#step=x`]: 'is not a link',
    [`trace://${harness}/../1`]: 'is not a link',
    [`trace://${harness}/needs-b/1`]: 'Did you mean needs-a?',
    [`trace://${harness}/needs-a/2`]: 'these trials of needs-a: 1.',
    'trace://other/needs-a/1': `has the harnesses ${harness}`,
    'missing.json': 'missing.json does not exist',
  };
  for (const [target, message] of Object.entries(refusals))
    expect(await project.ahe('replay', target)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('a trace file reads well, and nothing in it leaks or acts on the terminal', async () => {
  const project = await Project.create([]);
  const recorder = new Recorder('coder');
  recorder.message('user', 'Fix it.\x1b]0;title\x07\x9b2J\u202e');
  recorder.intervention('guard blocked a call');
  act(recorder, 'a', 'shell', { command: ['bash', '-lc', 'make test'] }, numbered(100), true);
  const ask = { tool_call_id: 'b', function_name: 'ask', arguments: { question: 'Is it right?' } };
  recorder.reply({ message: '', tool_calls: [ask] });
  act(recorder.subAgent('reviewer', 'b'), 'c', 'shell', { command: 'git diff' }, '');
  recorder.toolResult('b', 'It is.', { is_error: false, duration_ms: 1 });
  const coloured = `${KEY.slice(0, 6)}\x1b[0m${KEY.slice(6)}`;
  act(recorder, 'd', 'edit', { command: 'view', path: '.env' }, `${coloured} ghp_${'a1'.repeat(18)}`);
  for (const id of ['e', 'f', 'g']) act(recorder, id, 'shell', { command: `echo ${id}` }, numbered(9000));
  recorder.end('step_limit', 'after 6 steps');
  project.write({ 'trace.json': JSON.stringify(recorder.trajectory()) });
  const replay = async (...args: string[]) => (await project.ahe('replay', ...args)).stdout;

  const [brief, full, outline, json, step] = [
    await replay('trace.json'),
    await replay('trace.json', '--full'),
    await replay('trace.json', '--outline'),
    await replay('trace.json', '--json'),
    await replay('trace.json#step=2'),
  ];

  expect(brief).toMatch(
    /\$ make test\n +│ line 1\n[\s\S]*… 86 more lines[\s\S]*│ line 100\n +└ error\n +! middleware: guard/,
  );
  expect(brief).toMatch(/ask {2}question: Is it right\?\n +┌ sub-agent reviewer.*\n +┆ +1 +agent\n +┆ +\$ git diff/);
  expect(brief).toContain('edit  command: view, path: .env\n      │ [redacted] [redacted]');
  expect(brief).toContain('Ended   step limit: after 6 steps');
  expect(brief).not.toContain('line 50\n');
  expect(full).toContain('│ line 5000\n');
  expect(outline).toMatch(/ 2 {2}agent {2}\$ make test {2}\[error\] {2}\[middleware\]\n +3 /);
  expect(step).toMatch(/1 {2}user {2}Fix it\.\n▶ +2 [\s\S]*line 50\n[\s\S]* 4 {2}agent.*\n +… 3 later steps/);
  expect(JSON.parse(json).trajectory.steps).toHaveLength(7);
  for (const output of [brief, full, outline, json, step]) {
    expect(output).not.toMatch(/[^\P{Cc}\n]|\u202e|ghp_/u);
    expect(output).not.toContain(KEY.slice(6));
  }

  const { child, ended } = project.start('replay', 'trace.json', '--full');
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});
