import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { assetPath } from '../../../src/support/assets.js';
import { shellQuote } from '../../../src/support/text/text.js';
import { Project } from '../../cli/project.js';
import { addRule, loopScript, roleOf } from '../../cli/scripts.js';
import { IS_THOROUGH } from '../../support/faults.js';

const TASKS = ['easy-1', 'needs-a', 'needs-b'];
const eventsOf = (project: Project, type: string) =>
  project
    .read('runs/r/events.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter((event) => event.type === type);

async function twoFixes(config = {}) {
  const project = await Project.create(TASKS, config);
  project.script = loopScript([[addRule('Know a.', 'needs-a')], [addRule('Know b.', 'needs-b')]]);
  return project;
}

function editRun(project: Project, changes: object) {
  project.write({ 'runs/r/run.json': JSON.stringify({ ...project.json('runs/r/run.json'), ...changes }) });
}

test("with no budget, a run says that it is capped at the paper's trials, and a kill does not move the cap", async () => {
  const project = await twoFixes({ policy: 'measured', iterations: 2, k: 2 });
  const cap = { trials: 3 * 2 * 3 + 12, reevaluations: 0 };
  expect(await project.result('evolve', '--plan')).toMatchObject({ cap, rollouts: { total: cap.trials } });
  const { script } = project;
  const { child, ended } = project.start('evolve', '--run', 'r');
  project.script = (request) => {
    if (roleOf(request) === 'agent' && JSON.stringify(request).includes('Know a.')) child.kill('SIGKILL');
    return script(request);
  };
  expect((await ended).stderr).toMatch(/capped at 30 trials\. --iterations .*--budget-usd[\s\S]*Baseline/);

  const summary = await project.result('evolve', '--run', 'r');

  expect(eventsOf(project, 'plan').map((event) => event.cap)).toEqual([cap, cap]);
  expect([summary.cap, summary.budget, project.json('runs/r/run.json').budget]).toEqual([cap, undefined, undefined]);
  expect(summary.trials).toBeLessThanOrEqual(cap.trials);
});

test('the cap stops a run, is not called its budget, and gives way to any budget', async () => {
  const project = await twoFixes({ iterations: 0, model: { price: { input: 1, output: 1 } } });
  await project.result('evolve', '--run', 'r');
  // No ordinary `spec` run reaches its cap.
  editRun(project, { status: 'unfinished', iterations: 2, cap: { trials: 7, reevaluations: 0 } });

  const { stdout, stderr } = await project.ahe('evolve', '--run', 'r');
  const status = (await project.ahe('status', 'r')).stdout;

  expect(stderr).toContain('The default cap of 7 trials does not cover the next step');
  expect(stdout).toMatch(/after 1 round: it reached the default cap[\s\S]*--budget-trials above 7/);
  expect(status).toMatch(/of the default cap of 7 trials[\s\S]*--budget-trials MORE/);
  expect(stdout + stderr + status + project.read('runs/r/summary.md')).not.toMatch(/(its|The|higher) budget/);
  expect(await project.result('evolve', '--run', 'r')).toMatchObject({ stop: 'budget', trials: 6 });
  const extended = await project.result('evolve', '--run', 'r', '--budget-usd', '50');
  expect([extended.trials, extended.budget, extended.cap]).toEqual([9, { usd: 50 }, undefined]);
});

test('`spec` may evaluate again after a revert in every round', async () => {
  const project = await Project.create(TASKS, { iterations: 1 });
  project.script = loopScript([[addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')]]);

  expect(await project.result('evolve')).toMatchObject({
    stop: 'iterations',
    trials: 9,
    cap: { trials: 15, reevaluations: 9 },
    changes: [{ outcome: 'refuted' }, { outcome: 'kept' }],
  });
});

test.runIf(IS_THOROUGH)(
  'a run that has spent more than the formula gets trials for each added round and a final comparison',
  async () => {
    const project = await twoFixes({ policy: 'measured', iterations: 1, k: 2 });
    await project.result('evolve', '--run', 'r', '--budget-trials', '60');
    // As a release without the cap left it, after a costly round.
    editRun(project, { budget: undefined });
    const trial = JSON.stringify(eventsOf(project, 'trial_finished').at(-1));
    project.write({ 'runs/r/events.jsonl': project.read('runs/r/events.jsonl') + `${trial}\n`.repeat(100) });
    const { trials: spent } = await project.result('evolve', '--run', 'r');

    const { cap, rounds_affordable } = await project.result('evolve', '--run', 'r', '--iterations', '7', '--plan');
    const summary = await project.result('evolve', '--run', 'r', '--iterations', '7');

    expect([cap.trials, rounds_affordable]).toEqual([spent + 6 * 6 + 6, 6]);
    expect(summary).toMatchObject({ cap, comparison: { final: { trials: 6 } } });
    expect(summary.rounds).toBeGreaterThan(1);
  },
);

describe.skipIf(process.platform !== 'linux')('on a terminal', () => {
  const ASSUMED_DEAR = { iterations: 2, model: { price: { input: 100, output: 100 } } };

  function onTerminal(project: Project, ...args: string[]) {
    const words = [process.execPath, assetPath('dist/cli/main.js'), 'evolve', '--skip-check', '--run', 'r', ...args];
    const command = `exec ${words.map(shellQuote).join(' ')}`;
    const child = spawn('script', ['-qec', command, '/dev/null'], { cwd: project.dir, env: project.env });
    onTestFinished(() => void child.kill('SIGKILL'));
    let seen = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      seen += text;
    });
    const ended = once(child, 'close').then(([code]) => ({ code, seen, questions: seen.split('Go on?').length - 1 }));
    const asked = () => vi.waitUntil(() => seen.includes('Go on?'), { timeout: 60_000, interval: 20 });
    const answer = async (keys: string, afterMs = 0) => {
      await asked();
      await new Promise((resolve) => setTimeout(resolve, afterMs));
      const last = seen;
      child.stdin.write(keys);
      return { ...(await ended), last };
    };
    return { ended, answer };
  }

  test.each([
    ['no', 'n\n'],
    ['Enter', '\n'],
    ['Ctrl-D', '\x04'],
    ['Ctrl-C', '\x03'],
  ])('%s at the question spends and writes nothing', async (_, keys) => {
    const project = await twoFixes(ASSUMED_DEAR);

    const { code, seen } = await onTerminal(project).answer(keys);

    expect(seen).toMatch(/9 trials to come would cost about \$2\d\d\.\d\d at an assumed/);
    expect(seen).not.toContain('error');
    expect([code, project.requests, existsSync(project.path('runs'))]).toEqual([130, [], false]);
  });

  test('a cost that the baseline shows is asked about then, and a yes lasts for the run', async () => {
    const project = await twoFixes({ iterations: 1, model: { price: { input: 0, output: 1000 } } });
    const { script } = project;
    project.script = async (request) => {
      const reply = await script(request);
      return reply.content === 'Done.' ? { content: 'Done. '.repeat(20_000) } : reply;
    };

    const declined = await onTerminal(project).answer('no\n', 600);
    expect(declined).toMatchObject({
      code: 130,
      seen: expect.stringMatching(/at the measured cost[\s\S]*continues it/),
    });
    expect(declined.last, 'the live line leaves the question alone').toMatch(/\[N\]o: $/);
    expect(project.requests.map(roleOf)).not.toContain('evolver');
    expect(project.json('runs/r/run.json')).toMatchObject({ status: 'unfinished', rounds: [] });

    expect(await onTerminal(project).answer('y\n')).toMatchObject({ code: 0, questions: 1 });
    expect(await onTerminal(project, '--iterations', '2').ended).toMatchObject({ code: 0, questions: 0 });
    expect(eventsOf(project, 'trial_finished')).toHaveLength(9);
  });

  test.each([[['--yes']], [['--budget-trials', '9']]])('nothing is asked with %j', async (flags) => {
    const project = await twoFixes(ASSUMED_DEAR);

    expect(await onTerminal(project, ...flags).ended).toMatchObject({ code: 0, questions: 0 });
  });

  test('nothing is asked off one', async () => {
    expect(await (await twoFixes(ASSUMED_DEAR)).result('evolve')).toMatchObject({ rounds: 2 });
  });
});
