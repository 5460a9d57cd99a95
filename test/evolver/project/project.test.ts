import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { builtInLayout, chooseLayout, layoutOf } from '../../../src/agent/layouts.js';
import { WorkspaceDraft } from '../../../src/evolver/draft.js';
import { editingTools, readingTools } from '../../../src/evolver/file-tools.js';
import { LeakCheck } from '../../../src/evolver/leaks/leaks.js';
import { fixLinesIn } from '../../../src/evolver/project/held-out.js';
import { RunView } from '../../../src/evolver/run-view.js';
import { loadProfile } from '../../../src/harness/profiles/profiles.js';
import { Run } from '../../../src/run/run.js';
import { openProject } from '../../../src/workflows/evolve/propose/project.js';
import { taskFiles, taskWith } from '../../dataset/fixtures.js';
import { hook, hooks, SEED, snapshotOf } from '../../harness/fixtures.js';
import { folderWith } from '../../sandbox/fixtures.js';
import { evolveWith, record, write } from '../fixtures.js';
import { History } from '../repository.js';

const NO_TASKS = { training: [], heldOut: [] };
const OLD_FIX = 'const paddedWidth = Math.max(width, label.length + 2);';
const NEW_FIX = "return slugifyTitle(title).replace(/-+$/, '');";

/** Opens the project as a run in `dir` would, and gives the Evolve Agent's tools on it. */
async function toolsIn(
  dir: string,
  split = NO_TASKS,
  { name = 'run', workspace = 'workspace', seed = SEED, spec } = {},
) {
  const run = new Run(path.join(dir, 'results', name), { workspace: `../../${workspace}`, inputs: { layout: spec } });
  run.state.seed = await run.harnesses.put(seed);
  const config = {
    ...{ root: dir, dataset: path.join(dir, 'evals'), runs: path.join(dir, 'results') },
    ...{ file: path.join(dir, 'other.yaml'), secrets: ['the-model-key'], harnessSecrets: [] },
  };
  const warnings = [];
  const project = await openProject({ run, config, emit: ({ message }) => warnings.push(message) }, split);
  const draft = new WorkspaceDraft(seed, spec ? layoutOf(spec) : builtInLayout);
  const view = new RunView(run.dir, draft, new Map(), project ? [project] : []);
  const tools = [...readingTools(view), ...editingTools(draft)];
  const use = async (tool: string, args: object) => (await tools.find((each) => each.name === tool).run(args)).content;
  return {
    ...{ project, warnings, use },
    read: (file: string) => use('read_file', { path: `project/${file}` }),
    search: (pattern: string) => use('search', { pattern, path: 'project' }),
  };
}

