import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Generous: these only catch hangs. Speed is measured in benchmarks.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
