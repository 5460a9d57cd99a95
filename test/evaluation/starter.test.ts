import { describe, expect, it } from 'vitest';
import { loadDataset } from '../../src/dataset/dataset.js';
import { nop, oracle } from '../../src/evaluation/solvers.js';
import { assetPath } from '../../src/support/assets.js';
import { HOST_BACKENDS, hasBackend } from '../support/engines.js';
import { useEvaluation } from './fixtures.js';

/** Only catches hangs, and allows for building every image. */
const PATIENCE_MS = 900_000;

const { tasks } = await loadDataset({ dir: assetPath('datasets/starter'), variables: {} });

for (const name of HOST_BACKENDS) {
  describe.skipIf(!hasBackend(name))(`the starter tasks in the ${name} sandbox`, { timeout: PATIENCE_MS }, () => {
    const { open } = useEvaluation(name);

    // What the tests make of no work at all does not depend on the backend.
    it.each([{ solver: oracle, reward: 1 }, ...(name === 'process' ? [{ solver: nop, reward: 0 }] : [])])(
      'all give $solver.id a reward of $reward',
      async ({ solver, reward }) => {
        const results = await open({ concurrency: 4 }).run(solver, tasks);
        expect(results).toHaveLength(24);
        expect(results.filter((result) => result.reward !== reward || result.earlier_errors)).toEqual([]);
      },
    );
  });
}