describe('with tasks that were written by hand', () => {
  const CLOSED = [
    ...['.env', 'api/.env.production', 'deploy/server.pem', 'id_ed25519', 'config/credentials.json', 'secrets/db'],
    ...['ahe.yaml', 'other.yaml', '.ahe/notes.md', 'lists/mined.json', 'evals/README.md', 'results/old/history.md'],
    ...['workspace/systemprompt.md', 'workspace/manifests/folded.ndjson', 'old/one/task.toml', 'old/one/answer.txt'],
  ];
  let history: History;
  let tools: Awaited<ReturnType<typeof toolsIn>>;
  beforeAll(async () => {
    history = new History();
    history.write({ 'untracked.txt': 'closed' });
    symlinkSync('.env', path.join(history.dir, 'link.txt'));
    history.git('add', 'link.txt');
    history.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},module`);
    history.commit({
      ...Object.fromEntries(CLOSED.map((file) => [file, 'closed\n'])),
      '.env': 'DB_PASSWORD=Tr0ub4dor-closed\n',
      Makefile: 'check:\n\tnode --test\n',
      'src/secrets.js':
        "connect('Tr0ub4dor-closed', 'the-model-key');\nconst url = 'postgres://app:hunter2x@db/app';\n",
      'docs/é "q".md': Buffer.from('\ufeffWide\r\ntext\r\n', 'utf16le'),
      'logo.png': Buffer.from('\0closed'),
      'big.txt': 'closed\n'.repeat(200_000),
    });
    history.write({ Makefile: 'uncommitted' });
    tools = await toolsIn(history.dir);
  });

  test('the committed files can be listed, read and searched', async () => {
    expect(await tools.use('list_directory', {})).toContain('project/');
    expect(await tools.use('list_directory', { path: 'project' })).toBe('Makefile\nbig.txt\ndocs/\nlogo.png\nsrc/');
    expect(await tools.read('Makefile')).toBe('check:\n\tnode --test\n');
    expect(await tools.read('docs/é "q".md')).toBe('Wide\ntext\n');
    expect(await tools.search('^\\s+NODE')).toBe('project/Makefile:2: node --test');
    expect(await tools.search('(')).toContain('Put a backslash');
  });

  test.each([...CLOSED, 'untracked.txt', 'link.txt', 'module', '.git/config'])('%s cannot be read', async (file) => {
    expect(await tools.read(file)).toMatch(/is not a file that you can read|Read workspace\/systemprompt.md/);
  });

  test('a search finds nothing that is withheld or masked', async () => {
    expect(await tools.search('closed|hunter2|model-key')).toBe('No matches.');
    expect(await tools.read('src/secrets.js')).toContain("connect('[redacted]', '[redacted]');");
  });

  test('a binary or large file is only named, and none can be edited', async () => {
    expect(await tools.read('logo.png')).toBe('project/logo.png is a binary file, and is not shown.');
    expect(await tools.read('big.txt')).toContain('is over 1 MB');
    for (const tool of ['write_file', 'delete_file'])
      expect(await tools.use(tool, { path: 'project/Makefile', content: '' })).toContain('project/ is read-only');
  });

  test("a copy of a held-out task's file is not shown", async () => {
    const heldOut = [await taskWith({ 'tests/expected': 'check:\n\tnode --test' })];
    const { read } = await toolsIn(history.dir, { training: [], heldOut });
    expect(await read('Makefile')).toBe('project/Makefile is not shown.');
  });

  test('a run keeps its revision when HEAD moves', async () => {
    history.commit({ Makefile: 'later' });
    expect(await (await toolsIn(history.dir)).read('Makefile')).toContain('node --test');
    expect(await (await toolsIn(history.dir, NO_TASKS, { name: 'next' })).read('Makefile')).toBe('later');
  });
});

test("an external agent's harness is not among the project's files, in any version", async () => {
  const history = new History();
  const stale = { 'CLAUDE.md': 'Old.', 'docs/style.md': 'Old.', '.claude/skills/gone/SKILL.md': 'Old.' };
  history.commit({ ...stale, '.claude/settings.local.json': '{}', 'api/CLAUDE.md': 'Old.', 'api/main.py': '' });
  const seed = snapshotOf({ 'CLAUDE.md': '@docs/style.md', 'docs/style.md': 'New.' });
  const spec = { profile: await loadProfile('claude-code') };
  const { project } = await toolsIn(history.dir, NO_TASKS, { workspace: '', seed, spec });
  expect(await project.files()).toEqual(['project/api/main.py']);
});

test('there is no project outside a repository, and no warning', async () => {
  expect(await toolsIn(folderWith(taskFiles('evals/one')))).toMatchObject({ project: undefined, warnings: [] });
});

describe('with mined tasks', () => {
  let history: History;
  let [old, merged, newest, injected] = [];
  beforeAll(async () => {
    history = new History();
    history.commit({
      'README.md': 'Check your work with `npm run check -- --strict --reporter dot` before you finish.\n',
      'src/sum.js': 'exports.sum = (a, b) => {\n  return a + b;\n};\nconst knownHelper = 1;\n',
      'patches/backport.diff': `+${NEW_FIX}\n`,
      'lib/old.js': "if (a)  return 'some earlier wording'\n",
      'vendor/copy.js': 'const wrapColumns = 80;\n',
      'STATUS.md': 'Open:\n- fix-slugs is about dashes\n',
    });
    const common = [
      "const fs = require('node:fs');",
      'const filePath = process.argv[2];',
      'const knownHelper = 2;',
      "const input = JSON.parse(fs.readFileSync(0, 'utf8'));",
      'process.exit(1);',
      'if (a) return "some earlier wording";',
    ];
    const script = 'npm run check -- --strict --reporter dot\n';
    old = await history.task(
      'pad-labels',
      history.commit({ 'src/pad.js': [OLD_FIX, ...common].join('\n'), 'ci.sh': script }),
    );
    history.git('checkout', '-qb', 'side');
    history.commit({ 'src/wrap.js': 'const wrapColumns = 80;\n' });
    history.git('checkout', '-q', 'main');
    history.git('rm', '-rq', 'patches', 'vendor');
    history.commit({ 'src/between.js': '' });
    history.git('merge', '-q', '--no-ff', '-m', 'Merge', 'side');
    merged = await history.task('wrap-lines', history.git('rev-parse', 'HEAD'));
    const head = history.commit({ 'src/slug.js': `function slugifyTitle(title) {}\n${NEW_FIX}\n` });
    newest = await history.task('fix-slugs', head);
    const bug = { path: 'src/sum.js', offset: 36, from: ' + ', to: ' - ' };
    injected = await history.task('injected-1', head, { origin: 'injected', base: head, bug });
  });
  const filesWith = async (name: string, training, heldOut) =>
    (await (await toolsIn(history.dir, { training, heldOut }, { name })).project.files())
      .filter((file) => file.startsWith('project/src/'))
      .map((file) => path.parse(file).name);

  test('the revision is the newest from before every held-out commit', async () => {
    expect(await filesWith('one', [old, merged], [newest])).toEqual(['between', 'pad', 'sum', 'wrap']);
    expect(await filesWith('merge', [old], [newest, merged])).toEqual(['between', 'pad', 'sum']);
  });

  test('with nothing held out it is from before every real task', async () => {
    expect(await filesWith('all', [old, merged, newest, injected], [])).toEqual(['sum']);
  });

  test('the file that a held-out bug was put into is left out', async () => {
    expect(await filesWith('bug', [old], [newest, injected])).toEqual(['between', 'pad', 'wrap']);
  });

  test("an earlier copy of a held-out fix, and a line with its task's name, are not shown", async () => {
    const { read, search } = await toolsIn(history.dir, { training: [], heldOut: [old, merged, newest] });
    expect(await read('patches/backport.diff')).toBe('project/patches/backport.diff is not shown.');
    expect(await read('STATUS.md')).toBe('Open:\n[left out]\n');
    expect(await search('slug|wrapColumns')).toBe('No matches.');
  });

  test.each([
    ['a shallow clone', ['--depth=2'], 'git fetch --unshallow'],
    ['a clone without those commits', ['--single-branch', '--branch=side'], 'lacks commits that the tasks were mined'],
  ])('%s shows nothing, and says why once', async (_, flags, reason) => {
    const clone = folderWith();
    history.git('clone', '-q', ...flags, `file://${history.dir}`, clone);
    const open = () => toolsIn(clone, { training: [old], heldOut: [merged, newest] });
    expect(await open()).toMatchObject({ project: undefined, warnings: [expect.stringContaining(reason)] });
    expect(await open()).toMatchObject({ project: undefined, warnings: [] });
  });

  describe('the leak guard', () => {
    const refusalOf = async (text: string) => {
      const check = await LeakCheck.of({ tasks: [old, injected], heldOut: [newest], seed: SEED, trials: [] });
      try {
        check.refuse(SEED, new Map([...SEED, ['memory/a.md', Buffer.from(`First.\n${text}`)]]));
      } catch ({ message }) {
        return message;
      }
    };

    test.each([
      [`      ${OLD_FIX}`, 'a line of the fix of pad-labels'],
      ['1. Write `const paddedWidth=Math.max(width,label.length+2)`.', 'a line of the fix of pad-labels'],
      ['> const paddedWidth = Math.max(\n>   width,\n>   label.length + 2,\n> );', 'a line of the fix of pad-labels'],
      ['- Keep paddedWidth in mind.', '"paddedWidth", a name that comes from the fix of pad-labels'],
      ['Use `return a + b` to add.', 'a line of the fix of injected-1'],
    ])('refuses %j', async (text, reason) => {
      expect(await refusalOf(text)).toMatch(new RegExp(`^memory/a.md:2 holds .*${reason}`));
    });

    test.each([JSON.stringify({ hint: NEW_FIX.replaceAll("'", '"') }), 'Call slugifyTitle.'])(
      'refuses %j, and says nothing of the held-out task',
      async (text) => {
        expect(await refusalOf(text)).toMatch(/^memory\/a.md:2 holds a .* the fix of a task\./);
        expect(await refusalOf(text)).not.toMatch(/slug|held/i);
      },
    );

    test.each([
      'Run `npm run check -- --strict --reporter dot`.',
      "const fs = require('node:fs');\nconst filePath = process.argv[2];\nprocess.exit(1);",
      "const input = JSON.parse(fs.readFileSync(0, 'utf8'));",
      'if (a) return "some earlier wording";',
      'Use knownHelper, pad labels to a width, and return a + bonus.',
    ])('allows %j', async (text) => {
      expect(await refusalOf(text)).toBeUndefined();
    });
  });
});

