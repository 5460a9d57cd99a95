import Docker from 'dockerode';
import pLimit from 'p-limit';
import { describe, expect, test } from 'vitest';
import { OWNER_LABEL } from '../../src/sandbox/docker/container/container.js';
import { hasBackend } from '../support/engines.js';
import { IS_THOROUGH, SEED } from '../support/faults.js';
import { KillableRun } from './kill/killable-run.js';
import { atRandom, byStage, dealt, distinct, draw, type Kill, nameOf } from './kill/points.js';

const HOUR_MS = 3_600_000;
const undisturbed = new Map<string, ReturnType<typeof observe>>();

async function observe(config: object) {
  const killable = await KillableRun.create(config);
  const summary = await killable.finish('evolve');
  expect(summary.changes.map(({ verdict }) => verdict)).toEqual(['revert', 'keep']);
  expect(summary.adoption).toMatchObject({ status: 'adopted', commits: 2 });
  return { config, points: killable.points, outcome: killable.outcome(summary), purchases: killable.purchases };
}

function calmRun(config = {}) {
  const key = JSON.stringify(config);
  if (!undisturbed.has(key)) undisturbed.set(key, observe(config));
  return undisturbed.get(key);
}

/** Each list of kills befalls a run of its own, which the same command then has to bring to the undisturbed end. */
async function expectToSurvive(runs: Kill[][], calm, config = calm.config) {
  const survive = async (kills: Kill[]) => {
    const killable = await KillableRun.create(config);
    for (const kill of kills) await killable.kill(kill, 'evolve');
    expect(killable.outcome(await killable.finish('evolve'))).toEqual(calm.outcome);
    expect(killable.purchases).toBeLessThanOrEqual(calm.purchases + killable.interruptions);
  };
  const failures = await pLimit(IS_THOROUGH ? 2 : 1).map(runs, (kills) =>
    survive(kills).catch((error) => {
      error.message = `Killed at\n  ${kills.map(nameOf).join('\n  ')}\n${error.message}`;
      return error;
    }),
  );
  if (IS_THOROUGH) console.log(`${runs.flat().length} kills in ${runs.length} runs`);
  if (failures.some(Boolean)) throw new AggregateError(failures.filter(Boolean));
}

describe(`kill -9, with AHE_FAULT_SEED=${SEED}`, { timeout: HOUR_MS }, () => {
  test('in the middle of a commit, a revert and an adoption', async () => {
    const calm = await calmRun();
    const commits = distinct(calm.points).filter(({ target }) => target.verb === 'git commit' && target.nth === 1);
    // Those of the seed, the first change, its revert, and the kept change in the user's repository.
    expect(commits.map(({ target }) => target.place)).toEqual([...Array(3).fill('run/workspace'), 'workspace']);

    const withGit = (sparesGit: boolean) => commits.map(({ target }) => ({ target: { ...target, sparesGit } }));
    await expectToSurvive(IS_THOROUGH ? [withGit(false), withGit(true)] : [withGit(false)], calm);
  });

  test(IS_THOROUGH ? 'at every write' : 'at a write in each stage', async () => {
    const calm = await calmRun();
    const kills = distinct(calm.points);
    const sample = byStage(kills).map((own, index) => own[draw(`stage ${index}`, own.length)]);

    await expectToSurvive(IS_THOROUGH ? dealt(kills) : [sample], calm);
  });

  test.runIf(IS_THOROUGH)('at every write that only rival variants make', async () => {
    const usual = new Set((await calmRun()).points.map(({ verb, place }) => `${verb} ${place}`));
    const calm = await calmRun({ variants: 2 });
    const own = calm.points.filter(({ verb, place }) => !usual.has(`${verb} ${place}`));
    expect(own.map(({ verb }) => verb)).toContain('git worktree');

    await expectToSurvive(dealt(distinct(own)), calm);
  });

  test.runIf(IS_THOROUGH)('at 20 random moments, with trials side by side', async () => {
    const calm = await calmRun();
    const runs = [1, 2, 3, 4, 5].map((run) => atRandom(calm.points, 4, run));

    await expectToSurvive(runs, calm, { concurrency: 2 });
  });

  test.runIf(IS_THOROUGH)('at every write of `ahe adopt`', async () => {
    const { outcome } = await calmRun();
    const killable = await KillableRun.create();
    await killable.finish('evolve', '--no-adopt');
    const start = killable.project.git('workspace', 'rev-parse', 'HEAD');
    await killable.adopt();
    const kills = distinct(killable.points);
    expect(kills.map(({ target }) => target.verb)).toContain('git commit');

    for (const kill of kills) {
      killable.project.git('workspace', 'reset', '--hard', start);
      await killable.kill(kill, 'adopt');
      await killable.adopt();
      expect(killable.repository('workspace'), nameOf(kill)).toEqual(outcome.workspace);
    }
  });

  test.runIf(IS_THOROUGH)('at every write of `ahe eval`', async () => {
    const calm = await KillableRun.create();
    const { score } = await calm.finish('eval');

    for (const kills of dealt(distinct(calm.points))) {
      const killable = await KillableRun.create();
      for (const kill of kills) await killable.kill(kill, 'eval');
      const where = kills.map(nameOf).join('\n');
      expect((await killable.finish('eval')).score, where).toMatchObject({
        failures: score.failures,
        trials: score.trials,
      });
      expect(killable.purchases, where).toBeLessThanOrEqual(calm.purchases + killable.interruptions);
    }
  });

  test.runIf(hasBackend('docker'))('leaves no container behind', async () => {
    const killable = await KillableRun.create({ sandbox: 'docker' });
    const { project } = killable;
    const { child, ended } = project.start('eval');
    const containers = async () =>
      (await new Docker().listContainers({ all: true, filters: { label: [OWNER_LABEL] } })).filter(({ Labels }) =>
        Labels[OWNER_LABEL].startsWith(`${child.pid}@`),
      );
    const { script } = project;
    let abandoned = [];
    project.script = async (request) => {
      // The second trial's first call.
      if (project.requests.length === 3) {
        abandoned = await containers();
        child.kill('SIGKILL');
      }
      return script(request);
    };
    await ended;
    expect(abandoned).not.toEqual([]);

    expect((await killable.finish('eval')).score).toMatchObject({ failures: 2, errors: 0 });

    expect(await containers()).toEqual([]);
    expect(project.requests).toHaveLength(5);
  });
});
