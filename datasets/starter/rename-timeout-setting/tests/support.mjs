import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

process.on('uncaughtException', (error) => {
  console.log(`FAIL: ${error.message}`);
  process.exit(1);
});

export function same(actual, expected, what) {
  const show = (value) => String(JSON.stringify(value)).slice(0, 600);
  assert.ok(isDeepStrictEqual(actual, expected), `${what}\n  expected ${show(expected)}\n  got      ${show(actual)}`);
}

export function read(path) {
  assert.ok(existsSync(path), `${path} does not exist`);
  assert.ok(statSync(path).isFile(), `${path} is not a regular file`);
  return readFileSync(path, 'utf8');
}

export function readJson(path) {
  const text = read(path);
  try {
    return JSON.parse(text);
  } catch (error) {
    assert.fail(`${path} is not valid JSON: ${error.message}`);
  }
}

export function run(command, args, options = {}) {
  const limits = { timeout: 10_000, killSignal: 'SIGKILL', maxBuffer: 2 ** 24 };
  const result = spawnSync(command, args, { encoding: 'utf8', ...limits, ...options });
  const code = result.error?.code;
  assert.ok(!code || code === 'EPIPE', `"${command} ${args.join(' ')}" did not run to its end (${code})`);
  return result;
}

export function output(command, args, options) {
  const { status, stdout, stderr } = run(command, args, options);
  assert.ok(status === 0, `"${command} ${args.join(' ')}" exited with ${status}:\n${stderr.slice(0, 1000)}`);
  return stdout;
}
