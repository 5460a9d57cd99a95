// What `npm test` leaves out: `npm run test:install`, `npm run generate` and the makers of fixtures.
import path from 'node:path';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: path.dirname(import.meta.dirname),
    include: ['test/install/*.check.ts', 'test/compatibility/{make-fixture,make-killed-run,write-surface}.ts'],
    testTimeout: 1_200_000,
    hookTimeout: 1_200_000,
  },
});
