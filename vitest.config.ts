import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Most tests wait on sandboxes and child processes, so every core gets a worker.
    maxWorkers: '100%',
    // Generous: these only catch hangs. Speed is measured in benchmarks.
    testTimeout: 400_000,
    hookTimeout: 400_000,
  },
});
