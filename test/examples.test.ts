import { expect, test } from 'vitest';
import { loadHarness } from '../src/agent/agent.js';
import { parseTaskToml, taskTomlFormat } from '../src/dataset/task/toml.js';
import { readSnapshot } from '../src/harness/snapshot.js';
import { assetPath, readAsset } from '../src/support/assets.js';
import { call, say, useTrials } from './agent/fixtures.js';
import { Project } from './cli/project.js';
import { output } from './sandbox/fixtures.js';

const EXAMPLE = assetPath('examples/bug-fixer');
const harness = await loadHarness(await readSnapshot(EXAMPLE));
const { trial, startSandbox } = useTrials();
const shell = (command: string) => call('shell', { command });

/** `total` is right at the tag v1, and the second of three later commits breaks it. */
async function repository() {
  const sandbox = await startSandbox();
  await output(
    sandbox,
    `set -e; git init -q; commit() { git add .; git -c user.name=t -c user.email=t@localhost commit -qm "$1"; }
    printf 'def total(prices):\\n    return sum(prices)\\n' > cart.py
    printf 'from cart import total\\nassert total([1, 2]) == 3\\n' > test_cart.py
    commit Start; git tag v1
    echo a > notes; commit 'Add notes'
    printf 'def total(prices):\\n    return sum(prices[1:])\\n' > cart.py; commit 'Skip the header'
    echo b > notes; commit 'Edit notes'`,
  );
  return sandbox;
}

test('it audits 10/10 and passes the strict gate, with its manifest shown as unverified', async () => {
  const project = await Project.create([]);
  const { score, findings } = await project.result('validate', EXAMPLE, '--strict', '--min-score', '10');
  expect(score).toBe(10);
  // An edit to the example that is not yet committed has a warning of its own.
  const rules = findings.map(({ rule }) => rule).filter((rule) => rule !== 'edit-without-manifest');
  expect(rules).toEqual(['unverified-manifest']);
  expect((await project.ahe('audit', EXAMPLE)).stdout).toMatch(/\b10(\.0)?\/10\b/);
});

test('each component has its effect in a scripted fix of a regression', async () => {
  const sandbox = await repository();
  const check = 'python3 -B test_cart.py';
  const { requests, results, heard, ending } = await trial(
    harness,
    [
      call('read_memory', { topic: 'flaky-tests' }),
      call('load_skill', { name: 'find-regression' }),
      ({ messages }) =>
        shell(/`(bash .*?)`/.exec(messages.at(-1).content)[1].replace('GOOD_REF', 'v1').replace('COMMAND', check)),
      call('outline', { path: 'cart.py' }),
      call('read', { path: 'cart.py' }),
      call('edit', { path: 'cart.py', old_string: 'prices[1:]', new_string: 'prices' }),
      call('delegate', { agent: 'reviewer', task: 'The first price was left out.' }),
      ...[shell('git diff HEAD'), shell('touch review.txt'), say('No faults.')],
      shell('git push'),
      say('Fixed.'),
      shell(check),
    ],
    { sandbox },
  );

  expect(requests[0].system).toMatch(/^You fix bugs in the project at \/.*A pipe hides the exit code/s);
  expect(requests[0].tools.find(({ name }) => name === 'outline').description).toContain('Exact for Python');
  expect(JSON.stringify(requests[0])).toContain('test_cart.py');
  expect(results).toEqual([
    expect.stringContaining('# Flaky tests'),
    expect.stringContaining('bisect.sh'),
    expect.stringMatching(/^First bad commit: \w+ Skip the header/),
    '1: def total(prices):',
    expect.stringContaining('sum(prices[1:])'),
    expect.stringContaining('cart.py'),
    'No faults.',
    expect.stringContaining('Bash(git push:*)'),
    '[exit code 0]',
  ]);
  const reviewed = requests[9].messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  expect(reviewed).toEqual([expect.stringContaining('+    return sum(prices)'), expect.stringContaining('plan')]);
  expect(heard[heard.indexOf('Fixed.') + 1]).toMatch(/verif|check/i);
  expect([ending.kind, requests.length]).toEqual(['finished', 14]);
  expect(await output(sandbox, 'git status --short')).toBe(' M cart.py\n');
});

test('a dropped assertion is asked about once, and a conflict marker until it is gone', async () => {
  const { heard } = await trial(
    harness,
    [
      shell(`echo pass > test_cart.py; echo '<<<<<<< HEAD' >> notes; python3 -B test_cart.py`),
      say('Fixed.'),
      shell('echo b > notes; python3 -B test_cart.py'),
    ],
    { sandbox: await repository() },
  );
  expect(heard.filter((text) => text.includes('weaken the tests:\n-assert total([1, 2]) == 3'))).toHaveLength(1);
  expect(heard.filter((text) => text.includes('notes:2: leftover conflict marker'))).toHaveLength(1);
});

test('outside a repository it lets the agent finish, and outlines what is not Python', async () => {
  const sandbox = await startSandbox();
  await output(sandbox, `printf 'let a;\\nexport async function pay() {}\\n' > pay.ts`);
  const outlines = ['pay.ts', 'gone.py'].map((path) => call('outline', { path }));
  const { results, requests } = await trial(harness, outlines, { sandbox });
  expect(results).toEqual(['2: export async function pay() {}', expect.stringContaining('Cannot read gone.py')]);
  expect(requests).toHaveLength(3);
});

test('the example task.toml has only keys that ahe reads, each of the right type', () => {
  // A task's unknown keys are ignored, so a misspelt one in the example would otherwise pass.
  const unknownKeys = (value, schema) => {
    if (Array.isArray(value)) return value.flatMap((item) => unknownKeys(item, schema.items));
    if (typeof value !== 'object' || !schema.properties) return [];
    return Object.entries(value).flatMap(([key, inner]) =>
      key in schema.properties ? unknownKeys(inner, schema.properties[key]) : [key],
    );
  };
  const toml = parseTaskToml(readAsset('examples/task.toml'), 'task.toml');

  expect(unknownKeys(toml, taskTomlFormat.definition)).toEqual([]);
  expect(unknownKeys({ steps: [{ agent: { timeout: 1 } }] }, taskTomlFormat.definition)).toEqual(['timeout']);
});
