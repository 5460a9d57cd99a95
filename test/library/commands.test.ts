import { cpSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as ahe from '../../src/library/index.js';
import { foldManifests } from '../../src/workflows/manifest/fold.js';
import { Project, taskFiles } from '../cli/project.js';
import { loopScript } from '../cli/scripts.js';
import { append, change, MANIFEST, manifest, RULES, results } from '../manifests/fixtures.js';
import { hasBackend } from '../support/engines.js';
import { IS_THOROUGH } from '../support/faults.js';
import { addScale, NODE_PROJECT, repositoryWith } from '../workflows/mine/repository.js';
import { inProject } from './fixtures.js';

const VERIFIED = { verification: { status: 'verified' } };

/** The branch `docs` has the seed. The tests' own folder has a `docs/`, which must not be taken for it. */
async function editedProject(): Promise<Project> {
  const project = await Project.create(['needs-a']);
  project.script = loopScript([]);
  cpSync(project.path('workspace'), project.path('seed'), { recursive: true });
  project.git('.', 'init', '-q', '--initial-branch=docs');
  project.git('.', 'add', 'workspace');
  project.git('.', 'commit', '-qm', 'Seed');
  append(project, RULES, 'Know a.');
  return project;
}

test('eval resumes after an abort, and it and analyze return what their commands print', async () => {
  const project = await editedProject();
  const options = { ...inProject(project, { k: 2, concurrency: 1 }), run: 'r' };
  const stop = new AbortController();
  const reason = new Error('Enough.');
  const onEvent = ({ type }) => type === 'trial_finished' && stop.abort(reason);

  await expect(ahe.eval({ ...options, onEvent, signal: stop.signal })).rejects.toBe(reason);
  const summary = await ahe.evaluate(options);

  expect(summary.passed).toEqual(['needs-a']);
  expect(project.requests).toHaveLength(4);
  const printed = await project.result('eval', '-k', '2', '--run', 'r');
  expect(summary).toStrictEqual({ ...printed, timestamp: summary.timestamp });
  const analysis = await ahe.analyze({ dir: project.dir, path: 'runs/r', out: 'digests', model: false });
  expect(analysis.dir).toBe(project.path('digests'));
  expect(analysis).toStrictEqual(await project.result('analyze', 'runs/r', '--out', 'digests', '--no-model'));
});

test('compare finds folders and refs from dir', async () => {
  const project = await editedProject();
  const options = inProject(project);

  expect(await ahe.compare({ ...options, a: 'docs', b: 'seed' })).toEqual({
    a: 'docs',
    b: 'seed',
    conclusion: 'identical',
  });
  expect(await ahe.compare({ ...options, a: 'docs', b: '.', plan: true })).toMatchObject({ rollouts: { a: 1, b: 1 } });
  await expect(ahe.compare({ ...options, a: 'src', b: '.' })).rejects.toThrow('src is neither a folder nor a git ref');
  const short = inProject(project, { budget: { trials: 1 } });
  await expect(ahe.compare({ ...short, a: 'seed', b: 'workspace' })).rejects.toBeInstanceOf(ahe.BudgetSpent);
  expect(project.requests).toEqual([]);
});

test('transfer finds its datasets from dir, and names them as the command does', async () => {
  const project = await editedProject();
  project.write(taskFiles('other/easy-1'));

  const report = await ahe.transfer({
    ...inProject(project),
    seed: 'docs',
    models: ['small'],
    datasets: ['tasks/other'],
  });

  expect(report).toMatchObject({
    harness: 'workspace',
    results: [{ model: 'small', dataset: 'tasks/other', tasks: 1 }],
  });
});

test.runIf(IS_THOROUGH)('ablate takes a seed from dir', async () => {
  const project = await editedProject();

  const report = await ahe.ablate({ ...inProject(project, { dataset: 'tasks' }), seed: 'seed' });

  expect(report).toMatchObject({ whole: { conclusion: 'better' }, components: [{ component: 'system_rules' }] });
});

test('prune plans, measures within its budget, and pays for nothing twice', async () => {
  const project = await editedProject();
  const options = { ...inProject(project, { budget: { trials: 12 } }), run: 'p', skipCheck: true };
  const rules = project.read(RULES);

  expect(await ahe.prune({ ...options, plan: true })).toMatchObject({ budget: { trials: 12 } });
  expect(project.requests).toEqual([]);
  if (!IS_THOROUGH) return;
  const report = await ahe.prune(options);
  const paid = project.requests.length;

  expect(report).toMatchObject({ dir: project.path('runs/p'), outcome: 'measured', budget: { trials: 12 } });
  expect(report.parts.map(({ text }) => text).join()).toContain('Know a.');
  expect(await ahe.verifyRun(report.dir)).toMatchObject({ run: 'p', agrees: true });
  expect((await ahe.prune(options)).parts).toEqual(report.parts);
  expect([project.requests.length, project.read(RULES)]).toEqual([paid, rules]);
});

test.runIf(IS_THOROUGH && hasBackend('bubblewrap'))('mine works in the repository of dir', async () => {
  const project = await repositoryWith(NODE_PROJECT);
  const commit = addScale(project, 'triple', 3);
  const config = { sandbox: 'bubblewrap' } as const;

  const report = await ahe.mine({ dir: project.dir, config, out: 'mined', count: 1, model: false });

  expect(report).toMatchObject({ dir: project.path('mined'), added: 1, tasks: [{ commit, origin: 'real' }] });
});

test('a folded manifest is read and verified by its name', async () => {
  const project = await Project.create([]);
  const [workspace, text] = [project.path('workspace'), manifest([change('a', ['good'])], VERIFIED)];
  project.write({ [MANIFEST]: text, 'r.json': results(['good'], []) });
  await foldManifests({ workspace });

  expect(await ahe.showManifest({ workspace, name: 'manifests/m.json' })).toBe(text);
  const report = await ahe.verifyManifests({ workspace, manifests: ['m.json'], results: project.path('r.json') });
  expect(report.manifests).toMatchObject([{ file: project.path(MANIFEST), verdict: 'keep' }]);
});

const functions = { ...ahe };

test.each([
  ['compare', undefined, 'compare(): a is missing'],
  ['compare', { a: 'x', b: 7 }, 'b must be string, not 7'],
  ['analyze', {}, 'analyze(): path is missing'],
  ['analyze', { path: 'docs' }, 'docs does not exist'],
  ['evaluate', null, 'must be object'],
  ['evaluate', { budgetUsd: 5 }, 'unknown key budgetUsd'],
  ['evaluate', { budget: { usd: 5 } }, 'Pass it as { config: { budget } }'],
  ['evolve', { config: { policy: { name: 'mine' } } }, 'evolve({ policy })'],
  ['evolve', { policy: null }, 'policy: the top level must be object'],
  ['verifyManifests', {}, 'verifyManifests(): workspace is missing'],
  ['draftManifest', undefined, 'draftManifest(): workspace is missing'],
  ['evaluate', { config: { k: '2' } }, 'config: k must be integer'],
  ['evaluate', { config: { extends: 'base.yaml' } }, 'only a file can use extends'],
  ['evaluate', { config: { permissions: { deny: ['Bash()'] } } }, 'has an empty pattern'],
  ['evaluate', { onEvent: 'log' }, 'onEvent must be a function'],
  ['evaluate', { signal: new AbortController() }, 'signal must be an AbortSignal'],
  ['ablate', { dir: '/nonexistent/project' }, 'is not a folder'],
  ['ablate', { seed: 'workspace' }, 'workspace has the same components as workspace'],
  ['transfer', { models: 'small' }, 'models must be array'],
  ['prune', { apply: 'yes' }, 'apply must be boolean'],
  ['mine', { count: 0 }, 'count must be >= 1'],
  ['mine', { model: false }, 'git repository'],
  ['evolve', { skipcheck: true }, 'Did you mean skipCheck?'],
  ['init', { agent: 'other' }, 'agent must be one of'],
  ['init', { dir: '/dev/null/project' }, 'Cannot use /dev/null/project'],
])('%s(%j) is refused', async (name, options, message) => {
  const project = await Project.create([]);

  const error = await functions[name](options && { dir: project.dir, ...options }).catch((thrown) => thrown);

  expect(error).toBeInstanceOf(ahe.InputError);
  expect(error.message).toContain(message);
  expect(existsSync(project.path('runs'))).toBe(false);
});
