import { expect, test } from 'vitest';
import { loadHarness } from '../../src/agent/agent.js';
import { call, say, shell, useTrials } from '../agent/fixtures.js';
import { output } from '../sandbox/fixtures.js';
import { said, withStock } from './fixtures.js';

const { trial, startSandbox } = useTrials();
const harness = await loadHarness(withStock('ralph-loop'));
const EDIT = shell('echo 1 >a');
const CHECK = shell('cmp a a');
/** Stand-ins that pass, and write a file as real test runners do. */
const withRunners = (command: string) =>
  shell(`pytest() { echo >>report; }; npm() { :; }; python3() { :; }; timeout() { :; }; make() { :; }\n${command}`);
const blocks = async (script, workspace = harness, options = {}) => said(await trial(workspace, script, options));

test('blocks until a check passes, and no more than max_blocks times', async () => {
  const mended = await trial(harness, [EDIT, say('Done?'), shell('cmp a gone'), say('Done?'), CHECK]);
  expect(said(mended)).toEqual(Array(2).fill(expect.stringContaining('nothing has verified your last edit')));
  expect(mended.requests).toHaveLength(6);
  expect(await blocks([EDIT])).toHaveLength(3);
  expect(await blocks([EDIT], withStock('ralph-loop', { max_blocks: 1 }))).toHaveLength(1);
});

test.each([
  'pytest -q',
  'cd . && CI=1 timeout 60 python3 -m pytest "a b" 2>&1',
  '(npm run test:unit)',
  'make -j2 check && echo ok',
  'python3 tests/test_a.py',
  'echo 1 | diff - a',
  'set -o pipefail; pytest | tee out',
  'set -e\npytest\necho ok',
  'echo 2 >a; pytest # && true',
])('%j verifies', async (command) => {
  expect(await blocks([EDIT, withRunners(command)])).toEqual([]);
});

test.each([
  'echo pytest',
  'echo "a; pytest"',
  'echo $(pytest)',
  'pytest || true',
  'true || pytest',
  'pytest | tail',
  'pytest; echo $?',
  'pytest &',
  'pytest --version',
  'pytest && echo 2 >a',
  'cat <<EOF\npytest\nEOF',
  'npm install',
])('%j does not verify', async (command) => {
  expect(await blocks([EDIT, withRunners(command)])).toHaveLength(3);
});

test.each([
  ['sed -i', [shell('sed -i.bak s/1/2/ a')]],
  ['a script', [shell(`awk 'BEGIN { printf "2\\n" >"a" }'`)]],
  ['a deletion', [shell('unlink a')]],
  ['a stock tool', [call('write', { path: 'b', content: '' })]],
  ['a write outside the working directory', [shell('false && echo 1 >/etc/example.conf')]],
])('%s after the check is an edit', async (_name, edits) => {
  expect(await blocks([EDIT, CHECK, ...edits])).toHaveLength(3);
});

test('reading, logs and caches are no edits', async () => {
  const harmless = shell('cat a >/dev/null; echo >server.log; mkdir __pycache__; echo >__pycache__/a');
  expect(await blocks([EDIT, CHECK, harmless, call('read', { path: 'a' })])).toEqual([]);
});

test('a check that was only started does not count', async () => {
  const started = [shell('cmp a a', { background: true }), call('background', { action: 'start', command: 'cmp a a' })];
  expect(await blocks([EDIT, ...started])).toHaveLength(3);
});

test('goes by the commands in a tree too large to scan', async () => {
  const sandbox = await startSandbox();
  await output(sandbox, 'seq 20001 | xargs touch');
  expect(await blocks([EDIT, CHECK, shell('cat a')], harness, { sandbox })).toEqual([]);
  expect(await blocks([EDIT, CHECK, shell('echo 2 | tee a')], harness, { sandbox })).toHaveLength(3);
});

test('each param changes what passes', async () => {
  const using = (params, script) => blocks(script, withStock('ralph-loop', { max_blocks: 1, ...params }));
  expect(await using({}, [shell('ls')])).toEqual([]);
  expect(await using({ skip_for_non_code_tasks: false }, [shell('ls')])).toHaveLength(1);
  expect(await using({ require_exit_code_zero: false }, [EDIT, shell('cmp a gone')])).toEqual([]);
  expect(await using({ extra_patterns: ['grep -q'] }, [EDIT, shell('grep -q 1 a')])).toEqual([]);
  expect(await using({ lookback_iterations: 2 }, [EDIT, CHECK, shell('ls')])).toEqual([]);
  expect(await using({ lookback_iterations: 2 }, [EDIT, CHECK, shell('ls'), shell('ls')])).toEqual([
    expect.stringContaining('many steps ago'),
  ]);
});

test('lets the agent finish when it has no steps to verify with', async () => {
  expect((await trial(harness, [EDIT], { limits: { steps: 3 } })).requests).toHaveLength(2);
});
