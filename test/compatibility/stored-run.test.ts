import { cpSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { textsOf } from '../../src/demo/scripted-model.js';
import { Run } from '../../src/run/run.js';
import { FORMAT_VERSION } from '../../src/support/files/files.js';
import { roleOf } from '../cli/scripts.js';
import { fixturePath, KILLED_RUN, RUN, readRun, unpackFixture } from './fixture.js';

const DIR = `runs/${RUN}`;
const formats = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

/** Such as `status.rounds[].iteration: number`, for every value. */
function shapeOf(value: unknown, at = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => shapeOf(item, `${at}[]`));
  if (value === null) return [];
  if (typeof value !== 'object') return [`${at}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => shapeOf(item, at ? `${at}.${key}` : key));
}

describe.each(formats)('a finished run in format %i', (format) => {
  test('is read whole, for nothing, and no key has left what the commands print', async () => {
    const project = await unpackFixture(fixturePath(format));
    const then = project.json('printed.json');
    const trials = () => project.files(DIR).filter((file) => file.endsWith('/result.json'));
    const stored = trials();

    const now = { evolve: await project.result('evolve', '--run', RUN), ...(await readRun(project)) };

    expect([project.requests, trials()]).toEqual([[], stored]);
    const { changes, seed, final, comparison, usage } = then.evolve;
    expect(changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep']);
    expect(now.evolve).toMatchObject({ changes, seed, final, comparison, usage, trials: then.evolve.trials });
    expect(now.status).toMatchObject({ state: 'finished', rounds: then.status.rounds, usage, warnings: [] });
    expect(now.report).toMatchObject({ traces: then.evolve.trials, traces_left_out: 0 });
    expect(now.replay.trajectory.steps).toMatchObject(then.replay.trajectory.steps);
    expect(now.analyze).toMatchObject({ totals: then.analyze.totals, damaged: [] });
    expect(now.verify.agrees).toBe(true);
    // The run was adopted then, and has nothing new now.
    const kept = new Set(shapeOf({ ...now, evolve: { ...now.evolve, adoption: then.evolve.adoption } }));
    expect(shapeOf(then).filter((key) => !kept.has(key))).toEqual([]);
  });

  test('is extended with no stored trial paid for again, and adopted', async () => {
    const project = await unpackFixture(fixturePath(format));
    const { evolve: then } = project.json('printed.json');
    const history = project.git(`${DIR}/workspace`, 'log', '--format=%H %s');
    const results = () => project.files(DIR).filter((file) => /^(trials|final)\/.*\/result\.json$/.test(file));
    const stored = new Map(results().map((file) => [file, project.read(`${DIR}/${file}`)]));
    rmSync(project.path('workspace'), { recursive: true });
    cpSync(project.path(`${DIR}/harnesses/${then.seed.harness}`), project.path('workspace'), { recursive: true });

    const now = await project.result('evolve', '--run', RUN, '--iterations', '2', '--no-adopt');
    const adoption = await project.result('adopt', RUN);

    expect(now.changes).toMatchObject([...then.changes, { summary: 'Know b.', verdict: 'keep' }]);
    for (const [file, text] of stored) expect(project.read(`${DIR}/${file}`), file).toBe(text);
    expect(now.trials - then.trials).toBe(results().length - stored.size);
    expect(project.git(`${DIR}/workspace`, 'log', '--format=%H %s', 'iteration_002')).toContain(history);
    expect(adoption).toMatchObject({ status: 'adopted', changes: ['ch_002', now.changes[2].change_id] });
    expect(project.files('workspace/manifests')).toHaveLength(2);
    expect(project.read('workspace/middleware/tutor.ts')).toContain('Know a.');
    expect(project.read('workspace/systemprompt.md')).toContain('Know b.');
    expect(project.read('workspace/systemprompt.md')).not.toContain('Be nice.');
  });
});

test('a run that release 0.1.0 left in the middle of a round is opened, resumed and extended', async () => {
  const project = await unpackFixture(KILLED_RUN);
  const results = () => project.files(DIR).filter((file) => /^(trials|final)\/.*\/result\.json$/.test(file));
  const stored = new Map(results().map((file) => [file, project.read(`${DIR}/${file}`)]));
  const firstRound = () => project.json(`${DIR}/iteration_001/manifest.json`);
  const recorded = firstRound();
  expect(recorded.changes.map(({ outcome }) => outcome)).toEqual(['refuted', 'kept']);

  expect(await project.result('status', RUN)).toMatchObject({ rounds: [{}, {}], warnings: [] });
  expect(project.requests).toEqual([]);

  const resumed = await project.result('evolve', '--run', RUN);
  expect(resumed).toMatchObject({ rounds: 2, adoption: { status: 'adopted', changes: ['ch_002', 'ch_003'] } });
  expect(new Set(project.requests.map(roleOf)), "round 2's change is not paid for again").toEqual(new Set(['agent']));

  const extended = await project.result('evolve', '--run', RUN, '--iterations', '3');
  expect(extended.changes.map(({ outcome }) => outcome)).toEqual(['refuted', 'kept', 'kept', 'kept']);
  expect(project.read('workspace/systemprompt.md')).toMatch(/Know b\.\s+Know c\./);

  for (const [file, text] of stored) expect(project.read(`${DIR}/${file}`), file).toBe(text);
  const begun = project.requests.filter(
    (request) => roleOf(request) === 'agent' && textsOf(request, 'tool').length === 0,
  );
  expect(begun).toHaveLength(results().length - stored.size);
  expect(firstRound()).toEqual(recorded);
  expect(JSON.parse((await project.ahe('verify-manifest', '--run', RUN, '--json')).stdout).agrees).toBe(true);
});

test('a file in a newer format is refused, and its run is left as it is', async () => {
  const project = await unpackFixture(fixturePath(FORMAT_VERSION));
  const makeNewer = (file: string) => project.write({ [file]: JSON.stringify({ format_version: FORMAT_VERSION + 1 }) });
  const refusal = (file: string) =>
    `${file} was written by a newer ahe: its format is ${FORMAT_VERSION + 1}, and this ahe reads up to ${FORMAT_VERSION}.`;
  const contents = () => project.files(DIR).map((file) => [file, project.read(`${DIR}/${file}`)]);
  const run = (await Run.read(project.path(DIR))) as Run;
  const trial = `${DIR}/trials/${run.state.seed}/easy/1/result.json`;
  makeNewer(trial);
  makeNewer(`${DIR}/run.json`);
  const before = contents();

  const { code, stderr } = await project.ahe('evolve', '--run', RUN, '--iterations', '2');

  expect([code, stderr]).toEqual([2, expect.stringContaining(refusal(`${DIR}/run.json`))]);
  expect([project.requests, contents()]).toEqual([[], before]);
  await expect(run.firstTrialsOf(run.state.seed)).rejects.toThrow(refusal(trial));
});
