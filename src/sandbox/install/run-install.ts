import { existsSync } from 'node:fs';
import path from 'node:path';
import { cacheFolder } from '../../support/files/cache.js';
import { readTextIfPresent, writeAtomically } from '../../support/files/files.js';
import { scrub } from '../../support/secrets.js';
import { buildFailure } from '../build.js';
import type { Environment } from '../environment.js';
import type { Sandbox, SandboxExecOptions } from '../sandbox.js';
import { type DependencyInstall, SECRET_ID } from './install.js';
import { registrySettings } from './registry-settings.js';

/** Where an install finds the package cache that was filled on the host, if one was. */
const PACKAGES = '/run/ahe-packages';
const SECRET = `/run/secrets/${SECRET_ID}`;
/** In memory, so that not even a killed build leaves the secret on a disk. */
const SECRET_IN_MEMORY = `/dev/shm/${SECRET_ID}`;
const AS_ROOT_USER = { timeoutMs: 600_000, user: 'root', cwd: '/' };

export function packageCacheOf({ key }: DependencyInstall): string {
  return path.join(cacheFolder('installs'), key, 'packages');
}

function trustFileOf({ key }: DependencyInstall): string {
  return path.join(cacheFolder('installs'), key, 'repository');
}

/** Any dataset can mark a line as an install, so the registry settings go only to those that were made here. */
export function trustInstall(install: DependencyInstall, repository: string): Promise<void> {
  return writeAtomically(trustFileOf(install), repository);
}

/** Runs the install in a sandbox that has the lines before it, and takes away again what it lent. */
export async function runDependencyInstall(
  sandbox: Sandbox,
  install: DependencyInstall,
  environment: Environment,
  options: Pick<SandboxExecOptions, 'cwd' | 'env' | 'signal'>,
): Promise<void> {
  const { signal } = options;
  const repository = await readTextIfPresent(trustFileOf(install));
  const settings = repository === undefined ? undefined : await registrySettings(repository, process.env);
  const run = async (command: string, more: SandboxExecOptions) => {
    const { exitCode, stdout, stderr } = await sandbox.exec(`exec 2>&1; ${command}`, { ...more, signal });
    if (exitCode === 0) return;
    const advice = settings
      ? ''
      : ' It had no registry settings or package cache: `ahe tasks mine --restore`, in the repository, provides them.';
    const log = scrub(stdout + stderr, settings?.secrets);
    throw buildFailure(environment, `installing its dependencies failed with exit code ${exitCode}.${advice}`, log);
  };
  if (settings) {
    const place = `mkdir -p /run/secrets && cat >${SECRET_IN_MEMORY} && ln -s ${SECRET_IN_MEMORY} ${SECRET}`;
    await run(place, { ...AS_ROOT_USER, stdin: settings.script });
    if (existsSync(packageCacheOf(install))) await sandbox.upload(packageCacheOf(install), PACKAGES);
  }
  await run(install.command, { ...options, timeoutMs: Number.POSITIVE_INFINITY });
  await run(`rm -rf ${SECRET} ${SECRET_IN_MEMORY} ${PACKAGES}`, AS_ROOT_USER);
}
