import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { readEvaluationResults } from '../../src/manifests/results.js';
import { Project } from '../cli/project.js';
import { addRule, loopScript } from '../cli/scripts.js';
import { change, contents, MANIFEST, manifest, results } from './fixtures.js';

const OTHERS = ['o1', 'o2', 'o3', 'o4', 'o5'];
const WITH_BASELINE = ['-r', 'r.json', '--baseline', 'b.json'];

async function verify(files: Record<string, string>, args = ['-r', 'r.json']) {
  const project = await Project.create([]);
  project.write(files);
  const before = contents(project);
  const ended = await project.ahe('verify-manifest', ...args);
  return { project, ...ended, isUntouched: JSON.stringify(contents(project)) === JSON.stringify(before) };
}

test('one predicted fix with five other tasks newly failing is refuted, but not called reverted', async () => {
  const files = {
    [MANIFEST]: manifest([change('c', ['a'])]),
    'b.json': results(OTHERS, ['a']),
    'r.json': results(['a'], OTHERS),
  };
  const { project, code, stdout } = await verify(files, WITH_BASELINE);

  expect(code).toBe(1);
  expect(stdout).toMatch(/c {2}revert[\s\S]*5 tasks that no change named regressed[\s\S]*--apply/);
  expect(project.json(MANIFEST).verification).toMatchObject({
    status: 'pending',
    verdict: 'revert',
    result: { regressions_observed: OTHERS },
  });
});

test('a declared risk that did not happen costs nothing', async () => {
  const { project, code, stdout } = await verify({
    [MANIFEST]: manifest([change('c', ['a'], { risks: ['b'] })]),
    'r.json': results(['a', 'b'], []),
  });

  expect(code).toBe(0);
  expect(project.json(MANIFEST).verification).toMatchObject({
    status: 'verified',
    verdict: 'keep',
    result: { false_predictions: [] },
  });
  expect(stdout).toContain('other regressions could not be checked');
  expect((await project.ahe('verify-manifest', '-r', 'r.json')).stdout).toContain('holds no pending manifest');
});

test('of two changes, each gets its own verdict', async () => {
  const { project, code } = await verify({
    [MANIFEST]: manifest([change('c1', ['a']), change('c2', ['b'])]),
    'r.json': results(['a'], ['b']),
  });

  expect(code).toBe(1);
  expect(project.json(MANIFEST)).toMatchObject({
    changes: [{ verdict: 'keep' }, { verdict: 'revert' }],
    verification: { status: 'partial' },
  });
});

test.each([
  ['a failing at-risk task is a regression', {}, 'revert'],
  ['new_failures says what regressed', { summary: { new_failures: [] } }, 'keep'],
])('with no baseline, %s', async (_, more, verdict) => {
  const { project } = await verify({
    [MANIFEST]: manifest([change('c', ['a'], { risks: ['b'] })]),
    'r.json': results(['a'], ['b'], more),
  });
  expect(project.json(MANIFEST).verification.verdict).toBe(verdict);
});

const errored = { tasks: { a: { passes: 0, failures: 0, errors: 2 } } };
test.each([
  ['the results file is missing', {}, /r\.json: it does not exist/],
  ['a task has both passed and failed', { 'r.json': results(['a'], ['a']) }, /lists a as both passed and failed/],
  [
    'a predicted task has no result',
    { 'r.json': results(['b'], []) },
    /no result for a, which c of .*m\.json predicts/,
  ],
  ['the results are not JSON', { 'r.json': '{\n  "passed": [a]}' }, /r\.json:2:14: not valid JSON/],
  ['the results have no lists', { 'r.json': '{"passed": 3}' }, /failed is missing/],
  ['errors left the prediction unscored', { 'r.json': results([], ['a'], errored) }, /cannot be judged/],
  [
    'another manifest is not JSON',
    { 'r.json': results(['a'], []), 'workspace/manifests/z.json': '{\n"a": 1,\n}' },
    /z\.json:3:1: .*line 3, column 1/,
  ],
  [
    'another manifest is nested too deep',
    { 'r.json': results(['a'], []), 'workspace/manifests/z.json': '['.repeat(1e6) },
    /more than 64 deep/,
  ],
  ['the results are too large', { 'r.json': ' '.repeat(9 * 2 ** 20) }, /larger than 8 MB/],
  [
    'a change names a file outside',
    { 'r.json': results(['a'], []), [MANIFEST]: manifest([change('c', ['a'], { file_path: '../ahe.yaml' })]) },
    /outside the harness/,
  ],
])('exits 2 with nothing touched when %s', async (_, files, message) => {
  const { code, stderr, isUntouched } = await verify({ [MANIFEST]: manifest([change('c', ['a'])]), ...files });
  expect({ code, stderr, isUntouched }).toEqual({ code: 2, stderr: expect.stringMatching(message), isUntouched: true });
});

