import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, vi } from 'vitest';
import { hasBackend } from '../../support/engines.js';
import { folderWith, PATIENCE_MS } from '../fixtures.js';

export const USER = 'tester';
export const PASSWORD = 'correct-horse';
const PASSWORD_BCRYPT = '$2b$04$p83qydM/K/IJZMHzosHIyeFCDOfl0t6ussHjgyoL4hMf3Q.Ef5s2e';

/** Only an engine from .ci/docker-engine has this, and so a loopback that is the tests' own. */
const enginePidFile = () => (process.env.DOCKER_HOST ?? '').replace(/^unix:\/\/(.*)\.sock$/, '$1.pid');

export function canRunRegistry(): boolean {
  if (!hasBackend('docker')) return false;
  const isPrivate = enginePidFile().endsWith('.pid') && existsSync(path.join(enginePidFile(), '../dockerd.log'));
  const isReady = isPrivate && process.getuid() === 0 && !spawnSync('docker-registry', ['--version']).error;
  if (!isReady) process.stderr.write('Skipping the tests that need a registry: .ci/run has what they need\n');
  return isReady;
}

/** Runs Debian's docker-registry, with a password, on the engine's loopback for the enclosing suite. */
export function useRegistry() {
  const children = [];
  const registry = { host: '' };

  async function serve(...command: string[]) {
    const engine = readFileSync(enginePidFile(), 'utf8').trim();
    const child = spawn('nsenter', ['--net', '--target', engine, ...command], { env: { PATH: process.env.PATH } });
    children.push(child);
    let log = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
    const port = await vi.waitUntil(() => /listening on 127.0.0.1:(\d+)/.exec(log)?.[1], { timeout: PATIENCE_MS });
    return { port };
  }

  beforeAll(async () => {
    const passwords = path.join(folderWith({ passwords: `${USER}:${PASSWORD_BCRYPT}\n` }), 'passwords');
    const settings = JSON.stringify({
      version: '0.1',
      storage: { inmemory: {} },
      http: { addr: '127.0.0.1:0' },
      auth: { htpasswd: { realm: 'test', path: passwords } },
    });
    const real = await serve('docker-registry', 'serve', path.join(folderWith({ settings }), 'settings'));
    const front = await serve(process.execPath, path.join(import.meta.dirname, 'registry-front.js'), real.port);
    Object.assign(registry, { host: `127.0.0.1:${front.port}` });
  });
  afterAll(() => {
    for (const child of children) child.kill('SIGKILL');
  });
  return registry;
}
