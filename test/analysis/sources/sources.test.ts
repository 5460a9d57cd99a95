import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { discoverTrials } from '../../../src/analysis/sources/sources.js';
import { InputError } from '../../../src/support/errors.js';
import { findLinks, formatLink } from '../../../src/trace/link.js';
import { samplesFor } from '../../dataset/samples.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { atif, CHAT, CLAUDE, codex, EVERY_FORMAT, jsonl, sidechain } from '../../trace/formats/samples.js';

const samples = samplesFor('the listing of sample traces');
const json = JSON.stringify;
const linksOf = ({ trials }) => trials.map(({ link }) => formatLink(link).replace('trace://', ''));
const tracesOf = ({ trials, source }) => Promise.all(trials.map(({ link }) => source.trajectory(link)));
const saying = (message: string) => atif([{ source: 'agent', message }]);

describe('trace files', () => {
  it('are told by their content, among unrelated files', async () => {
    const dir = folderWith({
      ...EVERY_FORMAT,
      'late.json': json([{ content: 'x'.repeat(50_000), role: 'system' }]),
      'tsconfig.json': '{ // A comment\n"steps": [1,], "messages": ["hi"] }',
      'events.jsonl': jsonl([{ type: 'start' }, { type: 'end' }]),
      'node_modules/a.json': atif(),
      'out/a.json': atif(),
    });
    const trialSet = await discoverTrials(dir, { skip: path.join(dir, 'out') });
    const names = [...Object.keys(EVERY_FORMAT), 'late.json'].sort().map((name) => path.parse(name).name);
    expect(linksOf(trialSet)).toEqual(names.map((name) => `files/${name}/1`));
    expect(trialSet.damaged).toEqual([]);
    expect((await tracesOf(trialSet)).map(({ steps }) => steps.length)).toEqual([2, 4, 5, 4, 3, 1, 4, 4, 4]);
  });

  it('leave out the parts and second forms of another trace', async () => {
    const refs = [{ trajectory_path: '../parts/sub.json' }];
    const trialSet = await discoverTrials(
      folderWith({
        'a/trajectory.json': atif(
          [{ source: 'system', observation: { results: [{ subagent_trajectory_ref: refs }] } }],
          {
            continued_trajectory_ref: 'next.json',
          },
        ),
        'a/next.json': atif(undefined, { continued_trajectory_ref: null }),
        'parts/sub.json': atif(),
        'loop1.json': atif(undefined, { continued_trajectory_ref: 'loop2.json' }),
        'loop2.json': atif(undefined, { continued_trajectory_ref: 'loop1.json' }),
        'n.json': EVERY_FORMAT['spans.json'],
        'n.cleaned.json': EVERY_FORMAT['cleaned.json'],
        's1.jsonl': jsonl(CLAUDE),
        's1/subagents/agent-x1.jsonl': jsonl(sidechain()),
        'agent-x2.jsonl': jsonl(sidechain()),
        'talk/trajectory.json': atif(),
        'talk/conversation.json': json({ messages: CHAT }),
      }),
    );
    expect(trialSet.trials.map(({ task }) => task)).toEqual(['loop1', 'n.cleaned', 's1', 'a', 'talk']);
    expect((await tracesOf(trialSet))[3]).toMatchObject({ steps: [{}, {}], subagent_trajectories: [{}] });
  });

  it('give a trial for each line that is a whole conversation', async () => {
    const text = `\ufeff${jsonl([{ messages: CHAT }])}\r\n${jsonl([{ messages: CHAT.slice(0, 2) }])}`;
    const trialSet = await discoverTrials(path.join(folderWith({ 'set.jsonl': text }), 'set.jsonl'));
    expect(linksOf(trialSet)).toEqual(['files/set-1/1', 'files/set-3/1']);
    expect((await tracesOf(trialSet)).map(({ steps }) => steps.length)).toEqual([4, 2]);
  });

  it('get distinct links that fit, whatever their names', async () => {
    const names = ['a.json', 'a.jsonl', 'A.json', '<b> é.json', `${'x'.repeat(200)}.json`, '...json', 'd/a.json'];
    const { trials } = await discoverTrials(folderWith(Object.fromEntries(names.map((name) => [name, atif()]))));
    expect(new Set(linksOf({ trials })).size).toBe(names.length);
    for (const { link } of trials) expect(findLinks(formatLink(link))).toEqual([link]);
  });

  it('go on past those that are damaged', async () => {
    const trialSet = await discoverTrials(
      folderWith({ 'cut.json': atif().slice(0, -9), 'junk.json': 'oops', 'ok.json': atif() }),
    );
    expect(trialSet.damaged).toEqual([expect.stringMatching(/junk\.json: it is not valid JSON\. If/)]);
    const [cut, ok] = trialSet.trials.map(({ link }) => link);
    await expect(trialSet.source.trajectory(cut)).rejects.toThrow(/cut\.json: its JSON is cut short\. Restore/);
    expect((await trialSet.source.trajectory({ ...ok, step: 1 })).steps).toHaveLength(1);
    expect(await trialSet.source.result({ ...ok, n: 2 })).toBeUndefined();
  });

  it.each([
    ['.', 'holds no trace'],
    ['gone', 'does not exist'],
    ['a.json', 'not a trace of a known format'],
  ])('are missing from %s', async (name, cause) => {
    const error = await discoverTrials(path.join(folderWith({ 'a.json': '{}' }), name)).catch((each) => each);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(cause);
  });
});

