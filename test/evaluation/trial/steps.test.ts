import { describe, expect, it } from 'vitest';
import { externalSolver, nop, oracle } from '../../../src/evaluation/solvers.js';
import { linkTo } from '../../../src/evaluation/store/store.js';
import { limitsLeft } from '../../../src/evaluation/trial/limits.js';
import { scriptedModel, shell } from '../../agent/fixtures.js';
import { REWARDS, rewardIf, script, type TaskFiles, taskWith } from '../../dataset/fixtures.js';
import { agentOn, modelPlaying, useEvaluation } from '../fixtures.js';

const { open, trial } = useEvaluation('process');
const giving = (json: string) => script(`echo '${json}' > ${REWARDS}/reward.json`);

/** The steps `a` and `b`, each passed by making a file of its name. */
function twoSteps({ top = '', a = '', b = '' } = {}, files: TaskFiles = {}) {
  const steps = ['a', 'b'].flatMap((name) => [
    [`steps/${name}/instruction.md`, `Make ${name}.`],
    [`steps/${name}/solution/solve.sh`, script(`touch ${name}`)],
    [`steps/${name}/tests/wanted`, name],
  ]);
  return taskWith({
    'task.toml': `${top}\n[[steps]]\nname = "a"\n${a}\n[[steps]]\nname = "b"\n${b}`,
    'instruction.md': undefined,
    'solution/solve.sh': undefined,
    'tests/wanted': 'overlaid',
    'tests/test.sh': script('file=$(cat "$(dirname "$0")/wanted")', 'echo "wanted $file"', rewardIf('[ -e "$file" ]')),
    ...Object.fromEntries(steps),
    ...files,
  });
}

async function attempt(task, solver) {
  const { run, store, sandboxes } = open();
  const [result] = await run(solver, [task]);
  const { steps } = await store.trajectory(linkTo(result));
  return { result, sandboxes, steps, log: await store.verifierLog(linkTo(result)) };
}

const doing = (a: string, b: string, limits = {}) =>
  agentOn(
    modelPlaying((instruction) => [shell(instruction === 'Make a.' ? a : b)]),
    limits,
  );

