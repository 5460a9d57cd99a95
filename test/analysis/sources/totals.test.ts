import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { analyzeTrials } from '../../../src/analysis/analysis.js';
import { renderOverview } from '../../../src/analysis/digest/overview.js';
import { analysisFormat, analysisTotals } from '../../../src/analysis/record.js';
import { discoverTrials } from '../../../src/analysis/sources/sources.js';
import { renderAnalysis } from '../../../src/cli/render/analysis.js';
import { NO_USAGE } from '../../../src/support/usage.js';
import { trajectoryFormat } from '../../../src/trace/trace.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { AGENT_LOGS } from '../../trace/formats/agent-logs.js';
import { atif, CHAT, jsonl } from '../../trace/formats/samples.js';

const json = JSON.stringify;
const at = (minute: number) => new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString();

async function analyzed(files: Record<string, string>, target = '.') {
  const trialSet = await discoverTrials(path.join(folderWith(files), target));
  const { analysis } = await analyzeTrials({ trialSet, secrets: [], signal: new AbortController().signal });
  expect(analysisFormat.problems(JSON.parse(json(analysis)))).toEqual([]);
  const totals = analysisTotals(analysis.tasks);
  const { input_tokens, cached_tokens, output_tokens, cost_usd } = totals.usage;
  return {
    analysis,
    totals,
    usage: [input_tokens, cached_tokens, output_tokens, cost_usd === null ? null : Number(cost_usd.toFixed(6))],
    inputs: Object.fromEntries(
      analysis.tasks.map(({ task, rollouts }) => [task, analysisTotals([{ rollouts }]).usage.input_tokens]),
    ),
    trace: (index = 0) => trialSet.source.trajectory(trialSet.trials[index].link),
  };
}

/** Exchange `n` is at minute `n` and reads 2^n tokens, so that a total shows which were counted. */
const claude = (sessionId: string, exchanges: number[], more = {}) =>
  exchanges.flatMap((n) => {
    const row = { sessionId, parentUuid: null, timestamp: at(n), ...more };
    const usage = { input_tokens: 2 ** n, output_tokens: 1 };
    return [
      { ...row, type: 'user', uuid: `q${n}`, message: { content: `Question ${n}` } },
      { ...row, type: 'assistant', uuid: `a${n}`, message: { id: `m${n}`, content: `Answer ${n}`, usage } },
    ];
  });
const subAgent = (agentId: string, exchanges: number[], session = 'one') =>
  jsonl(claude(session, exchanges, { isSidechain: true, agentId }));

/** As Codex copies them: at the time of the fork, and with only the counts of those in `bare`. */
function codex(meta: object, exchanges: number[], { from = 0, bare = [], copies = [], says = 'Answer' } = {}) {
  const rows: object[] = [meta, ...copies].map((payload) => ({ type: 'session_meta', payload }));
  let total = 0;
  for (const [index, n] of exchanges.entries()) {
    total += 2 ** n;
    const timestamp = at(Math.max(n, from));
    const said = (role: string, content: string) => ({
      timestamp,
      type: 'response_item',
      payload: { type: 'message', role, content },
    });
    const info = {
      total_token_usage: { input_tokens: total, output_tokens: index + 1 },
      last_token_usage: { input_tokens: 2 ** n, output_tokens: 1 },
    };
    if (!bare.includes(n)) rows.push(said('user', `Question ${n}`), said('assistant', `${says} ${n}`));
    rows.push({ timestamp, type: 'event_msg', payload: { type: 'token_count', info } });
  }
  return jsonl(rows.map((row, ordinal) => ({ ordinal, ...row })));
}
const spawned = (id: string, parent_thread_id: string, more = {}) => ({
  id,
  source: { subagent: { thread_spawn: { parent_thread_id } } },
  ...more,
});

