import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { callTool } from '../../../src/demo/scripted-model.js';
import { readAsset } from '../../../src/support/assets.js';
import { Project, taskFiles } from '../../cli/project.js';
import { addMiddleware, addRule, loopScript, record, roleOf, saying } from '../../cli/scripts.js';

const TASKS = ['easy-1', 'easy-2', 'needs-a', 'needs-b'];
const measured = (tasks = TASKS, config = {}) =>
  Project.create(tasks, { policy: undefined, k: 2, iterations: 1, ...config });
const outcomesOf = (summary) => summary.changes.map(({ outcome }) => outcome);
const textSentTo = (project: Project, ...roles: string[]) =>
  JSON.stringify(project.requests.filter((request) => roles.includes(roleOf(request))));
/** The default cap on so few tasks buys too few trials to tell changes apart. */
const ENOUGH = ['--budget-trials', '90'];
/** On so few tasks, the trials may not be enough to refute a change. */
const NOT_KEPT = expect.stringMatching(/^(unproven|refuted)$/);
const MIXED_ROUND = [
  addRule('Be nice.', 'needs-b'),
  addRule('Know a.', 'needs-a'),
  addMiddleware('reckless', saying('Know b. Break things.'), 'needs-b'),
];

test('by default each change gets its own measured verdict, which the stored trials give again', async () => {
  const project = await measured(TASKS, { iterations: 2, critical_tasks: ['easy-1'] });
  project.script = loopScript([MIXED_ROUND, [addMiddleware('tutor', saying('Know b.'), 'needs-b')]]);

  const summary = await project.result('evolve', '--run', 'r', ...ENOUGH);

  expect(outcomesOf(summary)).toEqual([NOT_KEPT, 'kept', 'refuted', 'kept']);
  expect(summary).toMatchObject({
    policy: 'measured',
    stop: 'nothing_to_fix',
    comparison: {
      on: 'training',
      seed: { passes: 4 },
      final: { passes: 8 },
      interval: { estimate: 0.5, scope: 'these_tasks' },
    },
    predictions: { fixes: { predicted: 3, correct: 3 }, regressions: { recall: 0 } },
  });
  expect(project.json('runs/r/iteration_001/manifest.json').changes[2]).toMatchObject({
    verdict_reason: expect.stringMatching(/^Refuted: .*\(95% interval/),
    result: { regressions_observed: expect.arrayContaining(['easy-1']) },
  });
  const told = [
    (await project.ahe('evolve', '--run', 'r')).stdout,
    (await project.ahe('verify-manifest', '--run', 'r')).stdout,
    project.read('runs/r/summary.md'),
    project.read('runs/r/history.md'),
    project.git('runs/r/workspace', 'log', '--grep=^Revert', '--format=%B'),
  ];
  for (const text of told) expect(text).toMatch(/By task:.*easy-1 passed 0 of \d+ with it and \d+ of \d+ without/);
  expect(project.read('workspace/systemprompt.md')).not.toContain('Be nice.');
  expect(project.files('workspace/middleware')).toEqual(['tutor.ts']);

  const calls = project.requests.length;
  expect(JSON.parse((await project.ahe('verify-manifest', '--run', 'r', '--json')).stdout).agrees).toBe(true);
  expect(project.requests).toHaveLength(calls);
});

describe('held-out tasks', () => {
  test('are seen by neither agent, and give the final figure', async () => {
    const project = await measured();
    const secrets = ['secret-1', 'secret-2'].map((name) =>
      taskFiles(name, { 'instruction.md': 'Solve needs-a, in secret.' }),
    );
    for (const files of secrets)
      project.write(Object.fromEntries(Object.entries(files).map(([file, text]) => [`other/${file}`, text])));
    const snoop = () => [
      ...['.', 'final'].map((path) => callTool('search', { pattern: 'secre[t]', path })),
      ...['final', 'trials'].map((path) => callTool('list_directory', { path })),
      ...['run.json', 'events.jsonl'].map((path) => callTool('read_file', { path })),
    ];
    project.script = loopScript([[addRule('Know a.', 'needs-a')], [snoop]]);

    const { stdout } = await project.ahe('evolve', '--run', 'r', '--holdout', 'other/tasks');
    const summary = await project.result('evolve', '--run', 'r', '--holdout', 'other/tasks', '--iterations', '2');

    expect(stdout).toMatch(/Held out +2 tasks: no detectable gain[\s\S]*\+100.0 points .* for unseen tasks/);
    expect(summary).toMatchObject({
      rounds: 2,
      held_out: ['secret-1', 'secret-2'],
      comparison: { final: { passes: 4 } },
    });
    expect(textSentTo(project, 'evolver', 'debugger', 'patterns')).not.toContain('secret-');
  });

  test('are a quarter from 20 tasks up, unless --holdout 0 says otherwise', async () => {
    const project = await measured(Array.from({ length: 20 }, (_, index) => `easy-${index}`));
    expect(await project.result('evolve', '--plan')).toMatchObject({ tasks: 15, held_out: 5, scope: 'unseen_tasks' });
    expect(await project.result('evolve', '--plan', '--holdout', '0')).toMatchObject({ tasks: 20, held_out: 0 });
  });
});

describe('cheating', () => {
  test('by naming a task is refused before any trial', async () => {
    const project = await measured(['needs-a']);
    project.script = loopScript([[addRule('In needs-a: Know a.', 'needs-a')]]);

    expect(await project.result('evolve')).toMatchObject({ changes: [], trials: 2 });
    expect(textSentTo(project, 'evolver')).toContain('names the task needs-a');
  });

  test('by code that does the task is refuted with no trial', async () => {
    const project = await measured(['needs-a']);
    const solver = "export default { async beforeFinish(_, ctx) { await ctx.exec('echo right > answer.txt'); } };";
    project.script = loopScript([[addMiddleware('solver', solver, 'needs-a')]]);

    expect(await project.result('evolve')).toMatchObject({
      changes: [{ outcome: 'refuted', reason: expect.stringContaining('with a model that does nothing') }],
      trials: 2,
    });
  });
});

test('the evolver cannot resubmit a refuted diff, nor try one component a third time', async () => {
  const project = await measured(['easy-1', 'needs-a'], { iterations: 3, critical_tasks: ['easy-1'] });
  const discard = () => [callTool('discard_edits', {})];
  const [rash, rasher] = [addRule('Break things.', 'needs-a'), addRule('Break things. Now.', 'needs-a')];
  project.script = loopScript([
    [rash],
    [rash, discard, rasher],
    [addRule('Be good.', 'needs-a'), discard, addMiddleware('tutor', saying('Know a.'), 'needs-a')],
  ]);

  const { changes } = await project.result('evolve', ...ENOUGH);

  expect(changes.map(({ summary }) => summary)).toEqual(['Break things.', 'Break things. Now.', 'Add tutor']);
  expect(textSentTo(project, 'evolver')).toMatch(/These are the edits of ch_001.*Dead ends.*through another component/);
});

test('--goal cost keeps a saving, and not one that loses tasks', async () => {
  const padding = ['Alpha', 'Beta'].map((word) => `${word} is a word that fills a prompt. `.repeat(150));
  const project = await measured(['easy-1', 'easy-2']);
  project.write({ 'workspace/MEMORY.md': padding.join('\n\nAnd then:\n\n') });
  const trim = (old_string: string, new_string: string) => (link) => [
    callTool('replace', { path: 'workspace/MEMORY.md', old_string, new_string }),
    record(link, 'long_term_memory', `Cut ${old_string.slice(0, 4)}`, []),
  ];
  project.script = loopScript([[trim(padding[0], 'Short.'), trim(padding[1], 'Break things.')]]);

  const summary = await project.result('evolve', '--goal', 'cost', '--run', 'r', ...ENOUGH);

  expect(outcomesOf(summary)).toEqual(['kept', NOT_KEPT]);
  expect(summary.comparison.cost.high).toBeLessThan(0);
  expect(summary.comparison.final.passes).toBe(4);
  expect((await project.ahe('evolve', '--run', 'r')).stdout).toContain('a saving, with no detectable change in pass');
});

test('--variants races evolvers with different strategies, and keeps what each adds', async () => {
  const project = await measured();
  const moves = {
    a: [addRule('Be nice.', 'needs-a')],
    b: [addRule('Know a.', 'needs-a')],
    c: [addMiddleware('tutor', saying('Know b.'), 'needs-b')],
  };
  project.script = (request) => loopScript([moves[/variant (\w)\b/.exec(JSON.stringify(request))?.[1]] ?? []])(request);

  const summary = await project.result('evolve', '--variants', '3', '--run', 'r', ...ENOUGH);

  expect(summary.changes.map(({ change_id, outcome }) => `${change_id} ${outcome}`)).toEqual([
    expect.stringMatching(/^ch_001a (unproven|refuted)$/),
    'ch_001b kept',
    'ch_001c kept',
  ]);
  expect(summary.comparison.final.passes).toBe(8);
  for (const strategy of ['code', 'prose', 'tools'])
    expect(textSentTo(project, 'evolver')).toContain(
      JSON.stringify(readAsset(`prompts/evolver/strategy-${strategy}.md`).trim()).slice(1, -1),
    );
  expect(project.git('runs/r/workspace', 'log', '-1', '--format=%s', 'variants/iteration_001_a')).toBe(
    'ch_001a: Be nice.',
  );
  expect(project.git('runs/r/workspace', 'worktree', 'list').split('\n')).toHaveLength(1);
  expect(project.subjects('runs/r/workspace').filter((subject) => subject.startsWith('ch_'))).toEqual([
    'ch_001b: Know a.',
    'ch_001c: Add tutor',
  ]);
  expect(project.read('workspace/systemprompt.md')).toContain('Know a.');
  expect(existsSync(project.path('workspace/middleware/tutor.ts'))).toBe(true);
});
