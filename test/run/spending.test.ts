import { expect, onTestFinished, test, vi } from 'vitest';
import { builtInLayout } from '../../src/agent/layouts.js';
import { Budget } from '../../src/run/budget/budget.js';
import { judgeRound } from '../../src/run/judging/judging.js';
import { RoundLab } from '../../src/run/judging/round-lab.js';
import { readSpending } from '../../src/run/log/log.js';
import { pairedScoresOf } from '../../src/run/trials/paired-scores.js';
import { NO_USAGE } from '../../src/support/usage.js';
import { measuredPolicy } from '../../src/verdict/measured/measured.js';
import { OUT_OF_BUDGET } from '../../src/verdict/policy.js';
import { SEED } from '../harness/fixtures.js';
import { folderWith } from '../sandbox/fixtures.js';

const usageAt = (cost_usd: number | null) => ({ ...NO_USAGE, input_tokens: 1e6, cached_tokens: 5e5, cost_usd });
const nothingSpent = () => readSpending(folderWith({}));

async function runWith(events: object[]) {
  return folderWith({
    'events.jsonl': events.map((event) => JSON.stringify({ time: new Date(), ...event })).join('\n'),
  });
}

test("a provider's outage uses up no minutes, in this process or the next", async () => {
  const outage = (is_down: boolean) => ({ type: 'provider_outage', is_down });
  const events = [
    [0, { type: 'run_opened' }],
    [1, outage(true)],
    [31, outage(false)],
    [33, outage(true)],
    [93, { type: 'notice' }],
    [100, { type: 'run_opened' }],
    [104, { type: 'notice' }],
  ];
  const log = await runWith(events.map(([minute, event]) => ({ ...event, time: new Date(1e12 + minute * 60_000) })));
  expect((await readSpending(log)).minutes).toBe(7);

  let minute = 0;
  const now = vi.spyOn(performance, 'now').mockImplementation(() => minute * 60_000);
  onTestFinished(() => now.mockRestore());
  const budget = new Budget({ minutes: 10 }, await readSpending(log));
  budget.record(outage(true));
  minute = 60;
  budget.record(outage(false));
  minute = 62;
  expect(budget.timeLimit.admit()).toBe(true);
  minute = 63;
  expect(budget.timeLimit.admit()).toBe(false);
});

test('trials that end in errors use up no trial budget, in this process or the next', async () => {
  const events = ['pass', 'error', 'error', 'fail'].map((status) => ({
    type: 'trial_finished',
    harness: 'h',
    task: 'a',
    n: 1,
    status,
  }));
  const budget = new Budget({ trials: 5 }, await nothingSpent());
  for (const event of events) if (budget.admit()) budget.record(event);

  expect(budget.room).toBe(3);
  expect(new Budget({ trials: 5 }, await readSpending(await runWith(events))).room).toBe(3);
});

test('tokens spent before a price was set count at that price', async () => {
  const dir = await runWith([null, 3].map((cost) => ({ type: 'usage', role: 'agent', usage: usageAt(cost) })));
  const config = { model: { price: { input: 4, cached_input: 2, output: 10 } } };

  expect((await readSpending(dir, config)).usage.agent.cost_usd).toBe(6);
});

test('trials with a price and trials without are compared in tokens', () => {
  const trialsAt = (cost: number | null) => ['a', 'b'].map((task) => ({ task, status: 'pass', usage: usageAt(cost) }));

  expect(pairedScoresOf(trialsAt(null), trialsAt(3)).cost?.estimate).toBe(0);
});

test('the check with an idle model stops at the time limit, and leaves the change unproven', async () => {
  const { timeLimit } = new Budget({ minutes: 10 }, { ...(await nothingSpent()), minutes: 11 });
  const edited = new Map([...SEED, ['tools/shell.ts', Buffer.from(`${SEED.get('tools/shell.ts')}\n// Edited.\n`)]]);
  const lab = new RoundLab(builtInLayout, { base: SEED, changes: [{ id: 'ch_001', files: edited }] }, () =>
    expect.unreachable(),
  );
  const changes = [{ id: 'ch_001', expectedFixes: ['a'], atRisk: [] }];
  const idle = async () => timeLimit.require(1);

  const round = { changes, tasks: ['a'], criticalTasks: [], k: 1, rounds: 1, roundsLeft: 0 };
  expect(await judgeRound(round, { policy: measuredPolicy, lab, idle })).toMatchObject({
    judgements: [{ reason: OUT_OF_BUDGET }],
  });
});

test('a budget in dollars or minutes is metered, and one in trials is not', async () => {
  const spent = await nothingSpent();
  const budgets = [{ usd: 1 }, { minutes: 1 }, { trials: 1 }].map((limits) => new Budget(limits, spent));
  expect(budgets.map(({ isMetered }) => isMetered)).toEqual([true, true, false]);
});
