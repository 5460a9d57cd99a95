import { readFileSync } from 'node:fs';
import path from 'node:path';
import { sourcesDigest } from '../../agent/isolate/sources-digest.js';
import type { Binding } from '../../harness/load/bindings.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { InputError } from '../../support/errors.js';
import { cacheFolder } from '../../support/files/cache.js';
import { sha256, writeJson } from '../../support/files/files.js';
import { aheVersion } from '../../support/version.js';

export type ModuleToLoad = Binding & { isTool: boolean };

/** Proof that a set of modules loaded: the files that they import, and a hash of what those held. */
interface Loaded {
  sources: string[];
  digest: string;
}

/**
 * Why the modules do not load in the isolate, if they do not. Starting it is half of `ahe validate`'s time, and most
 * commits change no code, so a success is remembered in the user's cache until a file that it rests on changes.
 */
export async function loadFaultOf(modules: readonly ModuleToLoad[], files: Snapshot): Promise<InputError | undefined> {
  // Which file an import means depends on what files there are.
  const key = sha256(JSON.stringify([aheVersion(), modules, [...files.keys()].sort()]));
  const record = path.join(cacheFolder('module-checks'), `${key}.json`);
  if (hasLoaded(record, files)) return undefined;
  try {
    const sources = await load(modules, files);
    const loaded: Loaded = { sources, digest: sourcesDigest(files, sources) };
    // A home folder that cannot be written only makes the next check slower.
    await writeJson(record, loaded).catch(() => {});
    return undefined;
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

function hasLoaded(record: string, files: Snapshot): boolean {
  try {
    const { sources, digest }: Loaded = JSON.parse(readFileSync(record, 'utf8'));
    return digest === sourcesDigest(files, sources);
  } catch {
    return false;
  }
}

async function load(modules: readonly ModuleToLoad[], files: Snapshot): Promise<string[]> {
  const { loadCode } = await import('../../agent/isolate/load.js');
  const named = modules.map((module) => ({ name: path.posix.parse(module.file).name, ...module }));
  const tools = named
    .filter(({ isTool }) => isTool)
    .map((tool) => ({ ...tool, description: '', inputSchema: {}, descriptionFile: '' }));
  return (await loadCode(files, { tools, middleware: named.filter(({ isTool }) => !isTool) })).sources;
}
