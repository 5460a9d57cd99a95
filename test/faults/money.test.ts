import { existsSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Budget } from '../../src/run/budget/budget.js';
import { eventLogPath, readSpending } from '../../src/run/log/log.js';
import { EventLogWriter } from '../../src/run/log/writer.js';
import { BudgetSpent } from '../../src/support/errors.js';
import { NO_USAGE, sumUsage } from '../../src/support/usage.js';
import { useTrials, withProbe } from '../agent/fixtures.js';
import { Project } from '../cli/project.js';
import { addRule, loopScript, roleOf } from '../cli/scripts.js';
import { openServed, question } from '../external/gateway/trial.js';
import { SEED } from '../harness/fixtures.js';
import { answer, serve, stall, stream, TASK } from '../model/server.js';
import { anthropicWire, chatWire, chunk, WIRES } from '../model/wires.js';
import { folderWith, NEVER } from '../sandbox/fixtures.js';

/** A dollar for a thousand tokens. */
const PRICE = { input: 1000, output: 1000 };
const PRICED = { model: { price: PRICE }, concurrency: 1 };
const LOG = 'runs/r/events.jsonl';

const { trial } = useTrials();
const mentions = (request, text: string) => JSON.stringify(request.messages).includes(text);
const eventsIn = (log: string) =>
  log
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** What a process that opens the run in `dir` has to spend through. */
async function sitAt(dir: string, limits = {}) {
  const log = await EventLogWriter.open(dir, { ...PRICED, secrets: [] }, NEVER);
  const budget = new Budget(limits, await readSpending(dir), log);
  const ask = (model, role = 'agent') =>
    budget
      .guard(model, role)
      .complete(
        { system: '', messages: [TASK], tools: [] },
        { signal: NEVER, onUsage: (usage) => budget.record({ type: 'usage', role, usage }) },
      );
  return { budget, ask };
}

describe('what is counted', () => {
  test('replies that are malformed but billed count against the budget', async (context) => {
    const billed = (events) =>
      stream([{ choices: [], usage: { prompt_tokens: 300, completion_tokens: 100 } }, ...events]);
    const unfinished = billed(chatWire.opening('Half a'));
    const notJson = billed(chatWire.events({ calls: [{ id: 'a', args: '{"command' }], usage: null }));
    const { model, requests } = await serve(context, 'chat', [unfinished, notJson], { price: PRICE });
    const dir = folderWith({});
    const { ask } = await sitAt(dir, { usd: 0.75 });

    expect((await ask(model)).message.toolCalls).toMatchObject([{ malformedArguments: '{"command' }]);

    await expect(ask(model)).rejects.toBeInstanceOf(BudgetSpent);
    expect(requests).toHaveLength(2);
    expect((await readSpending(dir)).usage.agent.cost_usd).toBeCloseTo(0.8);
  });

  test.for(WIRES)('cached tokens give the same totals over $api', async ({ api, events }, context) => {
    const reply = stream(events({ text: 'Done.', usage: { input: 1000, cached: 900, output: 10 } }));
    const { model } = await serve(context, api, [reply], { price: { ...PRICE, cachedInput: 100 } });
    const dir = folderWith({});

    await (await sitAt(dir)).ask(model);

    expect((await readSpending(dir)).usage.agent).toEqual({
      ...{ input_tokens: 1000, cached_tokens: 900, output_tokens: 10 },
      ...{ cost_usd: expect.closeTo(0.1 + 0.09 + 0.01), estimated: false },
    });
  });

  test("waiting out a 429 costs nothing, and does not use the agent's time", async (context) => {
    const limited = answer(429, { error: { message: 'Slow down.' } }, { 'retry-after': '3' });
    const working = stream(chatWire.events({ calls: [{ id: 'a', name: 'probe', args: '{}' }] }));
    const { model } = await serve(context, 'chat', [limited, working, stream(chatWire.events({ text: 'Done.' }))]);
    const dir = folderWith({});
    const options = { model: (await sitAt(dir)).budget.guard(model, 'agent'), limits: { seconds: 2.9 } };

    const { ending, results, events } = await trial(withProbe(`export default () => 'in time';`), [], options);

    expect(events).toContainEqual(expect.objectContaining({ type: 'model_retried', role: 'agent' }));
    expect([ending.kind, ...results]).toEqual(['finished', 'in time']);
    await sitAt(dir);
    expect((await readSpending(dir)).usage.agent).toMatchObject({ input_tokens: 200, estimated: false });
  });

  test('with no price, cost is unknown and never $0, and a dollar budget is refused with the key to set', async () => {
    const project = await Project.create(['easy-1']);
    expect(await project.ahe('evolve', '--budget-usd', '5')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Set model.price'),
    });
    expect(project.requests).toEqual([]);

    const { stdout, stderr } = await project.ahe('eval', '--run', 'r');

    expect(stdout).toContain('cost unknown');
    expect(stdout + stderr).not.toContain('$0');
    expect((await readSpending(project.path('runs/r'))).usage.agent.cost_usd).toBeNull();
  });
});

