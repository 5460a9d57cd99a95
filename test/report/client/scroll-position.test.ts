import { expect, test } from 'vitest';
import { focusOn, go, inChromium, openReport, sample, sees } from './chromium.js';

const TASKS = Array.from({ length: 130 }, (_, index) => `task-${index}`);
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);

inChromium("the reader's place", () => {
  test('Back, Forward and reload return to the same spot of a change and of its evidence', async () => {
    const { page, complaints } = await openReport(sample({ steps: 60 }).dir);
    await page.setViewportSize({ width: 1000, height: 400 });
    await page.getByRole('link', { name: 'Ask for tests' }).first().click();
    const cite = page.getByRole('link', { name: 'alpha #1, step 58' });
    await cite.evaluate((link) => link.scrollIntoView({ block: 'center' }));
    const onChange = await topOf(cite);
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
    await cite.click();
    await focusOn(page, 'Step 58');

    const summary = page.getByText('Sub-agent reviewer');
    await summary.click();
    await sees(page, 'The review finds nothing.');
    const later = page.getByRole('region', { name: 'Step 20', exact: true });
    await later.scrollIntoViewIfNeeded();
    const inTrace = await topOf(later);
    await page.reload();
    await expect.poll(() => topOf(later)).toBe(inTrace);
    await sees(page, 'The review finds nothing.');

    await page.goBack();
    await expect.poll(() => topOf(cite)).toBe(onChange);
    expect(await cite.evaluate((link) => link === document.activeElement)).toBe(true);
    await page.goForward();
    await expect.poll(() => topOf(later)).toBe(inTrace);
    expect(complaints).toEqual([]);
  });

  test("the grid's filter, rows and scroll, and the theme, outlast a trace and a reload", async () => {
    const { page } = await openReport(sample({ tasks: TASKS, steps: 3, usualSteps: 3 }).dir, { traceMegabytes: 0.001 });
    await page.getByLabel('Switch between light and dark').click();
    await go(page, '#/tasks');
    await page.getByLabel('Filter by task name').fill('task');
    await page.getByRole('button', { name: 'Show all 130' }).click();
    const square = page.getByLabel(/^task-120 #1/).first();
    await square.scrollIntoViewIfNeeded();
    const top = await topOf(square);
    await square.click();
    await page.locator('h1', { hasText: 'task-120' }).waitFor();

    for (const move of [() => page.goBack(), () => page.reload()]) {
      await move();
      await expect.poll(() => topOf(square)).toBe(top);
      expect(await page.getByLabel('Filter by task name').inputValue()).toBe('task');
      expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe('rgb(15, 18, 22)');
    }
  });

  test('j and k go on from the step that the reader is at, however they came to it', async () => {
    const { dir, link } = sample({ steps: 60 });
    const { page } = await openReport(dir);
    const after = async (key: string, step: number) => {
      await page.keyboard.press(key);
      await focusOn(page, `Step ${step}`);
    };
    await go(page, `#${link('alpha', 1, 30)}`);
    await focusOn(page, 'Step 30');
    await after('j', 31);

    await page.locator('.outline a[aria-current=true]').click();
    await focusOn(page, 'Step 31');
    await after('k', 30);

    await go(page, `#${link('alpha', 2)}`);
    await sees(page, 'make pass part-40');
    await page.getByRole('region', { name: 'Step 40', exact: true }).evaluate((step) => {
      step.scrollIntoView();
      scrollBy(0, 20);
    });
    await after('j', 41);

    await page.getByText('Thought 43.').click();
    await after('j', 44);
  });
});
