import { describe, expect, it } from 'vitest';
import { readReward } from '../../../../src/evaluation/trial/verifier/reward.js';
import { shellQuote } from '../../../../src/support/text/text.js';
import { shell } from '../../../agent/fixtures.js';
import { REWARDS, rewardIf, script, taskWith } from '../../../dataset/fixtures.js';
import { folderWith } from '../../../sandbox/fixtures.js';
import { useEvaluation } from '../../fixtures.js';

const { open, trial } = useEvaluation('process');

/** A task whose tests pass its solution, and otherwise run `lines`. */
const unlessSolved = (lines: string[], files = {}) =>
  taskWith({
    'tests/test.sh': script(`if [ -e done ]; then ${rewardIf('true')}; exit; fi`, 'echo checked', ...lines),
    ...files,
  });

// One task hands in whatever the agent prepared, so that its solution is checked only once.
const relaying = await unlessSolved([`cp prepared/* ${REWARDS} 2>/dev/null`, 'exit 1']);
const cacheDir = folderWith();

function verifierWriting(files: Record<string, string>) {
  const writes = Object.entries(files).map(([file, text]) => `printf %s ${shellQuote(text)} > prepared/${file}`);
  return trial(relaying, [shell(['mkdir prepared', ...writes].join('; '))], { cacheDir });
}

describe('a reward', () => {
  it.each([
    [{ 'reward.txt': '1.0\n' }, 'pass', 1],
    [{ 'reward.txt': '\uFEFF 1\r\n' }, 'pass', 1],
    [{ 'reward.txt': '0.99' }, 'fail', 0.99],
    [{ 'reward.txt': '0', 'reward.json': '{"reward": 1.0}\n' }, 'pass', 1],
    [{ 'reward.txt': '1', 'reward.json': '{"reward": 0}' }, 'fail', 0],
    [{ 'reward.json': '{"reward": 1, "style": 0}' }, 'pass', 1],
    [{ 'reward.json': '{"tests": 1, "style": 0.5}' }, 'fail', 0.5],
    [{ 'reward.txt': '1', 'reward.json': '{"tests_passed": 12, "tests_failed": 0}' }, 'pass', 1],
  ])("of %j is a %s, whatever the script's exit code", async (files, status, reward) => {
    expect((await verifierWriting(files)).result).toMatchObject({ status, reward });
  });

  it.each([
    [{}, 'the verifier wrote no reward'],
    [{ 'reward.txt': '\n' }, 'reward.txt is empty'],
    [{ 'reward.txt': 'Infinity' }, 'reward.txt holds no finite number: Infinity'],
    [{ 'reward.txt': '1e999' }, 'reward.txt holds no finite number: 1e999'],
    [{ 'reward.txt': '1\n0\n' }, 'reward.txt holds no finite number: 1 0'],
    [{ 'reward.json': '{}' }, 'reward.json holds no finite number: {}'],
    [{ 'reward.json': '{"reward": true}' }, 'reward.json holds no finite number: {"reward": true}'],
    [{ 'reward.json': '{"b": 1e999}' }, 'reward.json holds no finite number: {"b": 1e999}'],
    [{ 'reward.json': '{"reward": NaN}', 'reward.txt': '1' }, 'reward.json holds no finite number: {"reward": NaN}'],
  ])('of %j is never a pass, and comes with the reason and the log', async (files, reason) => {
    const { result, log } = await verifierWriting(files);
    expect(result).toMatchObject({ status: 'fail', reward: null, reason });
    expect(log).toBe('checked\n');
  });
});

describe('a reward.json with no "reward"', () => {
  const read = (json: object, text?: string, rewardKey?: string) =>
    readReward(`\x1ereward.json\n${JSON.stringify(json)}${text ? `\x1ereward.txt\n${text}` : ''}`, { rewardKey }, []);

  it.each([
    [{ tests_passed: 3, tests_total: 12 }, '0', undefined, 0],
    [{ code: 0, docs: 0 }, '1', 'code', 1],
    [{ accuracy: 0.25, tests_passed: 3 }, undefined, 'accuracy', 0.25],
    [{ code: 1, docs: 0 }, undefined, 'code', 1],
    [{ code: 1, docs: 0.5 }, undefined, 'other', 0.5],
    [{ total_score: 1, tests_pass_rate: 1, passed: 1, runtime_ok: 1 }, undefined, undefined, 1],
    [{ accuracy: 0.5 }, '1', undefined, 0.5],
  ])('of %j, with %s in reward.txt and the key %s, gives %d', (json, text, key, reward) => {
    expect(read(json, text, key)).toMatchObject({ reward, rewards: json });
  });

  it.each([
    { tests_passed: 12, tests_failed: 0 },
    { tests_passed: 3, tests_total: 12 },
    { passed: 1, failed: 0 },
    { passedTests: 1, style: 1 },
    { success: 1, n_errors: 0 },
    { accuracy: 1, error_rate: 0 },
    { correct: 1, total: 1 },
    { tests_passed: 3 },
    { score: 85 },
    { correct: 1, incorrect: 0 },
    { pass_rate: 1, lint_issues: 0 },
    { passed: 1, xfail: 0 },
    { accuracy: 1, status: 'ok' },
  ])('of %j is ambiguous', (json) => {
    expect(read(json)).toEqual({ faultCode: 'ambiguous', fault: expect.stringMatching(/is ambiguous.*reward_key/) });
  });
});

describe('a verifier that gives no reward', () => {
  it('is a failure, with no second attempt, where the solution passes', async () => {
    const { result, requests } = await trial(await unlessSolved([]), [shell(`echo 1 > ${REWARDS}/reward.txt`)]);
    expect(result).toMatchObject({ status: 'fail', reason: 'the verifier wrote no reward' });
    expect(requests).toHaveLength(2);
  });

  it('is a failure when it times out, even with a reward written', async () => {
    const task = await unlessSolved([rewardIf('[ -e hang ]'), '[ ! -e hang ] || sleep 600']);
    const { dir, check } = open();
    // The solution is checked first, with time to spare, so that only the trial meets the short limit.
    await check(task);
    const hurried = { ...task, verifier: { ...task.verifier, timeoutMs: 300 } };
    const { result } = await trial(hurried, [shell('touch hang')], { dir });
    expect(result).toMatchObject({ status: 'fail', reward: null, reason: 'the verifier timed out after 0.3 s' });
  });

  it('is a failure where there is no solution, and doing nothing gets a reward', async () => {
    const tests = script('[ -e hang ] && exit', rewardIf('false'));
    const task = await taskWith({ 'tests/test.sh': tests, 'solution/solve.sh': undefined });
    expect((await trial(task, [shell('touch hang')])).result).toMatchObject({ status: 'fail', reward: null });
  });

  it.each([
    ['fails', script('true')],
    ['is missing', undefined],
  ])('is an error, and is paid for once, where the solution %s', async (_, solution) => {
    const { result, log } = await trial(await unlessSolved([], { 'solution/solve.sh': solution }));
    expect(result).toMatchObject({ status: 'error', cause: 'verifier', reason: 'the verifier wrote no reward' });
    expect(result.earlier_errors).toBeUndefined();
    expect(log).toBe('checked\n');
  });
});
