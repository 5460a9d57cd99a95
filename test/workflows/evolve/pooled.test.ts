import { rmSync } from 'node:fs';
// Changes that stay open across rounds. No test counts on how many trials a verdict takes.

import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { callTool, textsOf } from '../../../src/demo/scripted-model.js';
import { Project, taskFiles } from '../../cli/project.js';
import { addMiddleware, addRule, loopScript, type Move, record, roleOf, saying } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';

const several = (name: string, length: number) => Array.from({ length }, (_, index) => `${name}-${index + 1}`);
/** With this many rounds to pay for, an early one gets too few trials to prove or refute anything. */
const LONG_RUN = { iterations: 30, keep: 'proven' };

async function pooled(tasks: string[], rounds: Move[][], config = {}) {
  const project = await Project.create(tasks, { policy: undefined, iterations: 1, ...config });
  project.script = loopScript(rounds);
  project.git('workspace', 'init', '-b', 'main');
  project.git('workspace', 'config', 'user.name', 'test');
  project.git('workspace', 'config', 'user.email', 'test@localhost');
  project.git('workspace', 'add', '.');
  project.git('workspace', 'commit', '-m', 'Seed');
  return project;
}

const evolve = (project: Project, trials: number, ...flags: string[]) =>
  project.result('evolve', '--run', 'r', '--budget-trials', `${trials}`, ...flags);
const verification = async (project: Project) =>
  JSON.parse((await project.ahe('verify-manifest', '--run', 'r', '--json')).stdout);
const adoptedManifests = (project: Project) =>
  project.files('workspace/manifests').map((file) => project.json(`workspace/manifests/${file}`));
const evolverPrompts = (project: Project) => [
  ...new Set(project.requests.flatMap((request) => (roleOf(request) === 'evolver' ? textsOf(request, 'user')[0] : []))),
];

const teachTutor: Move = (link) => [
  callTool('replace', {
    path: 'workspace/middleware/tutor.ts',
    old_string: 'Be nice.',
    new_string: 'Be nice. Know a.',
  }),
  record(link, 'middleware', 'Teach a', ['needs-a-1']),
];

const wordy: Move = (link) => [
  callTool('write_file', {
    path: 'workspace/MEMORY.md',
    content: `Know a.\n\n${'These words only make the prompt longer. '.repeat(90)}\n`,
  }),
  record(link, 'long_term_memory', 'Say much', ['needs-a-1']),
];

function storedEvidence(project: Project, id: string) {
  return project
    .json('runs/r/run.json')
    .rounds.flatMap(({ iteration, evidence = [] }) =>
      evidence.filter(({ change_id }) => change_id === id).map((each) => ({ round: iteration, ...each })),
    );
}

test('an open change is built on, held back from adoption, and kept when later rounds make no change', async () => {
  const tasks = [...several('needs-a', 7), 'needs-z'];
  const rounds = [[addMiddleware('tutor', saying('Be nice.'), 'needs-z')], [teachTutor]];
  const project = await pooled(tasks, rounds, LONG_RUN);
  const { script } = project;
  const adoptNow = async () => ({
    manifest: project.json('runs/r/iteration_001/manifest.json'),
    text: await project.ahe('adopt', 'r'),
    onBranch: await project.result('adopt', 'r', '--branch', 'ahe'),
    history: project.git('workspace', 'log', '--all', '--format=%s'),
    edits: project.git('workspace', 'status', '--short'),
  });
  let midRun: ReturnType<typeof adoptNow> | undefined;
  project.script = async (request) => {
    if (evolverPrompts(project).length === 2) midRun ??= adoptNow();
    await midRun;
    return script(request);
  };

  const summary = await evolve(project, 75);

  expect(await midRun).toMatchObject({
    manifest: { changes: [{ verdict: 'partial', outcome: 'open', judged_in: 1 }] },
    text: {
      code: 0,
      stdout: expect.stringMatching(/nothing new[\s\S]*Still being measured.*ch_001.*ahe evolve --run r/),
    },
    onBranch: { status: 'nothing_new', changes: [], open: ['ch_001'] },
    history: 'Seed',
    edits: '',
  });
  expect(evolverPrompts(project)[1]).toMatch(
    /## Open changes[\s\S]*- ch_001 \(middleware\).*: open;.*chance of helping/,
  );

  const revised = { verdict: 'keep', outcome: 'kept', confidence: 'proven' };
  const [first] = project.json('runs/r/iteration_001/manifest.json').changes;
  expect(summary).toMatchObject({ stop: 'no_changes', changes: [revised, revised], adoption: { status: 'adopted' } });
  for (const change of [first, summary.changes[0], adoptedManifests(project)[0].changes[0]]) {
    expect(change).toMatchObject(revised);
    expect(change.earlier_verdicts[0]).toMatchObject({ verdict: 'partial', outcome: 'open' });
  }
  expect(first.judged_in).toBe(summary.rounds);
  const evidence = storedEvidence(project, 'ch_001');
  const trials = evidence.map(({ effect }) => effect.trials_with.passes + effect.trials_with.failures);
  expect(trials.at(-1)).toBeGreaterThan(trials[0]);
  expect(evidence.map(({ round }) => round)).toEqual([1, 2, summary.rounds]);
  expect([evidence[0].outcome, evidence.at(-1).effect]).toEqual(['open', first.effect]);
  const history = project.git('runs/r/workspace', 'log', '--reverse', '--patch', '--', 'manifests/*_001.json');
  expect(history).toMatch(/^\+ {6}"outcome": "open"[\s\S]*^\+ {6}"outcome": "kept"/m);
  expect(await verification(project)).toMatchObject({ agrees: true, refuted: false });

  expect(project.read('workspace/middleware/tutor.ts')).toContain('Be nice. Know a.');
  expect(project.git('workspace', 'log', '--grep=^ch_001', '--format=%B')).toContain('Confidence: proven');
  for (const task of tasks)
    expect(project.json(`runs/r/trials/${summary.final.harness}/${task}/1/result.json`).status, task).not.toBe('error');
});

