// A program that starts a sandbox with a command running in it, says so, and waits to be killed.

import type { Environment } from '../../src/sandbox/environment.js';
import { openBackend } from '../../src/sandbox/open.js';
import type { BackendName } from '../../src/sandbox/registry.js';

async function main([name, environment, command]: [BackendName, Environment, string]): Promise<void> {
  const backend = await openBackend(name, { hiddenPaths: [], warn: () => {} });
  const sandbox = await backend.start(environment, new AbortController().signal);
  await sandbox.exec(`${command} &`, { timeoutMs: 60_000 });
  console.log('started');
  process.stdin.resume().on('end', () => backend.close());
}

void main(JSON.parse(process.env.OWNER_ARGUMENTS ?? ''));