describe('a task of several steps', () => {
  it('is worked in one sandbox, and has one trace with every verdict', async () => {
    const { result, sandboxes, steps, log } = await attempt(await twoSteps(), doing('true', 'touch b'));
    expect(sandboxes).toHaveLength(1);
    expect(result).toMatchObject({
      status: 'fail',
      reason: 'in step a, the verifier gave a reward of 0',
      reward: 0.5,
      rewards: { reward: 0.5 },
      steps: 4,
      step_results: [
        { name: 'a', ending: 'finished', reward: 0 },
        { name: 'b', ending: 'finished', reward: 1 },
      ],
    });
    expect(steps.map(({ message }) => message).filter((text) => /^(Step|Make) /.test(text))).toEqual([
      "Step 1 of the task's 2, a, starts a new conversation.",
      'Make a.',
      'Step a failed with reward 0. The agent is not told this. Its tests printed:\nwanted a',
      "Step 2 of the task's 2, b, starts a new conversation.",
      'Make b.',
      'Step b passed with reward 1. The agent is not told this.',
    ]);
    expect(log).toBe('=== Step a failed with reward 0\nwanted a\n=== Step b passed with reward 1\nwanted b\n');
  });

  it('leaves no tests, solution or reward for the next step to find', async () => {
    const look = 'cd "$AHE_LOGS/.." && [ ! -e tests ] && [ ! -e solution ] && [ -z "$(ls logs/verifier)" ]';
    const task = await twoSteps({}, { 'steps/b/workdir/setup.sh': script(look) });
    expect((await attempt(task, oracle)).result.status).toBe('pass');
  });

  it('gives an external agent each instruction in turn', async () => {
    const agent = { name: 'command', command: 'touch "${AHE_INSTRUCTION:5:1}"' };
    const { result, steps } = await attempt(await twoSteps(), externalSolver(agent, new Map(), scriptedModel([])));
    expect(result.status).toBe('pass');
    expect(steps.filter(({ source }) => source === 'user').map(({ message }) => message)).toEqual([
      'Make a.',
      'Make b.',
    ]);
  });

  it("starts an external agent whatever the last step left in ahe's files", async () => {
    // Like another user's files, folders cannot be written to. Root is no exception.
    const spoil = 'for file in "$AHE_LOGS/agent/pid" "$AHE_INSTRUCTION_FILE"; do rm "$file"; mkdir "$file"; done';
    const agent = { name: 'command', command: `touch "\${AHE_INSTRUCTION:5:1}"; ${spoil}` };
    const { result } = await attempt(await twoSteps(), externalSolver(agent, new Map(), scriptedModel([])));
    expect(result.status).toBe('pass');
  });

  it('goes by the last step alone with the final strategy', async () => {
    const task = await twoSteps({ top: 'multi_step_reward_strategy = "final"' });
    expect((await attempt(task, doing('true', 'touch b'))).result).toMatchObject({ status: 'pass', reward: 1 });
  });

  it('takes the mean of each reward, and a missing one as 0', async () => {
    const files = { 'steps/a/tests/test.sh': giving('{"reward": 1, "style": 0.5}') };
    const { result } = await attempt(await twoSteps({}, files), oracle);
    expect(result).toMatchObject({ status: 'pass', rewards: { reward: 1, style: 0.25 } });
  });

  it.each([
    ['', 'min_reward = 1', '{"reward": 0.5}', 'reward was 0.5, below the min_reward of 1'],
    ['', 'min_reward.style = 1', '{"reward": 2, "style": 0}', 'style was 0, below the min_reward of 1'],
    [
      'multi_step_reward_strategy = "final"',
      'min_reward.x = 0',
      '1',
      'the verifier gave no "x", which min_reward asks for',
    ],
  ])('never passes when it stops early: %s %s', async (top, a, json, reason) => {
    const { result } = await attempt(await twoSteps({ top, a }, { 'steps/a/tests/test.sh': giving(json) }), oracle);
    expect(result).toMatchObject({ status: 'fail', reason: `in step a, ${reason}`, step_results: [{ name: 'a' }] });
  });

  it("goes on after a step's own time limit", async () => {
    const task = await twoSteps({ top: 'agent.timeout_sec = 600', a: 'agent.timeout_sec = 0.2' });
    const { result } = await attempt(task, doing('sleep 600', 'touch b'));
    expect(result.step_results).toMatchObject([{ ending: 'timeout' }, { ending: 'finished', reward: 1 }]);
  });

  it.each([
    [3, 3, 1],
    [2, 2, 0],
  ])('shares a limit of %i model calls between its steps', async (limit, calls, reward) => {
    const { result } = await attempt(await twoSteps(), doing('touch a', 'touch b', { steps: limit }));
    expect(result).toMatchObject({ steps: calls, step_results: [{ reward: 1 }, { ending: 'step_limit', reward }] });
  });

  it.each([
    [{ seconds: 100, tokens: 50 }, 90_000, { seconds: 60, tokens: 20, steps: 199 }],
    [{ seconds: 100 }, 10_000, { seconds: 10, tokens: undefined }],
    [{}, undefined, { seconds: 3600 }],
    [{ seconds: 40 }, 10_000, { kind: 'timeout' }],
    [{ tokens: 30 }, 10_000, { kind: 'token_limit' }],
  ])('leaves a later step only the rest of %j', (limits, timeoutMs, left) => {
    expect(limitsLeft(limits, timeoutMs, [{ steps: 1, seconds: 40, tokens: 30 }])).toMatchObject(left);
  });
});