test.runIf(IS_THOROUGH)(
  'a change that edits an open one goes when that is refuted, and is not refuted itself',
  async () => {
    const reckless = addMiddleware('tutor', saying('Be nice. Break things.'), 'needs-a-2');
    const tasks = [...several('easy', 3), ...several('needs-a', 2)];
    const project = await pooled(tasks, [[reckless], [teachTutor]], { ...LONG_RUN, critical_tasks: ['easy-1'] });

    const summary = await evolve(project, 60);

    expect(summary.changes).toMatchObject([
      { outcome: 'refuted', earlier_verdicts: [{ outcome: 'open' }] },
      { verdict: 'revert', outcome: 'unproven' },
    ]);
    expect(summary.final.harness).toBe(summary.seed.harness);
    for (const workspace of ['workspace', 'runs/r/workspace'])
      expect(existsSync(project.path(`${workspace}/middleware/tutor.ts`)), workspace).toBe(false);
    expect(project.subjects('runs/r/workspace')).toContain('Revert "ch_001: Add tutor"');
    expect((await verification(project)).agrees).toBe(true);
  },
);

test('a skill that is never read is not kept, the Evolve Agent is told why, and may try it again', async () => {
  const content = '---\nname: facts\ndescription: Facts about a.\n---\n\nKnow a.\n';
  const addSkill: Move = (link) => [
    callTool('write_file', { path: 'workspace/skills/facts/SKILL.md', content }),
    callTool('replace', {
      path: 'workspace/code_agent.yaml',
      old_string: '\ntools:',
      new_string: '\nskills: [skills/facts]\ntools:',
    }),
    record(link, 'skills', 'Add facts', ['needs-a']),
  ];
  const project = await pooled(['needs-a'], [[addSkill], [addSkill]], { iterations: 2 });

  const { changes } = await evolve(project, 80);

  const silent = { verdict: 'revert', outcome: 'unproven', fired: { trials: 0 } };
  expect(changes).toMatchObject([{ ...silent, reason: expect.stringContaining('never fired') }, silent]);
  expect(storedEvidence(project, 'ch_001')).toMatchObject([
    { has_trigger: true, fired_by_task: [{ task: 'needs-a', ...changes[0].fired }] },
  ]);
  expect(evolverPrompts(project)[1]).toMatch(/ch_001[\s\S]*never fired in \d+ trials, so its trigger failed/);
  expect(existsSync(project.path('workspace/skills/facts'))).toBe(false);
});

test('--keep proven keeps a change that fixes tasks which it did not name, and not one that fixes only its own', async () => {
  const round = [addRule('Know a.', 'needs-a-1'), addRule('Know b.', 'needs-b')];
  const project = await pooled([...several('needs-a', 7), 'needs-b'], [round]);

  const { changes } = await evolve(project, 70, '--keep', 'proven');

  expect(changes).toMatchObject([{ outcome: 'kept', confidence: 'proven' }, { outcome: 'unproven' }]);
  expect(project.json('runs/r/run.json').rounds[0].judgings).toMatchObject([{ keep: 'proven' }]);
  expect(project.read('workspace/systemprompt.md')).not.toContain('Know b.');
});

test.each([
  ['reverted', {}, { verdict: 'revert', reason: expect.stringContaining('repay what it costs') }],
  ['kept at a higher rate', { cost_percent_per_point: 500 }, { verdict: 'keep' }],
])('a change that triples the tokens for 10 points is %s', async (_, config, expected) => {
  const project = await pooled([], [[wordy]], config);
  const verifier = 'if grep -qx right answer.txt; then echo 0.6; else echo 0.5; fi > "$AHE_LOGS/verifier/reward.txt"';
  for (const task of several('needs-a', 3))
    project.write(taskFiles(task, { 'tests/test.sh': `#!/bin/bash\n${verifier}\n` }));

  const [change] = (await evolve(project, 30)).changes;

  expect(change).toMatchObject(expected);
  expect(change.effect.cost.estimate).toBeGreaterThan(1.5);
});

