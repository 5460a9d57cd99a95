// `ahe clean`: removes the sandboxes that killed runs left behind, and cached task checks. It never removes a run.

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Config } from '../../config/config.js';
import { checkCacheDir } from '../../run/preflight/preflight.js';
import { openBackend, probeBackend } from '../../sandbox/open.js';
import { BACKEND_NAMES, BACKENDS } from '../../sandbox/registry.js';
import { displayPath } from '../../support/files/files.js';

export interface CleanRequest {
  /** By default, every kind of sandbox that is available. */
  sandbox?: Config['sandbox'];
  /** Also removes the stored programs of external agents. */
  withBundles?: boolean;
}

export interface CleanReport {
  removed: string[];
  /** The kinds of sandbox that are not available on this machine. */
  skipped: string[];
}

export async function clean(config: Config, { sandbox, withBundles }: CleanRequest): Promise<CleanReport> {
  const named = sandbox === 'auto' ? undefined : sandbox;
  const removed: string[] = [];
  const skipped: string[] = [];
  // A shared backend, such as the kubeconfig's cluster, may have nothing to do with this project.
  const usual = BACKEND_NAMES.filter((name) => !BACKENDS[name].onlyWhenNamed || config.sandbox === name);
  for (const name of named ? [named] : usual) {
    if (!named && !(await probeBackend(name, config.kubernetes)).available) {
      skipped.push(name);
      continue;
    }
    const backend = await openBackend(name, { hiddenPaths: [], kubernetes: config.kubernetes });
    try {
      removed.push(...(await backend.removeLeftovers()));
      if (withBundles) removed.push(...(await backend.removeBundles()));
    } finally {
      await backend.close();
    }
  }
  const cache = checkCacheDir(config);
  if (existsSync(cache)) {
    await rm(cache, { recursive: true });
    removed.push(`the cached task checks in ${displayPath(cache)}`);
  }
  return { removed, skipped };
}
