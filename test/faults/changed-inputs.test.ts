import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { RunFinder } from '../../src/run/finder.js';
import { chooseRun } from '../../src/run/open/choose-run.js';
import { Project, taskFiles } from '../cli/project.js';
import { folderWith } from '../sandbox/fixtures.js';

const INPUTS = {
  ...{ agent: 'ahe', sandbox: 'process', k: 2, policy: 'measured' },
  model: { name: 'small', temperature: undefined },
  tasks: { a: '1', b: '2' },
  held_out: { c: '3' },
};

async function unfinishedRun() {
  const config = { runs: folderWith(), workspace: folderWith(), secrets: [] };
  const events = [];
  const command = { config, emit: (event) => events.push(event) };
  const choose = (wanted = {}) =>
    chooseRun(command, new RunFinder(config, 'evolve'), { seed: 'seed', inputs: INPUTS, ...wanted });
  const { run } = await choose({ name: 'r' });
  await run.save();
  return { run, choose, events, record: () => readFileSync(path.join(run.dir, 'run.json'), 'utf8') };
}

test.each([
  ['tasks were added, edited or removed (a)', { tasks: { a: 'edited', b: '2' } }],
  ['tasks were added, edited or removed (b)', { tasks: { a: '1' } }],
  ['tasks were added, edited or removed (d)', { tasks: { ...INPUTS.tasks, d: '4' } }],
  ['tasks were added, edited or removed (c)', { held_out: { c: 'edited' } }],
  ['other tasks are held out', { tasks: { a: '1', c: '3' }, held_out: { b: '2' } }],
  ['model was {"name":"small"} and is now {"name":"large"}', { model: { name: 'large' } }],
  ['limits was unset and is now {"steps":5}', { limits: { steps: 5 } }],
  ['policy was "measured" and is now "spec"', { policy: 'spec' }],
])('a run is kept as it is when %s', async (cause, change) => {
  const { choose, events, record } = await unfinishedRun();
  const [inputs, before] = [{ ...INPUTS, ...change }, record()];

  await expect(choose({ inputs, name: 'r' })).rejects.toThrow(`would no longer compare: ${cause}. Put that back`);
  expect((await choose({ inputs })).resumed).toBe(false);

  expect(events).toEqual([
    {
      type: 'warning',
      code: 'run_not_resumed',
      subject: 'r',
      message: expect.stringContaining(`r is left as it is: ${cause}. `),
    },
  ]);
  expect(record()).toBe(before);
  expect(await choose()).toMatchObject({ resumed: true, run: { name: 'r' } });
});

test('an edited workspace begins a new run, unless the old one has only its final comparison to go', async () => {
  const { run, choose } = await unfinishedRun();
  expect((await choose({ seed: 'edited' })).resumed).toBe(false);

  await run.save({ stop: 'iterations' });
  expect((await choose({ seed: 'edited' })).resumed).toBe(true);
});

test('a resume names what has changed and spends nothing, and goes on once that is put back', async () => {
  const project = await Project.create(['easy-1', 'easy-2'], { concurrency: 1, iterations: 0 });
  const { child, ended } = project.start('evolve', '--run', 'r');
  project.script = () => {
    if (project.requests.length === 2) child.kill('SIGKILL');
    return { content: 'Done.' };
  };
  await ended;
  project.write(taskFiles('easy-1', { 'instruction.md': 'Solve it.' }));
  project.configure({ iterations: 0, k: 2 });

  const { code, stderr } = await project.ahe('evolve', '--run', 'r');
  expect([code, stderr]).toEqual([2, expect.stringMatching(/\(easy-1\); k was 1 and is now 2\. Put that back/)]);
  expect(project.requests).toHaveLength(2);

  project.write(taskFiles('easy-1'));
  project.configure({ iterations: 0, concurrency: 2, model: { price: { input: 1, output: 1 } } });
  expect(await project.result('evolve')).toMatchObject({ run: 'r', trials: 2 });
  expect(project.requests).toHaveLength(3);
});
