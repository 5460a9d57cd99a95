import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { verifierFailures } from '../../../src/analysis/first-pass/verifier-failures.js';

const LOGS = {
  pytest: [
    '=== FAILURES ===\n_____ test_sum _____\n\n>       assert add(1, 2) == 3\nE       assert -1 == 3\nE        +  where -1 = add(1, 2)\n=== short test summary info ===\nPASSED t.py::test_error\nFAILED t.py::test_sum - assert...',
    'test_sum: assert -1 == 3',
  ],
  'pytest, with a long name and a deep stack': [
    '_ test_sum[one and two] _\nt.py:3:\n_ _ _ _ _\nE   KeyError: 1\n____ coverage: platform linux ____',
    'test_sum[one and two]: KeyError: 1',
  ],
  'pytest --tb=no': ['FAILED t.py::test_sum - assert -1 == 3\n1 failed', 't.py::test_sum - assert -1 == 3'],
  unittest: [
    'FAIL: test_sum (t.T.test_sum)\n------\nTraceback (most recent call last):\n  File "t.py", line 4\nAssertionError: -1 != 3\n\nFAILED (failures=1)',
    'test_sum: AssertionError: -1 != 3',
  ],
  jest: [
    'FAIL ./a.test.js\n  ● Console\n\n    console.log\n  ● sum › adds\n\n    expect(received).toBe(expected)\n\nTests: 1 failed',
    'sum › adds: expect(received).toBe(expected)',
  ],
  vitest: [
    '\x1b[31m FAIL \x1b[39m a.test.ts > sum > adds\r\nAssertionError: expected -1 to be 3\r\n',
    'a.test.ts > sum > adds: AssertionError: expected -1 to be 3',
  ],
  'go test': ['--- FAIL: TestSum (0.00s)\n    a_test.go:9: got -1\nFAIL', 'TestSum: a_test.go:9: got -1'],
  'go test -v': [
    '=== RUN   TestSum\n    a_test.go:9: got -1\n--- FAIL: TestSum (0.00s)\n=== RUN   TestOk\n    a_test.go:20: fine\n--- PASS: TestOk (0.00s)',
    'TestSum: a_test.go:9: got -1',
  ],
  cargo: [
    "test sum ... FAILED\n\n---- sum stdout ----\n\nthread 'sum' panicked at src/lib.rs:9:5:\nassertion `left == right` failed\n  left: -1",
    'sum: assertion `left == right` failed',
  ],
  'a script': ['PASS: file exists\nFAIL: wrong sum\ncleaning up', 'FAIL: wrong sum'],
};

describe("the verifier's failing assertions", () => {
  it.each(Object.entries(LOGS))('are read from %s', (_, [log, assertion]) => {
    expect(verifierFailures(`Setting up libc6\n${log}`, [])).toEqual([assertion]);
  });

  it.each(['tap', 'spec'])('are read from a real node:test run with the %s reporter', (reporter) => {
    const script = `const { test } = require('node:test');
      test('error handling', () => {});
      test('adds', () => require('node:assert').strictEqual(-1, 3));`;
    const { stdout } = spawnSync(process.execPath, [`--test-reporter=${reporter}`, '-e', script], { encoding: 'utf8' });
    expect(verifierFailures(stdout, [])).toEqual([
      expect.stringMatching(/^adds: .*Expected values to be strictly equal/),
    ]);
  });

  it('are the last lines when no test is said to have failed', () => {
    const log = 'not ok 1 - later # TODO\nPASSED t.py::test_FAILED\n0 failed\n\nno /app/out.txt\n';
    expect(verifierFailures(log, [])).toEqual(['PASSED t.py::test_FAILED', '0 failed', 'no /app/out.txt']);
    expect(verifierFailures('', [])).toEqual([]);
  });

  it('are capped and scrubbed', () => {
    const log = Array.from({ length: 9 }, (_, n) => `FAIL: ${n} with opensesame`).join('\n');
    expect(verifierFailures(log, ['opensesame']).slice(4)).toEqual(['FAIL: 4 with [redacted]', 'and 4 more']);
    const key = '-----BEGIN PRIVATE KEY-----\nAAAA\nBBBB\nCCCC\n-----END PRIVATE KEY-----';
    expect(verifierFailures(key, [])).toEqual(['[redacted]']);
  });
});