describe('each call counts once, in its own session, whatever the names of the files', () => {
  const fork = (id: string, forked_from_id: string) => ({ id, forked_from_id });
  const original = codex({ id: 'one' }, [1, 2, 3]);
  it.each([
    ['a resumed Claude Code session', [claude('one', [1, 2]), claude('two', [1, 2, 3])], [6, 8]],
    ['one resumed from its middle', [claude('one', [1, 2, 3]), claude('two', [3, 4])], [14, 16]],
    ['a fork of a fork', [claude('one', [1, 2]), claude('two', [1, 3]), claude('three', [1, 3, 4])], [6, 8, 16]],
    [
      'a fork that its original outlived',
      [claude('one', [1, 5]), claude('two', [1, 2], { forkedFrom: { sessionId: 'one' } })],
      [34, 4],
    ],
    [
      'one that shows only when it was opened',
      [claude('one', [1, 5]), [{ type: 'queue-operation', timestamp: at(2) }, ...claude('two', [1, 2])]],
      [34, 4],
    ],
    ['an older copy of a log', [claude('one', [1, 2, 3]), claude('one', [1, 2])], [14, undefined]],
    ['sessions whose gateway repeats its ids', [claude('one', [1]), claude('two', [1], { requestId: 'r' })], [2, 2]],
    ['a Codex fork', [original, codex(fork('two', 'one'), [1, 2, 4], { from: 4 })], [14, 16]],
    [
      'one that only copies the heading',
      [original, codex({ id: 'two' }, [1, 4], { from: 4, copies: [{ id: 'one' }] })],
      [14, 16],
    ],
    [
      'one that copies only the counts',
      [original, codex(fork('two', 'one'), [1, 2, 4], { from: 4, bare: [1, 2] })],
      [14, 16],
    ],
    [
      'a Codex fork of a fork',
      [original, codex(fork('two', 'one'), [1, 4], { from: 4 }), codex(fork('three', 'two'), [1, 4, 5], { from: 5 })],
      [14, 16, 32],
    ],
    [
      'forks whose original is gone',
      [codex(fork('two', 'one'), [1, 4], { from: 4 }), codex(fork('three', 'one'), [1, 5], { from: 5 })],
      [18, 32],
    ],
    ['an archived copy', [original, codex({ id: 'one' }, [1, 2])], [14, undefined]],
    ['unrelated sessions with equal counts', [original, codex({ id: 'two' }, [1], { from: 9 })], [14, 2]],
    ['a fork that differs only in its words', [original, codex(fork('two', 'one'), [1], { says: 'Other' })], [14, 2]],
  ])('%s', async (_, logs, expected) => {
    for (const names of ['abc', 'cba']) {
      const files = logs.map((log, index) => [`${names[index]}.jsonl`, typeof log === 'string' ? log : jsonl(log)]);
      const { inputs, analysis } = await analyzed(Object.fromEntries(files));
      expect(logs.map((_, index) => inputs[names[index]])).toEqual(expected);
      expect(analysis.left_out.duplicates).toBe(expected.filter((each) => each === undefined).length);
    }
  });

  it('keeps the copied steps in the trace, and out of the totals', async () => {
    const { totals, trace } = await analyzed({
      'a.jsonl': jsonl(claude('one', [1])),
      'b.jsonl': jsonl(claude('two', [1, 2])),
    });
    expect(totals).toMatchObject({ steps: 4, copied_steps: 2 });
    expect((await trace(1)).steps.map((step) => step.is_copied_context)).toEqual([true, true, undefined, undefined]);
  });
});

it('gives a finding in a copied part once', async () => {
  const log = (session: string, exchanges: number[]) => {
    const rows = claude(session, exchanges).flatMap((row) => {
      if (row.type === 'user') return row.uuid === 'q1' ? row : [];
      if (row.uuid === 'a9') return row;
      const call = { type: 'tool_use', id: row.uuid, name: 'Bash', input: { command: 'make' } };
      const failure = {
        type: 'tool_result',
        tool_use_id: row.uuid,
        content: 'make: *** [all] Error 2',
        is_error: true,
      };
      return [
        { ...row, message: { ...row.message, content: [call] } },
        { ...row, type: 'user', uuid: `r${row.uuid}`, message: { content: [failure] } },
      ];
    });
    return jsonl(rows);
  };
  const { analysis } = await analyzed({ 'a.jsonl': log('one', [1, 2, 3, 4]), 'b.jsonl': log('two', [1, 2, 3, 4, 9]) });
  const repeats = analysis.tasks.map(({ rollouts }) =>
    rollouts[0].findings.some(({ kind }) => kind === 'repeated_command'),
  );
  expect(repeats).toEqual([true, false]);
});

