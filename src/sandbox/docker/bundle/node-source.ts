import { pipeline } from 'node:stream/promises';
import type Docker from 'dockerode';
import tar from 'tar-fs';
import { type Platform, platformOf } from '../../agent-bundle.js';
import { runProgram } from '../../temp-folders.js';
import { removeContainer } from '../container/container.js';
import { runHelperContainer } from '../container/helper-container.js';
import { withEngineTimeout } from '../engine/engine.js';
import { findImage } from '../image/image.js';
import { pullImage } from '../transfer/pull.js';
import { gatherRuntime, nodeArguments } from './node-scripts.js';

export const NODE_IMAGE = 'node:22-bookworm';
/** Pulling `NODE_IMAGE` for another processor would take that name from the image that tasks are built on. */
const NODE_IMAGES = { x64: `amd64/${NODE_IMAGE}`, arm64: `arm64v8/${NODE_IMAGE}` };
export const DOCKER_PLATFORMS = { x64: 'linux/amd64', arm64: 'linux/arm64' };

/** Where a bundle's Node comes from. */
export interface NodeSource {
  name: string;
  /** Puts Node, its libraries and `ld.so` in `folder`. */
  gather(folder: string, signal: AbortSignal): Promise<void>;
}

export function nodeSourceFor(docker: Docker, platform: Platform): NodeSource {
  // A distribution's Node, built on shared parts, also reads files from /usr/share.
  const isSelfContained = !Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith('node_shared') && String(value) === 'true',
  );
  if (process.platform !== 'linux' || process.arch !== platform.arch || !isSelfContained) {
    return { name: NODE_IMAGE, gather: (folder, signal) => gatherFromImage(docker, platform, folder, signal) };
  }
  return {
    name: `node ${process.version}`,
    async gather(folder, signal) {
      await runProgram(process.execPath, nodeArguments(gatherRuntime, folder), { env: {}, signal });
    },
  };
}

export async function obtainNodeImage(docker: Docker, { arch }: Platform, signal: AbortSignal): Promise<string> {
  const usual = await findImage(docker, NODE_IMAGE);
  const architecture = usual?.architecture ?? (await withEngineTimeout(() => docker.version())).Arch;
  const name = platformOf(architecture)?.arch === arch ? NODE_IMAGE : NODE_IMAGES[arch];
  if (!(await findImage(docker, name))) await pullImage(docker, name, signal, { platform: DOCKER_PLATFORMS[arch] });
  return name;
}

async function gatherFromImage(docker: Docker, platform: Platform, folder: string, signal: AbortSignal) {
  const image = await obtainNodeImage(docker, platform, signal);
  const command = ['node', ...nodeArguments(gatherRuntime, '/runtime')];
  const helper = { purpose: `copy Node from ${image}`, label: image, image, command };
  const container = await runHelperContainer(docker, helper, signal);
  try {
    const archive = await withEngineTimeout(() => container.getArchive({ path: '/runtime' }));
    await pipeline(archive, tar.extract(folder, { strip: 1 }), { signal });
  } finally {
    await removeContainer(container).catch(() => {});
  }
}
