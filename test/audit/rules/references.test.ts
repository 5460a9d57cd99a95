import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { audit } from '../../../src/workflows/audit/audit.js';
import { folderWith } from '../../sandbox/fixtures.js';

const json = JSON.stringify;
const PROJECT = {
  'package.json': json({ scripts: { test: 'x', lint: 'x' }, devDependencies: { 'lint-staged': '1', lodash: '1' } }),
  'packages/api/package.json': json({ name: '@shop/api', scripts: { serve: 'x' } }),
  'packages/api/src/server.ts': '',
  'packages/api/src/store/index.ts': '',
  'packages/web/package.json': json({ name: '@shop/web', scripts: { bundle: 'x' } }),
  'packages/web/src/page.ts': '',
  '.claude/commands/pause.md': 'Write your place to docs/session.md.',
  'src/main.js': '',
  'docs/guide one.md': '',
  'config/app.yaml': '',
  'scripts/setup.sh': '',
  'tests/fixtures/shop/src/cart.js': '',
  Makefile: 'include mk/more.mk\nBIN = shop\nOPTIONS := a:b\nbuild pack: deps\n\techo fake: x\ntest-%:\n$(BIN):\n',
  'mk/more.mk': 'deploy:\n',
  justfile: 'port := "80"\nalias c := check\n@check mode="a":\n  echo\n',
  'Taskfile.yml': 'version: 3\nincludes:\n  db: ./db\ntasks:\n  # Builds.\n  site:build:\n    cmds: [x]\n',
  '.gitignore': '/reports/*\n*.gen.ts\n',
  '.gitmodules': '[submodule "engine"]\n\tpath = lib/engine\n',
};
const fence = (...lines: string[]) => ['```bash', ...lines, '```'].join('\n');

async function findingsIn(dir: string) {
  return (await audit({ dir })).findings.filter(({ rule }) => rule.startsWith('dead-'));
}

/** Each rule stands under a heading of its own in one file, and this gives the messages on its lines. */
function messagesOn(rules: readonly string[], file = 'CLAUDE.md') {
  const text = rules.map((rule) => `## Rule\n\n${rule}\n\n`);
  let findings: ReturnType<typeof findingsIn> | undefined;
  return async (rule: string) => {
    const sound = '`src/main.js`\n'.repeat(rules.length);
    findings ??= findingsIn(folderWith({ ...PROJECT, 'CLAUDE.md': 'Rules.', [file]: text.join('') + sound }));
    const lineAfter = (count: number) => text.slice(0, count).join('').split('\n').length;
    const [from, to] = [lineAfter(rules.indexOf(rule)), lineAfter(rules.indexOf(rule) + 1)];
    const own = (await findings).filter(({ line = 0 }) => line >= from && line < to);
    return own.map(({ message }) => message);
  };
}

