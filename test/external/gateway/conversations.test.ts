import { describe, expect, test } from 'vitest';
import { traceActions } from '../../../src/analysis/actions/actions.js';
import { inspectTrial } from '../../../src/analysis/first-pass/inspect-trial.js';
import { stream } from '../../model/server.js';
import { anthropicWire, callItem, chatWire, responsesWire, WIRES } from '../../model/wires.js';
import { openServed } from './trial.js';

const user = (text) => ({ role: 'user', content: text });
const calling = (id, input, name = 'shell') => ({ calls: [{ id, name, args: JSON.stringify(input) }] });

/** How an agent writes a request, a reply in its history, and a result. */
const DIALECTS = {
  chat: {
    body: (system, names, history) => ({
      messages: [{ role: 'system', content: system }, ...history],
      tools: names.map((name) => ({ type: 'function', function: { name, description: 'Does it.', parameters: {} } })),
    }),
    reply: ({ text = null, calls = [] }) => [
      {
        role: 'assistant',
        content: text,
        tool_calls: calls.map(({ id, name, args }) => ({ id, function: { name, arguments: args } })),
      },
    ],
    result: (id, content) => ({ role: 'tool', tool_call_id: id, content }),
  },
  responses: {
    body: (instructions, names, input) => ({
      instructions,
      input,
      tools: names.map((name) => ({ type: 'function', name, description: 'Does it.', parameters: {} })),
    }),
    reply: ({ text, calls = [], items = [] }) => [
      ...(text ? [{ role: 'assistant', content: text }] : []),
      ...calls.map(callItem),
      ...items,
    ],
    result: (id, output) => ({ type: 'function_call_output', call_id: id, output }),
  },
  anthropic: {
    body: (text, names, history) => ({
      system: [{ text: `x-anthropic-billing-header: cch=${Math.random()};` }, { text }],
      // Only the last message has a cache mark, and so needs to be a list.
      messages: history.map(({ role, content }, index) => ({
        role,
        content:
          index === history.length - 1 && typeof content === 'string'
            ? [{ type: 'text', text: content, cache_control: {} }]
            : content,
      })),
      tools: names.map((name) => ({ name, description: 'Does it.', input_schema: {} })),
    }),
    reply: ({ text, calls = [] }) => [
      {
        role: 'assistant',
        content: [
          ...(text ? [{ type: 'text', text }] : []),
          ...calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: JSON.parse(args) })),
        ],
      },
    ],
    result: (id, content, is_error) => user([{ type: 'tool_result', tool_use_id: id, content, is_error }]),
  },
  gemini: {
    body: (text, names, history) => ({
      systemInstruction: { parts: [{ text }] },
      contents: history.map(({ role, content, parts = [{ text: content }] }) => ({ role, parts })),
      tools: [{ functionDeclarations: names.map((name) => ({ name, description: 'Does it.', parameters: {} })) }],
    }),
    reply: ({ text, calls = [] }) => [
      {
        role: 'model',
        parts: [
          ...(text ? [{ text }] : []),
          ...calls.map(({ id, name, args }) => ({ functionCall: { id, name, args: JSON.parse(args) } })),
        ],
      },
    ],
    result: (id, output) => ({ role: 'user', parts: [{ functionResponse: { id, response: { output } } }] }),
  },
};

async function openAgent(context, wire) {
  const dialect = DIALECTS[wire.api];
  let next = {};
  const events = ({ items, ...reply }) =>
    items ? [{ type: 'response.completed', response: { output: items } }] : wire.events(reply);
  const trial = await openServed(context, [(response) => stream(events(next))(response)]);
  /** Returns a function that adds to a conversation, sends all of it, and has the model give `reply`. */
  const converse = ({ system = 'Be brief.', tools = ['shell'], headers = {}, history = [] } = {}) => {
    const send = async (added, reply) => {
      history.push(...added);
      next = reply;
      const { status } = await trial.call(
        wire.path,
        { stream: true, ...dialect.body(system, tools, history) },
        { headers },
      );
      expect(status).toBe(200);
      history.push(...dialect.reply(reply));
    };
    return Object.assign(send, { history });
  };
  return { ...trial, converse, result: dialect.result };
}

const linesOf = ({ steps }) =>
  steps.flatMap(({ source, message, tool_calls = [], observation }) => [
    ...(message ? [`${source}: ${message}`] : []),
    ...tool_calls.map((call) => `call ${call.function_name}`),
    ...(observation?.results ?? []).map(({ content }) => `result ${content}`),
  ]);
const OPENING = ['system: Be brief.', 'user: Mend it.'];

