import { expect, test } from 'vitest';
import { withNotifications } from '../../../src/cli/monitoring/notifications.js';
import { readReport } from '../../../src/report/report.js';
import { NO_USAGE } from '../../../src/support/usage.js';
import { predictionRecord } from '../../../src/workflows/evolve/summary/predictions.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { Project } from '../../cli/project.js';
import { receiver } from '../../notify/receiver.js';
import { harnessAfter, mixtureIn, put, writeMixedRun } from '../sample-run.js';

async function mixedRun() {
  const project = await Project.create([]);
  const dir = project.path('runs/r');
  return { project, dir, ...writeMixedRun(dir) };
}

test("a round's mixtures share a column with no score, and every trial is in exactly one column", async () => {
  const { dir, putTrial } = await mixedRun();
  // The second round runs a mixture of the first again, and the seed. Its own two mixtures are then in no list.
  const again = { harness: mixtureIn(1, 0), changes: ['ch_001'], trials: [{ task: 'alpha', n: 2 }] };
  const seed = { harness: harnessAfter(0), changes: [], trials: [{ task: 'alpha', n: 2 }] };
  const unrun = { harness: 'cccc', changes: ['ch_002'], trials: [{ task: 'alpha', n: 1 }] };
  put(dir, 'iteration_002/mixtures.json', { format_version: 1, mixtures: [again, seed, unrun] });
  putTrial('trials', again.harness, 'alpha', 2, 'fail');
  const { grids } = await readReport(await readRunOrAnalysis(dir), []);
  const columns = grids[0].columns.map(({ label, cells, score }) => [label, cells.flat().length, Boolean(score)]);
  expect(columns.slice(0, 6)).toEqual([
    ['Seed', 6, true],
    ['Round 1 mixtures', 3, false],
    ['Round 2 mixtures', 1, false],
    ['Round 3 mixtures', 3, false],
    ['Round 4 mixtures', 3, false],
    ['Round 4', 6, true],
  ]);
  expect(columns.slice(6).sort()).toEqual([
    [mixtureIn(2, 0), 2, false],
    [mixtureIn(2, 1), 1, false],
  ]);
});

test('a damaged list of mixtures is reported, and the rest is shown', async () => {
  const { dir } = await mixedRun();
  put(dir, 'iteration_001/mixtures.json', '{');
  const { problems, grids } = await readReport(await readRunOrAnalysis(dir), []);
  expect(problems).toEqual([expect.stringContaining('mixtures.json')]);
  expect(grids[0].columns.map(({ label }) => label)).toContain('Round 2 mixtures');
});

test('status gives each change its standing and figures, and says which scores are of mixtures', async () => {
  const { project } = await mixedRun();
  const { stdout } = await project.ahe('status', 'r');
  expect(stdout).toMatch(
    /keep \(likely\) +ch_001.*\n +\+3.5 points .*chance of helping 91%\n +cost \+2.0%.*fired in 40 of 50/,
  );
  expect(stdout).toContain('earlier: open from round 1, then kept (likely) from round 3');
  expect(stdout).toContain('never fired in 50 trials');
  expect(stdout).toMatch(/open +ch_004/);
  expect(stdout.match(/round \d(?=.*across mixtures)/g)).toEqual(['round 2', 'round 3', 'round 4']);
});

test('summary.md counts neither an open change nor one that was refuted later as kept', async () => {
  const { project, dir, state } = await mixedRun();
  const kept = ['ch_001', 'ch_002'].map((change_id) => ({ change_id, harness: harnessAfter(4) }));
  put(dir, 'run.json', { ...state, rounds: state.rounds.with(2, { ...state.rounds[2], kept }) });
  await project.ahe('report', 'r');
  const summary = project.read('runs/r/summary.md');
  expect(summary).toContain('# Harness changes: 1 kept of 4 tried');
  expect(summary.match(/^(## .*(Kept|Changes).*|### [^:]+)/gm)).toEqual([
    '## Kept changes',
    '### ch_001, kept (likely)',
    '## Changes that are still open',
    '### ch_004, open',
    '## Changes that were not kept',
    '### ch_002, refuted',
    '### ch_003, unproven',
  ]);
  expect(summary).toContain('**Earlier verdicts:** open from round 1, then kept (likely) from round 3');
});

test("a round's message has the changes of earlier rounds that it judged, the settled ones first", async () => {
  const { project } = await mixedRun();
  const { url, posts } = await receiver();
  const config = { runs: project.path('runs'), secrets: [], notify: { webhook: url } };
  await withNotifications(config, {}, async ({ observe }) => {
    observe({ type: 'run_opened', name: 'r', spent: NO_USAGE });
    observe({ type: 'round_finished', iteration: 4 });
  });
  const [{ text, changes }] = posts;
  expect(text.match(/^ch_\d+ {2}.*?(?= {2})/gm)).toEqual([
    'ch_001  keep (likely)',
    'ch_002  revert',
    'ch_003  revert',
    'ch_004  open',
  ]);
  expect(text).toContain('Earlier: open from round 1, then kept (likely) from round 3.');
  expect(changes).toContainEqual(expect.objectContaining({ confidence: 'likely', fired: { trials: 40, of: 50 } }));
});

test('the predictions of an open change are not scored yet', async () => {
  const { state } = await mixedRun();
  expect(predictionRecord(state.rounds.map(({ manifest }) => manifest.changes)).fixes.predicted).toBe(3);
});
