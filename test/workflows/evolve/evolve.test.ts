import { existsSync } from 'node:fs';
import { Ajv } from 'ajv';
import Docker from 'dockerode';
import { describe, expect, test } from 'vitest';
import { readAsset } from '../../../src/support/assets.js';
import { findLinks } from '../../../src/trace/link.js';
import { KEY, Project } from '../../cli/project.js';
import { addMiddleware, addRule, loopScript, roleOf, saying } from '../../cli/scripts.js';
import { availableBackends } from '../../support/engines.js';
import { IS_THOROUGH } from '../../support/faults.js';

const TASKS = ['easy-1', 'easy-2', 'needs-a', 'needs-b', 'needs-c'];
const ROUNDS = [
  [addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')],
  [addMiddleware('reckless', saying('Know c. Break things.'), 'needs-c')],
  [addMiddleware('idle', saying('Hello.'), 'needs-c'), addMiddleware('tutor', saying('Know b.'), 'needs-b', 'needs-c')],
];

function schemaErrors(name: string, value: unknown) {
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(readAsset(`schemas/${name}.schema.json`)));
  return validate(value) ? [] : validate.errors;
}

const verdictsOf = (summary) => summary.changes.map(({ verdict }) => verdict);

test.each(availableBackends().slice(0, IS_THOROUGH ? undefined : 1))(
  'three rounds end in the right verdicts, history and files on %s',
  async (sandbox) => {
    const project = await Project.create(TASKS, { sandbox, model: { price: { input: 2, output: 8 } } });
    project.checksTasks = true;
    project.script = loopScript(ROUNDS);
    const seedRules = project.read('workspace/systemprompt.md');

    const { child, ended } = project.start('evolve', '--iterations', '3', '--run', 'r', '--json');
    const { code, stdout, stderr } = await ended;

    expect(code, stderr).toBe(0);
    const summary = JSON.parse(stdout);
    expect(verdictsOf(summary)).toEqual(['revert', 'keep', 'revert', 'revert', 'partial']);
    expect(summary.changes[2].reason).toContain('easy-1, easy-2');
    expect(summary).toMatchObject({
      stop: 'iterations',
      sandbox,
      seed: { passes: 2, trials: 5 },
      final: { passes: 4, errors: 0 },
    });
    const { total } = summary.usage;
    expect(total.cost_usd).toBeCloseTo((total.input_tokens * 2 + total.output_tokens * 8) / 1e6);
    expect(stderr).toMatch(/Expect up to 20 trials[\s\S]*Baseline: 2 of 5[\s\S]*Projected .* \$/);

    expect(project.subjects('runs/r/workspace')).toEqual([
      'Seed the harness',
      'ch_001: Be nice.',
      'ch_002: Know a.',
      'Record the manifest of iteration_001',
      'Revert "ch_001: Be nice."',
      'Record the verdicts of iteration_001',
      'ch_003: Add reckless',
      'Record the manifest of iteration_002',
      'Revert "ch_003: Add reckless"',
      'Record the verdicts of iteration_002',
      'ch_004: Add idle',
      'ch_005: Add tutor',
      'Record the manifest of iteration_003',
      'Revert "ch_004: Add idle"',
      'Record the verdicts of iteration_003',
    ]);
    expect(project.git('runs/r/workspace', 'tag')).toBe('iteration_001\niteration_002\niteration_003');
    expect(project.git('runs/r/workspace', 'status', '--porcelain')).toBe('');

    expect(project.read('workspace/systemprompt.md')).toBe(seedRules.replace('Today is', 'Know a.\n\nToday is'));
    expect(project.files('workspace/middleware')).toEqual(['tutor.ts']);
    expect(project.read('workspace/code_agent.yaml').match(/middleware\.\w+/g)).toEqual(['middleware.tutor']);
    for (const file of project.files('workspace').filter((each) => !each.startsWith('manifests/'))) {
      expect(project.read(`workspace/${file}`), file).toBe(project.read(`runs/r/workspace/${file}`));
    }

    expect(project.json(`workspace/${summary.adoption.manifests[0]}`).changes[1].patch).not.toContain('Be nice.');
    for (const [index, status] of ['partial', 'reverted', 'partial'].entries()) {
      const round = `runs/r/iteration_00${index + 1}`;
      const manifest = project.json(`${round}/manifest.json`);
      expect(schemaErrors('change-manifest', manifest)).toEqual([]);
      expect(manifest.verification.status).toBe(status);
      expect(project.json(`workspace/${summary.adoption.manifests[index]}`)).toEqual({
        ...manifest,
        changes: manifest.changes.map(({ commit, revert_commit, ...change }) =>
          revert_commit ? { ...change, reverted_at: expect.any(String) } : { ...change, patch: expect.any(String) },
        ),
      });
      for (const { commit, files } of manifest.changes) {
        expect(project.git('runs/r/workspace', 'show', '--format=', '--name-only', commit).split('\n')).toEqual(files);
      }
      expect(schemaErrors('results', project.json(`${round}/results.json`))).toEqual([]);
      expect(project.json(`${round}/evolver/trajectory.json`).steps.length).toBeGreaterThan(3);
      const links = findLinks(
        project.read(`${round}/analysis/overview.md`) + project.read(`${round}/analysis/detail/needs-c.md`),
      );
      expect(links.length).toBeGreaterThan(2);
      for (const { harness, task, n } of links) {
        const trial = `runs/r/trials/${harness}/${task}/${n}`;
        expect(project.files(trial)).toEqual([
          'agent/runtime.log',
          'agent/trajectory.json',
          'result.json',
          'verifier/reward.txt',
          'verifier/test-stdout.txt',
        ]);
        expect(schemaErrors('trial-result', project.json(`${trial}/result.json`))).toEqual([]);
      }
    }
    expect(schemaErrors('run', project.json('runs/r/run.json'))).toEqual([]);
    expect(project.read('runs/r/history.md')).toMatch(/ch_003.*\n\n- Verdict: revert/);

    // The agent prints its environment in every trial, so a key in a sandbox would show up as masked.
    expect(
      project.files('runs').filter((file) => new RegExp(`${KEY}|\\[redacted\\]`).test(project.read(`runs/${file}`))),
    ).toEqual([]);
    expect(project.files('tmp')).toEqual([]);
    if (sandbox === 'docker') {
      const containers = await new Docker().listContainers({ all: true });
      expect(
        containers.filter(({ Labels }) => Object.values(Labels).some((label) => label.startsWith(`${child.pid}@`))),
      ).toEqual([]);
    }
  },
);

