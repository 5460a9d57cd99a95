import path from 'node:path';
import { expect, test } from 'vitest';
import { renderOverview } from '../../../src/analysis/digest/overview.js';
import { put, writeMixedRun } from '../sample-run.js';
import { go, inChromium, openReport, sample, sees } from './chromium.js';

const LONG = `Acme/Widgets ${'UnbrokenName'.repeat(8)}`;

function pagesOf({ analysis, evidence, link }, task: string) {
  return {
    '#/': 'How sure',
    '#/tasks': 'Each square is a trial',
    '#/changes/ch_001': 'Why it was made',
    '#/digests/1': 'Failure patterns',
    [`#/digests/1/${analysis.tasks[0].slug}`]: 'It builds only.',
    [`#${evidence}`]: 'Thought 10.',
    [`#/compare/${link(task, 1)},${link(task, 2)}`]: 'make pass part-4',
  };
}

inChromium('reading the pages', () => {
  test('at 390 px no page is wider than the screen, and a long name leaves its squares in view', async () => {
    const made = sample({ tasks: [LONG, 'beta'], text: `/a/path/${'with_no_break_'.repeat(8)}` }, writeMixedRun);
    const { page } = await openReport(made.dir);
    await page.setViewportSize({ width: 390, height: 800 });
    for (const [hash, landmark] of Object.entries(pagesOf(made, LONG))) {
      await go(page, hash);
      await sees(page, landmark);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), hash).toBe(390);
    }
    await go(page, '#/tasks');
    const squares = page.locator('.grid tbody tr').first().locator('.square');
    for (const square of [squares.first(), squares.last()]) {
      await square.focus();
      const isOnTop = await square.evaluate((mark) => {
        const { x, y } = mark.getBoundingClientRect();
        return document.elementFromPoint(x + 10, y + 10) === mark;
      });
      expect(isOnTop).toBe(true);
    }
  });

  test('tasks go by their names, and backticks make code in all but quoted text', async () => {
    const task = 'Acme/Fix the Cache';
    const made = sample({ tasks: [task, 'beta'], text: 'with `npm test`' });
    const { slug } = made.analysis.tasks[0];
    const { page } = await openReport(made.dir);
    for (const [hash, landmark] of Object.entries(pagesOf(made, task))) {
      await go(page, hash);
      await sees(page, landmark);
      const text = await page.locator('main').evaluate((main) => {
        const copy = main.cloneNode(true) as HTMLElement;
        for (const quoted of copy.querySelectorAll(
          'pre:not(.message), blockquote, code, .diff, .outline a, .intervention, .divergence',
        ))
          quoted.remove();
        return [copy.textContent, ...[...copy.querySelectorAll('[aria-label]')].map((each) => each.ariaLabel)].join();
      });
      expect(text, hash).not.toContain(slug);
      expect(text, hash).not.toContain('`');
    }
    await go(page, '#/changes/ch_001');
    expect(await page.locator('h1 code').innerText()).toBe('npm test');
    await page.getByRole('link', { name: `${task} #1, step 10` }).click();
    await sees(page, 'make fail part-10 with `npm test`');
  });

  test("a task's name in the grid opens the digest of the round that is being read", async () => {
    const { dir, analysis } = sample({ rounds: 3 });
    for (const round of [2, 3]) put(dir, `iteration_00${round}/analysis/analysis.json`, analysis);
    const { page } = await openReport(dir);
    const opened = async (choice?: string) => {
      await page.getByRole('link', { name: 'Tasks', exact: true }).click();
      if (choice) await page.getByLabel('Names open the digest of').selectOption(choice);
      await page.getByRole('link', { name: 'beta', exact: true }).click();
      return page.locator('.pills [aria-current=true]').innerText();
    };
    expect(await opened()).toBe('Round 3');
    await page.getByRole('link', { name: 'Round 1' }).click();
    await page.locator('.pills [aria-current=true]', { hasText: 'Round 1' }).waitFor();
    expect(await opened()).toBe('Round 1');
    await go(page, '#/changes/ch_002');
    await sees(page, 'Why it was made');
    expect(await opened()).toBe('Round 2');
    expect(await opened('Round 1')).toBe('Round 1');
  });

  test('the report of analyze has the warnings of its Markdown', async () => {
    const { dir, analysis } = sample();
    const tasks = analysis.tasks.map(({ task, slug, rollouts }) => ({
      ...{ task, slug, outcome: 'unscored' },
      rollouts: [{ ...rollouts[0], status: 'unscored' }],
    }));
    const left_out = { not_traces: 2, duplicates: 0, missing_trials: 0, unsupported: [] };
    const unjudged = { ...analysis, model: undefined, source: '..', tasks, left_out };
    put(dir, 'out/analysis.json', unjudged);
    const { page } = await openReport(path.join(dir, 'out'));
    for (const warning of [
      '3 traces came with no result, and may have passed or failed.',
      'need not be why a task failed.',
      '2 JSON files are not traces.',
      'Of 3 trials with no result',
    ]) {
      expect(renderOverview(unjudged)).toContain(warning);
      await sees(page, warning);
    }
    expect(await page.locator('h1').innerText()).toBe('Patterns');

    await page.getByRole('link', { name: 'beta', exact: true }).last().click();
    await sees(page, 'This trial came with no result');
    await sees(page, 'need not be why a task failed');
    await page.getByRole('link', { name: 'beta #1', exact: true }).click();
    await page.locator('.notice', { hasText: 'This trial came with no result' }).waitFor();
  });
});
