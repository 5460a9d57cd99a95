import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';

process.on('uncaughtException', (error) => {
  console.log(`FAIL: ${error.message}`);
  process.exit(1);
});

export function run(command, args, options = {}) {
  const limits = { timeout: 10_000, killSignal: 'SIGKILL', maxBuffer: 2 ** 24 };
  const result = spawnSync(command, args, { encoding: 'utf8', ...limits, ...options });
  const code = result.error?.code;
  assert.ok(!code || code === 'EPIPE', `"${command} ${args.join(' ')}" did not run to its end (${code})`);
  return result;
}