describe('with no git', () => {
  const dead: [string, string][] = [
    ['Routes are in `src/routes/table.js`.', 'src/routes/table.js'],
    ['Add new jobs to `server/jobs/queue.py:40`.', 'server/jobs/queue.py'],
    ['The cart is `src/cart.js`.', 'src/cart.js'],
    ['Helpers live in `src/helpers/`.', 'src/helpers/'],
    ['Limits are set in `config/limits.yaml`.', 'config/limits.yaml'],
    ['Read `ARCHITECTURE.md` first.', 'ARCHITECTURE.md'],
    ['The details are in docs/billing.md.', 'docs/billing.md'],
    ['See [the notes](docs/notes.md#top).', 'docs/notes.md'],
    ['Never push without reading `docs/release.md`.', 'docs/release.md'],
    ['Never edit `src/db/client.js` by hand.', 'src/db/client.js'],
    ['The version lives in `src/version.json`.', 'src/version.json'],
    ['CI is `.github/workflows/ci.yml`.', '.github/workflows/ci.yml'],
    ['Follow `.Claude/commands`.', '.Claude/commands'],
    ['Follow `.claude/skills/deploy/`.', '.claude/skills/deploy/'],
    ['Set up with `pip install -r requirements.txt`.', 'requirements.txt'],
    ['Run npm run verify before each commit.', 'verify'],
    ['Run `./release.sh`.', 'release.sh'],
    [fence('# Create the tables', 'uv run python tools/migrate.py --all'), 'tools/migrate.py'],
    [fence('cd packages/admin && npm run anything'), 'packages/admin/'],
    ['```\nshop/\n├── src/\n│   ├── main.js\n│   └── pay.js  # Payments\n└── docs/\n```', 'src/pay.js'],
    ['Never commit without `npm run lint:strict`.', 'script lint:strict'],
    ['Generate the types with `pnpm codegen`.', 'script codegen'],
    ['Run `bun run translate`.', 'script translate'],
    ['Run `pnpm --filter @shop/api run bundle`.', 'bundle is not in packages/api/package.json'],
    ['Run `npm run serve -w packages/web`.', 'serve is not in packages/web/package.json'],
    ['Run `yarn workspace @shop/web lint`.', 'lint is not in packages/web/package.json'],
    ['Run `pnpm -F @shop/admin test`.', 'named @shop/admin'],
    [fence('cd packages/web', 'npm test'), 'test is not in packages/web/package.json'],
    [fence('$ CI=1 make -j 4 \\', '  fake', 'make output'), 'target fake'],
    ['Run `just port`.', 'recipe port'],
    ['Run `task cmds`.', 'task cmds'],
  ];
  const sound = [
    'See `src/main.js:12`, `./docs`, `src/main`, `server.ts` and `src/store/`.',
    'See [one](docs/guide%20one.md), [two](<docs/guide one.md>), [three](#top) and [`gone/label.md`](/src/main.js).',
    'See [the site](https://example.com/a.md), [a page](/docs/start) and [issues](../../issues).',
    'Tests match `src/**/*.spec.js`, `src/<area>/index.js`, `src/{a,b}.js` and `$ROOT/src/a.js`.',
    'Use `path/to/file.js`, `src/MyWidget.js` and `docs/YYYY-MM-DD.md`.',
    'Give it a short path, e.g. `src/orders/list.js`.',
    'Use `~/.config/shop/a.md`, `/etc/shop/b.sh`, `../sibling/src/c.js` and `github.com/shop/kit/d.go`.',
    'Use `origin/main`, `feat/login`, `text/plain`, `net/http`, `async/await`, `Node.js` and `lodash/fp.js`.',
    'Use `dist/main.js`, `reports/last.md`, `src/api.gen.ts`, `.env` and `lib/engine/core.c`.',
    'State is in `data/state.json`.',
    'A tool has index/types/tools.ts, and it knows layouts (Go `cmd/`, Rust `crates/`).',
    'Create `docs/plan.md` before you start.\nKeep `docs/plan.md` short.',
    'The tool writes its summary to `docs/summary.md`.',
    'Do not use `src/legacy.js`.',
    '| Done (May) | Tidied `src/one.js`. |',
    'May: deleted the stale copies `src/two.js` and `src/three.js`.',
    'Name modules as `kebab-case.ts` is, and keep baselines in `src/baselines/vN/`.',
    '```\nproject/\n├── package.json\n├── src/\n│   ├── main.js\n│   └── task-1.js\n```',
    '`src/old.js` was removed.',
    '`src/big.js` was too long, and is now five files.',
    'Your place is kept in `docs/session.md`.',
    'Read `docs/private.md` if it exists.',
    'The client is `src/client.js` in the mobile repository.',
    '<!--\nSee `src/commented.js`.\n-->',
    '```js\nimport "./src/imported.js";\n```',
    '```\nplugin/\n├── src/\n│   ├── hooks.js\n│   └── panel.js\n└── plugin.md\n```',
    'Run `npm test`, `npm run serve`, `npm ci`, `npm run <name>`, `npm run docs --if-present` and `bun test`.',
    'Run `yarn lint-staged`, `pnpm tsc`, `pnpm -r bundle`, `pnpm --filter "./packages/*" build` and `yarn add left`.',
    'Run `make`, `make pack`, `make deploy`, `make test-unit`, `make shop V=1` and `make -f other.mk all`.',
    'Run `just check`, `just c`, `task site:build` and `task db:reset`.',
    'Do not run `npm run release`.',
    'Write a link as \\[text\\](./config.md).',
    'Run `scripts/keys.sh status` (in the shop-tools repo).',
    '| `OrderDetail.tsx` | Shows one order |',
    '`npm run e2e` is not applicable here.',
    'Evaluations are in `tests/test_provider/evals/`.',
    '<acme-kit-guidelines>\n\nRun `npm run dev`, and read `src/kit.js`.\n\n</acme-kit-guidelines>',
    'There is no `make migrate` / `make stamp` target.',
    '### Changelog\n\n#### May\n\n- Tidied `src/tidy.js`.',
    '```\nOutput: apps/[name]/\n├── main.js\n├── server.ts\n└── test_all.py\n```',
    fence('cd packages/api && npm run serve', 'npm run lint', 'bash scripts/setup.sh'),
    fence('git clone https://example.com/kit', 'cd kit', 'npm run build', './install.sh'),
    fence('cat > run.sh <<EOF', 'npm run inner', 'EOF', 'bash run.sh', 'pytest tests/test_orders.py'),
  ];
  const on = messagesOn([...dead.map(([rule]) => rule), ...sound]);

  test.each(dead)('finds what is dead in: %s', async (rule, name) => {
    expect(await on(rule)).toEqual([expect.stringContaining(name)]);
  });

  test.each(sound)('finds nothing in: %s', async (rule) => {
    expect(await on(rule)).toEqual([]);
  });
});