describe("a sub-agent's log belongs to its parent", () => {
  const parent = { 'one.jsonl': jsonl(claude('one', [1])) };
  const day = 'sessions/2026/01/01/rollout-a.jsonl';
  const codexParent = { [day]: codex({ id: 'one' }, [1]) };
  it.each([
    ['beside it', { ...parent, 'agent-x.jsonl': subAgent('x', [2]), 'agent-y.jsonl': subAgent('y', [3]) }],
    [
      'in subagents/ and below',
      {
        ...parent,
        'one/subagents/agent-x.jsonl': subAgent('x', [2]),
        'one/subagents/agent-x.meta.json': '{}',
        'one/subagents/workflows/w/agent-y.jsonl': subAgent('y', [3], 'renamed'),
        'one/subagents/workflows/w/journal.jsonl': jsonl([{ type: 'started' }]),
      },
    ],
    ['with a replay of its parent', { ...parent, 'one/subagents/agent-aside.jsonl': subAgent('aside', [1, 2, 3]) }],
    [
      'in its rows and in a file',
      { 'one.jsonl': parent['one.jsonl'] + subAgent('x', [2, 3]), 'agent-x.jsonl': subAgent('x', [2, 3]) },
    ],
    [
      'on a later day, and archived',
      {
        ...codexParent,
        'sessions/2026/02/01/rollout-b.jsonl': codex(spawned('two', 'one'), [2]),
        'archived_sessions/rollout-c.jsonl': codex(spawned('three', 'two'), [3]),
      },
    ],
    [
      'with inherited history',
      {
        ...codexParent,
        'sessions/2026/01/01/rollout-b.jsonl': codex(spawned('two', 'one', { forked_from_id: 'one' }), [1, 2]),
        'sessions/2026/01/02/rollout-c.jsonl': codex(
          spawned('three', 'one', { subagent_history_start_ordinal: 4 }),
          [9, 3],
        ),
      },
    ],
    [
      'as twins',
      {
        ...codexParent,
        ...Object.fromEntries(
          ['b', 'c', 'd'].map((id) => [`sessions/2026/01/01/${id}.jsonl`, codex(spawned(id, 'one'), [2])]),
        ),
      },
    ],
  ])('%s', async (_, files) => {
    for (const target of ['.', Object.keys(files)[0]]) {
      const { totals, analysis, trace } = await analyzed(files, target);
      expect(totals).toMatchObject({ rollouts: 1, usage: { input_tokens: 14 } });
      expect(analysis).toMatchObject({ damaged: [], left_out: { not_traces: 0 } });
      expect(trajectoryFormat.problems(await trace())).toEqual([]);
    }
  });

  it('under the call that started it', async () => {
    const rows = claude('one', [1, 5]);
    rows[1].message.content = [{ type: 'tool_use', id: 't', name: 'Task', input: { prompt: 'Question 6' } }];
    const { trace } = await analyzed({ 'one.jsonl': jsonl(rows), 'agent-x.jsonl': subAgent('x', [6]) }, 'one.jsonl');
    expect((await trace()).steps[1].observation.results).toMatchObject([
      { subagent_trajectory_ref: [{ trajectory_id: 'x' }] },
    ]);
  });

  it('and to no other, even when its parent is gone or damaged', async () => {
    const files = {
      ...parent,
      'agent-x.jsonl': subAgent('x', [2], 'two'),
      'agent-y.jsonl': subAgent('y', [3], 'three'),
    };
    const tooDeep = jsonl([
      { type: 'assistant', sessionId: 'two', message: {}, deep: JSON.parse(`${'['.repeat(300)}${']'.repeat(300)}`) },
    ]);
    const { inputs, analysis } = await analyzed({ ...files, 'two.jsonl': tooDeep });
    expect(inputs).toEqual({ one: 2, 'agent-x': 4, 'agent-y': 8 });
    expect(analysis.damaged).toEqual([expect.stringContaining('two.jsonl: it is nested')]);
    expect((await analyzed(files, 'one.jsonl')).inputs).toEqual({ one: 2 });
  });
});

