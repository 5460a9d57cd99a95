import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import Docker from 'dockerode';
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import type { AgentBundle } from '../../src/sandbox/agent-bundle.js';
import type { SandboxBackend } from '../../src/sandbox/backend.js';
import { imageTag } from '../../src/sandbox/docker/image/image.js';
import type { Environment } from '../../src/sandbox/environment.js';
import { openBackend } from '../../src/sandbox/open.js';
import type { BackendName } from '../../src/sandbox/registry.js';
import type { Sandbox, SandboxExecOptions } from '../../src/sandbox/sandbox.js';
import { sha256 } from '../../src/support/files/files.js';
import { shellQuote } from '../../src/support/text/text.js';
import { scratch } from '../support/scratch.js';

export const BASE_IMAGE = 'node:22-bookworm';
export const NEVER = new AbortController().signal;
/** Only catches hangs. */
export const PATIENCE_MS = 60_000;
const kubernetes = { registry: process.env.AHE_TEST_REGISTRY };

export function folderWith(files: Record<string, string> = {}): string {
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(path.join(scratch, 'files-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

export function dockerfile(...lines: string[]): { Dockerfile: string } {
  return { Dockerfile: [`FROM ${BASE_IMAGE}`, 'WORKDIR /app', ...lines, ''].join('\n') };
}

export function environmentOf(
  files: Record<string, string> = dockerfile(),
  overrides: Partial<Environment> = {},
): Environment {
  return {
    name: 'example',
    contextDir: folderWith(files),
    contextHash: sha256(JSON.stringify(files)),
    env: {},
    network: 'public',
    users: [],
    buildTimeoutMs: PATIENCE_MS,
    scripts: [],
    ...overrides,
  };
}

export const BUSYBOX = ['/usr/bin/busybox', '/bin/busybox'].find(existsSync);

/** Docker environments that have no bash, by their shell. */
export const WITHOUT_BASH = {
  dash: (overrides: Partial<Environment> = {}) => environmentOf(dockerfile('RUN rm /bin/bash'), overrides),
  /** Nothing but this machine's static BusyBox. */
  busybox(overrides: Partial<Environment> = {}) {
    const install = 'RUN ["/bin/busybox", "sh", "-c", "/bin/busybox --install -s /bin && mkdir -m 1777 /tmp"]';
    const environment = environmentOf(
      { Dockerfile: `FROM scratch\nCOPY busybox /bin/\n${install}\nWORKDIR /app\n` },
      overrides,
    );
    copyFileSync(BUSYBOX as string, path.join(environment.contextDir, 'busybox'));
    return environment;
  },
};

/** An environment that no engine has built before. Its image goes when the test ends. */
export function freshEnvironment(backend: BackendName, ...lines: string[]): Environment {
  const environment = environmentOf(dockerfile(`LABEL fresh=${randomUUID()}`, ...lines));
  if (backend === 'docker') onTestFinished(() => new Docker().getImage(imageTag(environment)).remove());
  return environment;
}

/** Gives the test a temporary folder of its own, where it can see all that a local backend leaves. */
export function privateTmpdir(): string {
  const folder = folderWith();
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  return folder;
}

/** Whether a process on this machine still runs. One that only waits to be reaped does not. */
export function isRunning(pid: number): boolean {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim());
}

export function run(sandbox: Sandbox, command: string, options: Partial<SandboxExecOptions> = {}) {
  return sandbox.exec(command, { timeoutMs: PATIENCE_MS, ...options });
}

/** The output of a command that has to succeed. */
export async function output(
  sandbox: Sandbox,
  command: string,
  options: Partial<SandboxExecOptions> = {},
): Promise<string> {
  const result = await run(sandbox, command, options);
  if (result.exitCode !== 0) throw new Error(`${command} failed: ${JSON.stringify(result)}`);
  return result.stdout;
}

export function untilExists(sandbox: Sandbox, file: string): Promise<string> {
  return output(sandbox, `until [ -s ${file} ]; do sleep 0.02; done; cat ${file}`);
}

/** Opens a backend for the enclosing suite. Its sandboxes stop with the test that started them. */
export function useBackend(name: BackendName) {
  let backend: SandboxBackend;
  beforeAll(async () => {
    backend = await openBackend(name, { hiddenPaths: [], kubernetes, warn: () => {} });
  });
  afterAll(() => backend.close());
  return {
    backend: () => backend,
    async start(environment = environmentOf()): Promise<Sandbox> {
      const sandbox = await backend.start(environment, NEVER);
      onTestFinished(() => sandbox.stop());
      return sandbox;
    },
  };
}

/** Opens a backend for one test, and keeps its warnings. */
export async function ownBackend(name: BackendName | 'auto', hiddenPaths: string[] = []) {
  const warnings: string[] = [];
  const backend = await openBackend(name, { hiddenPaths, kubernetes, warn: ({ message }) => warnings.push(message) });
  onTestFinished(() => backend.close());
  return { backend, warnings, start: (environment = environmentOf()) => backend.start(environment, NEVER) };
}

/** Node alone. Every test that shares it shares one install. */
export const NODE_ONLY_BUNDLE: AgentBundle = { name: 'Node', key: 'bare' };

/** The output of a script that the bundle's Node runs. It may use `await`. */
export function runNode(sandbox: Sandbox, script: string, options: Partial<SandboxExecOptions> = {}): Promise<string> {
  const program = shellQuote(`(async () => { ${script} })()`);
  return output(sandbox, `exec -c ${shellQuote(sandbox.paths.bundle?.node ?? 'false')} -e ${program}`, options);
}
