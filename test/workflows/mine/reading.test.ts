import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { splitTasks } from '../../../src/dataset/split.js';
import { assetPath } from '../../../src/support/assets.js';
import { projectAt } from '../../../src/workflows/mine/candidates/candidates.js';
import { injectedCandidates } from '../../../src/workflows/mine/candidates/injected.js';
import { undo } from '../../../src/workflows/mine/candidates/undone.js';
import { readFix } from '../../../src/workflows/mine/fix/fix.js';
import { refuseCopyInCheckout, refuseFixInRules } from '../../../src/workflows/mine/fix/leaks.js';
import { areRelated } from '../../../src/workflows/mine/fix/related.js';
import { fromMessage } from '../../../src/workflows/mine/instruction/from-message.js';
import { protectedFileTest } from '../../../src/workflows/mine/protected-files.js';
import { filterTree, textFile, textInTree } from '../../../src/workflows/mine/repository/commit-files.js';
import { dependencyFiles, detectToolchain } from '../../../src/workflows/mine/toolchain/toolchain.js';
import { testsFor } from '../../../src/workflows/mine/validation/test-selection.js';

const treeOf = (files: Record<string, string | object>) =>
  new Map(
    Object.entries(files).map(([path, text]) => [
      path,
      textFile(typeof text === 'string' ? text : JSON.stringify(text)),
    ]),
  );

describe('detection', () => {
  test.each([
    [{ test: 'jest && npm run lint' }, /^node_modules\/.bin\/jest --ci --coverage=false/],
    [
      { test: 'npm run lint && npm run unit', unit: 'cross-env TZ=UTC jest -c jest.unit.js --watch' },
      /^TZ=UTC \S+jest -c jest.unit.js --ci/,
    ],
    [
      { test: 'node --experimental-vm-modules node_modules/jest/bin/jest.js' },
      /^node --experimental-vm-modules \S+jest --ci/,
    ],
    [{ test: 'vitest --config=v.ts --coverage' }, /vitest run --config=v.ts --coverage.enabled=false/],
    [{ test: 'c8 node --import tsx --test test/*.ts' }, /^node --import tsx --test --test-reporter/],
    [{ test: 'LABEL="a;b" jest' }, /^LABEL="a;b" node_modules\/\.bin\/jest /],
  ])('reads the runner from %j', (scripts, command) => {
    expect(detectToolchain(treeOf({ 'package.json': { scripts } })).test_command).toMatch(command);
  });

  test.each([
    [{ 'package-lock.json': '' }, 'npm ci'],
    [{ 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }, 'pnpm@8 && pnpm install --frozen-lockfile'],
    [{ 'yarn.lock': '' }, 'yarn install --frozen-lockfile'],
    [{ 'yarn.lock': '__metadata:' }, 'yarn install --immutable'],
    [{}, 'npm install --no-package-lock'],
  ])('installs from %j', (files, command) => {
    const manifest = '\uFEFF{\r\n"devDependencies": {"vitest": "3"}}';
    expect(detectToolchain(treeOf({ ...files, 'package.json': manifest }))).toMatchObject({
      runner: 'Vitest',
      setup_command: expect.stringContaining(command),
    });
  });

  test("pip gets the project's lists at the lock file's versions, without the project itself", () => {
    const tree = treeOf({
      'package.json': { devDependencies: { prettier: '3' } },
      'tests/test_a.py': '',
      'pyproject.toml':
        '[project]\nname = "My_App"\ndependencies = ["attrs>=22"]\n[dependency-groups]\ndev = ["my-app[all]", "hypothesis"]\ndocs = ["sphinx"]',
      'requirements-dev.txt': '-e .\n-r more/base.txt\n',
      'more/base.txt': 'six==1.16.0 \\\n  --hash=sha256:00  # why\n',
      'uv.lock':
        '[[package]]\nname = "attrs"\nversion = "23.1.0"\n[[package]]\nname = "my-app"\nversion = "1"\nsource = {editable = "."}',
    });
    const { runner, setup_command } = detectToolchain(tree);
    const files = dependencyFiles(tree, setup_command);
    expect([runner, textInTree(files, '.ahe-requirements.txt'), textInTree(files, '.ahe-constraints.txt')]).toEqual([
      'pytest',
      'attrs>=22\nhypothesis\nsix==1.16.0\npytest\n',
      'attrs==23.1.0\n',
    ]);
  });

  test('the tests to run are those changed, those of a changed fixture, and their like', () => {
    const tests = {
      'tests/test_identity.py': 'load("queries.sql")',
      'tests/test_parser.py': '',
      'tests/test_other.py': '',
      'tests/test_new.py': '',
    };
    const changed = ['lib/parser.py', 'tests/fixtures/queries.sql', 'tests/test_new.py'];
    expect(testsFor(changed, treeOf(tests), Object.keys(tests))).toEqual([
      'tests/test_identity.py',
      'tests/test_new.py',
      'tests/test_parser.py',
    ]);
  });
});

