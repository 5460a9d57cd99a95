import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serveSite } from '../../../src/report/site/server.js';
import { openSite } from '../../../src/report/site/site.js';
import { lockRun } from '../../../src/run/lock.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { harnessAfter, put } from '../sample-run.js';
import { go, inChromium, sample, sees, visit } from './chromium.js';

const serve = async (dir: string, port = 0) => serveSite(openSite(await readRunOrAnalysis(dir)), port, expect.fail);

inChromium('the live view', () => {
  test('it shows the stage, its progress, the spending against the budget and the time left', async () => {
    const { dir, state } = sample();
    put(dir, 'run.json', { ...state, status: 'unfinished', iterations: 4, budget: { usd: 40 } });
    onTestFinished(await lockRun(dir));
    const now = Date.parse('2026-01-01T02:00:00Z');
    const log = (minutesAgo: number, event: object) => {
      const time = new Date(now - minutesAgo * 60_000).toISOString();
      appendFileSync(path.join(dir, 'events.jsonl'), `${JSON.stringify({ ...event, time })}\n`);
    };
    const trial = { type: 'trial_finished', harness: harnessAfter(1), task: 'alpha', status: 'pass' };
    const usage = { input_tokens: 10, cached_tokens: 0, output_tokens: 5, cost_usd: 10, estimated: false };
    put(dir, 'events.jsonl', '');
    log(20, { type: 'plan', rollouts: 100 });
    log(20, { type: 'batch_started', label: 'Round 2, trials', trials: 8, stored: 0, stored_passes: 0 });
    log(10, { type: 'usage', role: 'agent', usage });
    log(10, { ...trial, n: 1 });
    const server = await serve(dir);
    onTestFinished(() => server.close());
    const { page, complaints } = await visit('about:blank');
    await page.clock.setFixedTime(now);
    await page.goto(server.url);

    await sees(page, '1 of 8 trials · 1 passed · about 60 min left');
    log(0, { ...trial, n: 2, status: 'fail', left_sec: 1800 });
    await sees(page, '2 of 8 trials · 1 passed · about 30 min left');
    const text = await page.getByRole('region', { name: 'Result' }).innerText();
    // A quarter of the budget took 20 minutes, and the budget ends before the plan does.
    for (const fact of ['Round 2, trials', '$10.00 of $40.00 (25%)', '1 of 4 rounds done', 'About 60 min left in all'])
      expect(text).toContain(fact);
    expect(complaints).toEqual([]);
  });

  test('what could not be fetched while the server was down is shown once it is back', async () => {
    const { dir, evidence } = sample();
    const first = await serve(dir);
    const { page } = await visit(first.url);
    await sees(page, 'How sure');
    await first.close();
    await go(page, `#${evidence}`);
    await sees(page, 'cannot be loaded until ahe view is running again');
    await sees(page, 'ahe view is not answering');

    const second = await serve(dir, Number(new URL(first.url).port));
    onTestFinished(() => second.close());
    await sees(page, 'make fail part-10');
    expect(await page.getByRole('alert').count()).toBe(0);
  });
});
