import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { writeReport } from '../../../src/report/site/write.js';
import { readRunOrAnalysis } from '../../../src/workflows/project/run-or-analysis.js';
import { hasBackend } from '../../support/engines.js';
import { type Design, writeSampleRun } from '../sample-run.js';

let browser: Browser;

/** The tests of one file, which share a browser. */
export function inChromium(title: string, tests: () => void): void {
  describe.skipIf(!hasBackend('chromium'))(`in Chromium, ${title}`, () => {
    beforeAll(async () => {
      const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
      browser = await chromium.launch({ executablePath });
    });
    afterAll(() => browser.close());
    tests();
  });
}

export function sample(design?: Design, write = writeSampleRun) {
  const dir = mkdtempSync(path.join(tmpdir(), 'ahe-report-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return { dir, ...write(dir, design) };
}

export async function visit(url: string, options?: BrowserContextOptions) {
  const page = await browser.newPage(options);
  const requests: string[] = [];
  const complaints: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('console', (message) => complaints.push(message.text()));
  onTestFinished(() => page.close());
  await page.goto(url);
  return { page, requests, complaints };
}

export async function openReport(dir: string, options: { secrets?: string[]; traceMegabytes?: number } = {}) {
  const file = path.join(dir, 'report.html');
  await writeReport(await readRunOrAnalysis(dir), { file, secrets: [], ...options });
  return visit(pathToFileURL(file).href);
}

export const go = (page: Page, hash: string) => page.evaluate((to) => location.assign(to), hash);
export const sees = (page: Page, text: string) => page.getByText(text).first().waitFor();
export const focusOn = (page: Page, label: string) => page.locator(`[aria-label="${label}"]:focus`).waitFor();
