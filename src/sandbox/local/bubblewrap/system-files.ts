import { lstat, readdir, readlink } from 'node:fs/promises';
import path from 'node:path';
import type { HostView } from './host-view.js';

/** The loader puts the libraries that this file names into every program. */
export const PRELOAD = '/etc/ld.so.preload';

/**
 * The host's programs are read-only in a sandbox, but the links and folders that lead to them are not. This describes
 * those, from outside, so that it differs once a program's name may lead elsewhere.
 */
export async function describeSystemFiles(root: string, view: HostView): Promise<string> {
  const above = (place: string): string[] => (place === '/' ? [] : [place, ...above(path.dirname(place))]);
  const folders = new Set(view.mounts.flatMap(({ target }) => above(path.dirname(target))));
  const onHost = (place: string) => path.join(root, place);
  const facts = await Promise.allSettled([
    ...Object.keys(view.links).map((link) => readlink(onHost(link))),
    ...[...folders].map(async (folder) => (await lstat(onHost(folder))).ino),
    ...view.searchPath.split(':').flatMap((folder) => (folders.has(folder) ? readdir(onHost(folder)) : [])),
    lstat(onHost(PRELOAD)).then(({ ctimeMs }) => ctimeMs),
  ]);
  return JSON.stringify(facts.map((fact) => (fact.status === 'fulfilled' ? fact.value : null)));
}
