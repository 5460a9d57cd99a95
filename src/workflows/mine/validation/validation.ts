// Runs a candidate's tests in a sandbox, to find those that fail without its fix and pass with it.

import { sha256 } from '../../../support/files/files.js';
import { clip, listSome, printable } from '../../../support/text/text.js';
import { Rejection } from '../rejection.js';
import { EXIT_CODE_TEST, type TestRun, type TestSandbox } from './test-sandbox.js';
import { testFilesNamedIn } from './test-selection.js';

const REPEATS = 3;
/** The list of tasks is meant to be committed, and the exit code speaks for the other tests. */
const MAX_REGRESSION_TESTS = 100;
const MAX_BROKEN_FILES = 5;
const LOG_CHARS = 2000;

export interface Validation {
  deciding: string[];
  regression: string[];
  /** What the tests printed without the fix. */
  failureLog: string;
  slowestMs: number;
}

/** Runs the tests without the fix and with it, three times each, and stops as soon as the candidate is lost. */
export async function validateCandidate(
  sandbox: TestSandbox,
  files: readonly string[],
  timeoutMs: number,
): Promise<Validation> {
  const [before, after]: [TestRun[], TestRun[]] = [[], []];
  let tests = { deciding: [] as string[], regression: [] as string[] };
  for (let repeat = 0; repeat < REPEATS; repeat += 1) {
    const unfixed = await sandbox.run('before', files, timeoutMs);
    if (repeat === 0 && ![...unfixed.results.values()].includes('fail')) throw new Rejection('passes_without_fix');
    before.push(unfixed);
    after.push(await sandbox.run('after', files, timeoutMs));
    tests = classifyTests(before, after);
  }
  const slowestMs = Math.max(...[...before, ...after].map(({ milliseconds }) => milliseconds));
  return { ...tests, failureLog: printable(before[0]?.log ?? ''), slowestMs };
}

function classifyTests(before: readonly TestRun[], after: readonly TestRun[]) {
  const passes = (runs: readonly TestRun[], name: string) =>
    runs.filter(({ results }) => results.get(name) === 'pass').length;
  const isUnsteady = (runs: readonly TestRun[], name: string) => passes(runs, name) % runs.length !== 0;
  const names = [...new Set(after.flatMap(({ results }) => [...results.keys()]))];
  // A name that holds a time or a temporary path is never seen twice.
  const seen = names.filter((name) => after.every(({ results }) => results.has(name)));
  const flaky = seen.filter((name) => isUnsteady(before, name) || isUnsteady(after, name));
  const tests = seen.filter((name) => name !== EXIT_CODE_TEST);
  const flakyTests = flaky.filter((name) => tests.includes(name));
  const flakyDeciding = flakyTests.filter((name) => passes(before, name) === 0);
  const steady = seen.filter((name) => !flaky.includes(name) && passes(after, name) > 0);
  // One flaky test makes the exit code flaky too.
  const required = flakyTests.length > 0 ? steady.filter((name) => name !== EXIT_CODE_TEST) : steady;
  const deciding = required.filter((name) => passes(before, name) === 0).sort();
  if (flakyDeciding.length > 0 || (deciding.length === 0 && flaky.length > 0))
    throw new Rejection('flaky', listSome(flakyDeciding.length > 0 ? flakyDeciding : flaky));
  if (deciding.length === 0) throw new Rejection('fails_with_fix', clip(printable(after.at(-1)?.log ?? ''), LOG_CHARS));
  const others = required.filter((name) => !deciding.includes(name)).sort((a, b) => (sha256(a) < sha256(b) ? -1 : 1));
  return { deciding, regression: others.slice(0, MAX_REGRESSION_TESTS).sort() };
}

/** Of a bug that was put into HEAD: the test files that fail because of it, which the agent must not see. */
export function brokenFiles(
  atHead: TestRun,
  broken: TestRun,
  runnable: readonly string[],
  changed: readonly string[],
): string[] {
  const lost = [...atHead.results].filter(([name, status]) => status === 'pass' && broken.results.get(name) !== 'pass');
  if (lost.length === 0) throw new Rejection('passes_without_fix');
  const named = lost.flatMap(([name]) =>
    name === EXIT_CODE_TEST ? [] : testFilesNamedIn(name.split(' > ')[0] ?? '', runnable),
  );
  const oldLines = new Set(atHead.log.split('\n'));
  const newOutput = broken.log.split('\n').filter((line) => !oldLines.has(line));
  const printed = () => [
    ...testFilesNamedIn(newOutput.join('\n'), runnable),
    ...runnable.filter((file) => changed.includes(file)),
  ];
  const files = [...new Set(named.length > 0 ? named : printed())];
  if (files.length === 0) throw new Rejection('tests_cannot_be_hidden');
  if (files.length > MAX_BROKEN_FILES) throw new Rejection('breaks_too_much');
  return files.sort();
}