describe('the loop', () => {
  test('shows the evolver what was refuted, and pays for no analysis twice', async () => {
    const project = await Project.create(['needs-a']);
    project.script = loopScript([[addRule('Be nice.', 'needs-a')], [addRule('Know a.', 'needs-a')]]);

    const summary = await project.result('evolve');

    expect(summary).toMatchObject({ stop: 'nothing_to_fix', rounds: 2 });
    const lastOpening = project.requests.findLast((request) => roleOf(request) === 'evolver').messages[1].content;
    expect(lastOpening).toMatch(/Be nice\.\n\n- Verdict: revert[\s\S]*Failures with it: trace:/);
    expect(project.requests.filter((request) => roleOf(request) === 'debugger')).toHaveLength(1);
  });

  test('reverts a change together with one that cannot stand without it', async () => {
    const project = await Project.create(['needs-a', 'needs-b']);
    const helper = `export const fact = 'Know a.';\n${saying('Hello.')}`;
    const user = "import { fact } from './helper.js';\nexport default { beforeAgent: () => ({ rules: fact }) };\n";
    project.script = loopScript([[addMiddleware('helper', helper, 'needs-b'), addMiddleware('user', user, 'needs-a')]]);

    const summary = await project.result('evolve', '--iterations', '1', '--run', 'r');

    expect(verdictsOf(summary)).toEqual(['revert', 'revert']);
    expect(summary.changes[1].reason).toContain('cannot stand');
    expect(summary.final.harness).toBe(summary.seed.harness);
    expect(existsSync(project.path('runs/r/workspace/middleware'))).toBe(false);
  });

  test('reverts middleware that crashes, and goes on', async () => {
    const project = await Project.create(['needs-a']);
    const crashing = "export default { beforeModel() { throw new Error('oops'); } };";
    project.script = loopScript([[addMiddleware('crashing', crashing, 'needs-a')], [addRule('Know a.', 'needs-a')]]);

    expect(verdictsOf(await project.result('evolve'))).toEqual(['revert', 'keep']);
  });

  test('reverts a change that breaks one critical task', async () => {
    const project = await Project.create(['easy-1', 'needs-a'], { critical_tasks: ['easy-1'], iterations: 1 });
    project.script = loopScript([[addRule('Know a. Break things.', 'needs-a')]]);

    expect((await project.result('evolve')).changes).toMatchObject([
      { verdict: 'revert', reason: expect.stringMatching(/critical/) },
    ]);
  });

  test.each([
    { stop: 'nothing_to_fix', tasks: ['easy-1'], config: {}, rounds: 0 },
    { stop: 'target_pass_rate', tasks: ['easy-1', 'needs-a'], config: { target_pass_rate: 0.5 }, rounds: 0 },
    { stop: 'no_changes', tasks: ['needs-a'], config: {}, rounds: 2 },
    { stop: 'iterations', tasks: ['needs-a'], config: { iterations: 0 }, rounds: 0 },
  ])('stops for $stop, and says so', async ({ stop, tasks, config, rounds }) => {
    const project = await Project.create(tasks, config);
    project.script = loopScript([]);

    expect(await project.result('evolve')).toMatchObject({
      stop,
      rounds,
      changes: [],
      adoption: { status: 'nothing_new' },
    });
  });

  test('tells the debugger and the evolver the limits of a trial, and the user why nothing was changed', async () => {
    const project = await Project.create(['needs-a'], { iterations: 1, limits: { steps: 7, seconds: 90 } });
    project.script = loopScript([]);

    const { stderr } = await project.ahe('evolve');

    const told = project.requests.filter((request) =>
      JSON.stringify(request).includes("after 7 model calls or the task's time limit (at most 90 s)"),
    );
    expect(told.map(roleOf)).toEqual(['debugger', 'patterns', 'evolver']);
    expect(stderr).toContain("Round 1 recorded no change. The Evolve Agent's note: Round 1 is done.");
  });

  test("keeps a model's text from acting on the terminal, the shell or git", async () => {
    const project = await Project.create(['needs-a']);
    const summary = '--amend $(touch hacked) \u001b]0;title\u0007\u001b[2J Know a.';
    project.script = loopScript([[addRule(summary, 'needs-a')]]);

    const { stdout, stderr } = await project.ahe('evolve', '--run', 'r');

    expect(stdout).toContain('--amend $(touch hacked) Know a.');
    expect(stdout).toContain('cost unknown');
    expect(stdout + stderr).not.toContain('\u001b');
    expect(project.subjects('runs/r/workspace')[1]).toBe('ch_001: --amend $(touch hacked) Know a.');
    expect(project.files('.').filter((file) => file.endsWith('hacked'))).toEqual([]);
  });
});