test('tasks that were mined from one package show that package', async () => {
  const history = new History();
  history.commit({ 'top.md': '', 'pkg/package.json': '{}' });
  const task = await history.task('add-a', history.commit({ 'pkg/src/a.js': 'a();' }), { folder: 'pkg' });
  const dir = path.join(history.dir, 'pkg');
  expect(await (await toolsIn(dir, { training: [], heldOut: [task] })).project.files()).toEqual([
    'project/package.json',
  ]);
  expect(await (await toolsIn(dir, NO_TASKS, { name: 'by-hand' })).project.files()).toContain('project/top.md');
});

test("today's copy of a project's file in the harness does not show a held-out fix", async () => {
  const history = new History();
  history.commit({ 'scripts/slug.js': '// Slugs.\n' });
  const script = `// Slugs.\n${NEW_FIX}\n`;
  const heldOut = [await history.task('new', history.commit({ 'scripts/slug.js': script }))];
  const layout = await chooseLayout({ agent: { name: 'claude-code' }, workspace: folderWith() });
  const settings = hooks({ Stop: [hook('node scripts/slug.js')] });
  const seed = snapshotOf({ '.claude/settings.json': settings, 'scripts/slug.js': script });
  const unseenLines = await fixLinesIn(seed, layout, heldOut);

  const turns = [write('workspace/scripts/slug.js', '// Slugs.\n[redacted]\n'), record({ component: 'middleware' })];
  const { requests, last } = await evolveWith(turns, { layout, seed, unseenLines });

  expect(JSON.stringify(requests)).toContain('// Slugs.');
  expect(JSON.stringify(requests)).not.toContain('slugifyTitle');
  expect(last.content).toContain('has lines that you are not shown');
});
