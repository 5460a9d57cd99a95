import { rmSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { discoverTrials } from '../../../src/analysis/sources/sources.js';
import { serveSite } from '../../../src/report/site/server.js';
import { openSite } from '../../../src/report/site/site.js';
import { pairedScoresOf } from '../../../src/run/trials/paired-scores.js';
import { formatLink } from '../../../src/trace/link.js';
import { saveComparisons } from '../../../src/workflows/experiments/comparison/file.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { harnessAfter, put, writeMixedRun } from '../sample-run.js';
import { focusOn, go, inChromium, openReport, sample, sees, visit } from './chromium.js';

inChromium('the pages', () => {
  test('a run of mixtures shows graded verdicts, and names a trial by the changes that it carried', async () => {
    const { page, complaints } = await openReport(sample({}, writeMixedRun).dir);
    const rowOf = (id: string) => page.locator('tr', { hasText: id }).innerText();
    expect(await rowOf('ch_001')).toMatch(
      /\+3.5 points \(-1.5 to \+8.5\)\s+91%\s+\+2.0%\s+-1.0 to \+5.0\s+40 of 50\s+kept \(likely\)/,
    );
    expect(await rowOf('ch_003')).toMatch(/never fired\s+unproven/);
    expect(await rowOf('ch_004')).toMatch(/open$/);
    await page.getByText('The figures').click();
    await page.locator('details tbody').waitFor();
    expect(await page.locator('details tbody th').allTextContents()).toEqual(['Seed', 'Round 4']);

    await page.getByRole('link', { name: 'ch_002' }).click();
    await sees(page, 'refuted, so reverted');
    expect(await rowOf('kept (likely)')).toMatch(/^3\s+kept \(likely\)/);
    expect(complaints).toEqual([]);
  });

  test('a change leads to its evidence, deep in a long trace', async () => {
    const { page, complaints } = await openReport(sample({ steps: 300 }).dir);
    await page.getByRole('link', { name: 'Ask for tests' }).first().click();
    expect(await page.locator('.diff .added mark').first().innerText()).toContain('after');
    await page.getByRole('link', { name: 'alpha #1, step 298' }).click();
    await focusOn(page, 'Step 298');
    const step = page.locator('[aria-current=step]');
    expect(await step.innerText()).toContain('make fail part-298');
    const { y } = await step.boundingBox();
    expect(y > 0 && y < page.viewportSize().height / 2).toBe(true);

    await sees(page, 'guard shortened the result');
    await page.getByText('Sub-agent reviewer, 1 step').click();
    await sees(page, 'The review finds nothing.');
    expect(complaints).toEqual([]);
  });

  test('markup stays text on every page, loads nothing, and keys are masked', async () => {
    const markup = `</script><!--<img src="loaded.png" onerror="document.title='ran'"><link rel=stylesheet href=loaded.css>`;
    const { dir, evidence, analysis } = sample({
      tasks: [markup, 'beta'],
      text: `${markup} hunter2-hunter2 ghp_${'a'.repeat(36)}`,
    });
    put(dir, 'iteration_002/analysis/overview.md', `![x](loaded.png) ${markup} hunter2-hunter2`);
    const { page, requests, complaints } = await openReport(dir, { secrets: ['hunter2-hunter2'] });
    const pages = {
      '#/': 'Spend',
      '#/tasks': 'Training tasks',
      '#/changes/ch_001': 'Why it was made',
      '#/digests/1': 'Failure patterns',
      [`#/digests/1/${analysis.tasks[0].slug}`]: 'It builds only.',
      '#/digests/2': '![x](loaded.png)',
      [`#${evidence}`]: 'Thought 10.',
    };
    for (const [hash, landmark] of Object.entries(pages)) {
      await go(page, hash);
      await sees(page, landmark);
      const text = await page.locator('main').innerText();
      expect(text, hash).toContain(markup);
      expect(text, hash).not.toMatch(/hunter2|ghp_/);
      expect(await page.locator('body :is(img, link)').count(), hash).toBe(0);
    }
    expect(await page.title()).not.toBe('ran');
    expect({ requests, complaints }).toEqual({ requests: [expect.stringMatching(/report\.html$/)], complaints: [] });
  });

  test('the keyboard alone goes from the grid to a trace, along it, and to a link', async () => {
    const { page } = await openReport(sample().dir);
    await sees(page, 'Spend');
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press('Tab', 'Tab', 'Enter');
    await sees(page, 'Training tasks');
    await press('Tab', 'Tab', 'Tab', 'ArrowRight', 'ArrowDown');
    await focusOn(page, 'beta #1: failed');
    await press('ArrowUp', 'Enter');
    await sees(page, 'trials verifier: fail');
    for (const [key, label] of [
      ['j', 'Step 1'],
      ['j', 'Step 2'],
      ['k', 'Step 1'],
      ['v', 'Verifier'],
    ] as const) {
      await press(key);
      await focusOn(page, label);
    }
    await press('/');
    await page.keyboard.insertText(`see trace://final_${harnessAfter(0)}/alpha/1#step=7`);
    await press('Enter');
    await focusOn(page, 'Step 7');
    await sees(page, 'final verifier: fail');
  });

  test('what is missing, damaged, unpriced or left out is shown as such', async () => {
    const { dir, link, evidence } = sample({ tasks: Array.from({ length: 10 }, (_, index) => `task-${index}`) });
    rmSync(path.join(dir, 'trials', harnessAfter(1), 'task-3'), { recursive: true });
    put(dir, `trials/${harnessAfter(0)}/task-4/2/result.json`, '{');
    put(dir, `trials/${harnessAfter(0)}/task-0/2/agent/trajectory.json`, '{');
    const { page } = await openReport(dir, { traceMegabytes: 0.003 });
    for (const text of [
      'Not scored, as trials are missing: Round 1',
      'Cost unknown',
      '1 file could not be read',
      'is scripted',
    ])
      await sees(page, text);
    expect(await page.locator('main').innerText()).not.toContain('$0');
    await sees(page, 'ahe view has them all');
    const pages = {
      [evidence]: 'make fail part-10',
      [link('task-0', 2)]: 'trajectory.json is damaged',
      [link('task-0', 1, 99)]: 'There is no step 99',
      [`trace://${harnessAfter(1)}/task-0/1`]: 'was left out of this file',
      [link('task-0', 9)]: 'names no trial of this run',
    };
    for (const [target, text] of Object.entries(pages)) {
      await go(page, `#${target}`);
      await sees(page, text);
    }
  });

  test("an experiment's overview gives each conclusion, and leads to a failure behind it", async () => {
    const { dir, link } = sample();
    const { run } = await readRunOrAnalysis(dir);
    await run.save({ kind: 'ablate', rounds: [] });
    const [before, after] = await Promise.all([0, 1].map((round) => run.trainingTrialsOf(harnessAfter(round))));
    const tally = (passes: number) => ({ passes, failures: 2 - passes, errors: 0 });
    const differences = [{ task: 'alpha', before: tally(1), after: tally(2), trace: link('alpha', 1) }];
    await saveComparisons(run, [
      {
        title: '<b>All</b>',
        comparison: { conclusion: 'better', ...pairedScoresOf(before, after), differences, obscured: [] },
      },
      { title: 'Tools alone', comparison: null },
    ]);
    const { page, complaints } = await openReport(dir);

    await sees(page, 'that harness does not load');
    const card = await page.locator('.card', { hasText: '<b>All</b>' }).innerText();
    expect(card).toMatch(/Better.*95% interval.*alpha\s+1 of 2\s+2 of 2/s);
    await page.getByRole('link', { name: 'alpha #1' }).click();
    await sees(page, 'make fail part-10');
    expect(complaints).toEqual([]);
  });

  test('the output of analyze opens on its digest, and leads to the trace that it was made from', async () => {
    const { dir, analysis } = sample();
    const source = `../trials/${harnessAfter(0)}/alpha/1/agent/trajectory.json`;
    const [{ link, task }] = (await discoverTrials(path.join(dir, 'out', source))).trials;
    const rollouts = [{ ...analysis.tasks[0].rollouts[0], link: formatLink(link), status: 'unscored' }];
    const tasks = [{ task, slug: link.task, outcome: 'unscored', rollouts }];
    put(dir, 'out/analysis.json', { ...analysis, source, patterns: [], tasks });
    const { page } = await openReport(path.join(dir, 'out'));
    await sees(page, 'No pattern was found.');
    expect(await page.locator('.top nav a').allInnerTexts()).toEqual(['Tasks', 'Digests']);
    await page.locator('a.square').click();
    await sees(page, 'make fail part-12');
  });

  test('a served page follows the run, and the reader keeps their place', async () => {
    const { dir, state, evidence, putTrial } = sample({ steps: 40 });
    const server = await serveSite(openSite(await readRunOrAnalysis(dir)), 0, expect.fail);
    onTestFinished(() => server.close());
    const { page, complaints } = await visit(`${server.url}#${evidence}`);
    await focusOn(page, 'Step 38');
    const summary = page.getByText('Sub-agent reviewer');
    await summary.click();
    const place = await summary.boundingBox();

    putTrial('trials', harnessAfter(0), 'alpha', 3, 'error');
    put(dir, 'run.json', { ...state, status: 'unfinished' });
    await page.getByLabel('alpha #3: error').waitFor();
    await sees(page, 'unfinished');
    await sees(page, 'The review finds nothing.');
    expect(await summary.boundingBox()).toEqual(place);
    expect(complaints).toEqual([]);
  });
});