describe('in the rules of a subfolder', () => {
  const rules: [string, number][] = [
    ['Start at `src/server.ts`, `packages/web/src/page.ts` or [the page](../web/src/page.ts).', 0],
    ['Run `npm run serve` and `npm run lint`.', 0],
    ['Start at `src/page.ts`.', 1],
    ['Run `npm run bundle`.', 1],
  ];
  const on = messagesOn(
    rules.map(([rule]) => rule),
    'packages/api/CLAUDE.md',
  );

  test.each(rules)('%s has %i findings', async (rule, count) => {
    expect(await on(rule)).toHaveLength(count);
  });
});

test('git proves what was removed, and tells its new name', async () => {
  const dir = folderWith({
    'AGENTS.md':
      'Start at `src/table.js`.\nJobs are in `workers/`.\nTry `node --test src/table.js`.\n`notes/` may be empty.\n',
    'src/table.js': 'export const table = [];\n',
    'workers/mail.js': '',
  });
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b.test', ...args], { cwd: dir });
  const commit = () => [git('add', '-A'), git('commit', '-qm', 'Change')];
  git('init', '-q');
  commit();
  renameSync(path.join(dir, 'src/table.js'), path.join(dir, 'src/routes.js'));
  rmSync(path.join(dir, 'workers'), { recursive: true });
  commit();
  const removed = expect.stringMatching(/was removed in commit \w{8}$/);
  expect(await findingsIn(dir)).toMatchObject([
    { severity: 'warning', line: 1, message: removed, fix: expect.stringContaining('src/routes.js') },
    { line: 2, message: removed },
    { line: 3, message: removed },
  ]);
});

test('of what a long history never had, only a file in one of its folders is dead', async () => {
  const dir = folderWith({
    'AGENTS.md': 'Themes are in `src/themes/`.\nLocks are in `src/lock.js`.\nThe proxy starts at `lib/main.rs`.',
    'src/a.js': '',
  });
  const commit = 'git -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m Change';
  execFileSync('bash', ['-ec', `git init -q; git add -A; for n in {0..20}; do ${commit}; done`], { cwd: dir });
  expect(await findingsIn(dir)).toMatchObject([{ line: 2 }]);
});

test.each<[string, Record<string, string>]>([
  ['a word that is also a task runner', { 'CLAUDE.md': fence('task watchdog'), 'src/main.js': '' }],
  ['a named template', { ...PROJECT, 'CLAUDE.md': 'Rules.', 'app-template/CLAUDE.md': 'See `src/a.js`.' }],
  ['a harness with no project around it', { 'CLAUDE.md': 'See `src/a.js`, and run `npm run build`.' }],
  [
    'rules written for another project',
    { 'README.md': '', 'CLAUDE.md': [...'abcdef'].map((name) => `- \`src/${name}.js\``).join('\n') },
  ],
  ['a template', { ...PROJECT, 'CLAUDE.md': 'Rules.', 'templates/app/CLAUDE.md': 'See `src/a.js`.' }],
  ["the rules of ahe's own agent", { ...PROJECT, 'systemprompt.md': 'See `src/a.js`.' }],
])('nothing is dead in %s', async (_, files) => {
  expect(await findingsIn(folderWith(files))).toEqual([]);
});

const ALONE = { 'CLAUDE.md': 'Run `.claude/hooks/gone.sh`.\nRun `scripts/check.sh`.', '.claude/settings.json': '{}' };

test.each<[string, Record<string, string>, number]>([
  ['a harness that stands alone', ALONE, 2],
  ["ahe's copy of a harness", { ...ALONE, 'manifests/.gitkeep': '' }, 1],
  [
    'a small project',
    { 'src/main.js': '', 'CLAUDE.md': [...'abcdef'].map((name) => `- \`src/${name}.js\``).join('\n') },
    6,
  ],
])('what is dead in %s is found', async (_, files, count) => {
  expect(await findingsIn(folderWith(files))).toHaveLength(count);
});

test('odd files and long lines neither stop nor stall it', async () => {
  const odd = [
    '` [a]('.repeat(2000),
    `\`${'a/'.repeat(150)}\``,
    '[a](a\0b.md) `src/main.js/a.js` `loop/a.js`',
    fence('((( "', 'cd'),
  ];
  const dir = folderWith({
    'CLAUDE.md': `${odd.join('\n\n')}\n\nRun \`npm run lint\`.`,
    'package.json': 'null',
    'src/main.js': '',
    '.gitignore': '[\n!\n/\n\\\n',
  });
  mkdirSync(path.join(dir, 'Makefile'));
  symlinkSync('loop', path.join(dir, 'loop'));
  expect((await findingsIn(dir)).map(({ message }) => message)).toEqual([
    'it names src/main.js/a.js, which does not exist',
    'the script lint is not in package.json',
  ]);
});
