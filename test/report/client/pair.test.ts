import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { harnessAfter, mixtureIn, put, writeMixedRun } from '../sample-run.js';
import { go, inChromium, openReport, sample, sees } from './chromium.js';

const ran = (command: string, content = 'ok', extra = {}, is_error = false) => ({
  ...{ source: 'agent', message: `Thought ${Math.random()}`, extra },
  tool_calls: [{ tool_call_id: 'c', function_name: 'bash', arguments: { command } }],
  observation: { results: [{ source_call_id: 'c', content, extra: { is_error } }] },
});
const done = { source: 'agent', message: 'Done.' };
const numbered = (length: number, word: string) => Array.from({ length }, (_, index) => `${word} ${index}`);

/** The agent's first step is step 3. */
function putTrace(dir: string, trial: string, steps: object[], system = 'Be brief.') {
  const opening = [
    { source: 'system', message: system },
    { source: 'user', message: 'Mend the app.' },
  ];
  put(dir, `trials/${trial}/agent/trajectory.json`, {
    ...{ schema_version: 'ATIF-v1.7', agent: { name: 'ahe', version: '1' } },
    steps: [...opening, ...steps].map((step, index) => ({ step_id: index + 1, ...step })),
  });
}

/** From the grid, with the failing trial first. */
async function openPair(failure: object[], pass: object[], system?: string) {
  const { dir } = sample({ tasks: ['alpha'] });
  putTrace(dir, `${harnessAfter(0)}/alpha/1`, failure);
  putTrace(dir, `${harnessAfter(0)}/alpha/2`, pass, system);
  const opened = await openReport(dir);
  await go(opened.page, '#/tasks');
  await opened.page.getByLabel('alpha #1: failed').first().click();
  await opened.page.getByText('Beside a passing trial').click();
  return { ...opened, divergence: opened.page.locator('.row[aria-current=step][tabindex="-1"]') };
}

/** The step numbers in each row on show. */
const rowsOf = (page: Page) =>
  page.$$eval('.row', (rows) =>
    rows.map((row) =>
      [...row.querySelectorAll('.cell, .absent')]
        .map((cell) => cell.querySelector('.step')?.ariaLabel?.replace('Step ', '') ?? '-')
        .join(' '),
    ),
  );

inChromium('two trials side by side', () => {
  test('a middleware step on one side is the divergence, is shown whole, and leaves 300 later steps in line', async () => {
    const work = numbered(300, 'make part').map((command) => ran(command));
    const nudge = { source: 'user', message: numbered(60, 'Rule').join('\n'), extra: { middleware: 'gate' } };
    const { page, divergence, complaints } = await openPair(
      [ran('ls'), ran('make', 'built in 0.2s'), ...work.slice(0, 100), ran('make extra'), ...work.slice(100), done],
      [ran('pwd'), ran('ls'), ran('make', 'built in 3.1s'), nudge, ...work, done],
      'Be thorough.',
    );
    await sees(page, 'They first differ at step 6 of the passing trial: gate sent a message only in that trial.');
    await sees(page, 'Their system prompts differ.');
    expect(await divergence.innerText()).toContain(nudge.message);
    expect(await rowsOf(page)).toEqual(['1 1', '- 3', '4 5', '- 6', '105 -', '306 307']);
    await page.keyboard.press('j');
    await page.locator('.row:focus').getByLabel('Step 105').waitFor();

    await page.getByText('200 steps in common').click();
    const [ours, theirs] = ['Step 305', 'Step 306'].map((name, side) =>
      page.locator(`.common .cell:nth-child(${side + 1})`).getByLabel(name),
    );
    expect((await ours.boundingBox()).y).toBe((await theirs.boundingBox()).y);
    expect(await theirs.innerText()).toContain('make part 299');
    expect(complaints).toEqual([]);
  });

  test('a different result is the divergence, and only its common lines are folded, at 390 px too', async () => {
    const log = (middle: string, seconds: number) =>
      [...numbered(200, 'before'), middle, ...numbered(200, 'after'), `took ${seconds}s`].join('\n');
    const command = `pytest ${'x'.repeat(300)}`;
    const { page, divergence } = await openPair(
      [ran(command, log('<img src=x> FAILED', 1), {}, true), ran('make a')],
      [ran(command, log('<img src=x> PASSED', 2)), ran('make b')],
    );
    await sees(
      page,
      `They first differ at step 3: “${command.slice(0, 60)}…” gives an error only in the failing trial.`,
    );
    expect(await divergence.locator('mark').allTextContents()).toEqual([
      '<img src=x> FAILED\n',
      '<img src=x> PASSED\n',
    ]);
    expect(await divergence.innerText()).not.toContain('before 100');
    await divergence.getByText('Show 196 common lines').first().click();
    await sees(page, 'before 100');

    await page.setViewportSize({ width: 390, height: 800 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    expect((await divergence.locator('.step').first().boundingBox()).width).toBeGreaterThan(300);
  });

  test('an intervention on one side is the divergence, and one that both have on every step is not', async () => {
    const routine = { interventions: ['cache changed the request to the model'] };
    const shortened = { interventions: [...routine.interventions, 'trim changed the result of bash'] };
    const { page, divergence } = await openPair(
      [ran('ls', 'ok', routine), ran('cat log', 'line 0', shortened), ran('make a')],
      [ran('cat log', numbered(900, 'line').join('\n'), routine), ...numbered(70, 'make').map((each) => ran(each))],
    );
    await sees(
      page,
      'step 4 of the failing trial and step 3 of the passing trial: trim changed the result of bash only in the failing trial',
    );
    expect(await divergence.locator('mark').textContent()).toBe(`${numbered(900, 'line').slice(1).join('\n')}\n`);
    await page.getByText('Show all').click();
    await sees(page, 'make 69');
  });

  test('the counterpart has the nearest harness, either side can be switched, and markup stays text', async () => {
    const markup = '<img src="loaded.png">';
    const { dir } = sample({ text: `${markup} hunter2-hunter2` }, writeMixedRun);
    const { page, requests, complaints } = await openReport(dir, { secrets: ['hunter2-hunter2'] });
    await go(page, '#/tasks');
    await page.getByLabel('beta #1: failed with ch_001, ch_003').click();
    await page.getByText('Beside a passing trial').click();
    await sees(page, 'They first differ at step 4: the failing trial calls “make fail part-4 <img');
    const chosen = (name: string) => page.getByLabel(name, { exact: true }).locator(':checked').textContent();
    expect(await chosen('Failing trial')).toBe('#1 failed: Round 3 mixtures, with ch_001, ch_003');
    expect(await chosen('Passing trial')).toBe('#1 passed: Round 2 mixtures, with ch_001, ch_002');
    expect(await page.locator('main').innerText()).not.toContain('hunter2');

    await page.getByLabel('Passing trial', { exact: true }).selectOption(`trace://${mixtureIn(1, 1)}/beta/1`);
    await sees(page, 'The two trials make the same calls and get the same results.');
    await page.getByLabel('First trial').focus();
    await page.getByLabel('First trial').selectOption(`trace://${mixtureIn(2, 1)}/beta/1`);
    await sees(page, 'the passing trial calls “make pass part-4');
    expect(await page.locator('select:focus').count()).toBe(1);
    expect({ requests, complaints }).toEqual({ requests: [expect.stringMatching(/report\.html$/)], complaints: [] });
  });
});
