import { describe, expect, test } from 'vitest';
import { SEED } from '../harness/fixtures.js';
import { output, untilExists } from '../sandbox/fixtures.js';
import { shell, useTrials } from './fixtures.js';

const { trial } = useTrials();

describe("the seed's shell tool", () => {
  test('works in the sandbox, and a reply with no call ends the task', async () => {
    const { ending, results, sandbox } = await trial(SEED, [shell('echo hello > note.txt'), shell('cat note.txt')]);
    expect(ending).toEqual({ kind: 'finished' });
    expect(results).toEqual(['[exit code 0]', 'hello\n[exit code 0]']);
    expect(await output(sandbox, 'cat note.txt')).toBe('hello\n');
  });

  test('keeps both streams in order, and marks a failure', async () => {
    const { results, failures } = await trial(SEED, [shell('echo one; echo two >&2; echo three; exit 3')]);
    expect(results).toEqual(['one\ntwo\nthree\n[exit code 3]']);
    expect(failures).toEqual([true]);
  });

  test('shows a syntax error', async () => {
    const { results } = await trial(SEED, [shell('echo "open')]);
    expect(results[0]).toMatch(/unexpected EOF[\s\S]*\[exit code 2\]$/);
  });

  test('gives end of file to a command that reads stdin', async () => {
    const { results } = await trial(SEED, [shell('cat; read line || echo ended')]);
    expect(results).toEqual(['ended\n[exit code 0]']);
  });

  test('keeps the valid text around invalid UTF-8 and NUL', async () => {
    const { results } = await trial(SEED, [shell(String.raw`printf 'é\xff日本\0語😀'`)]);
    expect(results).toEqual(['é\uFFFD日本\0語😀\n[exit code 0]']);
  });

  test('refuses a command that holds NUL, and goes on', async () => {
    const { results, ending } = await trial(SEED, [shell('echo a\0b')]);
    expect(results).toEqual(['A command cannot hold a NUL character\n[exit code 2]']);
    expect(ending.kind).toBe('finished');
  });

  test('kills a command at its timeout, and goes on', async () => {
    const { results, failures } = await trial(SEED, [shell('sleep 600', { timeout_sec: 0.1 }), shell('echo next')]);
    expect(results).toEqual(['[timed out and was killed]', 'next\n[exit code 0]']);
    expect(failures).toEqual([true, false]);
  });

  test.for([-1, 0, 1e9])('takes a timeout of %d as the ceiling', async (timeout_sec) => {
    const { results } = await trial(SEED, [shell('sleep 0.1; echo ran', { timeout_sec })]);
    expect(results).toEqual(['ran\n[exit code 0]']);
  });

  test('stops `yes`, and the model reads a bounded part', async () => {
    const { results, ending } = await trial(SEED, [shell('yes', { timeout_sec: 0.5 })]);
    expect(results[0]).toMatch(/\[timed out and was killed\]$/);
    expect(results[0].length).toBeLessThan(201_000);
    expect(ending.kind).toBe('finished');
  });

  test('keeps both ends of a flood of control characters', async () => {
    const { results } = await trial(SEED, [shell('echo first; head -c 3000000 /dev/zero; echo last')]);
    expect(results[0]).toMatch(/^first\n\0+\n\[… \d+ characters left out …\]\n\0+last\n\[exit code 0\]$/);
  });

  test('leaves a background command running after the agent has ended', async () => {
    const command = "until [ -e go ]; do sleep 0.02; done; echo 'it lives'";
    const { results, sandbox } = await trial(SEED, [shell(command, { background: true })]);
    const [, log] = /^Started as pid \d+\. Output: (.+)$/.exec(results[0]);
    await output(sandbox, 'touch go');
    expect(await untilExists(sandbox, log)).toBe('it lives\n');
  });

  test('does not wait for a child that holds the output open', async () => {
    const { results } = await trial(SEED, [shell('sleep 600 & echo started')]);
    expect(results).toEqual(['started\n[exit code 0]']);
  });

  test('masks the model key in output', async () => {
    const { results } = await trial(SEED, [shell('echo sk-secret-$((1000+234))')], { secrets: ['sk-secret-1234'] });
    expect(results).toEqual(['[redacted]\n[exit code 0]']);
  });
});
