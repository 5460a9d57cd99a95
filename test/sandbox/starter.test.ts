import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadDataset } from '../../src/dataset/dataset.js';
import { BACKEND_NAMES } from '../../src/sandbox/sandbox.js';
import { hasBackend } from '../support/engines.js';
import { output, useBackend } from './fixtures.js';

const { tasks } = await loadDataset({ dir: path.join(import.meta.dirname, '../../datasets/starter'), variables: {} });

for (const name of BACKEND_NAMES) {
  describe.skipIf(!hasBackend(name))(`starter tasks in the ${name} sandbox`, () => {
    const { start } = useBackend(name);

    it.each(tasks)('starts $name with its files', async ({ environment }) => {
      expect(await output(await start(environment), 'ls -A')).not.toBe('');
    });
  });
}
