import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { inject } from 'vitest';
import { BACKEND_NAMES, BACKENDS, type BackendName } from '../../src/sandbox/registry.js';

const PROBE_TIMEOUT_MS = 30_000;

// Test files are collected synchronously, so the engine is asked from a child process.
const PING_DOCKER = `
  const Docker = require(${JSON.stringify(createRequire(import.meta.url).resolve('dockerode'))});
  new Docker().ping().catch((error) => { console.error(error.message); process.exit(1); });`;

/** A test that runs on every backend runs on these. Kubernetes is slow, so a test has to name it. */
export const HOST_BACKENDS = BACKEND_NAMES.filter((name) => !BACKENDS[name].usesCluster);

const ENGINES = [...HOST_BACKENDS, 'kubernetes', 'chromium', 'compose'] as const;
type Engine = (typeof ENGINES)[number];

const obstacles = new Map<Engine, string | undefined>();

/** Whether tests can use a sandbox backend, or the browser. It throws for a missing one that AHE_REQUIRE lists. */
export function hasBackend(name: Engine): boolean {
  if (name === 'kubernetes' && !inject('onCluster')) return false;
  if (!obstacles.has(name)) {
    const obstacle = findObstacle(name);
    if (obstacle && required().includes(name)) throw new Error(`AHE_REQUIRE lists ${name}, but ${obstacle}`);
    if (obstacle) process.stderr.write(`Skipping the tests that need ${name}: ${obstacle}\n`);
    obstacles.set(name, obstacle);
  }
  return obstacles.get(name) === undefined;
}

export function availableBackends(): BackendName[] {
  return HOST_BACKENDS.filter(hasBackend);
}

/** For a file that both the cluster's project and the usual one run. */
export function isolatingBackends(): BackendName[] {
  return inject('onCluster') ? ['kubernetes'] : HOST_BACKENDS.filter((name) => BACKENDS[name].isolates);
}

function required(): string[] {
  const names = (process.env.AHE_REQUIRE ?? '').split(/[\s,]+/).filter(Boolean);
  const unknown = names.find((name) => !ENGINES.includes(name as Engine));
  if (unknown) throw new Error(`AHE_REQUIRE lists ${unknown}, which is not one of ${ENGINES.join(', ')}`);
  return names;
}

function findObstacle(name: Engine): string | undefined {
  required();
  switch (name) {
    case 'docker':
      // Tests make and remove containers and images, so they never pick an engine by themselves.
      if (!process.env.DOCKER_HOST) return 'DOCKER_HOST is not set (.ci/docker-engine starts a private engine)';
      return failureOf('the engine at DOCKER_HOST', process.execPath, ['-e', PING_DOCKER]);
    case 'kubernetes':
      return clusterObstacle();
    case 'bubblewrap':
      return failureOf('bwrap', 'bwrap', ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true']);
    case 'compose':
      return (
        failureOf('docker compose', 'docker', ['compose', 'version']) &&
        failureOf('docker-compose', 'docker-compose', ['version'])
      );
    case 'chromium':
      return failureOf('chromium', 'chromium', ['--version']);
    case 'process':
      return failureOf('bash', 'bash', ['-c', ':']);
  }
}

function clusterObstacle(): string | undefined {
  // Many developers have KUBECONFIG set for other work, so that alone is no invitation.
  if (!required().includes('kubernetes')) return 'AHE_REQUIRE does not list it (.ci/cluster starts a private cluster)';
  const noFile = ['KUBECONFIG', 'AHE_TEST_ADMIN_KUBECONFIG'].find((name) => !existsSync(process.env[name] ?? ''));
  if (noFile) return `${noFile} does not name a file (.ci/cluster prints what to set)`;
  if (!process.env.AHE_TEST_REGISTRY) return 'AHE_TEST_REGISTRY is not set (.ci/cluster prints what to set)';
  return findObstacle('docker');
}

function failureOf(what: string, program: string, args: string[]): string | undefined {
  const { status, error, stderr } = spawnSync(program, args, { encoding: 'utf8', timeout: PROBE_TIMEOUT_MS });
  return status === 0 ? undefined : `${what} does not work (${error?.message ?? stderr.trim()})`;
}
