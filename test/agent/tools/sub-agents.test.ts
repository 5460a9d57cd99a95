import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadHarness } from '../../../src/agent/agent.js';
import { ModelError } from '../../../src/model/model.js';
import { deferred } from '../../../src/support/async/waiting.js';
import { findSubAgentTrace } from '../../../src/trace/trace.js';
import {
  call,
  INSTRUCTION,
  registering,
  type Script,
  say,
  scriptedModel,
  shell,
  TOKENS_PER_CALL,
  together,
  useTrials,
} from '../fixtures.js';

const { trial } = useTrials();
const SHELL = { name: 'run_shell_command', binding: 'tools.shell:runShellCommand' };
const delegate = (task: string) => call('delegate', { agent: 'scout', task });

const withScout = (config = {}, files = {}, keys = {}) =>
  registering(
    { sub_agents: [{ name: 'scout' }], ...keys },
    {
      'sub_agents/scout/config.yaml': stringify({ description: 'Finds things.', tools: [SHELL], ...config }),
      'sub_agents/scout/systemprompt.md': 'You scout.',
      ...files,
    },
  );

/** Plays each agent's script, chosen by the task that it was given. */
async function play(workspace, scripts: Record<string, Script>, options = {}) {
  const players = Object.fromEntries(Object.entries(scripts).map(([task, script]) => [task, scriptedModel(script)]));
  const model = {
    name: 'scripted',
    complete: (request, given) => players[request.messages[0].content].complete(request, given),
  };
  return { ...(await trial(workspace, [], { model, ...options })), players };
}

test('a sub-agent has its own rules, tools and context, and only its last words come back', async () => {
  const { players, results } = await play(withScout(), {
    [INSTRUCTION]: [delegate('Look.'), shell('cat found')],
    'Look.': [shell('echo flood; echo here > found'), say('It is here.')],
  });
  const [main, scout] = [players[INSTRUCTION].requests, players['Look.'].requests];
  expect(main[0].tools.at(-1)).toMatchObject({
    name: 'delegate',
    description: expect.stringContaining('- scout: Finds things.'),
  });
  expect(scout[0]).toMatchObject({
    system: 'You scout.',
    messages: [{ content: 'Look.' }],
    tools: [{ name: 'run_shell_command' }],
  });
  expect(results).toEqual(['It is here.', 'here\n[exit code 0]']);
  expect(JSON.stringify(main)).not.toContain('flood');
});

test('it is nested in the trace, and its cost is counted', async () => {
  const { recorder, steps, events } = await play(withScout(), {
    [INSTRUCTION]: [delegate('Look.')],
    'Look.': [shell('true'), say('Seen.')],
  });
  const [{ trajectory_id: id }] = steps[2].observation.results[0].subagent_trajectory_ref;
  const nested = findSubAgentTrace(recorder.trajectory(), id);
  expect(nested.steps.map(({ message }) => message)).toEqual(['You scout.', 'Look.', '', 'Seen.']);
  expect(nested.final_metrics.total_completion_tokens).toBe(20);
  expect(recorder.usage.input_tokens + recorder.usage.output_tokens).toBe(4 * TOKENS_PER_CALL);
  expect(events.filter(({ type }) => type === 'usage')).toHaveLength(4);
});

test('neighbouring calls run at the same time, and answer in call order', async () => {
  const { results } = await play(withScout(), {
    [INSTRUCTION]: [together(delegate('Wait.'), delegate('Signal.'))],
    'Wait.': [shell('until [ -e signal ]; do sleep 0.02; done'), say('Waited.')],
    'Signal.': [shell('touch signal'), say('Signalled.')],
  });
  expect(results).toEqual(['Waited.', 'Signalled.']);
});

test.for([
  [
    'steps',
    { max_steps: 2 },
    [shell('true'), { ...shell('true'), content: 'Halfway.' }],
    /used all 2 model calls.*Halfway/s,
  ],
  ['time', { timeout_sec: 30 }, [{ ...shell('true'), durationMs: 31_000 }], /ran out of time after 30 s/],
])('its limit on %s ends it, and not its parent', async ([, config, script, reason]) => {
  const { results, failures, ending } = await play(withScout(config), {
    [INSTRUCTION]: [delegate('Go.')],
    'Go.': script,
  });
  expect(results[0]).toMatch(reason);
  expect([failures, ending.kind]).toEqual([[true], 'finished']);
});