describe.each(WIRES)('the trace of $api traffic', (wire) => {
  test('has each message once, with reasoning, calls, results and usage', async (context) => {
    const { converse, result, trace } = await openAgent(context, wire);
    const send = converse();
    const calls = [...calling('c1', { command: 'ls' }).calls, ...calling('c2', { command: 'pwd' }).calls];
    await send([user('Mend it.')], { text: 'Looking.', thought: 'Hm.', calls });
    await send([result('c1', 'a.py'), result('c2', '/app'), user('Go on.')], { text: 'Done.' });
    await send([user('Go on.')], { text: 'Done.' });
    await send([user('Go on.')], { text: 'Truly done.' });
    const trajectory = await trace();
    expect(linesOf(trajectory)).toEqual([
      ...OPENING,
      ...['agent: Looking.', 'call shell', 'call shell', 'result a.py', 'result /app'],
      ...['user: Go on.', 'agent: Done.', 'user: Go on.', 'agent: Done.', 'user: Go on.', 'agent: Truly done.'],
    ]);
    expect(trajectory.steps[2]).toMatchObject({
      reasoning_content: 'Hm.',
      tool_calls: [{ tool_call_id: 'c1', arguments: { command: 'ls' } }, { tool_call_id: 'c2' }],
      observation: {
        results: [{ source_call_id: 'c1', extra: { duration_ms: expect.any(Number) } }, { source_call_id: 'c2' }],
      },
      metrics: { prompt_tokens: 100, cached_tokens: 40, completion_tokens: 20 },
    });
    expect(trajectory.agent.tool_definitions).toEqual([
      { type: 'function', function: { name: 'shell', description: 'Does it.', parameters: {} } },
    ]);
    expect(trajectory.final_metrics.total_prompt_tokens).toBe(400);
  });

  test('nests sub-agents under their calls, and keeps a side call apart even if it comes first', async (context) => {
    const { converse, result, trace } = await openAgent(context, wire);
    const [main, one, two] = [converse(), converse(), converse()];
    await converse({ system: 'Write a title.', tools: [] })([user('Mend it.')], { text: 'Mending' });
    const calls = ['One', 'Two'].flatMap(
      (name) => calling(name, { subagent_type: name, prompt: `Job ${name}` }, 'Agent').calls,
    );
    await main([user('Mend it.')], { calls });
    await two([user('Job Two')], calling('same', {}));
    await one([user('Job One')], calling('same', {}));
    await two([result('same', '2')], { text: 'Done.' });
    await one([result('same', '1')], { text: 'Done.' });
    await main([result('One', 'first'), result('Two', 'second')], calling('One', {}));
    await main([result('One', 'by the same id')], { text: 'Done.' });
    const trajectory = await trace();
    expect(linesOf(trajectory)).toEqual([
      ...OPENING,
      'call Agent',
      'call Agent',
      'result first',
      'result second',
      'call shell',
      'result by the same id',
      'agent: Done.',
    ]);
    expect(
      Object.fromEntries(trajectory.subagent_trajectories.map((each) => [each.trajectory_id, linesOf(each).slice(1)])),
    ).toEqual({
      'two-1': ['user: Job Two', 'call shell', 'result 2', 'agent: Done.'],
      'one-2': ['user: Job One', 'call shell', 'result 1', 'agent: Done.'],
      'side-call-3': ['user: Mend it.', 'agent: Mending'],
    });
    expect(trajectory.steps[2].observation.results[0].subagent_trajectory_ref).toEqual([{ trajectory_id: 'one-2' }]);
    expect(trajectory.steps[3].observation.results[0].subagent_trajectory_ref).toBeUndefined();
    expect(trajectory.final_metrics.total_prompt_tokens).toBe(800);
  });

  test('goes on through compaction, with other tools and calls that share an id', async (context) => {
    const { converse, result, trace } = await openAgent(context, wire);
    const [before, after] = [converse({ tools: ['shell', 'loaded'] }), converse()];
    await before([user('Mend it.')], calling('c', {}));
    await before([result('c', '1')], calling('c', {}));
    await before([result('c', '2'), user('Sum up.')], { text: 'Half done.' });
    await after([user('Mend it.'), user('So far: half done.')], calling('c', {}));
    await after([result('c', '3')], { text: 'Done.' });
    expect(linesOf(await trace())).toEqual([
      ...[...OPENING, 'call shell', 'result 1', 'call shell', 'result 2', 'user: Sum up.', 'agent: Half done.'],
      ...['user: So far: half done.', 'call shell', 'result 3', 'agent: Done.'],
    ]);
  });
});

