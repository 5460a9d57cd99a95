// For a sandbox that cannot reach the registry, packages are downloaded on the host. No package's code is run there.

import { execFile } from 'node:child_process';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { moveIntoCache, withDownloadFolder } from '../../../support/files/cache.js';
import { isInside, readTextIfPresent } from '../../../support/files/files.js';
import type { CommitFiles } from '../repository/commit-files.js';
import { detectNode } from './node.js';
import { pipDownloadsFor } from './python.js';

const TIMEOUT_MS = 1_800_000;
/** These can name a program for the package manager to run. */
const RUNS_CODE = /^\.(npmrc|yarnrc|yarn\/(plugins|releases)|pnpmfile)/;
const GLIBC_MINORS = Array.from({ length: 20 }, (_, index) => 17 + index);

export interface CacheRequest {
  files: CommitFiles;
  /** The user's clone, whose .npmrc names the registry. */
  repository: string;
  setupCommand: string;
  /** Of the image: its Python's version, as in 3.12, and its processor, as `uname -m` gives it. */
  describeImage(): Promise<{ python: string; machine: string }>;
  signal: AbortSignal;
}

export function canFillCache(setupCommand: string): boolean {
  return /\b(npm|pnpm|yarn|pip3?)\b/.test(setupCommand);
}

export async function fillCache(cache: string, request: CacheRequest): Promise<void> {
  const { files, repository, setupCommand, signal } = request;
  await withDownloadFolder(path.dirname(cache), async (scratch) => {
    const [cwd, packages] = [path.join(scratch, 'project'), path.join(scratch, 'packages')];
    await mkdir(packages);
    for (const [name, { data }] of files) {
      const file = path.join(cwd, name);
      if (RUNS_CODE.test(name) || !isInside(cwd, file)) continue;
      await mkdir(path.dirname(file), { recursive: true });
      await writeFile(file, data);
    }
    const { python, machine } = await request.describeImage();
    const run = (program: string, args: string[], env: object = {}) =>
      promisify(execFile)(program, args, {
        cwd,
        env: { ...process.env, ...env },
        signal,
        timeout: TIMEOUT_MS,
        maxBuffer: 2 ** 26,
      });
    if (/\b(npm|pnpm|yarn)\b/.test(setupCommand)) {
      await writeFile(path.join(cwd, '.npmrc'), (await readTextIfPresent(path.join(repository, '.npmrc'))) ?? '');
      // The detected command and never the user's, which is meant for a sandbox.
      await run('sh', ['-c', detectNode(files)?.setup_command ?? 'true'], nodeVariables(scratch, packages, machine));
      await rm(path.join(packages, 'npm', '_logs'), { recursive: true, force: true });
    }
    if (/\bpip3?\b/.test(setupCommand)) {
      const platforms = ['manylinux2014', ...GLIBC_MINORS.map((minor) => `manylinux_2_${minor}`)];
      const target = [`--python-version=${python}`, ...platforms.map((each) => `--platform=${each}_${machine}`)];
      const wheels = ['--only-binary=:all:', `--dest=${path.join(packages, 'pip')}`];
      const wanted = pipDownloadsFor(setupCommand, files);
      await run('python3', ['-m', 'pip', 'download', ...wheels, ...target, ...wanted]).catch((error) => {
        // The error's own message starts with the whole command, whose many platforms would hide the cause.
        throw error.stderr ? new Error(error.stderr.trim(), { cause: error }) : error;
      });
    }
    await moveIntoCache(packages, cache);
  });
}

function nodeVariables(scratch: string, packages: string, machine: string): Record<string, string> {
  return {
    PATH: `${path.join(scratch, 'bin')}${path.delimiter}${process.env.PATH}`,
    CI: 'true',
    npm_config_prefix: scratch,
    // The machine's own settings would otherwise be looked for under the prefix.
    npm_config_globalconfig: path.resolve(process.execPath, '../../etc/npmrc'),
    npm_config_ignore_scripts: 'true',
    npm_config_audit: 'false',
    npm_config_os: 'linux',
    npm_config_libc: 'glibc',
    npm_config_cpu: machine === 'aarch64' ? 'arm64' : 'x64',
    npm_config_cache: path.join(packages, 'npm'),
    npm_config_store_dir: path.join(packages, 'pnpm'),
    npm_config_cache_dir: path.join(packages, 'pnpm-metadata'),
    pnpm_config_store_dir: path.join(packages, 'pnpm'),
    pnpm_config_cache_dir: path.join(packages, 'pnpm-metadata'),
    pnpm_config_ignore_scripts: 'true',
    YARN_CACHE_FOLDER: path.join(packages, 'yarn'),
    YARN_ENABLE_SCRIPTS: 'false',
  };
}
