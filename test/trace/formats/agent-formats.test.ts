import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { filesChanged, traceActions } from '../../../src/analysis/actions/actions.js';
import { inspectTrial } from '../../../src/analysis/first-pass/inspect-trial.js';
import { discoverTrials } from '../../../src/analysis/sources/sources.js';
import { InputError } from '../../../src/support/errors.js';
import { parseJsonValues } from '../../../src/trace/files/files.js';
import { traceFromValues } from '../../../src/trace/read/read.js';
import { type Trajectory, trajectoryFormat } from '../../../src/trace/trace.js';
import { usageOfTrace } from '../../../src/trace/usage.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { IS_THOROUGH } from '../../support/faults.js';
import * as logs from './agent-logs.js';
import { jsonl } from './samples.js';

const { pretty, iso } = logs;

async function readAll(files: Record<string, string>, target = '.') {
  const { trials, source, damaged } = await discoverTrials(path.join(folderWith(files), target));
  expect(damaged).toEqual([]);
  const traces = await Promise.all(trials.map(({ link }) => source.trajectory(link)));
  return trials.map((result, index) => ({ result, trajectory: traces[index] as Trajectory, verifierLog: '' }));
}

async function readOne(files: Record<string, string>, target?: string) {
  const all = await readAll(files, target);
  expect(all).toHaveLength(1);
  return all[0] as (typeof all)[number];
}

const verdictsIn = async (files: Record<string, string>) =>
  (await readAll(files)).map(({ result }) => `${result.task} ${result.status}`);
const repliesOf = ({ steps }: Trajectory) => steps.filter(({ source }) => source === 'agent');
const findingsOf = (subject: Parameters<typeof inspectTrial>[0]) => inspectTrial(subject, []).findings;