test('an agent that sends no history has one line of work', async (context) => {
  const { converse, trace } = await openAgent(context, chatWire);
  for (const [system, text] of [
    ['Plan.', 'a'],
    ['Plan.', 'b'],
    ['Act.', 'c'],
    ['Plan.', 'd'],
  ])
    await converse({ system, tools: [] })([user('Mend it.')], { text });
  const asked = (text) => ['user: Mend it.', `agent: ${text}`];
  expect(linesOf(await trace())).toEqual([
    'system: Plan.',
    ...asked('a'),
    ...asked('b'),
    'system: Act.',
    ...asked('c'),
    ...asked('d'),
  ]);
});

test("a Codex sub-agent that inherits the history is told apart by its thread's name", async (context) => {
  const { converse, result, trace } = await openAgent(context, responsesWire);
  const main = converse({ headers: { 'thread-id': 'a' } });
  await main([user('Mend it.')], calling('c1', { message: 'sealed' }, 'spawn_agent'));
  const fork = converse({ headers: { 'thread-id': 'b' }, history: [...main.history] });
  await fork([result('c1', 'You are the fork.'), user('New task')], { text: 'Fork done.' });
  await main([result('c1', 'Spawned.')], { text: 'Done.' });
  const trajectory = await trace();
  expect(linesOf(trajectory)).toEqual([...OPENING, 'call spawn_agent', 'result Spawned.', 'agent: Done.']);
  expect(trajectory.subagent_trajectories.map(linesOf)).toEqual([[...OPENING, 'user: New task', 'agent: Fork done.']]);
});

test('a huge result keeps its ends, and an image only its place', async (context) => {
  const { converse, result, trace } = await openAgent(context, anthropicWire);
  const send = converse();
  await send([user('Mend it.')], calling('c1', {}));
  const content = [
    { type: 'text', text: `start${'x'.repeat(1e6)}end` },
    { type: 'image', source: { data: 'AAAA' } },
  ];
  await send([result('c1', content)], { text: 'Done.' });
  const kept = (await trace()).steps[2].observation.results[0].content;
  expect([kept.slice(0, 5), kept.slice(-16), kept.length < 201_000]).toEqual(['start', 'end\n[attachment]', true]);
});

describe("the debugger's first pass", () => {
  const PATCH = '*** Begin Patch\n*** Update File: app.py\n@@\n-a\n+b\n*** End Patch';
  const FAILED = 'FAILED test_app.py::test_sum\n1 failed in 0.1s';
  const custom = (call_id, name, input) => ({ items: [{ type: 'custom_tool_call', call_id, name, input }] });
  const script = (output) => [
    { text: 'Script completed\nWall time 0.1 seconds\nOutput:\n' },
    { text: JSON.stringify(output) },
  ];

  test.for([
    [
      'Claude Code',
      anthropicWire,
      calling('c1', { file_path: 'app.py' }, 'Edit'),
      calling('c2', { command: 'pytest' }, 'Bash'),
      `Exit code 1\n${FAILED}`,
    ],
    [
      'Codex',
      responsesWire,
      custom('c1', 'apply_patch', PATCH),
      calling('c2', { cmd: 'pytest' }, 'exec_command'),
      `Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n${FAILED}`,
    ],
    [
      "Codex's local shell",
      responsesWire,
      calling('c1', { command: ['apply_patch', PATCH] }),
      { items: [{ type: 'local_shell_call', call_id: 'c2', action: { command: ['bash', '-lc', 'pytest'] } }] },
      JSON.stringify({ output: FAILED, metadata: { exit_code: 1 } }),
    ],
    [
      "Codex's code mode",
      responsesWire,
      custom('c1', 'exec', `await tools.apply_patch(${JSON.stringify(PATCH)})`),
      custom('c2', 'exec', 'text(await tools.exec_command({"cmd": `pytest`, workdir: "/app"}))'),
      script({ exit_code: 1, output: FAILED }),
    ],
  ])('sees the edit and the ignored failure of %s', async ([, wire, edit, run, output], context) => {
    const { converse, result, trace } = await openAgent(context, wire);
    const send = converse();
    await send([user('Mend it.')], edit);
    await send([result('c1', 'Done')], run);
    await send([result('c2', output, true)], { text: 'All is well.' });
    const trajectory = await trace();
    expect(traceActions(trajectory.steps)).toMatchObject([
      { effect: 'edit', writes: ['app.py'] },
      { effect: 'test', command: 'pytest', isError: true },
    ]);
    const { findings } = inspectTrial({ result: { task: 't', status: 'fail' }, trajectory, verifierLog: '' }, []);
    expect(findings.map(({ kind }) => kind)).toEqual(['ignored_error']);
  });
});