describe('a kill', () => {
  test('forgets no spending: the interrupted call is charged an estimate, and a stored trial counts', async () => {
    const project = await Project.create(['easy-1', 'easy-2'], PRICED);
    // The seed's prompt names the sandbox's folder, whose length varies with the id of the process.
    project.write({ 'workspace/systemprompt.md': 'Do the task.\n' });
    const { child, ended } = project.start('eval', '--run', 'r');
    project.script = () => {
      if (project.requests.length !== 2) return { content: 'Done.' };
      child.kill('SIGKILL');
      return new Promise(() => {});
    };
    await ended;
    // As if the kill had also come between the first trial's result.json and its event.
    project.write({ [LOG]: project.read(LOG).replace(/.*"trial_finished".*\n/, '') });
    const [first] = eventsIn(project.read(LOG)).filter(({ type }) => type === 'usage');

    const { usage } = await project.result('eval', '--run', 'r');

    const charged = eventsIn(project.read(LOG)).flatMap((event) => (event.type === 'usage' ? event.usage : []));
    const { input_tokens } = first.usage;
    const estimate = {
      input_tokens,
      cached_tokens: 0,
      output_tokens: 0,
      cost_usd: input_tokens / 1000,
      estimated: true,
    };
    expect(charged).toEqual([first.usage, estimate, first.usage]);
    expect(usage).toEqual(sumUsage(charged));
    expect(project.requests).toHaveLength(3);
    expect((await readSpending(project.path('runs/r'))).trials).toBe(2);
  });

  test('costs nothing for a call that was only waiting out a 429', async (context) => {
    const limited = answer(429, { error: { message: 'Slow down.' } }, { 'retry-after': '50' });
    const { model } = await serve(context, 'chat', [limited]);
    const dir = folderWith({});
    const { budget } = await sitAt(dir);
    const ended = new AbortController();
    context.onTestFinished(() => ended.abort());
    await new Promise((onRetry) => {
      const options = { signal: ended.signal, onUsage() {}, onRetry };
      budget
        .guard(model, 'agent')
        .complete({ system: '', messages: [TASK], tools: [] }, options)
        .catch(onRetry);
    });

    await sitAt(dir);

    expect(readFileSync(eventLogPath(dir), 'utf8')).toContain('call_started');
    expect((await readSpending(dir)).usage.agent).toEqual(NO_USAGE);
  });

  test("is charged once for each role's call in flight, and for the gateway's", async (context) => {
    const dir = folderWith({});
    const { ask, budget } = await sitAt(dir);
    const { model, requests } = await serve(context, 'chat', [stall([chunk({ content: 'Let me' })])], { retries: 0 });
    for (const role of ['debugger', 'evolver']) ask(model, role).catch(() => {});
    const gateway = await openServed(context, [stall([])], {}, { wrap: (inner) => budget.guard(inner, 'agent') });
    gateway.call(anthropicWire.path, question(anthropicWire)).catch(() => {});
    await expect.poll(() => requests.length + gateway.requests.length, { timeout: 60_000 }).toBe(3);

    await sitAt(dir);
    const { usage } = await readSpending(dir);
    await sitAt(dir);

    for (const { input_tokens, cost_usd, estimated } of Object.values(usage)) {
      expect(input_tokens).toBeGreaterThan(0);
      expect([cost_usd, estimated]).toEqual([input_tokens / 1000, true]);
    }
    expect((await readSpending(dir)).usage).toEqual(usage);
  });
});

test('a budget that ends mid-round keeps the finished trials, and promotes nothing unverified', async () => {
  const project = await Project.create(['needs-a', 'needs-b'], {
    ...PRICED,
    model: { price: { input: 0, output: 1000 } },
  });
  const script = loopScript([[addRule('Know a.', 'needs-a')]]);
  const tried = () => project.requests.filter((request) => roleOf(request) === 'agent' && mentions(request, 'Know a.'));
  // The change's second trial begins with a reply that costs more than is left.
  project.script = (request) => ({
    ...script(request),
    ...(tried().length === 3 && { content: 'Costly. '.repeat(5000) }),
  });

  const summary = await project.result('evolve', '--run', 'r', '--budget-usd', '5');

  expect(summary).toMatchObject({ stop: 'budget', trials: 3, changes: [{ verdict: 'revert', outcome: 'unproven' }] });
  expect(tried()).toHaveLength(3);
  expect(project.files('runs/r/trials').filter((file) => file.endsWith('result.json'))).toHaveLength(3);
  for (const workspace of ['workspace', 'runs/r/workspace'])
    expect(project.read(`${workspace}/systemprompt.md`)).toBe(String(SEED.get('systemprompt.md')));
});

test.runIf(existsSync('/dev/full'))('a log that cannot be written stops the run, and fails no trial', async () => {
  const project = await Project.create(['easy-1', 'easy-2'], PRICED);
  const script = loopScript([]);
  project.script = (request) => {
    if (project.requests.length === 3) {
      renameSync(project.path(LOG), project.path('log'));
      symlinkSync('/dev/full', project.path(LOG));
    }
    return script(request);
  };

  const { code, stderr } = await project.ahe('eval', '--run', 'r');

  expect([code, stderr]).toEqual([3, expect.stringContaining(`cannot log its spending in ${LOG}. The disk is full.`)]);
  expect(project.requests).toHaveLength(3);
  expect(project.files('runs/r/trials').filter((file) => file.endsWith('result.json'))).toHaveLength(1);

  renameSync(project.path('log'), project.path(LOG));
  expect((await project.result('eval', '--run', 'r')).score).toMatchObject({ passes: 2, errors: 0 });
  expect(eventsIn(project.read(LOG)).filter(({ type }) => type === 'usage')).toHaveLength(project.requests.length);
});
