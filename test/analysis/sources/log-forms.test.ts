// Logs as people have them: re-saved, trimmed, torn, and beside their by-products.

import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { analyzeTrials } from '../../../src/analysis/analysis.js';
import { analysisTotals } from '../../../src/analysis/record.js';
import { discoverTrials } from '../../../src/analysis/sources/sources.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { ENCODINGS } from '../../support/encodings.js';
import { pretty } from '../../trace/formats/agent-logs.js';
import { atif, CHAT, jsonl } from '../../trace/formats/samples.js';

const TIME = '2026-01-01T00:00:00Z';

async function analyzed(files: Record<string, string | Buffer>) {
  const dir = folderWith(Object.fromEntries(Object.keys(files).map((name) => [name, ''])));
  for (const [name, content] of Object.entries(files)) writeFileSync(path.join(dir, name), content);
  const { analysis } = await analyzeTrials({
    trialSet: await discoverTrials(dir),
    secrets: [],
    signal: new AbortController().signal,
  });
  const { rollouts, usage } = analysisTotals(analysis.tasks);
  return { ...analysis, rollouts, input: usage.input_tokens };
}

// Each of these holds one model call, which read 100 tokens.
const claude = (sessionId: string, words: string, uuid = '') => [
  { type: 'user', sessionId, uuid: `${uuid}1`, timestamp: TIME, message: { content: words } },
  {
    type: 'assistant',
    sessionId,
    uuid: `${uuid}2`,
    timestamp: TIME,
    message: { id: 'msg_1', content: 'Done.', usage: { input_tokens: 100 } },
  },
];
const gemini = (words: string, more = {}) => [
  { type: 'user', content: words },
  { type: 'gemini', content: 'Done.', tokens: { input: 100 }, ...more },
];
const openCode = (id: string, words: string, more = {}) => ({
  info: { id },
  messages: [
    { info: { role: 'user' }, parts: [{ type: 'text', text: words }] },
    { info: { role: 'assistant', tokens: { input: 100 }, ...more }, parts: [] },
  ],
});
const openHands = (instance_id: string) => ({
  instance_id,
  history: [{ action: 'run', args: { command: 'ls' } }],
  metrics: { accumulated_token_usage: { prompt_tokens: 100 } },
});
const replied = { source: 'agent', message: 'Done.', metrics: { prompt_tokens: 100 } };
const delegated = { results: [{ subagent_trajectory_ref: [{ trajectory_path: 'child.json' }] }] };
const utf16 = ENCODINGS['UTF-16 LE'];
const instances = [openHands('a'), openHands('b')];

it.each<[string, Record<string, string | Buffer>, number, number]>([
  ['a Gemini CLI session with no ids', { 'a.json': pretty({ messages: gemini('Hi') }) }, 1, 100],
  ['an OpenCode export with no times, whose reply is empty', { 'a.json': pretty(openCode('a', 'Hi')) }, 1, 100],
  [
    'a SWE-agent run with no responses',
    {
      'a.traj': pretty({
        trajectory: [{ action: 'ls', observation: '' }],
        info: { model_stats: { tokens_sent: 100 } },
      }),
    },
    1,
    100,
  ],
  [
    'a Codex rollout with no running totals',
    {
      'a.jsonl': jsonl([
        { type: 'response_item', payload: { role: 'assistant', content: 'Done.' } },
        { type: 'event_msg', payload: { type: 'token_count', info: { last_token_usage: { input_tokens: 100 } } } },
      ]),
    },
    1,
    100,
  ],
  ["Claude Code's rows as an array", { 'a.json': pretty(claude('a', 'Hi')) }, 1, 100],
  ['an array of traces', { 'a.json': pretty(instances) }, 2, 200],
  ['a trace on each line of a .json file', { 'a.json': jsonl(instances) }, 2, 200],
  ['a trace on each line in UTF-16', { 'output.jsonl': utf16(jsonl(instances)) }, 2, 200],
  [
    'ATIF and its sub-agent in UTF-16',
    {
      'a.json': utf16(atif([{ ...replied, observation: delegated }])),
      'child.json': utf16(atif([replied])),
    },
    1,
    200,
  ],
  [
    "an OpenHands evaluation with its requests and a conversation's state",
    {
      'output.jsonl': jsonl(instances),
      'llm_completions/a/1.json': pretty({ messages: CHAT }),
      'base_state.json': '{}',
    },
    2,
    200,
  ],
  [
    "OpenCode's storage",
    {
      'session/p/ses_1.json': pretty({ id: 'ses_1', version: '1', title: '', time: { created: 1 } }),
      'message/ses_1/msg_1.json': pretty({ id: 'msg_1', role: 'assistant', tokens: { input: 100 } }),
      'part/msg_1/prt_1.json': pretty({ type: 'text', text: 'Done.' }),
    },
    1,
    100,
  ],
  [
    'different sessions whose replies have the same short ids, times and counts',
    Object.fromEntries(
      ['one', 'two'].flatMap((id) => [
        [`claude-${id}.jsonl`, jsonl(claude(`c-${id}`, id))],
        [`gemini-${id}.json`, pretty({ sessionId: `g-${id}`, messages: gemini(id, { id: '1', timestamp: TIME }) })],
        [`opencode-${id}.json`, pretty(openCode(`o-${id}`, id, { time: { created: 1 } }))],
      ]),
    ),
    6,
    600,
  ],
  [
    'a copy whose rows have new uuids',
    { 'a.jsonl': jsonl(claude('a', 'Hi')), 'b.jsonl': jsonl(claude('b', 'Hi', 'b')) },
    1,
    100,
  ],
])('counts %s', async (_, files, rollouts, input) => {
  expect(await analyzed(files)).toMatchObject({ rollouts, input, damaged: [], left_out: { not_traces: 0 } });
});

