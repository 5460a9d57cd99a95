import { existsSync, mkdirSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { openSite } from '../../src/report/site/site.js';
import { readRunOrAnalysis } from '../../src/workflows/project/run-or-analysis.js';
import { Project } from '../cli/project.js';
import { harnessAfter, writeSampleRun } from './sample-run.js';

function partOf(html: string, name: string) {
  const [, data = ''] = html.match(`id="${encodeURIComponent(name)}">([^<]+)`) ?? [];
  return JSON.parse(gunzipSync(Buffer.from(data, 'base64')).toString());
}

test('a run ends by writing its report, also when its budget stops it, and with no score for a part', async () => {
  const project = await Project.create(['a', 'b']);
  const stopped = await project.ahe('eval', '--run', 'r', '--budget-trials', '1', '--concurrency', '1');
  expect([stopped.code, stopped.stderr]).toEqual([3, expect.stringContaining('Report: runs/r/report.html')]);
  const report = () => partOf(project.read('runs/r/report.html'), '/data/report');
  expect(report().run.status).toBe('unfinished');
  expect(report().run.next[0].commands).toEqual(['ahe eval --run r --budget-trials MORE']);
  expect(report().grids[0].columns[0]).not.toHaveProperty('score');

  expect((await project.ahe('eval', '--run', 'r')).code).toBe(0);
  expect(report().grids[0].columns[0].score).toMatchObject({ passes: 0, trials: 2 });
});

test('the report and the status say which error stopped a run', async () => {
  const project = await Project.create(['a']);
  project.script = () => ({ content: '' });
  await project.ahe('eval', '--run', 'r');
  const { progress, next } = partOf(project.read('runs/r/report.html'), '/data/report').run;
  expect(progress.stopped).toEqual({ cause: 'error', message: expect.stringContaining('gave no usable reply') });
  expect(next).toEqual([{ text: expect.stringContaining('Fix the error'), commands: ['ahe eval --run r'] }]);
  expect((await project.ahe('status')).stdout).toContain('gave no usable reply');
});

test('a report that cannot be written does not fail the run', async () => {
  const project = await Project.create(['a']);
  project.script = () => {
    mkdirSync(project.path('runs/r/report.html'), { recursive: true });
    return { content: 'Done.' };
  };
  const { code, stderr } = await project.ahe('eval', '--run', 'r');
  expect([code, stderr]).toEqual([0, expect.stringContaining('warning: runs/r/report.html was not written')]);
  expect(project.files('runs/r').filter((file) => file.includes('partial'))).toEqual([]);

  const refused = await project.ahe('report');
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('is not a file')]);
  expect((await project.ahe('report', 'r', '--out', 'out/r.html')).stdout).toBe('Wrote out/r.html, with 1 trace.\n');
  expect(existsSync(project.path('out/r.html'))).toBe(true);
});

test('the site scores with Wilson intervals, keeps held-out trials apart, and answers only its own paths', async () => {
  const project = await Project.create([]);
  writeSampleRun(project.path('run'));
  const site = openSite(await readRunOrAnalysis(project.path('run')), []);
  const get = async (pathname: string) => JSON.parse(String((await site.get(pathname))?.body));
  const { score } = (await get('/data/report')).grids[0].columns[0];
  expect(score).toMatchObject({ passes: 1, errors: 1, trials: 6 });
  expect([score.low, score.high]).toEqual([expect.closeTo(0.0301, 3), expect.closeTo(0.5635, 3)]);

  const seed = harnessAfter(0);
  expect((await get(`/data/trace/${seed}/alpha/2`)).verifierLog).toContain('trials verifier: pass');
  expect((await get(`/data/trace/final_${seed}/alpha/2`)).verifierLog).toContain('final verifier: fail');
  const strays = [
    '/run.json',
    '/data/digest/..',
    `/data/trace/../final/${seed}/alpha/1`,
    `/data/trace/${seed}/alpha/1/..`,
  ];
  for (const pathname of strays) expect(await site.get(pathname), pathname).toBeUndefined();
});
