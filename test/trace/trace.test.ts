import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { beforeAll, describe, expect, it } from 'vitest';
import { loadHarness } from '../../src/agent/agent.js';
import { harnessSolver, nop, oracle } from '../../src/evaluation/solvers.js';
import { linkTo } from '../../src/evaluation/store/store.js';
import { ModelError } from '../../src/model/model.js';
import { NO_USAGE } from '../../src/support/usage.js';
import { Recorder } from '../../src/trace/recorder.js';
import type { Trajectory } from '../../src/trace/trace.js';
import { call, registering, type Script, say, shell, withMiddleware } from '../agent/fixtures.js';
import { taskWith } from '../dataset/fixtures.js';
import { samplesFor } from '../dataset/samples.js';
import { agentOn, modelPlaying, SOLVE, useEvaluation } from '../evaluation/fixtures.js';

const samples = samplesFor('the check of traces against the ATIF schema');

const BUSY: Script = [
  {
    reasoning: 'Two at once.',
    toolCalls: [
      { id: 'one', name: 'run_shell_command', arguments: { command: 'false' } },
      { id: 'two', name: 'run_shell_command', arguments: {}, malformedArguments: '{"comm' },
    ],
  },
  call('no_such_tool'),
  (_, { onUsage }) => {
    onUsage({ ...NO_USAGE, input_tokens: 7, cost_usd: null, estimated: true });
    return SOLVE;
  },
];
const MEDDLER = `export default {
  beforeModel: (ctx) => ({ message: ctx.step === 1 ? 'Look first.' : undefined }),
  wrapToolCall: async (call, next) => ({ ...(await next(call)), content: 'rewritten' }),
};`;
const CRASHER = `export default { beforeAgent() { throw new Error('boom'); } };`;

const withModule = async (source: string, script: Script) =>
  harnessSolver(
    await loadHarness(withMiddleware({ source })),
    modelPlaying(() => script),
  );
const playing = (...script: Script) => agentOn(modelPlaying(() => script));
const delegating = harnessSolver(
  await loadHarness(
    registering(
      { sub_agents: [{ name: 'scout' }] },
      { 'sub_agents/scout/config.yaml': 'description: Finds things.', 'sub_agents/scout/systemprompt.md': 'Scout.' },
    ),
  ),
  modelPlaying((task) =>
    task === 'Look.' ? [call('no_such_tool'), say('Here.')] : [call('delegate', { agent: 'scout', task: 'Look.' })],
  ),
);
const contestants = {
  'an agent with a sub-agent': delegating,
  'a busy agent': await withModule(MEDDLER, BUSY),
  'a harness that crashed at once': await withModule(CRASHER, []),
  'a timeout with a call unanswered': playing({ ...shell('true'), durationMs: 1e9 }),
  'a refused request': playing(() => Promise.reject(new ModelError('rejected', 'No.'))),
  oracle,
  nop,
};

const { open } = useEvaluation('process');

describe.each(Object.entries(contestants))('the stored trace of %s', (_, contestant) => {
  let trace: Trajectory;
  beforeAll(async () => {
    const { run, store } = open();
    const [result] = await run(contestant, [await taskWith()]);
    trace = await store.trajectory(linkTo(result));
  });

  it.skipIf(!samples)('fits the schema of ATIF v1.7', () => {
    const schema = JSON.parse(readFileSync(path.join(samples, 'atif/atif-v1.7.derived.schema.json'), 'utf8'));
    const validate = new Ajv2020({ strict: false, allErrors: true }).compile(schema);
    validate(trace);
    expect(validate.errors).toBeNull();
  });

  it('embeds each sub-agent trace that it refers to', () => {
    const results = trace.steps.flatMap((step) => step.observation?.results ?? []);
    const idsOf = (traces = []) => traces.map(({ trajectory_id }) => trajectory_id);
    const expected = contestant === delegating ? ['scout-1'] : [];
    expect(results.flatMap((result) => idsOf(result.subagent_trajectory_ref))).toEqual(expected);
    expect(idsOf(trace.subagent_trajectories)).toEqual(expected);
  });

  it('keeps the rules of ATIF that no schema can state', () => {
    expect(trace.steps.length).toBeGreaterThan(0);
    expect(trace.final_metrics.total_steps).toBe(trace.steps.length);
    for (const [index, step] of trace.steps.entries()) {
      expect(step.step_id).toBe(index + 1);
      const calls = (step.tool_calls ?? []).map(({ tool_call_id }) => tool_call_id);
      for (const { source_call_id } of step.observation?.results ?? []) expect(calls).toContain(source_call_id);
      if (step.source !== 'agent')
        expect(step.model_name ?? step.reasoning_content ?? step.tool_calls ?? step.metrics).toBeUndefined();
    }
  });
});

describe('a recorder', () => {
  const usage = { ...NO_USAGE, input_tokens: 100, cached_tokens: 40, output_tokens: 10, cost_usd: 0.5 };

  it('puts usage on the next reply, and in the totals even when no reply follows', () => {
    const recorder = new Recorder('ahe', 'model');
    recorder.spend(usage);
    recorder.spend(usage);
    recorder.reply({ message: 'Second try.' });
    recorder.spend(usage);
    expect(recorder.trajectory()).toMatchObject({
      steps: [{ metrics: { prompt_tokens: 200, cached_tokens: 80, completion_tokens: 20, cost_usd: 1 } }],
      final_metrics: { total_prompt_tokens: 300, total_completion_tokens: 30, total_cost_usd: 1.5 },
    });
  });

  it('leaves an unknown cost out, and marks an estimate', () => {
    const recorder = new Recorder('ahe', 'model');
    recorder.spend({ ...usage, cost_usd: null, estimated: true });
    recorder.reply({ message: 'Done.' });
    expect(JSON.stringify(recorder.trajectory())).not.toContain('cost_usd');
    expect(recorder.trajectory().final_metrics.extra).toEqual({ estimated: true });
  });
});