it.each([0, 1])('reads a session around a torn row at index %i, and names that row', async (place) => {
  const rows = claude('a', 'Hi').map((row) => JSON.stringify(row));
  const log = rows.toSpliced(place, 0, 'ssage":{"content":"cut').join('\n');
  expect(await analyzed({ 'a.jsonl': log, 'b.jsonl': '' })).toMatchObject({
    input: 100,
    damaged: [
      expect.stringMatching(/b.jsonl: it is empty/),
      expect.stringContaining(`a.jsonl:${place + 1}: this line`),
    ],
  });
});

it("reads the exit codes and times in the first versions' Codex rollouts", async () => {
  const session = { id: 'a', timestamp: TIME, instructions: null };
  const output = JSON.stringify({ output: '', metadata: { exit_code: 1, duration_seconds: 400 } });
  const items = [
    { type: 'function_call', name: 'shell', call_id: 'c', arguments: '{"command":["pytest"]}' },
    { type: 'function_call_output', call_id: 'c', output },
    { type: 'message', role: 'assistant', content: 'Done.' },
  ];
  for (const content of [pretty({ session, items }), jsonl([session, { record_type: 'state' }, ...items])]) {
    const { tasks } = await analyzed({ 'rollout-a.json': content });
    expect(tasks[0].rollouts[0].findings.map(({ detail }) => detail)).toEqual([
      expect.stringMatching(/failure of its last run: pytest$/),
      '400 seconds went on this call: pytest',
    ]);
  }
});

it('does not call a session in which nothing was said damaged', async () => {
  const opened = jsonl([{ type: 'session_meta', payload: { id: 'b' } }]);
  expect(await analyzed({ 'a.jsonl': jsonl(claude('a', 'Hi')), 'rollout-b.jsonl': opened })).toMatchObject({
    damaged: [],
    left_out: { not_traces: 1 },
  });
});

describe('a slow command of Gemini CLI is named', () => {
  const at = (second: number) => new Date(Date.parse(TIME) + second * 1000).toISOString();
  const name = 'run_shell_command';
  const call = (command: string, start: number, end: number) => ({
    id: `${name}-${Date.parse(at(start))}-5979488a89c64`,
    name,
    args: { command },
    result: 'ok',
    timestamp: at(end),
  });
  const [quick, slow] = [call('npm ci', 0, 10), call('make', 20, 420)];
  const reply = (second: number, toolCalls: (typeof quick)[]) => ({ type: 'gemini', timestamp: at(second), toolCalls });
  const replies = [reply(10, [quick]), reply(420, [slow]), reply(430, [])];
  const steps = replies.map(({ timestamp, toolCalls }) => ({
    source: 'agent',
    timestamp,
    tool_calls: toolCalls.map(({ id, args }) => ({ tool_call_id: id, function_name: name, arguments: args })),
  }));

  it.each([
    ['when its reply was recorded after it', pretty({ messages: replies }), 410],
    ["in Harbor's ATIF of that log", atif(steps), 410],
    ['when it was added to the reply before', pretty({ messages: [reply(0, [quick, slow]), reply(430, [])] }), 430],
  ])('%s', async (_, log, seconds) => {
    const [{ findings }] = (await analyzed({ 'a.json': log })).tasks[0].rollouts;
    expect(findings).toMatchObject([
      { detail: `${seconds} of 430 seconds went on this call and the reply to it: make` },
    ]);
  });
});

const trial = { 'result.json': pretty({ task_name: 'a' }) };
const native = { 'agent/openhands.trajectory.json': pretty(openHands('a')) };

it.each<[string, Record<string, string>, number]>([
  ['whose adapter converted only the prompt', { ...trial, 'agent/trajectory.json': atif(), ...native }, 100],
  ['with no result, and its trace in two forms', { 'agent/trajectory.json': atif([replied]), ...native }, 100],
  [
    'with two sessions in ATIF, and a copy of one',
    {
      ...trial,
      ...Object.fromEntries(
        ['a', 'b', 'b'].map((session_id, n) => [`agent/${n}.json`, atif([replied], { session_id })]),
      ),
    },
    200,
  ],
])('counts each call once in a Harbor trial %s', async (_, files, input) => {
  expect(await analyzed(files)).toMatchObject({ rollouts: 1, input, damaged: [] });
});
