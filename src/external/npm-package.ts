import { execFile } from 'node:child_process';
import { createReadStream, existsSync } from 'node:fs';
import { mkdtemp, readdir } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createGunzip } from 'node:zlib';
import type { Platform } from '../sandbox/agent-bundle.js';
import { hasCode, InfrastructureError, InputError, messageOf, UserFacingError } from '../support/errors.js';
import { cacheFolder, moveIntoCache, withDownloadFolder } from '../support/files/cache.js';
import { sha256 } from '../support/files/files.js';
import { scrub } from '../support/secrets.js';
import { oneLine } from '../support/text/text.js';

/** Where in a CLI's folder the packages of a harness lie. */
export const HARNESS_PACKAGES = 'harness/node_modules';

interface PackageContents {
  /** Files to leave out. */
  unused?: RegExp;
  /** Further packages, each by the subfolder for its files. */
  companions?: Record<string, string>;
  /** These come with all that they depend on. */
  harness?: { packages: readonly string[]; platform: Platform };
}

/** The folder that holds an npm package's files. It is downloaded only once. */
export async function installPackage(
  spec: string,
  { unused, companions = {}, harness }: PackageContents,
  signal: AbortSignal,
): Promise<string> {
  const cache = cacheFolder('agents');
  const folder = folderOf(spec) + packagesSuffix(harness?.packages);
  if (existsSync(folder)) return folder;
  try {
    await withDownloadFolder(cache, async (scratch) => {
      const staged = path.join(scratch, 'package');
      for (const [place, each] of Object.entries({ '.': spec, ...companions })) {
        const archive = await download(each, await mkdtemp(path.join(scratch, 'archive-')), signal);
        await unpack(archive, path.join(staged, place), unused, signal);
      }
      if (harness?.packages.length) await installForHarness(harness, path.join(staged, HARNESS_PACKAGES, '..'), signal);
      await moveIntoCache(staged, folder);
    });
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof UserFacingError) throw error;
    throw new InfrastructureError(
      `Cannot unpack ${spec} into ${cache}: ${messageOf(error)}. Make room there, or set XDG_CACHE_HOME.`,
    );
  }
  return folder;
}

/** Throws as `installPackage` would for a package that cannot be had, but downloads nothing. */
export async function requirePackage(spec: string, signal: AbortSignal): Promise<void> {
  if (!existsSync(folderOf(spec))) await npm('view', ['--fetch-retries=0'], spec, signal);
}

/** Tells apart the copies of a CLI that have different packages. */
export function packagesSuffix(packages: readonly string[] = []): string {
  return packages.length > 0 ? `-${sha256(packages.join('\n')).slice(0, 12)}` : '';
}

/** None of their code runs here: no script, and no git, which would build what it clones. */
async function installForHarness(
  { packages, platform }: NonNullable<PackageContents['harness']>,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const target = ['--os=linux', `--cpu=${platform.arch}`, '--libc=glibc', `--prefix=${folder}`];
  // The agent installs each plugin apart, so their peers may disagree.
  const options = ['--ignore-scripts', '--git=false', '--force', '--no-bin-links', '--no-audit', '--no-fund'];
  const words = ['install', '--loglevel=error', '--no-json', ...options, ...target, '--', ...packages];
  await promisify(execFile)('npm', words, { signal }).catch((error) => {
    signal.throwIfAborted();
    throw new InfrastructureError(
      `Cannot install ${packages.join(', ')}, which the harness names: npm says "${oneLine(scrub(npmErrorText(error)), 300)}". ` +
        'Check the registry with `npm ping`, or take the package out of the harness.',
    );
  });
}

function npmErrorText(error: { stderr?: string }): string {
  return (error.stderr || messageOf(error)).replace(/^npm (error|ERR!) ?/gm, '');
}

function folderOf(spec: string): string {
  return path.join(cacheFolder('agents'), spec.replace(/^@/, '').replace(/[^\w.]/g, '-'));
}

/** npm knows the user's registry, proxy and login, and checks the archive's hash. */
async function npm(command: string, options: string[], spec: string, signal: AbortSignal): Promise<void> {
  const words = [command, '--loglevel=error', '--no-json', ...options, '--', spec];
  await promisify(execFile)('npm', words, { signal }).catch((error) => {
    signal.throwIfAborted();
    throw downloadFailure(spec, error);
  });
}

async function download(spec: string, folder: string, signal: AbortSignal): Promise<string> {
  await npm('pack', ['--ignore-scripts', `--pack-destination=${folder}`], spec, signal);
  const [archive = ''] = await readdir(folder);
  return path.join(folder, archive);
}

function downloadFailure(spec: string, error: { stderr?: string }): Error {
  if (hasCode(error, 'ENOENT')) return new InfrastructureError(`Cannot download ${spec}: npm is not on PATH. Add it.`);
  const said = npmErrorText(error);
  if (/^code (ETARGET|E404)$/m.test(said))
    return new InputError(`The npm registry has no ${spec}. Set agent.version to a version that it has.`);
  return new InfrastructureError(
    `Cannot download ${spec}: npm says "${oneLine(scrub(said), 300)}". Check the registry with \`npm ping\`.`,
  );
}

async function unpack(archive: string, folder: string, unused: RegExp | undefined, signal: AbortSignal): Promise<void> {
  const { default: tar } = await import('tar-fs');
  const ignore = (file: string) => unused?.test(path.relative(folder, file)) ?? false;
  const files = tar.extract(folder, { strip: 1, ignore, readable: true, umask: 0o022, chown: false } as object);
  await pipeline(createReadStream(archive), createGunzip(), files as unknown as NodeJS.WritableStream, { signal });
}