describe('a Harbor job', () => {
  const result = (minute: number, reward: number | undefined, more = {}) =>
    json({
      task_name: 'fix',
      config: { task: { path: 'tasks/fix-folder' } },
      finished_at: `2026-01-01T00:0${minute}:00Z`,
      verifier_result: reward === undefined ? null : { rewards: { reward } },
      exception_info: null,
      ...more,
    });
  const failing = (exception_type: string) => ({ exception_info: { exception_type, exception_message: 'Oh\nno' } });
  const JOB = {
    'result.json': json({ finished_at: null, n_total_trials: 9 }),
    'z__1/result.json': result(1, 1, { agent_result: { n_input_tokens: 70, n_output_tokens: 7 } }),
    'z__1/agent/trajectory.json': saying('Done.'),
    'z__1/artifacts/chat.json': json(CHAT),
    'y__2/result.json': result(2, 0, failing('AgentTimeoutError')),
    'y__2/agent/sessions/2026/rollout-1.jsonl': jsonl(codex()),
    'y__2/agent/debug.json': json(CHAT),
    'y__2/verifier/test-stdout.txt': 'FAILED test_a\r\n',
    'x__3/result.json': result(3, undefined, failing('EnvironmentStartTimeoutError')),
    'w__4/result.json': result(4, 0, { step_results: [{ step_name: 'plan' }, { step_name: 'build' }] }),
    'w__4/steps/plan/agent/trajectory.json': saying('Planned.'),
    'w__4/steps/build/agent/trajectory.json': saying('Built.'),
    'w__4/steps/build/verifier/test-stdout.txt': 'FAILED test_b',
    'v__5/config.json': json({ trial_name: 'v__5', task: { path: 'tasks/fix-folder' } }),
    'u__6/config.json': json({ trial_name: 'u__6', task: { path: 'tasks/other' } }),
    'u__6/result.json': '{"task_na',
  };

  it('lists each trial by its task, in the order of finishing', async () => {
    const trialSet = await discoverTrials(folderWith(JOB));
    expect(linksOf(trialSet)).toEqual(
      [1, 2, 3, 4].map((n) => `harbor/fix/${n}`).concat('harbor/other/1', 'harbor/fix/5'),
    );
    expect(trialSet.trials).toMatchObject([
      { status: 'pass' },
      { status: 'fail', ending: 'timeout', reason: 'AgentTimeoutError: Oh no' },
      { status: 'error', ending: undefined },
      { status: 'fail' },
      { status: 'unscored' },
      { status: 'unscored' },
    ]);
    expect(trialSet.damaged).toEqual([expect.stringMatching(/u__6.result\.json: it is not a valid JSON object/)]);
  });

  it('reads traces, native logs, steps and the output of tests', async () => {
    const trialSet = await discoverTrials(folderWith(JOB));
    const [counted, native, none, stepped] = await tracesOf(trialSet);
    expect(counted.final_metrics).toEqual({
      total_prompt_tokens: 70,
      total_cached_tokens: 0,
      total_completion_tokens: 7,
    });
    expect([native.agent.name, none]).toEqual(['codex', undefined]);
    expect(stepped.steps.map(({ step_id, message }) => `${step_id} ${message}`)).toEqual([
      '1 Task step: plan',
      '2 Planned.',
      '3 Task step: build',
      '4 Built.',
    ]);
    const logs = await Promise.all(trialSet.trials.slice(0, 4).map(({ link }) => trialSet.source.verifierLog(link)));
    expect(logs).toEqual(['', 'FAILED test_a\n', '', 'Task step: build\nFAILED test_b']);
  });

  it('may be one trial, or one of several jobs', async () => {
    expect(linksOf(await discoverTrials(path.join(folderWith(JOB), 'y__2')))).toEqual(['harbor/fix/1']);
    const jobs = folderWith({ 'old/t/result.json': result(1, 0), '2026-01/t/result.json': result(2, 1) });
    expect(linksOf(await discoverTrials(jobs))).toEqual(['old/fix/1', expect.stringMatching(/^2026_01_\w+\/fix\/1$/)]);
  });

  it('follows no link that a sandbox left', async () => {
    const dir = folderWith({ 'own.json': atif(), 't/result.json': result(1, 0), 't/agent/a': '', 't/verifier/a': '' });
    for (const name of ['agent/trajectory.json', 'verifier/test-stdout.txt']) {
      symlinkSync(path.join(dir, 'own.json'), path.join(dir, 't', name));
    }
    const { source, trials } = await discoverTrials(path.join(dir, 't'));
    expect([await source.trajectory(trials[0].link), await source.verifierLog(trials[0].link)]).toEqual([
      undefined,
      '',
    ]);
  });
});

