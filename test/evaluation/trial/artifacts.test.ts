import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { variablesOf } from '../../../src/dataset/task/task.js';
import { oracle } from '../../../src/evaluation/solvers.js';
import { linkTo } from '../../../src/evaluation/store/store.js';
import { markUnsupportedTasks } from '../../../src/run/preflight/tasks.js';
import type { SandboxBackend } from '../../../src/sandbox/backend.js';
import type { Sandbox } from '../../../src/sandbox/sandbox.js';
import { rewardIf, script, taskWith } from '../../dataset/fixtures.js';
import { folderWith, ownBackend, privateTmpdir } from '../../sandbox/fixtures.js';
import { hasBackend } from '../../support/engines.js';
import { filesIn, useEvaluation } from '../fixtures.js';

const KEY = 'sk-not-a-real-key';
const { open } = useEvaluation('process');

async function solved(toml: string, lines: string[], files = {}, options = {}) {
  const task = await taskWith({ 'task.toml': toml, 'solution/solve.sh': script('touch done', ...lines), ...files });
  const { run, store } = open({ secrets: [KEY], ...options });
  const [result] = await run(oracle, [task]);
  const folder = store.folderOf(linkTo(result));
  return { result, kept: path.join(folder, 'artifacts'), log: readFileSync(`${folder}/agent/runtime.log`, 'utf8') };
}

/** A real backend that notes what is asked of it. Its sandboxes only note a change of network. */
async function watched() {
  const { backend: real } = await ownBackend('process');
  const calls: string[] = [];
  async function start(environment, signal): Promise<Sandbox> {
    const sandbox = await real.start({ ...environment, network: 'public', switchesNetwork: false }, signal);
    calls.push(`start ${environment.network}`);
    const noting = (name: string) => (first, second) => {
      calls.push(/exec 2>&1.*(solve|test)\.sh'/s.exec(first)?.[1] ?? name);
      return sandbox[name](first, second);
    };
    const methods = Object.fromEntries(['exec', 'spawn', 'upload', 'stop'].map((name) => [name, noting(name)]));
    return { ...sandbox, ...methods, setNetwork: async (network) => void calls.push(network) };
  }
  const milestones = () => calls.filter((call) => !['exec', 'spawn', 'upload'].includes(call));
  return { backend: { start, prepare: async () => {} } as SandboxBackend, calls, milestones };
}

describe('artifacts', () => {
  it('are kept at their source or destination, without keys, links or what is excluded', async () => {
    const toml = `artifacts = ["/app/one", "gone", { source = "out", destination = "/built", exclude = ["*.tmp"] },
      { source = "made", destination = "renamed" }, { source = "done", destination = "renamed" }]
      verifier.collect = [{ command = "echo oops; exit 4" }, { command = "echo collected > made" }]`;
    const { result, kept, log } = await solved(toml, [
      `echo "é ${KEY}" > one; echo 2 > "$AHE_LOGS/artifacts/two"`,
      `mkdir out; touch out/a out/b.tmp out/${KEY}; ln -s a out/link`,
    ]);
    expect(result.status).toBe('pass');
    expect(filesIn(kept)).toEqual({
      'app/one': 'é [redacted]\n',
      'logs/artifacts/two': '2\n',
      'built/a': '',
      'built/[redacted]': '',
      renamed: 'collected\n',
    });
    expect(existsSync(`${kept}/built/link`)).toBe(false);
    expect(log).toContain('the artifact gone is missing');
    expect(log).toContain('the artifact done was not all kept: its destination is taken');
    expect(log).toContain('`echo oops; exit 4` exited with code 4 and printed: oops');
  });

  it('past the cap are left out, and the trial stands', async () => {
    const { result, kept, log } = await solved('artifacts = ["big", "done"]', ['truncate -s 101M big']);
    expect([result.status, readdirSync(kept)]).toEqual(['pass', ['done']]);
    expect(log).toContain('the artifact big is not whole, because it is larger than 100 MB');
  });

  it('cost a task that has none nothing', async () => {
    const { backend, calls } = await watched();
    const { kept } = await solved('', [], {}, { backend });
    expect(calls).toEqual(['start public', 'upload', 'solve', 'exec', 'upload', 'test', 'exec', 'stop']);
    expect(existsSync(kept)).toBe(false);
  });
});

describe('a separate verifier', () => {
  const separate = 'verifier.environment_mode = "separate"';

  it.each((['process', 'bubblewrap'] as const).filter(hasBackend))(
    "in %s gets a folder in place of the image's",
    async (name) => {
      const temporary = privateTmpdir();
      const { backend } = await ownBackend(name);
      const files = {
        'environment/Dockerfile': 'FROM node:22-bookworm\nWORKDIR /app\nRUN touch old',
        'tests/test.sh': script(rewardIf('[ ! -e old ] && ./run')),
      };
      const lines = ['rm old; echo true > run; chmod +x run'];
      const { result } = await solved(`artifacts = ["/app"]\n${separate}`, lines, files, { backend });
      expect(result.status).toBe('pass');
      expect(readdirSync(temporary).filter((entry) => entry.includes('artifacts'))).toEqual([]);
    },
  );

  it("never writes to the host's own paths from a sandbox that has no root", async () => {
    const host = folderWith({ precious: 'mine' });
    const { kept } = await solved(`artifacts = ["${host}"]\n${separate}`, [
      `mkdir -p "..${host}"; touch "..${host}/new"`,
    ]);
    expect(filesIn(host)).toEqual({ precious: 'mine' });
    expect(readdirSync(kept + host)).toEqual(['new']);
  });

  it('is refused before the run if the backend cannot make it', async () => {
    const task = await taskWith({ 'task.toml': 'verifier.environment.docker_image = "judge"' });
    const { unusable } = await markUnsupportedTasks(
      { tasks: [task], unusable: [] },
      (await ownBackend('process')).backend,
    );
    expect(unusable[0].problem).toMatch(/^For its separate verifier: docker_image = "judge"/);
  });

  it('has its variables among those that are searched for the model key', async () => {
    const files = {
      'task.toml': '[[steps]]\nname = "a"\nverifier = { env.A = "${KEY}", environment.env.B = "${KEY}" }',
      'steps/a/instruction.md': 'Do it.',
      'tests/docker-compose.yaml': 'x: ${KEY}',
    };
    expect(Object.fromEntries(variablesOf(await taskWith(files, { KEY })))).toEqual({ A: KEY, B: KEY, KEY });
  });
});

it.each([
  ['agent.network_mode = "no-network"', 'start public, no-network, solve, public, test, stop'],
  [
    'agent.network_mode = "no-network"\nverifier.network_mode = "no-network"',
    'start public, no-network, solve, test, stop',
  ],
  [
    'agent.network_mode = "no-network"\nverifier.environment_mode = "separate"',
    'start public, no-network, solve, stop, start public, test, stop',
  ],
])('a sandbox has a network no longer than %j needs', async (toml, expected) => {
  const { backend, milestones } = await watched();
  await solved(toml, [], {}, { backend });
  expect(milestones().join(', ')).toBe(expected);
});