describe('an instruction from a commit message', () => {
  const before = treeOf({ 'src/cart.js': 'exports.total = (items) => sum(items);\n' });
  const after = treeOf({
    'src/cart.js': [
      'exports.total = (items) => sum(items);',
      'function applyCoupon(cart, code) {',
      '  const helperOnly = lookUp(code);',
      '  if (!helperOnly) throw new Error(`no such coupon: ${code}`);',
      '  return cart.total * (1 - helperOnly.rate);',
      '}',
    ].join('\n'),
    'test/cart.test.js': "const helperOnly = 1;\nassert.throws(() => applyCoupon(cart, 'x'), /no such coupon: x/);",
  });
  const write = (message: string) =>
    fromMessage.write({
      candidate: { commit: 'abc1234def' },
      message,
      fix: readFix(before, after),
      testPaths: ['test/cart.test.js'],
      validation: {
        deciding: ['test/cart.test.js > coupons > a bad code', 'test/other.test.js > bystander'],
        failureLog: '',
      },
      testText: textInTree(after, 'test/cart.test.js'),
    });

  test('has the new names and wording that the tests use, and no line, hash or number of the fix', async () => {
    const message = [
      'Support coupons in total() (#412)\n\nFixes #77. Follows 9f8e7d6c, see https://example.com/shop/pull/5',
      'It is now:\n    return cart.total*(1 - helperOnly.rate)\n\nSigned-off-by: A <a@example.com>',
    ];
    const instruction = await write(message.join('\n'));
    expect(instruction).toMatch(
      /Support coupons in total\(\)\n[\s\S]*- coupons > a bad code[\s\S]*- `applyCoupon`\n- `no such coupon:`$/,
    );
    expect(instruction).not.toMatch(/412|77|9f8e|pull|helperOnly|Signed|bystander|cart.test/);
  });

  test.each(['Fix #357: Support coupons', 'Closes #357 - Support coupons'])(
    'of %j starts at its words',
    async (subject) => {
      expect(await write(subject)).toContain('directory:\n\nSupport coupons\n');
    },
  );

  test('may give a signature', async () => {
    expect(await write('Add function applyCoupon(cart, code) for sales')).toContain('applyCoupon(cart, code)');
  });

  test('is refused if a file that the rules import quotes the fix, but not if it only names the feature', () => {
    const check = (file: string, text: string) => () =>
      refuseFixInRules(treeOf({ 'CLAUDE.md': `See @${file}`, [file]: text }), readFix(before, after));
    const line = 'return cart.total * (1 - helperOnly.rate)';
    expect(check('guide.md', line)).toThrow('describe the fix');
    expect(check('guide.md', 'Call applyCoupon.')).not.toThrow();
    // A task keeps its own README.
    expect(check('README.md', line)).not.toThrow();
  });

  test('is refused if committed build output has the fix', () => {
    const checkout = new Map(before).set('dist/all.js', after.get('src/cart.js'));
    expect(() => refuseCopyInCheckout(checkout, readFix(before, after))).toThrow('holds the fix');
  });
});

test("the verifier restores what the command and the runner's settings name, but no source", () => {
  const tree = treeOf({
    Makefile: 'test: main.c\n\t@./scripts/run.sh\n',
    'scripts/run.sh': 'sh greet.sh',
    'jest.config.js':
      "module.exports = { setupFiles: ['<rootDir>/tools/env.js'], collectCoverageFrom: ['./src/index.js'] }",
    ...Object.fromEntries(
      ['main.c', 'greet.sh', 'tools/env.js', 'src/index.js', 'src/spec/limits.js'].map((path) => [path, '']),
    ),
  });
  expect([...tree.keys()].filter(protectedFileTest('make test', tree))).toEqual([
    'Makefile',
    'scripts/run.sh',
    'jest.config.js',
    'tools/env.js',
  ]);
});

