import { stripVTControlCharacters } from 'node:util';
import { scrub } from '../../support/secrets.js';
import { outputTail } from '../actions/actions.js';
import { scrubbedLine } from './raw-finding.js';

const MAX_ASSERTIONS = 5;
const LAST_LINES = 3;
const SEARCHED_CHARS = 200_000;
const MAX_LINE_CHARS = 2000;
const LINES_TO_REASON = 200;

/** How a test runner names a failed test, and says why on that line or on one soon after. */
interface TestRunnerFormat {
  test: RegExp;
  reason?: RegExp;
  /** Opens a test's output, for a runner that may give the reason before it says that the test failed. */
  start?: RegExp;
}

const THROWN = /^\s*([\w.]*(?:Error|Exception)\b(?: \[\w+\])?(?::.*)?)$/;
/** The first that finds anything is used. */
const TEST_RUNNERS: Record<string, TestRunnerFormat> = {
  pytest: { test: /^_+ (?:ERROR (?:collecting|at \w+ of) )?(?!coverage:)([A-Za-z].*) _+$/, reason: /^E {2,}(\S.*)/ },
  pytestSummary: { test: /^(?:FAILED|ERROR) (\S+\.py\b.*)/ },
  unittest: { test: /^(?:FAIL|ERROR): (\w+) \([\w.]+\)/, reason: THROWN },
  tap: {
    test: /^\s*not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)/,
    reason: /^\s*(?:error|message): (?![|>]-?$)(.+)|^ {4,}(?!\w+:)(\w.*)/,
  },
  nodeTest: { test: /^\s*✖ (.+) \([\d.]+ms\)$/, reason: THROWN },
  jest: { test: /^ {2}● (?!Console$)(.+)/, reason: /^ {4}(\S.*)/ },
  vitest: { test: /^ ?FAIL {2}(\S.* > .+)/, reason: THROWN },
  go: { test: /^\s*--- FAIL: (\S+)/, start: /^=== (?:RUN|CONT|NAME) +(\S+)/, reason: /^\s+(\w+\.go:\d+: .*)/ },
  cargo: { test: /^---- (\S+) stdout ----$/, reason: /^(?!thread '.*:$|note:)(\S.*)/ },
  script: { test: /^\s*((?:\[?FAIL(?:ED|URE)?\b|[✗✘❌]|AssertionError\b|Assertion failed).*)/ },
};

/** The failures in a verifier's output, or else its last lines. */
export function verifierFailures(log: string, secrets: readonly string[]): string[] {
  const text = stripVTControlCharacters(outputTail(log, SEARCHED_CHARS));
  const lines = text.split(/\r?\n/).map((line) => line.slice(0, MAX_LINE_CHARS + 1));
  for (const runner of Object.values(TEST_RUNNERS)) {
    const failures = failuresIn(lines, runner);
    if (failures.length === 0) continue;
    const shown = failures.slice(0, MAX_ASSERTIONS).map((failure) => scrubbedLine(failure, secrets));
    return failures.length > shown.length ? [...shown, `and ${failures.length - shown.length} more`] : shown;
  }
  // Scrubbed as one text, as a private key spans lines.
  const last = scrub(outputTail(text, 20_000), secrets).split('\n');
  return last
    .filter((line) => line.trim())
    .slice(-LAST_LINES)
    .map((line) => scrubbedLine(line, secrets));
}

function failuresIn(lines: readonly string[], { test, reason, start }: TestRunnerFormat): string[] {
  const failed = new Set<string>();
  const reasons = new Map<string, string>();
  let open: { name: string; at: number } | undefined;
  lines.forEach((line, at) => {
    const failure = test.exec(line)?.[1];
    if (failure) failed.add(failure);
    const name = failure ?? start?.exec(line)?.[1];
    if (name) open = { name, at };
    else if (open && !reasons.has(open.name) && at - open.at <= LINES_TO_REASON) {
      const why = reason?.exec(line)?.slice(1).find(Boolean);
      if (why) reasons.set(open.name, why);
    }
  });
  return [...failed].map((name) => (reasons.has(name) ? `${name}: ${reasons.get(name)}` : name));
}
