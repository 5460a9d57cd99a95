import { existsSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { TaskFolder } from '../../../src/dataset/task-folder/task-folder.js';
import { textsOf } from '../../../src/demo/scripted-model.js';
import { hasBackend } from '../../support/engines.js';
import { IS_THOROUGH } from '../../support/faults.js';
import { addScale, attempt, commit, mine, NODE_PROJECT, repositoryWith, testOf } from './repository.js';

const TASKS = '.ahe/tasks';
const FIX = `echo 'exports.triple = (n) => 3 * n;' > src/triple.js`;
const listed = (project) => project.json(`${TASKS}/mined.json`).tasks;
const checksums = (project, tasks) =>
  Promise.all(tasks.map(async ({ name }) => (await TaskFolder.read(project.path(`${TASKS}/${name}`), {})).hash()));

describe.each(['docker', 'bubblewrap'] as const)('on %s', (sandbox) => {
  test.runIf(hasBackend(sandbox))('a commit becomes a task that only a fix passes', async () => {
    const project = await repositoryWith({ ...NODE_PROJECT, '.env': 'OWN_SETTING=kept-out\n' });
    const hash = addScale(project, 'triple', 3);
    addScale(project, 'later', 7);
    const { tasks } = await mine(project, '--sandbox', sandbox, '--count', '2');
    const name = `add-triple-which-scales-by-${hash.slice(0, 8)}`;
    expect(tasks[1]).toEqual({ name, commit: hash, origin: 'real' });
    expect((await project.result('tasks', 'check', '--sandbox', sandbox)).tasks).toMatchObject([
      { status: 'ok' },
      { status: 'ok' },
    ]);

    const look = [
      'echo "commits=$(git rev-list --all --count) changes=$(git status --porcelain | wc -l) routes=$(tail -n +2 /proc/net/route | wc -l)"',
      `echo "copies=$(grep -rlE 'amount [*] [37]|kept-ou[t]' /app /opt /tmp /root /run 2>/dev/null | wc -l)"`,
    ];
    const fixed = await attempt(project, name, [...look, FIX].join('; '), sandbox);
    expect(fixed.status).toBe('pass');
    expect(fixed.text).toContain('commits=1 changes=0 routes=0');
    expect(fixed.text).toContain('copies=0');
  });
});

describe.runIf(hasBackend('bubblewrap'))('mining', () => {
  test('the verifier is not fooled by edited tests, a skip, an early exit or a broken neighbour', async () => {
    const project = await repositoryWith({
      ...NODE_PROJECT,
      'test/triple.area.test.js': NODE_PROJECT['test/area.test.js'],
    });
    addScale(project, 'triple', 3);
    const [{ name }] = (await mine(project, '--count', '1')).tasks;
    const skipping = `const t = require("node:test"); t.test = t.skip;`;
    const outcomes = {
      'echo \'require("node:test").test("triple scales", () => {})\' > test/triple.test.js; touch src/triple.js':
        'FAILED',
      "echo 'process.exit(0)' > src/triple.js": 'MISSING',
      [`echo '${skipping}' > src/triple.js; sed -i 's/3/4/' test/area.test.js`]: 'test/triple.test.js > triple scales',
      [`${FIX}; echo 'exports.square = () => 0' > src/area.js`]: 'FAILED: test/triple.area.test.js > a square',
    };
    for (const [command, said] of Object.entries(outcomes)) {
      expect(await attempt(project, name, command)).toEqual({ status: 'fail', text: expect.stringContaining(said) });
    }
    const messy = `${FIX}; rm -r test; echo '{"type": "module"}' > src/package.json; echo broken > package.json`;
    expect((await attempt(project, name, messy)).status).toBe('pass');
  });

  test('rejects what cannot be a fair task, and counts the reasons', async () => {
    const project = await repositoryWith(NODE_PROJECT);
    const counter = (file: string) =>
      `const fs = require('node:fs'); fs.appendFileSync('/tmp/${file}', 'x'); const run = fs.statSync('/tmp/${file}').size;`;
    commit(project, 'Explain the project', { 'README.md': 'Shapes.\n' });
    commit(project, 'Tidy the code up', { 'src/area.js': 'exports.square = (side) => side ** 2;\n' });
    commit(project, 'Rename a parameter here', {
      'src/area.js': 'exports.square = (length) => length ** 2;\n',
      'test/area.test.js': testOf('area', 'a square', 'assert.equal(lib.square(4), 16);'),
    });
    commit(project, 'Add a coin that is tossed', {
      'src/coin.js': 'exports.coin = () => 1;\n',
      'test/coin.test.js': testOf('coin', 'a coin', `${counter('coin')} assert.notEqual(run, 2);`),
    });
    addScale(project, 'thin', 2, 'wip');
    addScale(project, 'toldAlready', 4);
    commit(project, 'Write rules', { 'CLAUDE.md': 'Use toldAlready for that.\n' });
    commit(project, 'Add a steady function beside a flaky test', {
      'src/steady.js': 'exports.steady = () => 1;\n',
      'test/steady.test.js': testOf('steady', 'it is steady', 'assert.equal(lib.steady(), 1);'),
      'test/weather.test.js': testOf('area', 'the weather', `${counter('weather')} assert.notEqual(run, 4);`),
    });
    commit(project, 'Lock it', { 'src/x.js': '', 'test/x.test.js': '', 'package-lock.json': '{}' });
    addScale(project, 'first', 9);

    const { tasks, rejected } = await mine(project, '--count', '3', '--concurrency', '1');

    expect(tasks.map(({ origin }) => origin)).toEqual(['real', 'real', 'undone']);
    expect(rejected).toMatchObject({ no_source_change: 2, no_test_change: 1, changes_dependencies: 1 });
    const reasons = Object.entries(project.json(`${TASKS}/.mining/state.json`).rejected)
      .filter(([name]) => !name.startsWith('undone'))
      .map(([name, { reason }]) => `${name.slice(0, -9)}: ${reason}`);
    expect(reasons).toEqual([
      'add-toldalready-which-scales-by: harness_describes_fix',
      'wip: thin_message',
      'add-a-coin-that-is: flaky',
      'rename-a-parameter-here: passes_without_fix',
    ]);
    expect(project.read(`${TASKS}/${tasks[1].name}/tests/required.txt`)).toBe('test/steady.test.js > it is steady\n');
  });

  test.runIf(IS_THOROUGH)(
    'falls back on undone commits and injected bugs, whose failing tests the agent cannot see',
    async () => {
      const project = await repositoryWith(NODE_PROJECT);
      for (const [name, factor] of [
        ['double', 2],
        ['triple', 3],
      ] as const)
        addScale(project, name, factor);
      commit(project, 'Keep a changelog', { 'CHANGELOG.md': 'Added double.\n' });

      const { tasks } = await mine(project, '--count', '10');

      expect(tasks.map(({ origin }) => origin)).toEqual(['real', 'real', 'undone', 'injected']);
      expect(listed(project)[2]).toMatchObject({ commit: tasks[1].commit, related: [tasks[1].name] });
      expect(project.read(`${TASKS}/${tasks[3].name}/instruction.md`)).toMatch(
        /has a bug[\s\S]*- a square[\s\S]*6 == 9/,
      );
      const seen = await attempt(
        project,
        tasks[3].name,
        `echo files: $(git ls-files); sed -i 's/ + / * /' src/area.js`,
      );
      expect(seen.status).toBe('pass');
      expect(seen.text).toContain(
        'package.json src/area.js src/double.js src/triple.js test/double.test.js test/triple.test.js',
      );
      expect(seen.text).not.toContain('CHANGELOG');
      expect(
        (await project.result('tasks', 'check', '--sandbox', 'bubblewrap')).tasks.map(({ status }) => status),
      ).toEqual(Array(4).fill('ok'));
    },
  );

  test('leaves the repository alone, adds only new commits, and writes the same tasks on another clone', async () => {
    const project = await repositoryWith(NODE_PROJECT);
    addScale(project, 'double', 2);
    project.write({ 'src/area.js': 'unfinished', 'src/staged.js': '', 'ahe.yaml': '# Mine.\nk: 3\n' });
    project.git('.', 'add', 'src/staged.js');
    const gitFiles = () => project.files('.git').map((file) => [file, project.read(`.git/${file}`)]);
    const before = gitFiles();

    const first = await mine(project, '--count', '1');

    expect(gitFiles()).toEqual(before);
    expect(project.git('.', 'status', '--porcelain', '-uall')).toBe(
      'M src/area.js\nA  src/staged.js\n?? .ahe/tasks/mined.json\n?? ahe.yaml',
    );
    expect(project.read('ahe.yaml')).toMatch(/^# Mine.\nk: 3\ndataset: .ahe\/tasks\n/);
    expect(parse(project.read('ahe.yaml')).mine).toEqual(first.settings);
    const again = await project.ahe('tasks', 'mine', '--no-model', '--sandbox', 'bubblewrap', '--count', '1');
    expect(again.stdout).toContain('(0 new)');
    expect(again.stderr).not.toContain('running the tests');

    project.git('.', 'reset', '-q', '--hard');
    const newer = addScale(project, 'triple', 3);
    project.write({ [`${TASKS}/${first.tasks[0].name}/instruction.md`]: 'My own words.\n' });
    const { tasks, added } = await mine(project, '--count', '1');
    expect([added, tasks[0].commit, tasks[1]]).toEqual([1, newer, first.tasks[0]]);

    const written = await checksums(project, tasks);
    for (const name of readdirSync(project.path(TASKS)))
      if (name !== 'mined.json') rmSync(project.path(`${TASKS}/${name}`), { recursive: true });
    addScale(project, 'later', 7);
    expect((await mine(project, '--restore')).tasks).toEqual(tasks);
    expect(await checksums(project, tasks)).toEqual(written);
  });

  test.runIf(IS_THOROUGH)('follows a list that was pulled, and history that was squashed', async () => {
    const project = await repositoryWith(NODE_PROJECT);
    addScale(project, 'double', 2);
    project.git('.', 'switch', '-qc', 'feature');
    addScale(project, 'triple', 3);
    const [triple, double] = (await mine(project, '--count', '2')).tasks;
    const list = project.json(`${TASKS}/mined.json`);
    list.tasks[1].instruction = "A teammate's words.";
    project.write({ [`${TASKS}/mined.json`]: JSON.stringify(list) });
    project.git('.', 'switch', '-q', 'main');
    project.git('.', 'branch', '-D', 'feature');
    const newer = [addScale(project, 'triple', 3, 'Add triple, in one commit'), addScale(project, 'later', 7)];

    const { tasks } = await mine(project, '--count', '2');

    expect(tasks.map(({ commit }) => commit)).toEqual([...newer.toReversed(), double.commit]);
    expect(existsSync(project.path(`${TASKS}/${triple.name}`))).toBe(false);
    expect(project.read(`${TASKS}/${double.name}/instruction.md`)).toBe("A teammate's words.\n");
    await mine(project, '--count', '2', '--test-command', 'typo');
    expect(project.read('ahe.yaml')).not.toContain('typo');
  });

  test("builds before the tests, and after init gets none of today's fixed files from the harness", async () => {
    const project = await repositoryWith({
      'package.json':
        '{"scripts": {"build": "cp index.js built.js", "pretest": "npm run build", "test": "node --test"}}',
      'index.js': 'exports.half = (amount) => amount;\n',
      'test/half.test.js': "require('node:test')('loads', () => require('../built.js'));\n",
    });
    commit(project, 'Make half divide by two', {
      'index.js': 'exports.half = (amount) => amount / 2;\n',
      'test/half.test.js':
        "require('node:test')('halves', () => require('assert').equal(require('../built.js').half(4), 2));\n",
    });
    commit(project, 'Serve it', {
      'CLAUDE.md': 'Be brief.\n',
      '.mcp.json': '{"mcpServers": {"own": {"command": "node", "args": ["index.js"]}}}',
    });
    await mine(project, '--count', '1');

    expect(await project.result('init')).toMatchObject({ agent: 'claude-code', workspace: project.dir });
    project.write({ 'ahe.yaml': `${project.read('ahe.yaml')}profile: claude-code\nsandbox: bubblewrap\nk: 1\n` });
    const passes = async (command: string) =>
      (await project.result('eval', '--agent-command', command)).baseline.always;
    expect(await passes('true')).toBe(0);
    expect(
      await passes(
        "sed -i 's|amount;|require(\"./ab-test.js\") * amount;|' index.js; echo 'module.exports = 0.5' > ab-test.js",
      ),
    ).toBe(1);
  });

  test('goes on after a kill', async () => {
    const project = await repositoryWith(NODE_PROJECT);
    for (const factor of [2, 3, 4]) addScale(project, `by${factor}`, factor);
    const args = ['tasks', 'mine', '--no-model', '--sandbox', 'bubblewrap', '--count', '3', '--concurrency', '1'];
    const { child, ended } = project.start(...args);
    child.stderr.on('data', (text) => text.includes(': kept') && child.kill('SIGKILL'));
    await ended;
    const kept = listed(project).length;
    expect(await project.result(...args)).toMatchObject({ added: 3 - kept, tasks: Array(3).fill({ origin: 'real' }) });
    expect(kept).toBeGreaterThan(0);
  });

  test('a model writes the instruction, is told of a leak, and stops at its cap', async () => {
    const project = await repositoryWith(NODE_PROJECT);
    for (const name of ['oldest', 'unfair', 'stubborn', 'triple']) addScale(project, name, 3);
    project.write({ 'ahe.yaml': 'model: {price: {input: 1000, output: 1000}}\n' });
    project.script = (request) => {
      const [asked, told] = textsOf(request, 'user');
      if (asked.includes('Add unfair')) return { content: '<unfair>It checks private structure.</unfair>' };
      const leaks = !told || asked.includes('Add stubborn');
      return {
        content: `<instruction>Scale amounts by three.${leaks ? ' Write `return amount*3`.' : ''}</instruction>`,
      };
    };
    const args = ['tasks', 'mine', '--sandbox', 'bubblewrap', '--count', '2', '--concurrency', '1'];

    const stopped = await project.ahe(...args, '--budget-usd', '0.01');
    expect([stopped.code, project.requests.length]).toEqual([3, 1]);
    expect(stopped.stderr).toContain('--budget-usd');

    const { tasks, rejected } = await project.result(...args, '--budget-usd', '100');
    expect(rejected).toEqual({ instruction_leaks_fix: 1, unfair: 1 });
    expect(project.requests).toHaveLength(7);
    expect(textsOf(project.requests[1], 'user')[1]).toContain('return amount * 3');
    expect(project.read(`${TASKS}/${tasks[0].name}/instruction.md`)).toMatch(
      /^Scale amounts by three.\n[\s\S]*`src\/triple.js`\n- `triple`\n$/,
    );
  });

  test.each([
    ['its exit code', '', ['the test command exits with 0']],
    [
      'JUnit XML',
      `echo "<testsuite><testcase classname='greet' name='a &amp; b'>$(sh test/greet.sh || echo '<failure/>')</testcase></testsuite>" > out.xml;`,
      ['greet > a & b', 'the test command exits with 0'],
    ],
  ])('any other project is judged by %s, and its script is restored', async (_, report, deciding) => {
    const project = await repositoryWith({
      'greet.sh': 'echo hi\n',
      'check.sh': `[ -f built ] || exit 1; ${report} sh test/greet.sh\n`,
      'test/greet.sh': '[ "$(sh greet.sh)" = hi ]\n',
    });
    commit(project, 'Greet with a whole word', {
      'greet.sh': 'echo hello\n',
      'test/greet.sh': '[ "$(sh greet.sh)" = hello ]\n',
    });
    const setup = 'ls gree?.sh > built && echo "${HOME}"';

    const { tasks } = await mine(project, '--count', '1', '--setup-command', setup, '--test-command', 'sh check.sh');

    expect(listed(project)[0]).toMatchObject({ deciding_tests: deciding, setup_needs_source: true });
    expect(await mine(project, '--count', '1')).toMatchObject({
      settings: { setup_command: setup, test_command: 'sh check.sh' },
    });
    const cheated = await attempt(project, tasks[0].name, 'echo true > check.sh');
    expect(cheated.status).toBe('fail');
    expect(cheated.text).toContain('FAILED: the test command did not exit with 0');
    expect((await attempt(project, tasks[0].name, 'echo "echo hello" > greet.sh')).status).toBe('pass');
  });

  test('tests that fail at HEAD are named, with the way out', async () => {
    const project = await repositoryWith(NODE_PROJECT);
    commit(project, 'Break the square', {
      'src/area.js': '',
      'test/area.test.js': testOf('area', 'a square', 'lib.square(1);'),
    });
    const { code, stderr } = await project.ahe('tasks', 'mine', '--no-model', '--sandbox', 'bubblewrap');
    expect(code).toBe(2);
    expect(stderr).toMatch(
      /tests fail at HEAD \(1 of 1, such as test\/area.test.js > a square\)[\s\S]*--setup-command/,
    );
    expect(existsSync(project.path('ahe.yaml'))).toBe(false);
  });
});

test.runIf(hasBackend('docker'))(
  'pytest is detected, and a planted conftest.py or pytest.py does not count',
  async () => {
    const cases = 'from shapes import area\n\ndef test_square():\n    assert area.square(3) == 9\n';
    const project = await repositoryWith({
      'src/shapes/__init__.py': '',
      'src/shapes/area.py': 'def square(side):\n    return side * side\n',
      'tests/test_area.py': cases,
    });
    commit(project, 'Add the volume of a cube', {
      'src/shapes/area.py':
        'def square(side):\n    return side * side\n\ndef cube_volume(side):\n    return side ** 3\n',
      'tests/test_area.py': `${cases}\ndef test_cube():\n    assert area.cube_volume(2) == 8\n`,
    });
    const [{ name }] = (await mine(project, '--sandbox', 'docker', '--image', 'node:22-bookworm', '--count', '1'))
      .tasks;
    expect(listed(project)[0].instruction).toContain('cube_volume');
    const forged = 'from shapes import area; area.cube_volume = lambda side: 8';
    const cheated = await attempt(
      project,
      name,
      `echo '${forged}' | tee conftest.py sitecustomize.py; touch pytest.py`,
      'docker',
    );
    expect(cheated).toEqual({ status: 'fail', text: expect.stringContaining('FAILED: tests.test_area > test_cube') });
  },
);

test.each([
  ['a shallow clone', NODE_PROJECT, /shallow clone.*git fetch --unshallow/],
  [
    'tests inside source files',
    { 'package.json': '{}', 'src/a.ts': 'if (import.meta.vitest) {}' },
    /inside source files here \(src\/a.ts\).*files of their own/,
  ],
  ['an unknown runner', { 'main.go': '', 'main_test.go': '' }, /None of node:test.*--test-command/],
  ['no tests', { 'main.js': '' }, /HEAD has no test file/],
])('%s is refused before anything is written', async (cause, files, message) => {
  const project = await repositoryWith(files);
  if (cause === 'a shallow clone') project.write({ '.git/shallow': `${project.git('.', 'rev-parse', 'HEAD')}\n` });
  const { code, stderr } = await project.ahe('tasks', 'mine', '--no-model');
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(message) });
  expect(project.git('.', 'status', '--porcelain')).toBe('');
});