it("keeps the links of ahe's trials, and stays out of a run's held-out ones", async () => {
  const trial = (dir: string, task: string, n: number) => ({
    [`${dir}/h1/${task}/${n}/result.json`]: json({ format_version: 1, harness: 'h1', task, n, status: 'fail' }),
    [`${dir}/h1/${task}/${n}/agent/trajectory.json`]: saying(dir),
  });
  const trialSet = await discoverTrials(
    folderWith({
      'a/run.json': '{}',
      ...trial('a/trials', 'fix', 1),
      ...trial('a/final', 'held', 1),
      ...trial('a/idle', 'held', 2),
      'a/iteration_001/evolver/trajectory.json': atif(),
      ...trial('b', 'fix', 1),
      ...trial('b', 'fix', 2),
    }),
  );
  expect(linksOf(trialSet)).toEqual(['h1/fix/1', 'h1/fix/2', 'h1/fix/3']);
  expect((await tracesOf(trialSet)).map(({ steps }) => steps[0].message)).toEqual(['a/trials', 'b', 'b']);
});

it.skipIf(!samples)('lists and reads every sample', async () => {
  const trialSet = await discoverTrials(samples);
  expect(trialSet.damaged).toEqual([]);
  expect(
    trialSet.trials
      .filter(({ status }) => status === 'pass')
      .map(({ task }) => task)
      .sort(),
  ).toEqual(['t01', 't02']);
  // 12 ATIF traces and 2 logs. The oracle's trials have no trace, and 3 files are sub-agents.
  expect((await tracesOf(trialSet)).filter(Boolean)).toHaveLength(14);
});