describe('a health check', () => {
  const checking = (settings: string) => `healthcheck = { interval_sec = 0, start_interval_sec = 0, ${settings} }`;
  const third = `command = 'echo >> tries; [ $(wc -l < tries) -ge 3 ] || { echo not yet; exit 7; }'`;

  it.each(['retries = 3', 'retries = 1, start_period_sec = 600'])('is tried again, with %s', async (settings) => {
    const task = await taskWith({ 'task.toml': `environment.${checking(`${third}, ${settings}`)}` });
    expect((await attempt(task, oracle)).result.status).toBe('pass');
  });

  it('that keeps failing is an error, before any model call', async () => {
    const task = await taskWith({ 'task.toml': `environment.${checking(`${third}, retries = 2`)}` });
    const { result, requests } = await trial(task);
    expect(result).toMatchObject({ status: 'error', cause: 'setup', earlier_errors: { length: 2 } });
    expect(result.reason).toMatch(/^the health check failed 2 times: .* exited with code 7 and printed: not yet$/);
    expect(requests).toEqual([]);
  });

  it("of a later step is an error too, and the agent's work is not paid for again", async () => {
    const { result, sandboxes } = await attempt(await twoSteps({ b: checking('command = "false"') }), oracle);
    expect(result).toMatchObject({
      status: 'error',
      cause: 'setup',
      reason: expect.stringMatching(/^in step b, the health/),
    });
    expect(sandboxes).toHaveLength(1);
  });

  it('does not turn a trial that had already failed into an error', async () => {
    const { result } = await attempt(await twoSteps({ b: checking('command = "test -e a"') }), nop);
    expect(result).toMatchObject({ status: 'fail', reason: 'in step a, the verifier gave a reward of 0' });
  });
});

describe('the check of a task of several steps', () => {
  it("is ok when a step's setup needs the work of the step before", async () => {
    const top = 'multi_step_reward_strategy = "final"';
    const task = await twoSteps({ top }, { 'steps/b/workdir/setup.sh': script('cat a') });
    expect((await open().check(task)).status).toBe('ok');
  });

  it.each([
    {
      files: { 'steps/a/solution/solve.sh': script('echo no compiler; exit 3') },
      problem: 'in step a, its solution fails (solve.sh exited with code 3)',
      fix: /^Fix .*steps\/a\/solution\/solve\.sh/,
      log: 'no compiler',
    },
    {
      files: { 'steps/b/tests/test.sh': script('true') },
      problem: 'in step b, the verifier wrote no reward',
      fix: /^Add this line to .*steps\/b\/tests\/test\.sh/,
    },
    {
      files: { 'steps/b/workdir/setup.sh': script('echo no disk; exit 2') },
      problem: 'in step b, setup.sh exited with code 2 and printed: no disk',
      fix: /^Fix .*steps\/b\/workdir/,
    },
    {
      toml: { a: 'healthcheck = { command = "false", retries = 1 }' },
      problem: 'in step a, the health check failed 1 time: `false` exited with code 1 and printed nothing',
      fix: /healthcheck in .*task\.toml/,
    },
    {
      toml: { a: 'min_reward = 2' },
      problem: 'in step a, its solution fails (reward was 1, below the min_reward of 2)',
      fix: /^Fix min_reward of the step a in/,
    },
    {
      toml: { b: 'verifier.environment_mode = "separate"' },
      problem: 'in step b, its solution fails',
      fix: /only \/logs\/artifacts and the declared artifacts/,
    },
    {
      toml: { b: 'verifier.environment_mode = "separate"' },
      files: { 'steps/b/tests/Dockerfile': 'FROM node:22-bookworm\nCOPY absent .' },
      problem: "its verifier's environment cannot be built",
      fix: /COPY absent.*\nFix .*steps\/b\/tests\.$/,
    },
  ])('finds that $problem', async ({ toml, files, fix, ...found }) => {
    const check = await open().check(await twoSteps(toml, files));
    expect(check).toMatchObject({ status: 'broken', fix: expect.stringMatching(fix), ...found });
  });
});