const printed = (exchanges: number[], ...results: object[]) =>
  jsonl([
    ...claude('one', exchanges).map(({ sessionId, parentUuid, ...row }) => ({ ...row, session_id: sessionId })),
    ...results.map((result) => ({ type: 'result', session_id: 'one', ...result })),
  ]);
const result = (ofTurn: number, inputTokens: number, total_cost_usd: number) => ({
  usage: { input_tokens: ofTurn },
  modelUsage: { big: { inputTokens, cacheReadInputTokens: 0 }, small: { outputTokens: 7 } },
  total_cost_usd,
});
const costState = (totalCostUSD: number) => ({ type: 'cost-state', totalCostUSD });
const EXEC = jsonl([
  { type: 'thread.started', thread_id: 'one' },
  {
    type: 'item.completed',
    item: { id: 'i', type: 'command_execution', command: `/bin/bash -lc 'echo '"'a'"`, exit_code: 1 },
  },
  { type: 'turn.completed', usage: { input_tokens: 50, cached_input_tokens: 20, output_tokens: 5 } },
]);
const step = (prompt_tokens: number, cost_usd?: number, more = {}) => ({
  source: 'agent',
  message: `Read ${prompt_tokens}.`,
  timestamp: at(prompt_tokens),
  metrics: { prompt_tokens, completion_tokens: 1, cost_usd },
  ...more,
});
const stating = (total_prompt_tokens: number, total_completion_tokens: number, total_cost_usd?: number, more = {}) => ({
  final_metrics: { total_prompt_tokens, total_completion_tokens, total_cost_usd },
  ...more,
});

it.each([
  ["Claude Code's result", { 'a.jsonl': printed([1], result(2, 90, 0.5)) }, [90, 0, 7, 0.5]],
  ['its running totals', { 'a.jsonl': printed([1], result(40, 40, 0.2), result(50, 90, 0.5)) }, [90, 0, 7, 0.5]],
  ['two of its runs', { 'a.jsonl': printed([1], result(40, 40, 0.2), result(50, 50, 0.3)) }, [90, 0, 14, 0.5]],
  [
    'its stream beside its log',
    { 'a.jsonl': jsonl(claude('one', [1])), 'b.jsonl': printed([1], result(2, 90, 0.5)) },
    [2, 0, 1, 0.5],
  ],
  ['the cost in its log', { 'a.jsonl': jsonl([...claude('one', [1]), costState(0.5)]) }, [2, 0, 1, 0.5]],
  ["Codex's stream beside its log", { 'a.jsonl': EXEC, 'b.jsonl': codex({ id: 'one' }, [1]) }, [2, 0, 1, null]],
  [
    'the cost that a fork, and its fork, count on from',
    {
      'a.jsonl': jsonl([...claude('one', [1]), costState(0.1), ...claude('one', [2]), costState(0.3)]),
      'b.jsonl': jsonl([...claude('two', [1, 3]), costState(0.5)]),
      'c.jsonl': jsonl([...claude('three', [1, 3, 4]), costState(1.3)]),
    },
    [30, 0, 4, 1.5],
  ],
  [
    'a stream that counts on from another',
    { 'a.jsonl': printed([2], result(4, 99, 0.5)), 'b.jsonl': printed([1], result(2, 90, 0.4)) },
    [99, 0, 7, 0.5],
  ],
  [
    'repeated and running counts',
    { 'a.json': atif([step(10, 0.2), step(10, 0.5)], stating(10, 1, 0.5)) },
    [10, 0, 1, 0.5],
  ],
  ['zeros for a total', { 'a.json': atif([step(10, 0.2)], stating(0, 0, 0)) }, [10, 0, 1, 0.2]],
  ...[stating(20, 1, 0.3), stating(30, 2, 0.5), {}].map((totals) => [
    'a continuation',
    {
      'a.json': atif([step(10)], stating(10, 1, 0.2, { continued_trajectory_ref: 'b.json' })),
      'b.json': atif([step(10, 0.2, { is_copied_context: true }), step(20, 0.3)], totals),
    },
    [30, 0, 2, 0.5],
  ]),
  [
    'a log beside the ATIF made from it',
    { 'trajectory.json': atif([step(2)], { session_id: 'one' }), 'sessions/a.jsonl': codex({ id: 'one' }, [1]) },
    [2, 0, 1, null],
  ],
])('the totals are right with %s', async (_, files, usage) => {
  expect((await analyzed(files)).usage).toEqual(usage);
});