test('a budget in dollars still covers the run of a dear change on every task, and the final comparison', async () => {
  const project = await pooled(several('needs-a', 6), [[wordy]], { model: { price: { input: 100, output: 100 } } });

  const summary = await project.result('evolve', '--budget-usd', '10');

  expect(summary).toMatchObject({ changes: [{ outcome: 'kept' }], comparison: { conclusion: 'gain' } });
});

test.each([
  ['beside a new change', [[addRule('Know b.', 'needs-b')]]],
  ...(IS_THOROUGH ? [['though no new change is made', []]] : []),
])('a change that the budget cut short goes back on trial when the adopted run is extended, %s', async (_, later) => {
  const rounds = [[addRule('Know a.', 'needs-a-1')], ...later];
  const project = await pooled([...several('needs-a', 2), 'needs-b'], rounds, { iterations: 2 });

  const first = await evolve(project, 13, '--keep', 'proven');
  const [before] = adoptedManifests(project);
  const { stdout } = await project.ahe('evolve', '--run', 'r');
  const adopted = project.git('workspace', 'rev-parse', 'HEAD');
  const second = await evolve(project, 40, '--keep', 'likely');

  expect(stdout).toMatch(/More trials may settle ch_001: .*--run r and a higher budget\./);
  expect(first).toMatchObject({ stop: 'budget', adoption: { status: 'adopted', changes: [] } });
  expect(before.changes).toMatchObject([{ outcome: 'unproven', is_cut_short: true }]);
  expect(second.adoption).toMatchObject({ status: 'adopted', changes: expect.arrayContaining(['ch_001']) });
  const [after, ...others] = adoptedManifests(project);
  expect([after.verification.status, after.changes[0].outcome, others.length]).toEqual([
    'verified',
    'kept',
    later.length,
  ]);
  expect(after.changes[0].earlier_verdicts.map(({ outcome }) => outcome)).toContain('unproven');
  const evidence = storedEvidence(project, 'ch_001');
  expect(evidence.map(({ round, outcome }) => `${round} ${outcome}`)).toEqual(['1 unproven', '2 kept']);
  expect(evidence.at(-1).has_trigger).toBe(false);
  expect(after.changes[0].is_cut_short ?? after.changes[0].reverted_at).toBeUndefined();
  expect(project.read('workspace/systemprompt.md')).toContain('Know a.');
  expect(project.git('workspace', 'status', '--short')).toBe('');
  expect((await project.result('adopt', 'r')).status).toBe('nothing_new');
  project.git('workspace', 'reset', '--hard', adopted);
  const onBranch = () => project.result('adopt', 'r', '--branch', 'ahe');
  expect([(await onBranch()).changes, (await onBranch()).changes]).toEqual([second.adoption.changes, []]);
  expect((await verification(project)).agrees).toBe(true);
});

test('verify-manifest --measure --apply leaves an unproven edit in place, and reverts a harmful one', async () => {
  const project = await pooled(['easy-1', 'easy-2', 'needs-a'], []);
  const evidence = ['--failure-evidence', 'It fails.', '--root-cause', 'A gap.', '--targeted-fix', 'Fill it.'];
  const measure = async (rule: string, trials: number) => {
    project.write({ 'workspace/systemprompt.md': `${project.read('workspace/systemprompt.md')}\n${rule}\n` });
    await project.result('manifest', 'new', '--summary', rule, ...evidence, '--expected-fixes', 'needs-a');
    project.git('workspace', 'add', '.');
    project.git('workspace', 'commit', '-m', rule);
    return project.ahe('verify-manifest', '--measure', '--apply', '--budget-trials', `${trials}`);
  };

  const idle = await measure('Be nice.', 9);
  expect(idle, idle.stderr).toMatchObject({ code: 0, stdout: expect.stringContaining('unproven') });
  expect(adoptedManifests(project)[0].changes).toMatchObject([{ verdict: 'partial', outcome: 'unproven' }]);
  expect((await project.ahe('verify-manifest', '--measure')).stdout).toContain('To measure one again, name it');

  const harmful = await measure('Break things.', 40);
  expect(harmful, harmful.stderr).toMatchObject({ code: 1, stdout: expect.stringContaining('Refuted') });
  expect(project.read('workspace/systemprompt.md')).toContain('Be nice.');
  expect(project.read('workspace/systemprompt.md')).not.toContain('Break things.');
});

test('verify-manifest --measure does not pass where it has no project to measure in', async () => {
  const project = await Project.create([]);
  for (const place of ['ahe.yaml', 'workspace']) rmSync(project.path(place), { recursive: true });
  project.write({ 'CLAUDE.md': 'Be brief.\n' });
  expect(await project.ahe('verify-manifest', '--measure')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Run `ahe init` first'),
  });
});
