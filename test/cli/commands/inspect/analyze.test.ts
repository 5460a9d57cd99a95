import { relative } from 'node:path';
import { expect, it } from 'vitest';
import { Project } from '../../project.js';
import { loopScript, roleOf } from '../../scripts.js';

const conversation = (command: string) =>
  JSON.stringify([
    { role: 'user', content: 'Mend the build.' },
    ...['a', 'b', 'c', 'd'].flatMap((id) => [
      {
        role: 'assistant',
        content: null,
        tool_calls: [{ id, type: 'function', function: { name: 'bash', arguments: JSON.stringify({ command }) } }],
      },
      { role: 'tool', tool_call_id: id, content: 'make: *** [all] Error 2' },
    ]),
    { role: 'assistant', content: 'Done.' },
  ]);

it('digests a run within a budget, and pays for no task twice', async () => {
  const project = await Project.create(['needs-a', 'needs-b', 'easy-1'], {
    model: { price: { input: 100, output: 100 } },
  });
  project.script = loopScript([]);
  await project.result('eval', '--run', 'r');
  const asked = () => project.requests.splice(0).map(roleOf);
  asked();

  const free = await project.result('analyze', 'runs/r', '--no-model');
  expect(asked()).toEqual([]);
  expect(free.totals).toMatchObject({ passes: 1, failures: 2, traces: 3 });
  expect(project.read('runs/r/analysis/overview.md')).toContain('No model was asked.');

  const cut = await project.ahe('analyze', 'r', '--budget-usd', '0.001', '--concurrency', '1');
  expect([cut.code, asked()]).toEqual([3, ['debugger']]);
  expect(cut.stdout).toContain('diagnosed 1 of 2 tasks');
  expect(project.read('runs/r/analysis/detail/needs-b.md')).toContain('the budget ran out. The first pass stands.');

  const whole = await project.result('analyze', 'r');
  expect(asked()).toEqual(['debugger', 'patterns']);
  expect(whole.patterns[0]).toMatchObject({ id: 'P1', title: 'Lacks a fact', tasks: ['needs-a', 'needs-b'] });
  expect((await project.result('analyze', 'r')).patterns).toEqual(whole.patterns);
  expect(asked()).toEqual([]);
});

it('does not pay again for a task on which the model gave up', async () => {
  const project = await Project.create([]);
  project.write({ 'one.json': conversation('make') });
  project.script = () => ({ content: 'No idea.' });
  const first = await project.result('analyze', 'one.json');
  expect(first.tasks[0].shortfall).toContain('stopped without calling');
  expect(project.requests.splice(0)).toHaveLength(2);
  expect((await project.result('analyze', 'one.json')).tasks).toEqual(first.tasks);
  expect(project.requests).toEqual([]);
});

it('digests trace files with no model set up, past a damaged one, and their links open', async () => {
  const project = await Project.create([]);
  project.env = { PATH: process.env.PATH };
  project.write({
    'logs/one.json': conversation('make'),
    'logs/torn.json': conversation('make').slice(0, 300),
    'mine/overview.md': 'Mine.',
  });
  const { dir, damaged, patterns } = await project.result('analyze', 'logs', '--no-model');
  expect(damaged).toEqual([expect.stringContaining('torn.json')]);
  expect(project.read(`${relative(project.path('.'), dir)}/overview.md`)).toContain(
    '| Finding | Of 1 trial with no result |',
  );
  expect(dir).toContain(project.path('runs/analysis-logs-'));
  expect((await project.ahe('replay', patterns[0].evidence[0])).stdout).toContain('make: *** [all] Error 2');

  for (const [args, says] of [
    [['logs'], 'With --no-model'],
    [['logs/torn.json', '--no-model'], 'torn.json'],
    [['nowhere'], 'nowhere does not exist'],
    [['logs', '--no-model', '--out', 'mine'], 'already holds overview.md'],
  ]) {
    expect(await project.ahe('analyze', ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(says) });
  }
  expect(project.read('mine/overview.md')).toBe('Mine.');
});
