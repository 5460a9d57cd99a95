import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { evidenceByChange, withLatestEvidence } from '../../../src/run/judging/evidence.js';
import { put, writeSampleRun } from '../sample-run.js';
import { go, inChromium, openReport, sample, sees } from './chromium.js';

const OPEN = { verdict: 'partial', outcome: 'open' };
const KEPT = { verdict: 'keep', outcome: 'kept', confidence: 'likely' };
const UNBOUNDED = { estimate: 0.314, low: -0.998, high: 1147.543, scope: 'these_tasks' };
const BOUNDED = { estimate: 0.1, low: 0.05, high: 0.15, scope: 'these_tasks' };

const tally = (passes: number, trials: number) => ({ passes, failures: trials - passes, errors: 0 });

/** An effect of 10 points, whose interval narrows as the trials grow. */
function figuresFrom(trials: number, cost = BOUNDED) {
  const score = { estimate: 0.1, low: 0.1 - 2 / trials, high: 0.1 + 2 / trials, scope: 'unseen_tasks' };
  const sides = { trials_with: tally(2, trials), trials_without: tally(1, trials + 1) };
  return { effect: { score, cost, chance_of_helping: 0.7, ...sides }, fired: { trials: trials / 2, of: trials } };
}

/** ch_001 has stored evidence, ch_002 cannot be seen to fire, and ch_003 is as an earlier release left it. */
function writeRun(dir: string) {
  const run = writeSampleRun(dir, { rounds: 3 });
  const { rounds } = run.state;
  const [first, second, third] = rounds.map(({ manifest }) => manifest.changes[0]);
  Object.assign(first, KEPT, figuresFrom(40), {
    verdict_reason: 'Likely to help. Regressed: gamma.',
    earlier_verdicts: [{ ...OPEN, judged_in: 1, verdict_reason: 'Regressed: <b>beta</b>.' }],
    result: {
      expected_fixes_verified: ['alpha'],
      unexpected_fixes: ['beta', 'delta'],
      regressions_observed: ['gamma'],
    },
    counts: [
      { task: 'alpha', before: tally(0, 5), after: tally(5, 5) },
      { task: 'beta', before: tally(0, 2), after: tally(2, 2) },
      { task: 'gamma', before: tally(7, 7), after: tally(0, 4) },
    ],
  });
  Object.assign(third, {
    verdict_reason: 'Cost: +31.4% (95% interval -99.8 to +114754.3, for these tasks).',
    interval: { ...UNBOUNDED, of: 'cost' },
  });
  const fired_by_task = [{ task: 'alpha', trials: 5, of: 5 }];
  const evidence = [
    [{ change_id: 'ch_001', ...OPEN, ...figuresFrom(4, UNBOUNDED) }],
    [
      { change_id: 'ch_001', ...OPEN, ...figuresFrom(20) },
      { change_id: second.change_id, ...KEPT, has_trigger: false },
    ],
    [{ change_id: 'ch_001', ...KEPT, ...figuresFrom(40), fired_by_task }],
  ];
  for (const [index, round] of rounds.entries()) Object.assign(round, { evidence: evidence[index] });
  put(dir, 'run.json', run.state);
  return run;
}

const card = (page: Page, title: string) =>
  page.locator('section', { has: page.getByRole('heading', { name: title }) });
const rowsOf = async (page: Page, title: string) =>
  (await card(page, title).locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s+/g, ' ').trim());