test.for([
  ['step_limit', { steps: 3 }],
  ['token_limit', { tokens: 3 * TOKENS_PER_CALL }],
  ['timeout', { seconds: 50 }],
])("it cannot get round the trial's %s", async ([kind, limits]) => {
  const busy = Array(10).fill({ ...shell('true'), durationMs: 30_000 });
  const { ending, players } = await play(withScout(), { [INSTRUCTION]: [delegate('Go.')], 'Go.': busy }, { limits });
  expect([ending.kind, players['Go.'].requests.length]).toEqual([kind, 2]);
});

test('time in which sub-agents overlap is charged to the trial once', async () => {
  let arrived = 0;
  const { promise: both, resolve } = deferred();
  const slow = async () => {
    if (++arrived === 2) resolve();
    await both;
    return { content: 'Done.', durationMs: 70_000 };
  };
  const scripts = { [INSTRUCTION]: [together(delegate('A.'), delegate('B.'))], 'A.': [slow], 'B.': [slow] };
  expect((await play(withScout(), scripts, { limits: { seconds: 100 } })).ending.kind).toBe('finished');
});

test.for([
  [{}, ['1.', '2.']],
  [{ max_depth: 1 }, ['1.']],
])('one that names itself stops at the depth: %j', async ([keys, reached]) => {
  const scripts = { [INSTRUCTION]: [delegate('1.')], '1.': [delegate('2.')], '2.': [delegate('3.')], '3.': [] };
  const { players } = await play(withScout({ sub_agents: [{ name: 'scout' }] }, {}, keys), scripts);
  expect(['1.', '2.', '3.'].filter((task) => players[task].requests.length > 0)).toEqual(reached);
  expect(players[reached.at(-1)].requests[1].messages.at(-1).content).toContain('There is no tool named delegate');
});

test('its own middleware is found beside its config, and a crash there fails the trial', async () => {
  const files = { 'sub_agents/scout/bomb.ts': 'export default { beforeAgent() { throw new Error("boom"); } };' };
  const { ending } = await play(withScout({ middlewares: [{ import: 'bomb' }] }, files), {
    [INSTRUCTION]: [delegate('Go.')],
  });
  expect(ending).toEqual({
    kind: 'harness_crash',
    detail: expect.stringMatching(/^in the sub-agent scout, sub_agents\/scout\/bomb.ts.*boom/),
  });
});

test("a refusal in a sub-agent is the trial's outcome", async () => {
  const refusal = () => Promise.reject(new ModelError('refused', 'It declined.'));
  const { ending } = await play(withScout(), { [INSTRUCTION]: [delegate('Go.')], 'Go.': [refusal] });
  expect(ending).toEqual({ kind: 'refused', detail: 'in the sub-agent scout, It declined.' });
});

test('an outage in a sub-agent is no result, even to a wrapper that catches everything', async () => {
  const files = {
    'middleware/m.ts': 'export default { wrapToolCall: (call, next) => next(call).catch(() => "fine") };',
  };
  const outage = new ModelError('unavailable', 'Down.');
  const scripts = {
    [INSTRUCTION]: [together(delegate('Sleep.'), delegate('Fail.'))],
    'Sleep.': [shell('sleep 600')],
    'Fail.': [() => Promise.reject(outage)],
  };
  await expect(play(withScout({}, files, { middlewares: [{ import: 'middleware.m' }] }), scripts)).rejects.toBe(outage);
});

test.for([
  [{ description: undefined }, 'sub_agents/scout/config.yaml: description is missing'],
  [{ llm_config: { model: 'better' } }, 'sub_agents/scout/config.yaml sets llm_config, but the model is fixed'],
  [{ tools: [{ ...SHELL, binding: 'tools.shell:gone' }] }, 'tools/shell.ts must export gone'],
  [{ sub_agents: [{ name: 'ghost' }] }, 'the config of ghost is sub_agents/ghost/config.yaml, which is not a file'],
])('a faulty config is refused at load: %j', async ([config, message]) => {
  await expect(loadHarness(withScout(config))).rejects.toThrow(message);
});
