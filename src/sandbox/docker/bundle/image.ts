import { mkdir, realpath, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type Docker from 'dockerode';
import { sha256 } from '../../../support/files/files.js';
import type { AgentBundle, Platform } from '../../agent-bundle.js';
import { packTogether } from '../../archive.js';
import type { BundlePaths } from '../../sandbox.js';
import { makeFolder, removeFolder } from '../../temp-folders.js';
import { TRANSFER_TIMEOUT_MS } from '../container/helper-container.js';
import { withEngineTimeout } from '../engine/engine.js';
import { readEngineEvents } from '../engine/events.js';
import { findImage } from '../image/image.js';
import { copyOut, gatherRuntime, nodeArguments, writeScripts } from './node-scripts.js';
import { DOCKER_PLATFORMS, type NodeSource, nodeSourceFor } from './node-source.js';

export const BUNDLE_REPOSITORY = 'ahe-kit';
export const BUNDLE_LABEL = 'ahe.kit';
/** Where a sandbox mounts the folder that `copyOutCommand` filled. */
export const BUNDLE_MOUNT = '/opt/ahe';
/** The same in the bundle's image and in a sandbox. */
const HOME = `${BUNDLE_MOUNT}/kit`;
const RUNTIME = `${HOME}/runtime`;
/** Unlike LD_LIBRARY_PATH, this does not reach the programs that a program starts. */
const LOADER = [`${RUNTIME}/ld.so`, '--library-path', RUNTIME];
const WRAPPERS = {
  node: `#!/bin/sh\nexec ${LOADER.join(' ')} ${RUNTIME}/node "$@"\n`,
  loader: `#!/bin/sh\nexec ${LOADER.join(' ')} "$@"\n`,
};

export const BUNDLE_PATHS: BundlePaths = {
  node: `${HOME}/bin/node`,
  plainNode: `${RUNTIME}/node`,
  loader: `${HOME}/bin/loader`,
  programs: `${HOME}/programs`,
};

/** Run in a bundle's image, this fills `folder` with what a sandbox needs at `BUNDLE_MOUNT`. */
export function copyOutCommand(folder: string): string[] {
  return [...LOADER, `${RUNTIME}/node`, ...nodeArguments(copyOut, HOME, `${folder}/${path.posix.basename(HOME)}`)];
}

/** Run in the official Node image, this fills `folder` as `copyOutCommand` does, for a bundle with no programs. */
export function fillFromNodeCommand(folder: string): string[] {
  const moved = (place: string) => place.replace(BUNDLE_MOUNT, folder);
  const [, gather] = nodeArguments(gatherRuntime, moved(RUNTIME));
  const [, write] = nodeArguments(
    writeScripts,
    moved(`${HOME}/bin`),
    JSON.stringify(WRAPPERS),
    moved(BUNDLE_PATHS.programs),
  );
  return ['node', '-e', `${gather};${write}`];
}

/** Gives the name of an image that holds the bundle and nothing else, making it if the engine lacks it. */
export async function obtainBundleImage(docker: Docker, bundle: AgentBundle, platform: Platform, signal: AbortSignal) {
  const runtime = nodeSourceFor(docker, platform);
  const tag = sha256(JSON.stringify([bundle.key, platform.arch, runtime.name, WRAPPERS, `${gatherRuntime}`])).slice(
    0,
    32,
  );
  const name = `${BUNDLE_REPOSITORY}:${tag}`;
  if (await findImage(docker, name)) return name;
  const programs = await bundle.fetch?.(platform, signal);
  const staged = await makeFolder('docker');
  try {
    await stage(path.join(staged, HOME), runtime, signal);
    if (!programs) await mkdir(path.join(staged, BUNDLE_PATHS.programs));
    const archive = packTogether({
      '.': staged,
      ...(programs && { [`.${BUNDLE_PATHS.programs}`]: await realpath(programs) }),
    });
    // An import is one step, so the name never stands for part of a bundle.
    const request = () =>
      docker.importImage(archive, {
        repo: BUNDLE_REPOSITORY,
        tag,
        changes: `LABEL ${BUNDLE_LABEL}=${tag}`,
        platform: DOCKER_PLATFORMS[platform.arch],
        abortSignal: signal,
      });
    const unreadable = new Promise<never>((_, reject) => archive.once('error', reject));
    const imported = withEngineTimeout(
      () => Promise.race([readEngineEvents(request, signal), unreadable]),
      TRANSFER_TIMEOUT_MS,
    );
    const { failure } = await imported.finally(() => archive.destroy());
    if (failure !== undefined) throw new Error(failure);
    return name;
  } finally {
    await removeFolder(staged);
  }
}

async function stage(home: string, runtime: NodeSource, signal: AbortSignal): Promise<void> {
  await mkdir(path.join(home, 'bin'), { recursive: true });
  for (const [name, script] of Object.entries(WRAPPERS)) {
    await writeFile(path.join(home, 'bin', name), script, { mode: 0o755 });
  }
  await runtime.gather(path.join(home, 'runtime'), signal);
}