describe('a Harbor trial', () => {
  const spent = (n_input_tokens: number, cost_usd: number | null, n_cache_tokens = 0) => ({
    agent_result: { n_input_tokens, n_cache_tokens, n_output_tokens: n_input_tokens / 10, cost_usd },
  });
  const trial = (name: string, record: object, files = {}) =>
    Object.fromEntries(
      Object.entries({
        'result.json': json({ task_name: name, verifier_result: { rewards: { reward: 0 } }, ...record }),
        ...files,
      }).map(([file, text]) => [`${name}/${file}`, text]),
    );
  const traced = { 'agent/trajectory.json': atif([step(10, 0.2), step(20, 0.3)]) };
  const uncounted = { 'agent/trajectory.json': atif([{ source: 'agent', message: 'Done.' }]) };
  const twoSteps = {
    'steps/a/agent/trajectory.json': atif([step(10, 0.2)]),
    'steps/b/agent/trajectory.json': traced['agent/trajectory.json'],
  };
  const stepResults = (a: object, b: object) => ({
    step_results: [
      { step_name: 'a', ...a },
      { step_name: 'b', ...b },
    ],
  });

  it.each([
    ["has its result's totals, not its trace's", trial('t', spent(20, 0.1, 5), traced), [20, 5, 2, 0.1]],
    ["has its trace's where its result has none", trial('t', spent(0, null), traced), [30, 0, 2, 0.5]],
    ['has them with no trace', trial('t', spent(20, 0.1)), [20, 0, 2, 0.1]],
    ['has them with a damaged trace', trial('t', spent(20, 0.1), { 'agent/trajectory.json': '{"a' }), [20, 0, 2, 0.1]],
    ['has those of its steps', trial('t', stepResults(spent(20, 0.1), spent(40, 0.2)), twoSteps), [60, 0, 6, 0.3]],
    ['counts a step that resumes another once', trial('t', stepResults({}, {}), twoSteps), [30, 0, 2, 0.5]],
    [
      'adds no estimate to the counts of its job',
      { ...trial('t', spent(20, 0.1)), ...trial('u', {}, uncounted) },
      [20, 0, 2, 0.1],
    ],
    [
      'counts once if its folder is copied',
      {
        ...trial('t', { id: 'x', ...spent(20, 0.1) }),
        ...trial('copy/t', { id: 'x', task_name: 't', ...spent(20, 0.1) }),
      },
      [20, 0, 2, 0.1],
    ],
  ])('%s', async (_, files, usage) => {
    expect((await analyzed(files)).usage).toEqual(usage);
  });

  const stream = `Warning: no terminal\n${printed([1], result(2, 90, 0.5))}`;
  it.each([
    [{ 'artifacts/trajectory.json': atif([step(10)]) }, [10, 0, 1, null]],
    [{ 'trajectory.json': atif([step(10)]) }, [10, 0, 1, null]],
    [{ 'agent/claude-code.txt': stream, 'agent/command-1/stdout.txt': stream }, [90, 0, 7, 0.5]],
    [{ 'agent/codex.txt': EXEC, 'agent/command-1/stdout.txt': EXEC, 'agent/trajectory.json': '' }, [50, 20, 5, null]],
    [
      {
        'agent/claude-code.txt': stream,
        'agent/sessions/projects/-app/one.jsonl': jsonl(claude('one', [1])),
        'agent/sessions/projects/-app/two.jsonl': jsonl(claude('two', [1, 2])),
        'agent/sessions/projects/-app/two/subagents/agent-x.jsonl': subAgent('x', [3], 'two'),
        'agent/sessions/skills/s/example.json': atif(),
      },
      [14, 0, 3, 0.5],
    ],
    [{ 'artifacts/answer.json': json(CHAT), 'verifier/trajectory.json': atif([step(10)]) }, [0, 0, 0, 0]],
  ])('has its trace found, or not, in layout %#', async (files, usage) => {
    const found = await analyzed(trial('t', {}, files));
    expect([found.usage, found.analysis.damaged]).toEqual([usage, []]);
  });

  it.each(AGENT_LOGS)('with only %s has the totals of that log', async (_, files) => {
    const inAgent = Object.fromEntries(Object.entries(files).map(([name, text]) => [`agent/logs/${name}`, text]));
    const [loose, inTrial] = [await analyzed(files), await analyzed(trial('t', {}, inAgent))];
    expect([inTrial.totals.traces, inTrial.usage]).toEqual([1, loose.usage]);
  });

  it("shows a command in Codex's stream as it was given", async () => {
    const { steps } = await (await analyzed(trial('t', {}, { 'agent/codex.txt': EXEC }))).trace();
    expect(steps).toMatchObject([
      {
        tool_calls: [{ arguments: { command: "echo 'a'" } }],
        observation: { results: [{ extra: { is_error: true } }] },
      },
    ]);
  });

  it('and all else that is left out is counted, in JSON, Markdown and the terminal', async () => {
    const { analysis, totals } = await analyzed({
      'result.json': json({ n_total_trials: 5 }),
      'config.json': '{}',
      ...trial('t', spent(20, 0.1)),
      ...trial('u', spent(20, null), uncounted),
      'logs/a.jsonl': jsonl(claude('one', [1])),
      'logs/b.jsonl': jsonl(claude('one', [1])),
      'logs/cut.json': atif().slice(0, -9),
      'logs/package.json': '{}',
      'logs/x.eval': 'PK',
      'logs/y.eval': 'PK',
    });
    expect(totals).toMatchObject({ rollouts: 3, traces: 2, untraced: 1, unscored: 1, unpriced: 2 });
    expect(analysis).toMatchObject({
      damaged: [expect.stringContaining('cut.json')],
      left_out: { not_traces: 1, duplicates: 1, missing_trials: 3, unsupported: [{ files: 2 }] },
    });
    const terminal = renderAnalysis({ dir: '.', analysis, usage: NO_USAGE }).flat().join('\n');
    for (const text of [renderOverview(analysis), terminal]) {
      for (const words of [
        '1 trial has no trace',
        '3 trials of the job',
        '2 trials state no cost',
        '1 log or trial is a dup',
        '1 JSON file is not',
        '1 other file',
        'cut.json',
        '1 trace came',
      ]) {
        expect(text).toContain(words);
      }
    }
  });
});

it("counts a run once when a trial's agent/ folder is named, and holds it in several forms", async () => {
  const log = claude('s', [3]);
  const printed = log.map(({ type, message }) => ({ type, message, session_id: 'other', parent_tool_use_id: null }));
  const files = {
    'trial/result.json': json({ task_name: 'a', verifier_result: { rewards: { reward: 1 } } }),
    'trial/agent/sessions/s.jsonl': jsonl(log),
    'trial/agent/messages.json': json({ messages: CHAT }),
    'trial/agent/claude-code.jsonl': jsonl(printed),
  };
  const { inputs, totals } = await analyzed(files, 'trial/agent');
  expect(inputs).toEqual({ a: 8 });
  expect(totals.rollouts).toBe(1);
});
