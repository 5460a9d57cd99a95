import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { manifestPath } from '../../../src/harness/manifest/manifest.js';
import { runHeadline } from '../../../src/report/client/overview/headline.js';
import { readReport } from '../../../src/report/report.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { harnessAfter, put, writeMixedRun } from '../sample-run.js';
import { inChromium, openReport, sample } from './chromium.js';

const TASKS = Array.from({ length: 12 }, (_, index) => `task-${index}`);

/** The sample's final harness passes every trial of the final comparison, and its seed none. */
function answerAfter(edit: (made: ReturnType<typeof sample>) => void) {
  const made = sample({ tasks: TASKS, steps: 3, usualSteps: 3 });
  edit(made);
  put(made.dir, 'run.json', made.state);
  return readRunOrAnalysis(made.dir)
    .then((subject) => readReport(subject, []))
    .then(({ run }) => ({
      ...runHeadline(run),
      next: run.next.flatMap(({ text, commands = [] }) => [text, ...commands]).join('\n'),
    }));
}

function scoreFinal({ putTrial }, statuses: string[]) {
  for (const [round, status] of statuses.entries())
    for (const task of TASKS) for (const n of [1, 2]) putTrial('final', harnessAfter(round), task, n, status);
}

const branch = {
  name: 'my fixes',
  base: 'a',
  first_commit: 'b',
  commits: { ch_001: 'c' },
  edited: [],
  ignored: [],
  carried: [],
};

