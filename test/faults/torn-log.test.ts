import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { textsOf } from '../../src/demo/scripted-model.js';
import { Project } from '../cli/project.js';

const PRICED = { model: { price: { input: 1000, output: 1000 } }, concurrency: 1 };

/** Cuts a log in the middle of the last line that holds `text`, as a crash while that was written would. */
function tear(project: Project, file: string, text: string): void {
  const log = project.read(file);
  expect(log).toContain(text);
  truncateSync(project.path(file), Buffer.byteLength(log.slice(0, log.lastIndexOf(text) + text.length)));
}

async function killAtRequest(project: Project, number: number, ...args: string[]): Promise<void> {
  const { child, ended } = project.start(...args);
  project.script = () => {
    if (project.requests.length !== number) return { content: 'Done.' };
    child.kill('SIGKILL');
    return new Promise(() => {});
  };
  await ended;
}

test("a run's log that is torn in a trial's last line is read by status, and a resume buys and forgets nothing", async () => {
  const project = await Project.create(['easy-1', 'easy-2'], PRICED);
  await killAtRequest(project, 2, 'eval', '--run', 'r');
  tear(project, 'runs/r/events.jsonl', '"type":"trial_finished"');

  const torn = await project.result('status');
  await project.result('eval', '--run', 'r');
  const resumed = await project.result('status');

  expect(torn).toMatchObject({ state: 'interrupted', trials: 0, stage: { total: 2 } });
  expect(torn.usage.total.cost_usd).toBeGreaterThan(0);
  expect(project.requests).toHaveLength(3);
  expect(resumed).toMatchObject({ state: 'finished', trials: 2 });
  expect(resumed.usage.total.cost_usd).toBeCloseTo(2 * torn.usage.total.cost_usd);
});

test('a conversation with torn logs goes on, and the call whose usage was torn is charged an estimate', async () => {
  const project = await Project.create([], PRICED);
  const dir = 'runs/.conversations/c';
  const endOf = async (...args: string[]) =>
    JSON.parse((await project.ahe('run', ...args, '--run', 'c', '--json')).stdout.trimEnd().split('\n').at(-1));
  const first = await endOf('One.');
  tear(project, `${dir}/events.jsonl`, '"type":"usage"');
  tear(project, `${dir}/runtime.log`, 'sandbox star');

  const { usage, total_usage: total } = await endOf('Two.', '--continue');

  expect(textsOf(project.requests.at(-1), 'user')).toEqual(['One.', 'Two.']);
  expect(total.output_tokens).toBe(usage.output_tokens);
  expect(total.input_tokens).toBe(first.usage.input_tokens + usage.input_tokens);
  expect(project.read(`${dir}/runtime.log`)).toMatch(/sandbox star\n.*sandbox started/);
});

test("a conversation's call that a kill interrupted counts against its budget", async () => {
  const project = await Project.create([], PRICED);
  await killAtRequest(project, 1, 'run', 'One.');

  const { code, stderr } = await project.ahe('run', '--continue', '--budget-usd', '0.01');

  expect([code, stderr]).toEqual([3, expect.stringContaining('The budget of $0.01 does not cover')]);
  expect(project.requests).toHaveLength(1);
});
