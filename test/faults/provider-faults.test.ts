import { cpSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { callTool, textsOf } from '../../src/demo/scripted-model.js';
import { assetPath } from '../../src/support/assets.js';
import { Project } from '../cli/project.js';
import { addRule, loopScript, roleOf } from '../cli/scripts.js';
import { hasBackend } from '../support/engines.js';
import { costless, IS_THOROUGH, SEED } from '../support/faults.js';
import { type Engine, engineBehindProxy, ownEngine } from './engines.js';
import { FAULTS, seededFaults, serveWithFaults } from './provider.js';

const SCRIPT = loopScript([[addRule('Be nice.', 'needs-b'), addRule('Know a.', 'needs-a')]]);
const CONFIG = { iterations: 1, ...(IS_THOROUGH && { policy: 'measured', k: 2, budget: { trials: 30 } }) };
const EVOLVE = ['evolve', '--run', 'r'];
const SEEDS = IS_THOROUGH ? [SEED, SEED + 1] : [SEED];
const EVERY_OUTCOME = new Set(['reply', ...Object.keys(FAULTS)]);
const NEWS = /has stopped answering|answers again/g;
const PAUSE = ['has stopped answering', 'answers again'];

async function create(config = {}, script = SCRIPT) {
  const project = await Project.create(['needs-a', 'needs-b'], { ...CONFIG, ...config });
  const provider = await serveWithFaults(script);
  project.env.OPENAI_BASE_URL = provider.baseUrl;
  return { project, provider };
}

function eventsOf(project: Project, type: string) {
  const lines = project.read('runs/r/events.jsonl').trim().split('\n');
  return lines.map((line) => JSON.parse(line)).filter((event) => event.type === type);
}

/** All that trouble must leave as it is. */
function outcomeOf(project: Project, { changes, seed, final }) {
  const workspace = project.files('workspace').filter((file) => !/^(\.git|manifests)\//.test(file));
  return {
    verdicts: changes.map(({ verdict }) => verdict),
    // The cost of a change that does nothing may tip which reason is given.
    changes: costless(JSON.stringify(changes, (key, value) => (key === 'reason' ? undefined : value), 2)),
    scores: [seed, final].map(({ passes, trials, errors }) => ({ passes, trials, errors })),
    workspace: Object.fromEntries(workspace.map((file) => [file, project.read(`workspace/${file}`)])),
    scored: scoredTrials(project),
  };
}

function scoredTrials(project: Project): string[] {
  const scored = eventsOf(project, 'trial_finished').filter(({ status }) => status !== 'error');
  return scored.map(({ harness, task, n, status }) => `${harness} ${task} ${n} ${status}`).sort();
}

let calm: ReturnType<typeof outcomeOf> | undefined;
async function undisturbed() {
  if (calm) return calm;
  const { project } = await create();
  calm = outcomeOf(project, await project.result(...EVOLVE));
  expect(calm.verdicts).toEqual(['revert', 'keep']);
  return calm;
}

/** Runs `evolve`, and calls `onPause` each time that it says it is waiting. */
function evolveWatched(project: Project, onPause: () => unknown) {
  const { child, ended } = project.start(...EVOLVE, '--json');
  child.stderr.on('data', (text) => text.includes(PAUSE[0]) && onPause());
  return ended;
}

describe('a provider', () => {
  const apis = IS_THOROUGH ? ['chat', 'responses', 'anthropic'] : ['chat'];

  test.for(apis.flatMap((api) => SEEDS.map((seed) => ({ api, seed }))))(
    'that fails three calls in ten changes no verdict ($api, seed $seed)',
    async ({ api, seed }) => {
      const expected = await undisturbed();
      const { project, provider } = await create({ model: { api, idle_timeout_sec: 0.3 } });
      const fault = seededFaults(seed);
      const roles = new Set();
      provider.faultFor = (request) => {
        if (roles.has(roleOf(request))) return fault();
        // Whatever the seed, each agent meets a fault.
        roles.add(roleOf(request));
        return 'reset midway';
      };

      const summary = await project.result(...EVOLVE);

      expect(outcomeOf(project, summary)).toEqual(expected);
      expect(new Set(provider.outcomes)).toEqual(EVERY_OUTCOME);
      const retried = new Set(eventsOf(project, 'model_retried').map(({ role }) => role));
      expect(retried).toEqual(new Set(['agent', 'debugger', 'evolver']));
      expect(eventsOf(project, 'trial_retried')).toEqual([]);
    },
  );

  test.for(SEEDS)(
    'that fails three calls in ten costs an external agent no trial and no step (seed %i)',
    async (seed) => {
      const steps = 8;
      const config = {
        agent: { command: 'python3 "${AHE_WORKSPACE}/agent.py"' },
        model: { idle_timeout_sec: 0.3 },
        limits: { steps },
        k: 1,
      };
      // The answer is written in the last step that the agent has.
      const { project, provider } = await create(config, (request) => {
        const left = steps - textsOf(request, 'tool').length;
        if (left === 1) return { content: 'Done.' };
        const isRight = left === 2 && textsOf(request, 'user')[0].includes('needs-a');
        return callTool('run_shell_command', { command: isRight ? 'echo right > answer.txt' : 'true' });
      });
      rmSync(project.path('workspace'), { recursive: true });
      cpSync(assetPath('examples/python-agent'), project.path('workspace'), { recursive: true });
      provider.faultFor = seededFaults(seed);

      await project.result('eval', '--run', 'r');

      const results = project.files('runs/r/trials').filter((file) => file.endsWith('/result.json'));
      expect(results.map((file) => project.json(`runs/r/trials/${file}`))).toMatchObject([
        { task: 'needs-a', status: 'pass', ending: 'finished', steps },
        { task: 'needs-b', status: 'fail', ending: 'finished', steps },
      ]);
      expect(new Set(provider.outcomes)).toEqual(EVERY_OUTCOME);
      expect(eventsOf(project, 'trial_retried')).toEqual([]);
    },
  );

  test('that is down ends the run at the limit, and pauses it within the limit', async () => {
    const expected = await undisturbed();
    const { project, provider } = await create({ model: { retries: 1, outage_wait_sec: 0.2 } });
    provider.faultFor = () => (provider.outcomes.length >= 3 ? '500' : undefined);

    const stopped = await project.ahe(...EVOLVE);

    expect([stopped.code, stopped.stderr]).toEqual([3, expect.stringContaining('model.outage_wait_sec')]);
    expect(expected.scored).toEqual(expect.arrayContaining(scoredTrials(project)));

    project.configure({ ...CONFIG, model: { retries: 1 } });
    const moments = [
      (request) => roleOf(request) === 'evolver',
      (request) => roleOf(request) === 'agent' && textsOf(request, 'tool').length > 0,
    ];
    let isDown = false;
    provider.faultFor = (request) => {
      if (!isDown && moments[0]?.(request)) isDown = Boolean(moments.shift());
      return isDown ? '500' : undefined;
    };
    const { code, stdout, stderr } = await evolveWatched(project, () => {
      isDown = false;
    });

    expect([code, stderr.match(NEWS)], stderr).toEqual([0, [...PAUSE, ...PAUSE]]);
    expect(outcomeOf(project, JSON.parse(stdout))).toEqual(expected);
    expect(eventsOf(project, 'trial_retried')).toEqual([]);
    expect(eventsOf(project, 'provider_outage').map(({ is_down }) => is_down)).toEqual([
      true,
      true,
      false,
      true,
      false,
    ]);
  });

  test('that fails one task every time holds up the end of a run only once', async () => {
    const script = loopScript([[addRule('Know a.', 'needs-a')]]);
    // The change must be settled while rounds are left.
    const config = { iterations: 3, budget: { trials: 200 }, model: { retries: 0 } };
    const { project, provider } = await create(config, script);
    provider.faultFor = (request) =>
      roleOf(request) === 'agent' && textsOf(request, 'user')[0].includes('needs-b') ? '500' : undefined;
    const warning = 'No trial fails, but needs-b could not be scored';

    expect(await project.ahe(...EVOLVE)).toMatchObject({ code: 3, stderr: expect.stringContaining(warning) });
    const { code, stdout, stderr } = await project.ahe(...EVOLVE, '--json');

    expect([code, stderr]).toEqual([0, expect.stringContaining(`warning: ${warning}`)]);
    expect(JSON.parse(stdout)).toMatchObject({ stop: 'nothing_to_fix', adoption: { status: 'adopted' } });
  });

  test.runIf(IS_THOROUGH)("that is down for longer than an agent's whole time takes none of it", async () => {
    const seconds = 30;
    const expected = await undisturbed();
    const { project, provider } = await create({ limits: { seconds } });
    let state = 'up';
    provider.faultFor = (request) => {
      if (state === 'up' && isUnderTest(request) && provider.outcomes.length > 0) state = 'down';
      return state === 'down' ? '500' : undefined;
    };
    const { code, stdout, stderr } = await evolveWatched(project, async () => {
      await sleep(seconds * 1000);
      state = 'back';
    });

    expect([code, stderr.match(NEWS)], stderr).toEqual([0, PAUSE]);
    expect(outcomeOf(project, JSON.parse(stdout))).toEqual(expected);
  });
});

/** A trial that would pass, and so would change a verdict if it were scored as failed. */
function isUnderTest(request): boolean {
  const told = request.messages.map(({ content }) => content).join();
  return roleOf(request) === 'agent' && told.includes('Know a.') && told.includes('Solve needs-a');
}

describe.runIf(hasBackend('docker') && process.env.DOCKER_HOST?.startsWith('unix://'))('a Docker engine', () => {
  const hasOwn = IS_THOROUGH && process.getuid() === 0;

  /** Runs `evolve`, and stops the engine in the middle of an agent's command. */
  async function evolveAndStop(engine: Engine, onPause: () => unknown) {
    let stopping: Promise<unknown> | undefined;
    const { project } = await create({ sandbox: 'docker' }, (request) => {
      if (stopping || !isUnderTest(request)) return SCRIPT(request);
      stopping = expect.poll(isSleeping, { timeout: 300_000, interval: 200 }).toBe(true).then(engine.stop);
      return callTool('run_shell_command', { command: 'sleep 654' });
    });
    // Other tests share the engine, and their tasks have the same names.
    const label = `ahe.test=${project.dir}`;
    const dockerfile = `FROM node:22-bookworm\nWORKDIR /app\nLABEL ${label}\n`;
    for (const task of ['needs-a', 'needs-b']) project.write({ [`tasks/${task}/environment/Dockerfile`]: dockerfile });
    const containers = () => engine.docker.listContainers({ all: true, filters: { label: [label] } });
    async function isSleeping() {
      const lists = await Promise.allSettled(
        (await containers()).map(({ Id }) => engine.docker.getContainer(Id).top()),
      );
      return JSON.stringify(lists).includes('sleep 654');
    }
    project.env.DOCKER_HOST = engine.host;
    return { project, containers, ...(await evolveWatched(project, () => stopping.then(onPause))) };
  }

  test.for([
    { what: 'cannot be reached for a time', open: engineBehindProxy },
    ...(hasOwn ? [{ what: 'restarts', open: ownEngine }] : []),
  ])('that $what pauses the run, changes no verdict and is left with no container', async ({ open }) => {
    const expected = await undisturbed();
    const engine = await open();

    const { project, containers, code, stdout, stderr } = await evolveAndStop(engine, engine.start);

    expect([code, stderr.match(NEWS)], stderr).toEqual([0, PAUSE]);
    expect(outcomeOf(project, JSON.parse(stdout))).toEqual(expected);
    expect(await containers()).toEqual([]);
  });

  test('whose connection is cut during the tests fails no trial', async () => {
    const engine = await engineBehindProxy();
    const project = await Project.create(['easy'], { sandbox: 'docker' });
    project.env.DOCKER_HOST = engine.host;
    const file = 'tasks/easy/tests/test.sh';
    project.write({
      [file]: project.read(file).replace('\n', '\nif [ -e slow ]; then echo CUT-HERE; sleep 600; fi\n'),
    });
    project.script = (request) => {
      const command = `echo right > answer.txt; ${project.requests.length === 1 ? 'touch slow' : ''}`;
      return textsOf(request, 'tool').length > 0 ? { content: 'Done.' } : callTool('run_shell_command', { command });
    };
    engine.cutAt('CUT-HERE');

    expect((await project.result('eval', '--run', 'r')).score).toMatchObject({ passes: 1, trials: 1 });

    expect(eventsOf(project, 'trial_retried')).toMatchObject([{ reason: expect.stringContaining('was cut') }]);
  });

  test.runIf(hasBackend('bubblewrap'))('that is down at a resume does not move the run to bubblewrap', async () => {
    const project = await Project.create(['easy'], { sandbox: 'auto' });
    const { child, ended } = project.start('eval', '--run', 'r');
    project.script = () => new Promise(() => child.kill('SIGTERM'));
    await ended;
    project.env.DOCKER_HOST = `unix://${project.path('no-engine.sock')}`;

    for (const flags of [['--run', 'r'], []])
      expect(await project.ahe('eval', ...flags)).toMatchObject({
        code: 3,
        stderr: expect.stringContaining('r needs it'),
      });

    expect(project.requests).toHaveLength(1);
  });

  test.runIf(hasOwn)('that stays down ends the run, which then resumes', { timeout: 900_000 }, async () => {
    const expected = await undisturbed();
    const engine = await ownEngine();

    const { project, containers, code, stderr } = await evolveAndStop(engine, () => {});

    expect([code, stderr]).toEqual([3, expect.stringMatching(/has not answered for 300 s.*\n.*Run the same command/)]);
    expect(expected.scored).toEqual(expect.arrayContaining(scoredTrials(project)));

    await engine.start();

    expect(outcomeOf(project, await project.result(...EVOLVE))).toEqual(expected);
    expect(await containers()).toEqual([]);
  });
});
