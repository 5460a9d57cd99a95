import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

process.on('uncaughtException', (error) => {
  console.log(`FAIL: ${error.message}`);
  process.exit(1);
});

export function same(actual, expected, what) {
  const show = (value) => String(JSON.stringify(value)).slice(0, 600);
  assert.ok(isDeepStrictEqual(actual, expected), `${what}\n  expected ${show(expected)}\n  got      ${show(actual)}`);
}

export function sameText(actual, expected, what) {
  const [got, wanted] = [actual, expected].map((text) => text.split(/(?<=\n)/));
  for (let i = 0; i < Math.max(got.length, wanted.length); i++) same(got[i], wanted[i], `${what}: line ${i + 1} differs`);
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

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'verify-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
