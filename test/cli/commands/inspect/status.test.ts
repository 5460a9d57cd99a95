import { appendFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KEY, Project } from '../../project.js';
import { addRule, loopScript } from '../../scripts.js';

const SCRIPT = loopScript([[addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')]]);
const EVOLVE = ['evolve', '--run', 'my run'];
const LOG = 'runs/my run/events.jsonl';

test('status follows a run from running, through a kill, to its end', async () => {
  const config = { concurrency: 1, iterations: 1, budget: { trials: 60 }, model: { price: { input: 2, output: 8 } } };
  const project = await Project.create(['easy-1', 'needs-a', 'needs-b'], config);
  expect(await project.ahe('status')).toMatchObject({ code: 2, stderr: expect.stringContaining('holds no run') });

  const held = new Promise<void>((resolve) => {
    project.script = (request) => {
      if (!JSON.stringify(request.messages).includes('Solve needs-b')) return SCRIPT(request);
      resolve();
      return new Promise(() => {});
    };
  });
  const { child, ended } = project.start(...EVOLVE);
  await held;
  const running = (await project.ahe('status')).stdout;
  expect(running).toContain(`is running, in process ${child.pid}@`);
  expect(running).toMatch(/Now +Baseline · [█░]+ 2\/3 · 50.0% passing so far/);
  expect(running).toContain('2 of 60 trials (3%)');
  expect(running).not.toContain('To continue');

  child.kill('SIGKILL');
  await ended;
  appendFileSync(project.path(LOG), '{"format_version":1,"type":"trial_fin');
  const disk = () => project.files('runs').map((file) => [file, statSync(project.path(`runs/${file}`)).mtimeMs]);
  const before = disk();
  const killed = (await project.ahe('status', 'my run')).stdout;
  expect(killed).toMatch(/is interrupted: its process \S+ was killed/);
  expect(killed).toMatch(/Stopped in +Baseline · [█░]+ 2\/3/);
  expect(killed).toContain("To continue  ahe evolve --run 'my run'\n");
  expect(disk()).toEqual(before);

  project.script = SCRIPT;
  const summary = await project.result(...EVOLVE);
  const finished = await project.result('status');
  expect(finished).toMatchObject({
    state: 'finished',
    stop: 'iterations',
    rounds: [{ score: { passes: 1, trials: 3 }, changes: [{ verdict: 'revert' }, { verdict: 'keep' }] }],
    score: { passes: 2, trials: 3 },
    usage: summary.usage,
    trials: summary.trials,
    errors: { trials: 0 },
    continue_with: "ahe evolve --run 'my run' --iterations 2",
  });
  expect(finished).not.toHaveProperty('stage');
  expect((await project.ahe('status')).stdout).toMatch(
    /finished: it reached its number of rounds[\s\S]*from pass@1 33.3%[\s\S]*keep +\S+ +Know a\.[\s\S]*final +pass@1 66.7%/,
  );
});

test('status shows an eval, the errors that stand, and the other runs', async () => {
  const project = await Project.create(['easy-1']);
  await project.result('eval', '--agent', 'oracle', '--run', 'old');
  const state = project.json('runs/old/run.json');
  const error = { type: 'trial_finished', harness: 'nop', n: 1, status: 'error' };
  const events = [
    { type: 'batch_started', label: 'Evaluation', trials: 2, stored: 0, stored_passes: 0 },
    { ...error, task: 'mended', reason: 'the sandbox died' },
    { ...error, task: 'broken', reason: `\x1b[2Jrefused ${KEY}` },
    { type: 'run_opened' },
    { type: 'batch_started', label: 'Evaluation', trials: 2, stored: 0, stored_passes: 0 },
    { ...error, task: 'mended', status: 'pass' },
    { type: 'model_retried', role: 'agent', reason: 'HTTP 503' },
  ];
  const inputs = { ...state.inputs, agent: 'nop' };
  project.write({
    'runs/new/run.json': JSON.stringify({
      ...state,
      inputs,
      status: 'unfinished',
      created_at: new Date(),
      budget: { trials: 4 },
    }),
    'runs/new/events.jsonl': events.map((event) => JSON.stringify({ time: new Date(), ...event })).join('\n'),
    'runs/damaged/run.json': '{',
  });

  const { code, stdout, stderr } = await project.ahe('status', '--runs-dir', 'runs');

  expect(code).toBe(0);
  expect(stdout).toContain('Run new (eval) is interrupted: it was stopped by Ctrl-C');
  expect(stdout).toContain('1 trial could not be scored; retried: 1 model call');
  expect(stdout).toContain('broken #1: refused [redacted] trace://nop/broken/1');
  expect(stdout).toContain('The last model call failed: HTTP 503');
  expect(stdout).not.toContain('mended');
  expect(stdout).toContain('ahe eval --run new --runs-dir runs --agent nop --budget-trials 4');
  expect(stdout).toMatch(/Other runs\n +old +eval +finished/);
  expect(stderr.match(/is damaged/g)).toHaveLength(1);
  expect((await project.ahe('status', 'old')).stdout).toMatch(/Score +pass@1 100.0% \(1\/1 trials\)/);
  expect(await project.ahe('status', 'olf')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean old?'),
  });
});
