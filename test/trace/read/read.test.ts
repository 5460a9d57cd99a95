import { symlinkSync, truncateSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { readCodexOutput } from '../../../src/trace/formats/codex.js';
import { readTrace } from '../../../src/trace/read/read.js';
import { renderStep } from '../../../src/trace/render.js';
import { trajectoryFormat } from '../../../src/trace/trace.js';
import { usageOfTrace } from '../../../src/trace/usage.js';
import { samplesFor } from '../../dataset/samples.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { atif, CHAT, CLAUDE, codex, EVERY_FORMAT, jsonl, sidechain } from '../formats/samples.js';

const samples = samplesFor('the reading of sample traces');
const read = (text: string, others = {}) =>
  readTrace(path.join(folderWith({ 's1.jsonl': text, ...others }), 's1.jsonl'));
const resultsOf = (step) => step.observation.results;
const tokensOf = (trace) => {
  const { input_tokens, cached_tokens, output_tokens, estimated } = usageOfTrace(trace);
  return [input_tokens, cached_tokens, output_tokens, ...(estimated ? ['estimated'] : [])];
};
const reply = (prompt_tokens: number, more = {}) => ({
  source: 'agent',
  message: 'Done.',
  metrics: { prompt_tokens, completion_tokens: 1 },
  ...more,
});
const delegating = (trajectory_path: string) =>
  reply(10, { observation: { results: [{ subagent_trajectory_ref: [{ trajectory_path }] }] } });

describe.each(Object.entries(EVERY_FORMAT))('%s', (_, text) => {
  it('reads into the one type, whatever its name, and the same with a BOM and CRLF', async () => {
    const trace = await read(text);
    expect(trajectoryFormat.problems(trace)).toEqual([]);
    expect(trace.steps.map(({ step_id }) => step_id)).toEqual(trace.steps.map((_, index) => index + 1));
    expect(trace.steps.at(-1)).toMatchObject({ source: 'agent', message: 'Gave up.' });
    expect(await read(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n`)).toEqual(trace);
  });

  it('gives a sound trace or a clear fault when any one value is of the wrong type', async () => {
    const rows = text.startsWith('{"') ? text.trim().split('\n') : [text];
    const values = rows.map((row) => JSON.parse(row));
    const keys = new Set([...text.matchAll(/"(\w+)":/g)].map(([, key]) => key));
    for (const [index, key] of [...keys].entries()) {
      const wrong = [null, 7.5, [null], { a: [] }, true][index % 5];
      const spoilt = values.map((value) => JSON.stringify(value, (name, each) => (name === key ? wrong : each)));
      const outcome = await read(spoilt.join('\n')).then(
        (trace) => trajectoryFormat.problems(trace),
        (error) => (error.exitCode === 2 ? [] : [error]),
      );
      expect(outcome, key).toEqual([]);
    }
  });
});

describe('ATIF', () => {
  it('takes parts, nulls, unknown fields and arguments that are no object', async () => {
    const calls = ['{"a":1}', 'ls', [1], null].map((given) => ({ function_name: 'f', arguments: given }));
    const message = [
      { type: 'text', text: 'See' },
      { type: 'image', source: { path: 'a.png' } },
    ];
    const results = calls.map((_, index) => ({ content: index ? null : 'first' }));
    const step = { step_id: 9, source: 'agent', message, novel: 1, tool_calls: calls, observation: { results } };
    const [got] = (await read(atif([step]))).steps;
    expect(got).toMatchObject({ step_id: 1, message: 'See\n[image a.png]' });
    expect(got.tool_calls.map((call) => call.arguments)).toEqual([{ a: 1 }, { input: 'ls' }, { input: [1] }, {}]);
    expect(resultsOf(got).map((each) => each.source_call_id)).toEqual(got.tool_calls.map((each) => each.tool_call_id));
  });

  it.each([
    [10, 15],
    [15, 15],
    [40, 40],
  ])('counts a sub-agent once when the stated total is %i', async (stated, total) => {
    const text = atif([delegating('sub/a.json')], { final_metrics: { total_prompt_tokens: stated } });
    const trace = await read(text, { 'sub/a.json': atif([reply(5)]) });
    expect(resultsOf(trace.steps[0])[0].subagent_trajectory_ref).toEqual([{ trajectory_id: 'a' }]);
    expect(trace.subagent_trajectories).toMatchObject([{ trajectory_id: 'a' }]);
    expect(tokensOf(trace)).toEqual([total, 0, 2]);
  });

  it('goes on into a continuation, without its copied context, and stops at a loop', async () => {
    const next = atif([reply(10, { is_copied_context: true }), reply(20)], { continued_trajectory_ref: 's1.jsonl' });
    const trace = await read(atif([reply(10)], { continued_trajectory_ref: 'b.json' }), { 'b.json': next });
    expect(trace.steps.map(({ message }) => message)).toEqual(['Done.', 'Done.', expect.stringMatching(/already/)]);
    expect(tokensOf(trace)).toEqual([30, 0, 2]);
  });

  it.each([
    ['../outside.json', 'outside the folder'],
    ['link.json', 'outside the folder'],
    ['gone.json', 'does not exist'],
    ['cut.json', 'cut short'],
  ])('notes that it did not read the sub-agent in %s', async (name, cause) => {
    const dir = folderWith({ 'outside.json': atif(), 'in/a.json': atif([delegating(name)]), 'in/cut.json': '{"a' });
    symlinkSync('../outside.json', path.join(dir, 'in/link.json'));
    const trace = await readTrace(path.join(dir, 'in/a.json'));
    expect(trace.subagent_trajectories).toBeUndefined();
    expect(resultsOf(trace.steps[0])[0].content).toContain(cause);
  });
});

it('pairs the calls and results of a message list, and estimates its tokens', async () => {
  const trace = await read(JSON.stringify(CHAT));
  expect(trace.steps.map(({ source }) => source)).toEqual(['system', 'user', 'agent', 'agent']);
  expect(trace.steps[2]).toMatchObject({
    tool_calls: [{ arguments: { command: 'npm test' } }, { arguments: {}, extra: { malformed_arguments: '{"comm' } }],
    observation: { results: [{ source_call_id: 'b' }, { source_call_id: 'a', content: '1 failed' }] },
  });
  // The replies read 16 and 68 characters, and wrote 36 and 8.
  expect(tokensOf(trace)).toEqual([4 + 17, 0, 9 + 2, 'estimated']);
});

it.each([
  ['its own rows', jsonl([...CLAUDE, ...sidechain()]), {}],
  ['repeated rows with a torn last line', `${jsonl([...CLAUDE, ...sidechain(), ...CLAUDE])}{"type":"us`, {}],
])('reads a Claude Code session with its sub-agent in %s', async (_, text, others) => {
  const trace = await read(text, others);
  expect(trace.steps.map(({ source }) => source)).toEqual(['user', 'agent', 'system', 'system', 'agent']);
  expect(trace.steps[1].reasoning_content).toBe('Test first.');
  expect(trace.subagent_trajectories).toMatchObject([{ steps: [{ message: 'Look.' }, { message: 'Here.' }] }]);
  expect(resultsOf(trace.steps[1])).toMatchObject([
    { source_call_id: 'a', extra: { is_error: true, duration_ms: 3000 } },
    { content: 'Here.', subagent_trajectory_ref: [{ trajectory_id: trace.subagent_trajectories[0].trajectory_id }] },
  ]);
  expect(tokensOf(trace)).toEqual([375, 300, 36]);
});

it.each(['before', 'after'] as const)('reads a Codex rollout with counts %s each reply', async (counted) => {
  const trace = await read(jsonl(codex(counted)));
  expect(trace.agent).toMatchObject({ name: 'codex', version: '0.87.0', model_name: 'gpt-x' });
  expect(trace.steps.map(({ metrics }) => metrics?.prompt_tokens)).toEqual([undefined, 100, 150]);
  expect(trace.steps[1].tool_calls[1].arguments).toEqual({ input: '*** Begin Patch' });
  expect(resultsOf(trace.steps[1])).toMatchObject([
    { extra: { is_error: true, duration_ms: 1500 } },
    { content: 'Exit code: 2\nNo such file', extra: { is_error: true, duration_ms: 100 } },
    { extra: { is_error: false, duration_ms: 0 } },
  ]);
  expect(tokensOf(trace)).toEqual([250, 90, 15]);
});

it.each([
  ['cleaned.json', true],
  ['spans.json', false],
])('reads NexAU in %s', async (name, estimated) => {
  const trace = await read(EVERY_FORMAT[name]);
  expect(trace.steps.map(({ message }) => message)).toEqual(['Be brief', 'Fix it.', '', 'Gave up.']);
  expect(trace.steps[2].tool_calls[0]).toMatchObject({ function_name: 'bash', arguments: { command: 'npm test' } });
  expect(resultsOf(trace.steps[2])).toMatchObject([
    { content: 'not ok 1\n1 failed\nexit_code: 1', extra: { is_error: true, duration_ms: 1500 } },
    { content: 'Here.', extra: { is_error: false }, subagent_trajectory_ref: [{ trajectory_id: 'x1' }] },
  ]);
  const usage = usageOfTrace(trace);
  expect([usage.input_tokens + usage.output_tokens, usage.estimated]).toEqual([330, estimated]);
});

it('keeps the calls of a message whose role is spelled another way', async () => {
  const text = JSON.stringify(CHAT);
  const respelled = text.replace('"assistant"', '"model"').replace('"assistant"', '" Assistant"');
  expect(await read(respelled)).toEqual(await read(text));
});

it('shows a result that answers no call', async () => {
  const trace = await read(atif([delegating('a.json'), delegating('gone.json')]), { 'a.json': atif() });
  expect(trace.steps.map((step) => renderStep(step).split('\n').at(-1))).toEqual([
    '[sub-agent trace] a',
    '[observation] [ahe did not read gone.json: it does not exist]',
  ]);
});

describe('a session of a recent CLI', () => {
  it("has no step for Codex's list of tools, and shows a script that failed as an error", async () => {
    const items = [
      { type: 'additional_tools', role: 'developer', tools: [] },
      { type: 'custom_tool_call', call_id: 'a', name: 'exec', input: 'oops()' },
      { type: 'custom_tool_call_output', call_id: 'a', output: 'Script failed\nWall time 0.1 seconds\nOutput:\n' },
    ];
    const { steps } = await read(jsonl(items.map((payload) => ({ type: 'response_item', payload }))));
    expect(steps.map(({ source }) => source)).toEqual(['agent']);
    expect(resultsOf(steps[0])[0].extra.is_error).toBe(true);
  });

  it("keeps what one of Claude Code's hooks told the model", async () => {
    const objection = { type: 'hook_blocking_error', hookName: 'Stop', blockingError: { blockingError: 'Test it.' } };
    const { steps } = await read(
      jsonl([
        { type: 'user', uuid: '1', message: { content: 'Fix it.' } },
        { type: 'attachment', uuid: '2', attachment: { type: 'date' } },
        { type: 'attachment', uuid: '3', attachment: objection },
      ]),
    );
    expect(steps.map(({ message }) => message)).toEqual(['Fix it.', 'Stop hook: Test it.']);
  });
});

describe('a file that cannot be read', () => {
  it.each([
    ['', 'it is empty'],
    [atif().slice(0, -9), 'cut short'],
    [atif([]), 'no steps'],
    [atif([{ source: 'robot' }]), 'step 1 has no known "source"'],
    ['{"a": 1}', 'not a trace of a known format'],
    [jsonl(CHAT).replace('"user"', 'user'), 's1.jsonl:2: this line is not valid JSON'],
    [jsonl(CHAT).replace('"system"', 'system'), 's1.jsonl:1: this line is not valid JSON'],
    [jsonl([{ type: 'meta', schema_version: 'ATIF-v2.0' }, { type: 'step' }]), 'ATIF v2'],
    [`${'['.repeat(50_000)}${']'.repeat(50_000)}`, 'nested more than'],
  ])('names its fault (%#)', (text, cause) => expect(read(text)).rejects.toThrow(cause));

  it('is refused unread past the size limit', async () => {
    const file = path.join(folderWith({ 'a.json': atif() }), 'a.json');
    truncateSync(file, 129 * 2 ** 20);
    await expect(readTrace(file)).rejects.toThrow('larger than 128 MB');
  });
});

// The counts were worked out from the files with jq and Python.
describe.skipIf(!samples)('the samples', () => {
  const summarization = 'atif/terminus-2-golden-summarization/trajectory';
  it.each([
    ['atif/claude-code-fail.v1.7.json', 40, [4013056, 3896650, 9685]],
    ['atif/claude-code-pass.v1.7.json', 12, [485630, 461807, 3304]],
    ['atif/openhands-golden.json', 6, [220, 0, 80]],
    ['atif/terminus-2-golden-timeout.v1.6.json', 4, [982, 0, 145]],
    [`${summarization}.json`, 10, [7802, 0, 1030]],
    [`${summarization}.summarization-1-summary.json`, 5, [500, 0, 200]],
    [`${summarization}.summarization-1-questions.json`, 2, [100, 0, 20]],
    [`${summarization}.summarization-1-answers.json`, 7, [700, 0, 120]],
    ['atif/conformance-v1/valid/minimal-v1.0.json', 2, [120, 40, 25]],
    ['atif/conformance-v1/valid/multimodal-v1.6.json', 2, [500, 0, 40]],
    ['traces/claude-code-1.0.98.session.jsonl', 9, [116010, 103219, 953]],
    ['traces/claude-code-compaction.synthetic.jsonl', 6, [180, 0, 40]],
  ])('%s has %i steps and its own counts', async (name, steps, tokens) => {
    const trace = await readTrace(path.join(samples, name));
    expect([trace.steps.length, tokensOf(trace)]).toEqual([steps, tokens]);
    expect(trajectoryFormat.problems(trace)).toEqual([]);
  });

  const estimate = { final_metrics: { extra: { estimated: true } } };
  it.each([
    ['valid/audio-v1.8', { ...estimate, steps: [{ message: expect.stringContaining('[audio audio/clip.wav]') }, {}] }],
    ['valid/embedded-subagent-v1.7', { ...estimate, steps: [{}, {}], subagent_trajectories: [{ steps: [{}, {}] }] }],
    ['invalid/missing-agent', { agent: { name: 'unknown' }, steps: [{}] }],
    ['invalid/non-sequential-step-id', { steps: [{ step_id: 1 }, { step_id: 2 }] }],
    [
      'invalid/broken-v1.7-subagent-ref',
      { steps: [{ observation: { results: [{ content: expect.stringContaining('sub-does-not-exist') }] } }] },
    ],
  ])('%s is read for what it holds', async (name, expected) => {
    expect(await readTrace(path.join(samples, `atif/conformance-v1/${name}.json`))).toMatchObject(expected);
  });
});

it.each(['Command', 'Tool call'])('Codex\'s "%s blocked" by a hook is an error', (what) => {
  expect(readCodexOutput(`${what} blocked by PreToolUse hook: Not here.`).extra).toEqual({ is_error: true });
});