test.each([
  [
    'a gain that waits to be adopted',
    () => {},
    'The harness got better',
    /12 held-out tasks/,
    /\nahe adopt --run ahe-report-\w+ --runs-dir \S+$/,
  ],
  [
    'a gain with no task held out',
    ({ state }) => delete state.inputs.held_out,
    'Better on the training tasks',
    /other tasks are untested/,
    /\nahe transfer --dataset TASKS/,
  ],
  [
    'a gain on a branch',
    ({ dir }) => put(dir, 'branches.json', { format_version: 1, branches: [branch] }),
    'The harness got better',
    /95% interval/,
    /`my fixes`.\ngit push -u origin 'my fixes'\ngh pr create --head 'my fixes'/,
  ],
  [
    'a branch that lacks a kept change',
    ({ dir }) => put(dir, 'branches.json', { format_version: 1, branches: [{ ...branch, commits: {} }] }),
    'The harness got better',
    /95% interval/,
    /\nahe adopt .* --branch 'my fixes'\ngit push/,
  ],
  [
    'a branch that has been merged',
    ({ dir, state }) => {
      put(dir, 'branches.json', { format_version: 1, branches: [branch] });
      put(dir, manifestPath(state.rounds[0].manifest), '{}');
    },
    'The harness got better',
    /95% interval/,
    /^Review the kept changes. They are in `[^`]+` already.$/,
  ],
  [
    'no difference',
    (made) => scoreFinal(made, ['pass', 'pass']),
    'No gain was shown',
    /may be no difference/,
    /^Review/,
  ],
  [
    'a loss',
    (made) => scoreFinal(made, ['pass', 'fail']),
    'The harness got worse',
    /Pass rate -/,
    /^Do not use[^\n]+$/,
  ],
  [
    'a comparison that the budget cut short',
    ({ dir, state }) => {
      rmSync(path.join(dir, 'final', harnessAfter(1)), { recursive: true });
      Object.assign(state, { stop: 'budget', budget: { usd: 5 } });
    },
    'Not known to be better',
    /budget ran out/,
    /^The budget stopped the run.*\nahe evolve --run .+ --budget-usd MORE\n/,
  ],
  [
    'nothing kept',
    ({ state: { rounds } }) => {
      rounds[0].result = harnessAfter(0);
      Object.assign(rounds[0].manifest.changes[0], { verdict: 'revert', outcome: 'refuted' });
    },
    'The harness is unchanged',
    /No change/,
    /^Read under Changes why no change was kept/,
  ],
  [
    'an interrupted run',
    ({ state }) => Object.assign(state, { status: 'unfinished' }),
    'Stopped before the end',
    /no result until/,
    /^Continue the run.*\nahe evolve --run \S+ --runs-dir \S+$/,
  ],
])('the answer, after %s', async (_, edit, headline, howSure, next) => {
  expect(await answerAfter(edit)).toMatchObject({
    headline,
    howSure: expect.stringMatching(howSure),
    next: expect.stringMatching(next),
  });
});

inChromium('the overview', () => {
  test('the first screen answers all five questions, on a laptop and on a phone', async () => {
    const { dir, state } = sample({ tasks: TASKS, steps: 3, usualSteps: 3 });
    put(dir, 'run.json', { ...state, budget: { trials: 200 } });
    const usage = { input_tokens: 10, cached_tokens: 0, output_tokens: 5, cost_usd: 12.5, estimated: false };
    put(dir, 'events.jsonl', { type: 'usage', time: state.created_at, role: 'agent', usage });
    const { page } = await openReport(dir);
    const result = page.getByRole('region', { name: 'Result' });
    expect(await result.innerText()).toMatch(
      /got better\s+How sure\s+Pass rate \+.*95% interval.*Kept\s+1 of 1 change\s+Ask for tests.*Spent\s+\$12.50.*of 200 trials.*Next.*ahe adopt/s,
    );
    for (const size of [
      { width: 1280, height: 720 },
      { width: 390, height: 780 },
    ]) {
      await page.setViewportSize(size);
      const { y, height } = await result.locator('.facts').boundingBox();
      expect(y + height).toBeLessThan(size.height);
    }
  });

  test('changes with no interval have their counts, and no empty plot', async () => {
    const { dir, state } = sample();
    delete state.rounds[0].manifest.changes[0].interval;
    put(dir, 'run.json', state);
    const { page } = await openReport(dir);
    expect(await page.locator('.effects').innerText()).toMatch(/Passed with it\s+Passed without.*2 of 2\s+1 of 2/s);
    expect(await page.locator('.effects svg').count()).toBe(0);
  });

  test('every change is plotted on one scale with its verdict, and against its cost', async () => {
    const { dir, state } = sample({ rounds: 5 }, writeMixedRun);
    state.rounds[4].manifest.changes[0].confidence = 'proven';
    state.rounds[3].manifest.changes[0].effect.cost = {
      estimate: 0.3,
      low: -0.99,
      high: 1147.543,
      scope: 'these_tasks',
    };
    put(dir, 'run.json', state);
    const { page, complaints } = await openReport(dir);
    const middleOf = async (locator) => {
      const { x, width } = await locator.boundingBox();
      return x + width / 2;
    };
    const [zero, five] = await Promise.all(
      ['0', '+5'].map((tick) => middleOf(page.locator('.axis').getByText(tick, { exact: true }))),
    );
    const signs = [];
    for (const [word, points] of Object.entries({ proven: 3.5, likely: 3.5, open: 1, refuted: -8 })) {
      const sign = page.getByRole('img', { name: word, exact: true }).locator('text');
      expect((5 * ((await middleOf(sign)) - zero)) / (five - zero), word).toBeCloseTo(points, 0);
      signs.push(await sign.textContent());
    }
    expect(new Set(signs).size).toBe(4);

    const card = page.locator('.card', { hasText: 'Score against cost' });
    expect(await card.locator('title').allTextContents()).toContainEqual(
      'ch_002, refuted: -8.0 points (-13.0 to -3.0), cost +2.0% (-1.0 to +5.0)',
    );
    expect(await card.innerText()).toContain('too uncertain for a line: ch_004');
    expect(await page.locator('main').textContent()).not.toMatch(/\+\d{4}/);
    expect(complaints).toEqual([]);
  });
});
