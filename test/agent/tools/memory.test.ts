import { expect, test } from 'vitest';
import { loadHarness } from '../../../src/agent/agent.js';
import { edited, SEED } from '../../harness/fixtures.js';
import { call, useTrials } from '../fixtures.js';

const { trial } = useTrials();
const INDEX = { 'MEMORY.md': '- [Ports](memory/ports.md): servers that will not start' };
const harness = await loadHarness(edited(SEED, { ...INDEX, 'memory/ports.md': 'Poll the port.\n' }));
const read = (topic: string) => call('read_memory', { topic });

test('the index is in the prompt, and a topic is read on demand', async () => {
  const { requests, results } = await trial(harness, [read('ports'), read('memory/ports.md'), read('port')]);
  expect(requests[0].system).toMatch(/servers that will not start.*topics: ports\./s);
  expect(requests[0].system).not.toContain('Poll');
  expect(results).toEqual(['Poll the port.', 'Poll the port.', 'There is no topic port. Did you mean ports?']);
});

test('an index alone brings no tools', async () => {
  const [{ system, tools }] = (await trial(edited(SEED, INDEX))).requests;
  expect(system).toContain(INDEX['MEMORY.md']);
  expect(tools).toHaveLength(1);
});

test('trials never share what they write, at the same time or in turn', async () => {
  const noting = async (note: string) =>
    (await trial(harness, [call('write_memory', { topic: 'ports', note }), read('ports')])).results[1];
  expect(await Promise.all([noting('Mine.'), noting('Theirs.')])).toEqual([
    'Poll the port.\n\nMine.',
    'Poll the port.\n\nTheirs.',
  ]);
  expect((await trial(harness, [read('ports')])).results).toEqual(['Poll the port.']);
});
