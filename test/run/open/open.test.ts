import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../../src/config/config.js';
import { loadWorkspace } from '../../../src/run/preflight/workspace.js';
import { Run } from '../../../src/run/run.js';
import { paidTrials } from '../../../src/run/trials/trials.js';
import type { AheEvent } from '../../../src/support/events.js';
import { evolve } from '../../../src/workflows/evolve/evolve.js';
import { runExperiment } from '../../../src/workflows/experiments/experiments.js';
import { Project } from '../../cli/project.js';
import { NEVER } from '../../sandbox/fixtures.js';

async function commandIn(project: Project) {
  const events: AheEvent[] = [];
  const config = await loadConfig({ cwd: project.dir, flags: {}, env: project.env });
  return { config, events, emit: (event: AheEvent) => void events.push(event), signal: NEVER };
}

test('an experiment refuses a run that another process has just begun with other inputs', async () => {
  const project = await Project.create(['easy-1']);
  const command = await commandIn(project);
  const { files } = await loadWorkspace(command.config);
  let record = '';
  // This is called after the run is chosen, and before its lock is taken.
  const beginRival = async ({ dir, state }: Run) => {
    await new Run(dir, { ...state, inputs: { ...state.inputs, k: 5 } }).save();
    record = project.read('runs/r/run.json');
    return undefined;
  };
  const experiment = { kind: 'ablate' as const, runName: 'r', harnesses: [files], reasonToSkip: beginRival };

  await expect(runExperiment(command, experiment, () => expect.unreachable())).rejects.toThrow(
    'The run r cannot continue, because its stored trials would no longer compare: k was 5 and is now 1.',
  );
  expect(project.read('runs/r/run.json')).toBe(record);
});

test('only the batches of a final comparison are marked as final, whatever their label', async () => {
  const project = await Project.create(['easy-1']);
  const command = await commandIn(project);
  const { files } = await loadWorkspace(command.config);

  await runExperiment(command, { kind: 'ablate', harnesses: [files] }, async (context) => {
    for (const evaluator of [context.evaluator, context.finalEvaluator])
      await paidTrials({ ...context, evaluator }, { isPartial: true })('Any', [{ files, task: 'easy-1', n: 1 }]);
    return {};
  });

  const batches = command.events.filter((event) => event.type === 'batch_started');
  expect(batches.map(({ is_final }) => is_final)).toEqual([undefined, true]);
});

test('evolve reads each stored run once, and warns once of one that is damaged', async () => {
  const project = await Project.create(['easy-1'], { iterations: 0 });
  project.write({ 'runs/damaged/run.json': '{' });
  const command = await commandIn(project);
  const read = vi.spyOn(Run, 'read');
  onTestFinished(() => read.mockRestore());

  // With no budget, the question about cost also looks among the runs for the price of a trial.
  const summary = await evolve(command, { shouldAdopt: false, shouldCheck: false, askAboutCost: async () => true });

  expect(summary.trials).toBe(1);
  expect(read.mock.calls.map(([dir]) => path.basename(dir))).toEqual(['damaged']);
  expect(command.events.filter(({ code }) => code === 'damaged_record')).toHaveLength(1);
});
