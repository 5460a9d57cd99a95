import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { checkCacheDir } from '../../../run/preflight/preflight.js';
import { openBackend, probeBackend } from '../../../sandbox/open.js';
import { BACKEND_NAMES } from '../../../sandbox/sandbox.js';
import { displayPath } from '../../../support/files.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, offlineConfigFor, printResult } from '../../invocation.js';

export async function cleanCommand(flags: SharedFlags & { kits?: boolean }, invocation: Invocation): Promise<void> {
  const config = await offlineConfigFor(flags, invocation);
  const named = flags.sandbox === 'auto' ? undefined : flags.sandbox;
  const removed: string[] = [];
  const skipped: string[] = [];
  // The kubeconfig's cluster may have nothing to do with this project.
  const usual = BACKEND_NAMES.filter((name) => name !== 'kubernetes' || config.sandbox === name);
  for (const name of named ? [named] : usual) {
    if (!named && !(await probeBackend(name, config.kubernetes)).available) {
      skipped.push(name);
      continue;
    }
    const backend = await openBackend(name, { hiddenPaths: [], kubernetes: config.kubernetes });
    try {
      removed.push(...(await backend.removeLeftovers()));
      if (flags.kits) removed.push(...(await backend.removeBundles()));
    } finally {
      await backend.close();
    }
  }
  const cache = checkCacheDir(config);
  if (existsSync(cache)) {
    await rm(cache, { recursive: true });
    removed.push(`the cached task checks in ${displayPath(cache)}`);
  }
  printResult(flags, invocation, { removed, skipped }, () => [
    ...(removed.length > 0 ? removed.map((thing) => `Removed ${thing}`) : ['Nothing was left behind.']),
    ...(skipped.length > 0 ? [`Not available, so not looked at: ${skipped.join(', ')}.`] : []),
  ]);
}