test("the research loop's dialect verifies, and stays in that dialect", async () => {
  const entry = {
    id: 'chg-1',
    type: 'new',
    description: 'A hook',
    files: ['middleware/x.py'],
    failure_pattern: 'Stops early',
  };
  const written = {
    ...entry,
    predicted_fixes: ['a'],
    risk_tasks: [],
    constraint_level: 'middleware',
    why_this_component: 'It must',
  };
  const files = {
    'change_manifest.json': JSON.stringify({ iteration: 3, changes: [written] }),
    'r.json': results(['a'], []),
  };
  const { project, code } = await verify(files, ['-m', 'change_manifest.json', '-r', 'r.json']);

  expect(code).toBe(0);
  const stored = project.json('change_manifest.json');
  expect(stored).toMatchObject({ changes: [{ ...written, verdict: 'keep' }], verification: { status: 'verified' } });
  expect([stored.manifest_version, stored.changes[0].change_id]).toEqual([undefined, undefined]);
});

test('a BOM, CRLF, Chinese, numeric ids, nulls and spaces change nothing, and extra keys survive', async () => {
  const verification = { status: 'pending', scheduled_at: 'iteration_8_eval', verdict: null, result: null, ticket: 7 };
  const text = manifest([change('c', [42, '任务'], { summary: '分页', mine: [1] })], { verification, id: 1 }).replace(
    '"id": 1',
    '"id": 12345678901234567890',
  );
  const file = 'my agent/manifests/改动 1.json';
  const saved = (json: string) => `\ufeff${json.replaceAll('\n', '\r\n')}`;
  const { project, code } = await verify({ [file]: saved(text), 'r 1.json': saved(results(['42', '任务'], [7])) }, [
    file,
    '-r',
    'r 1.json',
  ]);

  expect(code).toBe(0);
  expect(project.read(file)).toContain('"id": 12345678901234567890\r\n');
  expect(project.read(file)[0]).toBe('\ufeff');
  expect(JSON.parse(project.read(file).slice(1))).toMatchObject({
    changes: [{ summary: '分页', mine: [1], predicted_impact: { expected_fixes: [42, '任务'] } }],
    verification: { verdict: 'keep', scheduled_at: 'iteration_8_eval', ticket: 7 },
  });
});

test('--dry-run writes nothing, and no key is needed to read the config', async () => {
  const files = {
    [MANIFEST]: manifest([change('c', ['a'])]),
    'r.json': results([], ['a']),
    'ahe.yaml': 'model: { api_key: "${UNSET}" }',
  };
  expect(await verify(files, ['-r', 'r.json', '--dry-run'])).toMatchObject({ code: 1, isUntouched: true });
});

test('a Harbor job gives results, in which an outage is no failure', async () => {
  const trial = (task_name: string, reward?: number, exception_type?: string) =>
    JSON.stringify({
      task_name,
      verifier_result: reward === undefined ? null : { rewards: { reward } },
      exception_info: exception_type ? { exception_type } : null,
    });
  const { project } = await verify(
    {
      [MANIFEST]: manifest([change('c', ['a', 'b', 'c'])]),
      'job/a__1/result.json': trial('a', 1, 'AgentTimeoutError'),
      'job/a__2/result.json': trial('a', 0, 'ApiRateLimitError'),
      'job/b__1/result.json': trial('b', 1),
      'job/b__2/result.json': trial('b', 0.5),
      'job/c__1/result.json': trial('c', undefined, 'AgentTimeoutError'),
    },
    ['-r', 'job'],
  );

  expect(project.json(MANIFEST).verification.result).toMatchObject({
    expected_fixes_verified: ['a'],
    false_predictions: ['b', 'c'],
  });
});

test.skipIf(!process.env.AHE_SAMPLES)('a real Harbor job is read', async () => {
  const { scores, notes } = await readEvaluationResults(path.join(process.env.AHE_SAMPLES, 'harbor-job'));

  expect([...scores].map(([task, { passes }]) => [task, passes])).toEqual([
    ['t01', 1],
    ['t02', 1],
  ]);
  expect(notes).toEqual([expect.stringContaining("2 of the job's 20 trials")]);
});

test('two eval runs serve as baseline and results', async () => {
  const project = await Project.create(['easy-1', 'needs-a']);
  project.script = loopScript([]);
  await project.result('eval', '--run', 'before');
  project.write({ 'workspace/MEMORY.md': 'Know a. Break things.', [MANIFEST]: manifest([change('c', ['needs-a'])]) });
  await project.result('eval', '--run', 'after');

  const report = await project.result('verify-manifest', '-r', 'runs/after', '--baseline', 'runs/before');

  expect(report.manifests[0].changes).toMatchObject([
    { verdict: 'partial', result: { regressions_observed: ['easy-1'] } },
  ]);
});

test("a run's verdicts are worked out again from its trials, not read back", async () => {
  const project = await Project.create(['needs-a'], { iterations: 1 });
  project.script = loopScript([[addRule('Know a.', 'needs-a')]]);
  const { final } = await project.result('evolve', '--run', 'r');
  expect(await project.result('verify-manifest')).toMatchObject({
    run: 'r',
    agrees: true,
    manifests: [{ verdict: 'keep' }],
  });

  const trial = `runs/r/trials/${final.harness}/needs-a/1/result.json`;
  project.write({ [trial]: JSON.stringify({ ...project.json(trial), status: 'fail' }) });
  expect(await project.ahe('verify-manifest', '--run', 'r')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('recorded keep for ch_001'),
  });

  rmSync(project.path(trial));
  expect(await project.ahe('verify-manifest', '--run', 'r')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not stored'),
  });
});