describe('one run is read alike', () => {
  it.each(logs.AGENT_LOGS)('from %s', async (_, files, lacks = '') => {
    const subject = await readOne(files);
    const { trajectory } = subject;
    const unless = <T>(what: string, value: T) => (lacks.includes(what) ? undefined : value);
    expect(trajectoryFormat.problems(trajectory)).toEqual([]);
    expect(repliesOf(trajectory)).toHaveLength(5);
    expect(trajectory.agent.model_name).toBe(unless('model', 'm'));
    const prompts = trajectory.steps.flatMap(({ source, message }) => (source === 'user' ? message : []));
    expect(prompts).toEqual(unless('prompt', [logs.PROMPT]) ?? []);
    const counts = { input_tokens: 500, cached_tokens: unless('cache', 200) ?? 0, output_tokens: 50, estimated: false };
    const cost_usd = unless('cost', expect.closeTo(0.05)) ?? null;
    expect(usageOfTrace(trajectory)).toMatchObject({ ...(unless('tokens', counts) ?? { estimated: true }), cost_usd });
    const actions = traceActions(trajectory.steps);
    expect(actions.flatMap(filesChanged)).toEqual(['sum.py']);
    const run = { command: 'pytest', isError: unless('codes', true), durationMs: unless('durations', 2000) };
    expect(actions.slice(1, 4)).toMatchObject([run, run, run]);
    expect(findingsOf(subject).sort((a, b) => a.kind.localeCompare(b.kind))).toMatchObject([
      { kind: 'ignored_error', step: actions[3]?.step, quote: expect.stringMatching(/^FAILED test_sum/) },
      { kind: 'repeated_command', step: actions[3]?.step, quote: 'pytest' },
    ]);
  });

  const inOneFile = logs.AGENT_LOGS.filter(([, files]) => Object.keys(files).length === 1);
  it.each(inOneFile)('or refused clearly, when a value is of the wrong type in %s', async (_, files) => {
    const text = Object.values(files)
      .join()
      .replace(/^[A-Z].*\n/gm, '');
    const values = parseJsonValues(Buffer.from(text), 'a.json');
    const wrongs = [null, 7.5, [null], { a: [] }, true, 'x'];
    for (const [index, key] of [...new Set(text.match(/\w+(?=":)/g))].entries()) {
      for (const wrong of IS_THOROUGH ? wrongs : [wrongs[index % wrongs.length]]) {
        const spoilt = JSON.parse(JSON.stringify(values, (name, each) => (name === key ? wrong : each)));
        const problems = await traceFromValues(spoilt, 'a.json', {}).then(
          (trace) => trajectoryFormat.problems(trace),
          (error) => (error instanceof InputError ? [] : [error]),
        );
        expect(problems, key).toEqual([]);
      }
    }
  });
});

describe('mini-swe-agent', () => {
  const say = (content: string) => ({ role: 'assistant', content });
  const result = { role: 'user', content: '<returncode>0</returncode>' };
  const complaint = { role: 'user', content: 'Please always provide EXACTLY ONE action.' };

  it.each([
    ['```mswea_bash_command\nls\n```\nSuch as:\n```bash\npwd\n```', result, ['ls']],
    ['<mswea_bash_command>ls</mswea_bash_command>', result, ['ls']],
    ['```sh\nls\n```', result, ['ls']],
    ['```bash\nls\n```\n```bash\npwd\n```', complaint, []],
    ['```python\nprint()\n```', complaint, []],
  ])('finds what was run of %j', async (reply, answer, commands) => {
    const { trajectory } = await readOne({ 'a.json': pretty(logs.mini([say(reply), answer])) });
    expect(traceActions(trajectory.steps).map(({ command }) => command)).toEqual(commands);
  });

  it('counts a reply that it could not parse', async () => {
    const response = { choices: [{ message: { content: 'Hm.' } }], usage: { prompt_tokens: 9, completion_tokens: 1 } };
    const { trajectory } = await readOne({ 'a.json': pretty(logs.mini([{ ...complaint, extra: { response } }])) });
    expect(repliesOf(trajectory)).toMatchObject([{ message: 'Hm.', metrics: { prompt_tokens: 9 } }]);
  });

  it('reads the bare list of its first releases, and the NaN that Python writes', async () => {
    const text = pretty([{ ...say('```bash\necho NaN, "x": NaN\n```'), score: 1 }, result]).replace(': 1', ': NaN');
    const { trajectory } = await readOne({ 'a.json': text });
    expect(traceActions(trajectory.steps)).toMatchObject([{ command: 'echo NaN, "x": NaN', isError: false }]);
  });
});

describe('the ending', () => {
  const failure = { name: 'ContextOverflowError', data: { message: 'Too long.' } };
  const stopped = { type: 'result', status: 'error', error: { type: 'FatalTurnLimitedError' } };
  const row = (error: string) => ({ instance_id: 'a', history: logs.OPENHANDS_EVENTS, error });
  it.each([
    ['step_limit', [logs.mini([], 'LimitsExceeded')]],
    ['error', [logs.mini([], 'RateLimitError')]],
    ['token_limit', [logs.sweAgent([['ls', '']], 'submitted (exit_cost)')]],
    ['context_length', [{ type: 'error', timestamp: 1, sessionID: 's', error: failure }]],
    ['step_limit', [...logs.GEMINI_STREAM.slice(0, 4), stopped]],
    ['step_limit', [row('RuntimeError: Agent reached maximum iteration in headless mode.')]],
    ['timeout', [logs.inspectLog([logs.inspectSample(1, { limit: { type: 'time' } })])]],
  ])('is %s (%#)', async (ending, values) => {
    expect((await traceFromValues(values, 'a.json', {})).extra?.ending).toBe(ending);
  });
});

describe('tasks and verdicts', () => {
  const mini = (instance_id: string) => pretty(logs.mini([], 'Submitted', { instance_id }));
  const swe = pretty(logs.sweAgent([['ls', '']]));

  it("come from SWE-bench's reports of that run, or of that patch", async () => {
    const files = {
      'a/trajs/x__x-1/x__x-1.traj.json': mini('x__x-1'),
      'a/logs/x__x-1/report.json': '{"x__x-1": {"resolved": true}}',
      'b/x__x-2/x__x-2.traj': swe,
      'b/x__x-3.traj': swe,
      'b/x__x-4.traj': swe,
      'b/results.json': '{"resolved_ids": ["x__x-3"], "unresolved_ids": ["x__x-2"]}',
      'c/x__x-5/x__x-5.traj.json': mini('x__x-5'),
      'logs/run_evaluation/1/m/x__x-5/patch.diff': 'another patch',
      'logs/run_evaluation/1/m/x__x-5/report.json': '{"x__x-5": {"resolved": true}}',
      'logs/run_evaluation/2/m/x__x-5/patch.diff': 'a patch\n',
      'logs/run_evaluation/2/m/x__x-5/report.json': '{"x__x-5": {"resolved": false}}',
      'results.json': '{"resolved_ids": ["x__x-4"]}',
    };
    const expected = ['x__x-1 pass', 'x__x-2 fail', 'x__x-3 pass', 'x__x-4 unscored', 'x__x-5 fail'];
    expect((await verdictsIn(files)).sort()).toEqual(expected);
  });

  it('come from each line of an OpenHands evaluation, however long, and its attempts are not counted again', async () => {
    const history = logs.OPENHANDS_EVENTS;
    const rows = jsonl([
      { instance_id: 'a', history, report: { resolved: true } },
      { instance_id: 'b', history, test_result: { report: { resolved: false }, git_patch: 'x'.repeat(2 ** 21) } },
      { instance_id: 'c', history: null, test_result: {}, error: 'The sandbox did not start.' },
      { instance_id: 'd', history: history.map((event) => [event]) },
    ]);
    const report = '{"resolved_ids": ["d"]}';
    const files = { 'output.jsonl': rows, 'output.critic_attempt_1.jsonl': rows, 'output.report.json': report };
    expect(await verdictsIn(files)).toEqual(['a pass', 'b fail', 'c error', 'd pass']);
  });

  it('come from each sample of an Inspect log', async () => {
    const scored = (id: number, value: unknown) => logs.inspectSample(id, { scores: { match: { value } } });
    const samples = [
      scored(1, 'C'),
      scored(1, 'I'),
      scored(2, 0.5),
      logs.inspectSample(3, { error: { message: 'Oh.' } }),
    ];
    const expected = ['sums/1 pass', 'sums/1 fail', 'sums/2 fail', 'sums/3 error'];
    expect(await verdictsIn({ 'a.json': pretty(logs.inspectLog(samples)) })).toEqual(expected);
  });
});

describe('a sub-agent is nested under its call, and counted once', () => {
  const task = logs.openCodeCall(0, 'task', { prompt: logs.PROMPT }, { output: 'Done.' });
  const child = logs.openCodeReply(1, { type: 'text', text: 'Done.' }, 'ses_child');
  const invoke = { id: 'c0', name: 'invoke_agent', args: { prompt: logs.PROMPT }, result: 'Done.' };
  const [heard] = logs.OPENHANDS_EVENTS;
  const [said, asked, seen] = logs.SDK_EVENTS;
  const delegating = { ...asked, action: { prompt: logs.PROMPT }, tool_call: undefined };
  const attempt = logs.sweAgent([['ls', '']]);
  const cases: [string, Record<string, string>, string?][] = [
    [
      'OpenCode',
      {
        'a.json': pretty(logs.openCode([logs.openCodeReply(0, task)])),
        'b.json': pretty(logs.openCode([child], 'ses_child', { parentID: 'ses_parent' })),
      },
      'a.json',
    ],
    [
      'Gemini CLI',
      {
        'chats/a.jsonl': jsonl([logs.GEMINI_HEADING, logs.geminiReply(0, { toolCalls: [invoke] })]),
        'chats/parent-session/b.jsonl': jsonl([
          { sessionId: 'b', kind: 'subagent' },
          logs.GEMINI_PROMPT,
          logs.geminiReply(1),
        ]),
      },
      'chats/a.jsonl',
    ],
    [
      'OpenHands 0.x',
      {
        'a.json': pretty([
          heard,
          { id: 1, source: 'agent', action: 'delegate', args: { agent: 'Browser' }, llm_metrics: logs.spent(1) },
          { id: 2, source: 'agent', action: 'finish', args: {}, llm_metrics: logs.spent(2) },
          { id: 3, source: 'agent', observation: 'delegate', content: 'Done.' },
        ]),
      },
    ],
    [
      "OpenHands' SDK",
      {
        ...logs.sdkFolder('s', [delegating, seen ?? {}], { agent: logs.spent(1), 'task:1': logs.spent(1) }),
        ...logs.sdkFolder('s/subagents/b', [said ?? {}, asked ?? {}], { agent: logs.spent(1) }),
      },
    ],
  ];

  it.each(cases)('for %s', async (_, files, parent) => {
    for (const target of new Set(['.', parent])) {
      const { trajectory } = await readOne(files, target);
      const [nested] = trajectory.subagent_trajectories ?? [];
      expect(repliesOf(trajectory).map(({ observation }) => observation?.results)).toMatchObject([
        [{ source_call_id: expect.any(String), subagent_trajectory_ref: [{ trajectory_id: nested?.trajectory_id }] }],
      ]);
      expect([trajectory, nested as Trajectory].map((each) => usageOfTrace(each).input_tokens)).toEqual([200, 100]);
    }
  });

  it('as is an attempt that SWE-agent did not choose', async () => {
    const info = { ...attempt.info, best_attempt_idx: 0, model_stats: { tokens_sent: 1100, tokens_received: 100 } };
    const trace = await traceFromValues([{ attempts: [attempt, attempt], ...attempt, info }], 'a.traj', {});
    expect(trace.subagent_trajectories).toMatchObject([{ trajectory_id: 'attempt-2' }]);
    expect(usageOfTrace(trace).input_tokens).toBe(1100);
  });
});

describe('what was recorded twice is counted once', () => {
  const totalOf = async (files: Record<string, string>) =>
    (await readAll(files)).map(({ trajectory }) => usageOfTrace(trajectory).input_tokens);

  it("in a Gemini CLI session's own log, its output and its checkpoints", async () => {
    const checkpoint = pretty({ history: [], clientHistory: logs.GEMINI_HISTORY });
    const files = { 'chats/a.jsonl': jsonl(logs.GEMINI_ROWS), 'checkpoints/a.json': checkpoint };
    expect(await totalOf({ ...files, 'out.jsonl': jsonl(logs.GEMINI_STREAM) })).toEqual([500]);
  });

  it('in a fork of an OpenCode session, whose copies have new ids', async () => {
    const replies = [...logs.OPENCODE_REPLIES, logs.openCodeReply(9, { type: 'text', text: 'More.' })];
    const fork = pretty(logs.openCode(replies)).replaceAll('ses_parent', 'ses_fork');
    expect(await totalOf({ 'a.json': pretty(logs.openCode(logs.OPENCODE_REPLIES)), 'b.json': fork })).toEqual([
      500, 100,
    ]);
  });

  it('and what Gemini CLI rewound or compressed away is still counted', async () => {
    const masked = { id: 'm0', timestamp: iso(0), type: 'gemini', content: 'masked' };
    const later = [{ $rewindTo: 'm3' }, { $set: { messages: [masked] } }, { $patch: { removeIds: ['m1'] } }];
    const trace = await traceFromValues([...logs.GEMINI_ROWS, ...later, logs.geminiReply(5)], 'a.jsonl', {});
    expect(usageOfTrace(trace).input_tokens).toBe(600);
    expect(trace.steps.at(-2)).toMatchObject({ source: 'system', message: expect.stringContaining('rewound') });
  });
});

it("follows no link or id out of OpenCode's storage", async () => {
  const { info, messages } = logs.openCode([]);
  const dir = folderWith({
    'outside/m.json': pretty(messages[0]?.info),
    'storage/session/p/a.json': pretty(info),
    'storage/session/p/b.json': pretty({ ...info, id: '../../outside' }),
    'storage/message/keep': '',
  });
  symlinkSync(path.join(dir, 'outside'), path.join(dir, 'storage/message/ses_parent'));
  const { trials, source } = await discoverTrials(path.join(dir, 'storage'));
  const traces = await Promise.all(trials.map(({ link }) => source.trajectory(link)));
  expect(traces.map((trace) => trace?.steps.map((step) => step.source))).toEqual([['system'], ['system']]);
});
