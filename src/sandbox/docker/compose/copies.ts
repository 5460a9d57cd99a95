import { existsSync } from 'node:fs';
import path from 'node:path';
import type Docker from 'dockerode';
import { packAs, packEmptyFolder } from '../../archive.js';
import { withEngineTimeout } from '../engine/engine.js';
import { AllowedHostFiles, followLinks } from './allowed-files.js';
import { type ComposeModel, isLogFolder, MAIN_SERVICE, mountsOf } from './model.js';

const COPY_TIMEOUT_MS = 600_000;

/** The host paths that the services mount. `main` has log folders of its own, unless a sidecar shares them. */
export function mountedPaths(model: ComposeModel): string[] {
  const sources = Object.entries(model.services).flatMap(([name, service]) =>
    mountsOf(service, model)
      .filter(({ type, source }) => type === 'bind' && !(name === MAIN_SERVICE && isLogFolder(source)))
      .map(({ source = '' }) => source),
  );
  return [...new Set(sources)];
}

/**
 * Copies host paths into a volume, and says where the engine has each. So a trial cannot alter its dataset, and the
 * engine may be remote. No copy lies within another, where a container could swap it for a link to the host.
 */
export async function copyToEngine(
  docker: Docker,
  sources: string[],
  contextDir: string,
  { name, image, labels }: { name: string; image: string; labels: Record<string, string> },
): Promise<Map<string, string>> {
  const copies = new Map<string, string>();
  if (sources.length === 0) return copies;
  await withEngineTimeout(() => docker.createVolume({ Name: name, Labels: labels }));
  const { Mountpoint } = await withEngineTimeout(() => docker.getVolume(name).inspect());
  // It never runs. Files go in through it, and it keeps the volume from being pruned.
  const HostConfig = { NetworkMode: 'none', Binds: [`${name}:/ahe-copies:nocopy`] };
  const holder = await withEngineTimeout(() =>
    docker.createContainer({ name, Image: image, Cmd: ['true'], Labels: labels, HostConfig }),
  );
  const folder = new AllowedHostFiles(contextDir);
  for (const [index, source] of sources.entries()) {
    const archive =
      !isLogFolder(source) && existsSync(source)
        ? packAs(followLinks(source), String(index), (file) => folder.withholds(file))
        : packEmptyFolder(String(index));
    await withEngineTimeout(() => holder.putArchive(archive, { path: '/ahe-copies' }), COPY_TIMEOUT_MS);
    copies.set(source, path.posix.join(Mountpoint, String(index)));
  }
  return copies;
}
