import { expect, test } from 'vitest';
import { harnessId } from '../../../src/harness/snapshot.js';
import { paidTrials } from '../../../src/run/trials/trials.js';
import { InputError } from '../../../src/support/errors.js';
import { scriptedModel } from '../../agent/fixtures.js';
import { configOf } from '../../config/fixtures.js';
import { taskWith } from '../../dataset/fixtures.js';
import { useEvaluation } from '../../evaluation/fixtures.js';

const { open } = useEvaluation('process');

test('a harness that the gateway turns away crashes its trial, unless it is the first one', async () => {
  const ask = 'fetch(process.env.OPENAI_BASE_URL + "/api/chat", { method: "POST", body: "{}" })';
  const agent = { command: `${process.execPath} -e '${ask}'` };
  const config = await configOf({ 'ahe.yaml': JSON.stringify({ agent }) });
  const task = await taskWith({});
  const files = new Map();
  const trialsWith = (seed: string) => {
    const run = { state: { seed }, harnesses: { put: async () => {} } };
    const bench = { run, config, tasks: [task], evaluator: open().evaluator, model: scriptedModel([]) };
    return paidTrials(bench, { isPartial: false })('Trials', [{ files, task: task.name, n: 1 }]);
  };
  expect(await trialsWith('another')).toMatchObject([{ status: 'fail', ending: 'harness_crash' }]);
  await expect(trialsWith(harnessId(files))).rejects.toBeInstanceOf(InputError);
});