test("a checkout has no registry login, and none of ahe's own files", async () => {
  const committed = treeOf({
    '.npmrc': 'save-exact=true\nregistry=https://name:secret@example.com/\n//example.com/:_authToken=secret\n',
    '.yarnrc.yml': 'nodeLinker: node-modules\nnpmAuthToken: secret\n',
    'manifests/pod.json': '',
    ...Object.fromEntries(
      ['.env', 'tasks/mined.json', 'manifests/20260101-000000-iteration_001.json'].map((path) => [path, '']),
    ),
  });
  const tree = await projectAt({ treeOf: async (_, isKept) => filterTree(committed, isKept) }, '');
  expect([...tree].map(([path, { data }]) => `${path}: ${data}`)).toEqual([
    '.npmrc: save-exact=true\n',
    '.yarnrc.yml: nodeLinker: node-modules\n',
    'manifests/pod.json: ',
  ]);
});

test('a commit is undone around later edits, unless they touch its lines', () => {
  const [parent, fixed] = ['a\nb\nc\nd\n', 'A\nb\nc\nd\n'].map((text) => treeOf({ 'lib.js': text }));
  expect(textInTree(undo(treeOf({ 'lib.js': 'A\nb\nc\nD\n' }), parent, fixed), 'lib.js')).toBe('a\nb\nc\nD\n');
  expect(() => undo(treeOf({ 'lib.js': 'AA\nb\nc\nd\n' }), parent, fixed)).toThrow('cannot be undone');
});

test("bugs go into code, and not into comments, strings, tests or a real task's lines", () => {
  const tree = treeOf({
    'lib.js': '// é a + b\r\nsay("a + b");\r\nif (x === 1) go();\r\nreturn mined - line;\r\n',
    'lib.test.js': 'a + b',
  });
  const bugs = injectedCandidates(tree, { hash: '', position: 1 }, { files: new Set(), lines: ['mined - line'] });
  expect(bugs.map(({ bug }) => bug)).toEqual([{ path: 'lib.js', offset: 33, from: ' === ', to: ' !== ' }]);
});

test('JUnit XML is read as runners write it', () => {
  const xml = `<?xml version="1.0"?><testsuites><testsuite name="s">
    <testcase classname="a.b" name="x &lt; y"/><testcase name='alone' classname=''></testcase>
    <testcase\n name="fails"><failure message="no">&lt;x</failure></testcase><testcase name="errs"><error/></testcase>
    <testcase name="skips"><skipped/></testcase>
    <testcase name="prints"><system-out><![CDATA[<failure> <testcase name="forged"/>]]></system-out></testcase></testsuite></testsuites>`;
  const lines = execFileSync('awk', ['-f', assetPath('templates/mine/tests/junit.awk')], {
    input: xml,
    encoding: 'utf8',
  });
  expect(lines).toBe('pass\ta.b > x < y\npass\talone\nfail\tfails\nfail\terrs\nskip\tskips\npass\tprints\n');
});

describe('the held-out split', () => {
  const line = 'const limit = Math.min(wanted, available)';
  const change = (commit: string, message: string, addedLines = [], removedLines = []) => ({
    commit,
    message,
    fix: { addedLines, removedLines },
  });

  test.each([
    [change('bbbbbbb', '[1.x] Limit the size (#9)'), true],
    [change('bbbbbbb', 'Mend what #4 began'), true],
    [change('bbbbbbb', 'This reverts commit aaaaaaa111'), true],
    [change('bbbbbbb', 'Allow more', [], [line]), true],
    [change('bbbbbbb', 'Something else (#5)', ['return somethingElseEntirely(1)']), false],
  ])('knows a related commit: %j', (other, expected) => {
    expect(areRelated(change('aaaaaaa111', 'Limit the size (#4)', [line]), other)).toBe(expected);
  });

  const task = (name: string, position: number, related = [], origin = 'real') => ({
    name,
    mined: { origin, position, related },
  });
  const old = [1, 2, 3, 4].map((position) => task(`old-${position}`, position));
  const heldOut = (tasks, options) => splitTasks(tasks, options).heldOut.map(({ name }) => name);

  test('takes the newest real commits, whatever the seed', () => {
    const tasks = [
      task('bug', 99, [], 'injected'),
      task('undone', 98, [], 'undone'),
      ...old,
      task('new', 9),
      task('newer', 10),
    ];
    for (const seed of [0, 1]) expect(heldOut(tasks, { share: 0.25, seed })).toEqual(['new', 'newer']);
  });

  test('moves related tasks together, or not at all', () => {
    const tasks = [...old, task('follow-up', 10), task('first', 5, ['follow-up']), task('x', 9), task('y', 8)];
    expect(heldOut(tasks, { share: 0.25 })).toEqual(['follow-up', 'first']);
    expect(heldOut(tasks, { share: 0.25, pinned: ['first'] })).toEqual(['x', 'y']);
  });
});
