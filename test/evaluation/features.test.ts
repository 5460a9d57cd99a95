import { describe, expect, it } from 'vitest';
import { loadDataset } from '../../src/dataset/dataset.js';
import { trialRequestsFor } from '../../src/evaluation/evaluation.js';
import { nop, oracle } from '../../src/evaluation/solvers.js';
import { assetPath } from '../../src/support/assets.js';
import { taskWith } from '../dataset/fixtures.js';
import { BASE_IMAGE } from '../sandbox/fixtures.js';
import { hasBackend } from '../support/engines.js';
import { useEvaluation } from './fixtures.js';

/** Only catches hangs, and allows for building the images. */
const PATIENCE_MS = 300_000;

const { tasks, unusable } = await loadDataset({ dir: assetPath('datasets/features'), variables: {} });

it('every feature task loads', () => {
  expect(unusable).toEqual([]);
});

describe.skipIf(!hasBackend('docker'))('on Docker, the feature task', { timeout: PATIENCE_MS }, () => {
  const { open } = useEvaluation('docker');

  it.for(tasks)('$name passes with the oracle and fails with nop', async (task, { skip }) => {
    if (task.environment.compose && !hasBackend('compose')) skip();
    const orders = [oracle, nop].flatMap((solver) => trialRequestsFor(solver, [task], 1));
    const results = await open({ concurrency: 2 }).evaluator.run('Test', orders);
    expect(
      results.map(({ status, reward, earlier_errors }) => [status, typeof reward, earlier_errors]),
      JSON.stringify(results),
    ).toEqual([
      ['pass', 'number', undefined],
      ['fail', 'number', undefined],
    ]);
  });
});

describe.skipIf(!hasBackend('docker') || !hasBackend('compose'))(
  'a sidecar that fails',
  { timeout: PATIENCE_MS },
  () => {
    const { open } = useEvaluation('docker');

    it('makes its task broken, and is no outage', async () => {
      const task = await taskWith({
        'task.toml': `environment.docker_image = "${BASE_IMAGE}"`,
        'environment/docker-compose.yaml': JSON.stringify({
          services: {
            main: { depends_on: { db: { condition: 'service_completed_successfully' } } },
            db: { image: BASE_IMAGE, command: ['sh', '-c', 'echo no-such-table; exit 3'] },
          },
        }),
      });
      const check = await open().check(task);
      expect(check).toMatchObject({ status: 'broken', problem: 'its services do not start' });
      expect(check.log).toContain('no-such-table');
    });
  },
);
