// Run by `npm run generate`. It only adds, so that running it cannot hide a removal.
import { writeFileSync } from 'node:fs';
import { test } from 'vitest';
import { assetPath } from '../../src/support/assets.js';
import { currentSurface, promisedSurface, SURFACE_FILE } from './surface.js';

test(`adds what is new to ${SURFACE_FILE}`, () => {
  const lines = new Set([...promisedSurface(), ...currentSurface()]);
  writeFileSync(assetPath(SURFACE_FILE), `${[...lines].sort().join('\n')}\n`);
});
