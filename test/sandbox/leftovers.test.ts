import { spawn, spawnSync } from 'node:child_process';
import { randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import Docker from 'dockerode';
import { buildSync } from 'esbuild';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { OWNER_LABEL, TASK_LABEL } from '../../src/sandbox/docker/container/container.js';
import type { BackendName } from '../../src/sandbox/registry.js';
import { hasBackend } from '../support/engines.js';
import {
  BASE_IMAGE,
  dockerfile,
  environmentOf,
  folderWith,
  output,
  ownBackend,
  PATIENCE_MS,
  privateTmpdir,
} from './fixtures.js';

// With a host name of their own, these sweeps and those of other tests on the same engine leave each other alone.
vi.mock('node:os', async (original) => {
  const name = `test-${(await import('node:crypto')).randomUUID()}`;
  return { ...(await original<object>()), hostname: () => name };
});

const OWNER_PROGRAM = path.join(folderWith(), 'owner.cjs');
buildSync({
  entryPoints: [path.join(import.meta.dirname, 'doomed-owner.ts')],
  outfile: OWNER_PROGRAM,
  bundle: true,
  platform: 'node',
  external: ['dockerode'],
  define: { 'import.meta.url': JSON.stringify(import.meta.url) },
  banner: { js: `require('node:os').hostname = () => '${hostname()}';` },
});

/** Kills an `ahe` process in the middle of a trial. `isBusy` says whether the trial's command still runs. */
async function abandonSandbox(backend: BackendName, task: string) {
  const command = `sleep 600.${randomInt(1e9)}`;
  const env = {
    ...process.env,
    NODE_PATH: path.join(import.meta.dirname, '../../node_modules'),
    OWNER_ARGUMENTS: JSON.stringify([backend, environmentOf(dockerfile(), { name: task }), command]),
  };
  const owner = spawn(process.execPath, [OWNER_PROGRAM], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(owner, 'exit');
  expect(String(await Promise.race([once(owner.stdout, 'data'), exited]))).toBe('started\n');
  const isBusy = () => spawnSync('pgrep', ['-xf', command]).status === 0;
  // A container's processes may be on another machine.
  if (backend !== 'docker') await expect.poll(isBusy, { timeout: PATIENCE_MS }).toBe(true);
  owner.kill('SIGKILL');
  await exited;
  return { isBusy, pid: owner.pid };
}

it.skipIf(!hasBackend('docker'))("sweeps a dead owner's containers, and no others", async () => {
  const [docker, task] = [new Docker(), randomUUID()];
  const { backend, start } = await ownBackend('docker');
  const living = await start(environmentOf(dockerfile(), { name: task }));
  const { pid } = await abandonSandbox('docker', task);
  for (const labels of [{}, { [OWNER_LABEL]: `${pid}@another-machine` }]) {
    const settings = { Image: BASE_IMAGE, Cmd: ['true'], Labels: { [TASK_LABEL]: task, ...labels } };
    const container = await docker.createContainer(settings);
    onTestFinished(() => container.remove());
  }
  expect(await backend.removeLeftovers()).toEqual([expect.stringContaining(task)]);
  expect(await docker.listContainers({ all: true, filters: { label: [`${TASK_LABEL}=${task}`] } })).toHaveLength(3);
  expect(await output(living, 'echo alive')).toBe('alive\n');
});

for (const name of ['bubblewrap', 'process'] as const) {
  describe.skipIf(!hasBackend(name))(`${name} sandbox`, () => {
    it("sweeps a dead owner's folders and processes, and no others", async () => {
      const tmp = privateTmpdir();
      const { backend, start } = await ownBackend(name);
      const living = await start();
      const kept = readdirSync(tmp);
      const { isBusy, pid } = await abandonSandbox(name, 'abandoned');
      const foreign = `ahe-${name}-${pid}@another-machine-abcdef`;
      mkdirSync(path.join(tmp, foreign));
      // Only bubblewrap can end a trial's processes with nobody left to ask.
      await expect.poll(isBusy, { timeout: PATIENCE_MS }).toBe(name === 'process');
      // The environment as it was built, and the trial's copy.
      expect(await backend.removeLeftovers()).toHaveLength(2);
      expect(isBusy()).toBe(false);
      expect(readdirSync(tmp).sort()).toEqual([...kept, foreign].sort());
      expect(await output(living, 'echo alive')).toBe('alive\n');
    });
  });
}