inChromium("a change's page", () => {
  test('plots its evidence by round, says how often it fired, and gives each finding its counts', async () => {
    const { page, complaints } = await openReport(sample({}, writeRun).dir);
    await go(page, '#/changes/ch_001');
    await sees(page, 'Evidence by round');

    expect(await rowsOf(page, 'Evidence by round')).toEqual([
      '1 open +10.0 points (-40.0 to +60.0) about +31% (too uncertain to bound) 70% 4 with it, 5 without 2 of 4',
      '2 open +10.0 points (+0.0 to +20.0) +10.0% (+5.0 to +15.0) 70% 20 with it, 21 without 10 of 20',
      '3 kept (likely) +10.0 points (+5.0 to +15.0) +10.0% (+5.0 to +15.0) 70% 40 with it, 41 without 20 of 40',
    ]);
    const widthsOf = (scale: string) =>
      page.locator(`[data-label^="${scale}"] .bar`).evaluateAll((bars) => bars.map((bar) => bar.getBBox().width));
    const scores = await widthsOf('Score');
    expect(scores.map((width) => Math.round(width / scores[2]))).toEqual([10, 2, 1]);
    expect(await widthsOf('Trial cost')).toHaveLength(2);
    await page.getByText('Reasons for the earlier verdicts').click();
    await sees(page, 'Regressed: <b>beta</b>. The counts of those tasks at the time were not stored.');

    await sees(page, 'Fired in 20 of 40 trials');
    expect(await rowsOf(page, 'How often it fired')).toEqual([
      'alpha 5 of 5 trials',
      'All other tasks 15 of 35 trials',
    ]);

    await sees(page, 'By task: gamma passed 0 of 4 with it and 7 of 7 without.');
    expect(await rowsOf(page, 'Prediction against outcome')).toEqual([
      'alpha a fix fixed 0 of 5 trials 5 of 5 trials',
      'gamma no effect broke 7 of 7 trials 0 of 4 trials',
      'beta no effect may be fixed 0 of 2 trials 2 of 2 trials',
      'delta no effect reported fixed – –',
    ]);

    await page.setViewportSize({ width: 390, height: 800 });
    const overflowing = await page
      .locator('article .scrolls:has(.stacked, .firing)')
      .evaluateAll((frames) => frames.map((frame) => frame.scrollWidth > frame.clientWidth));
    expect(overflowing).toEqual([false, false, false]);
    expect((await page.locator('.rounds .effect').first().boundingBox()).width).toBeGreaterThan(120);

    await go(page, '#/changes/ch_002');
    await sees(page, 'Firing cannot be observed for this kind of change.');

    await go(page, '#/changes/ch_003');
    await sees(page, 'Firing was not counted for this change.');
    await sees(page, 'Cost: about +31% (too uncertain to bound, for these tasks).');
    expect(await page.locator('article').innerText()).not.toMatch(/114,?754/);
    expect(await page.locator('article .chart').count()).toBe(0);
    expect(complaints).toEqual([]);
  });
});

test('a round that is verified again replaces its evidence, and keeps that of a change which it had closed', () => {
  const [closed, open, kept] = [
    { change_id: 'ch_001', verdict: 'revert' },
    { change_id: 'ch_002', ...OPEN },
    { change_id: 'ch_002', ...KEPT },
  ];
  expect(withLatestEvidence({ evidence: [closed, open] }, [kept])).toEqual([closed, kept]);
});

test("a run that stored only verdicts has each one's figures in the last round that gave it", () => {
  const earlier_verdicts = [{ ...OPEN, judged_in: 1, ...figuresFrom(20) }];
  const change = { change_id: 'ch_001', ...KEPT, judged_in: 4, ...figuresFrom(40), earlier_verdicts };
  const judgings = [{ changes: ['ch_001'] }];
  const rounds = [
    { iteration: 1, judgings, manifest: { changes: [change] } },
    { iteration: 2, judgings },
    { iteration: 3 },
    { iteration: 4, judgings },
    // A later release extended the run.
    { iteration: 5, judgings, evidence: [{ change_id: 'ch_001', ...KEPT, ...figuresFrom(40) }] },
  ];
  const rows = evidenceByChange(rounds[0], rounds).ch_001;
  expect(rows.map(({ round, outcome, fired }) => [round, outcome, fired?.of])).toEqual([
    [1, 'open', undefined],
    [2, 'open', 20],
    [4, 'kept', undefined],
    [5, 'kept', 40],
  ]);
});
