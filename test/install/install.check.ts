// Run by `npm run test:install`, after a build. It needs npm's registry, or a cache that has it all.
import { execFile } from 'node:child_process';
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, type ExpectStatic, test } from 'vitest';
import { demoScript } from '../../src/demo/demo.js';
import { serveScript } from '../../src/demo/scripted-model.js';
import { assetPath, readAsset } from '../../src/support/assets.js';
import { IS_THOROUGH } from '../support/faults.js';

const checkout = assetPath('.');
const scratch = realpathSync(mkdtempSync(path.join(tmpdir(), 'ahe-install-')));
const model = await serveScript(demoScript);
const repository = path.join(scratch, 'ahe.git');
let tarball: string;
let packed: { path: string; mode: number }[];

function folder(name: string, files: Record<string, string> = {}): string {
  const dir = path.join(scratch, name);
  mkdirSync(dir, { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(path.join(dir, file), text);
  return dir;
}

// `npm run` puts the checkout's own programs on the path, and its place in the environment.
const PATH = (process.env.PATH ?? '')
  .split(path.delimiter)
  .filter((dir) => !dir.includes('node_modules'))
  .join(path.delimiter);
const ofNpmRun = /^(npm_(?!config_)|npm_config_(local_prefix|ignore_scripts)$|NODE_ENV$|NODE_PATH$)/;
const installerEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !ofNpmRun.test(name))),
  PATH,
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  // As on a machine with no compiler, where ssh2 goes without its optional addons.
  NODE_GYP_FORCE_PYTHON: 'false',
};
const userEnv = {
  PATH,
  HOME: folder('home'),
  TMPDIR: folder('tmp'),
  DOCKER_HOST: `unix://${scratch}/no-engine.sock`,
  KUBECONFIG: `${scratch}/no-kubeconfig`,
  OPENAI_BASE_URL: model.baseUrl,
  OPENAI_API_KEY: 'sk-test-4f1c9a7e52d0b368',
};

async function run(cwd: string, env: NodeJS.ProcessEnv, program: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout;
}
const npm = (cwd: string, ...args: string[]) => run(cwd, installerEnv, 'npm', ...args);
const git = (...args: string[]) =>
  run(checkout, userEnv, 'git', `--git-dir=${repository}`, '--work-tree=.', '-c', 'user.name=test', ...args);

const entriesOf = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .sort()
    .map((file) => ({ file, stats: lstatSync(path.join(dir, file)) }));

beforeAll(async () => {
  const [report] = JSON.parse(await npm(checkout, 'pack', '--ignore-scripts', '--json', '--pack-destination', scratch));
  tarball = path.join(scratch, report.filename);
  packed = report.files;
  // The files as they are now, committed or not. `.gitignore` would miss a node_modules that is a link.
  await run(scratch, userEnv, 'git', 'init', '--bare', repository);
  writeFileSync(path.join(folder('ahe.git/info'), 'exclude'), 'node_modules\n');
  await git('add', '--all');
  await git('-c', 'user.email=test@localhost', 'commit', '--message', 'The checkout');
});

afterAll(async () => {
  model.close();
  await run(scratch, userEnv, 'chmod', '-R', 'u+w', '.');
  rmSync(scratch, { recursive: true });
});

const verdictsOf = ({ changes }) => changes.map(({ verdict }) => verdict).sort();

/** A new project, and a round in it. */
async function useIt(expect: ExpectStatic, ahe: string, dir: string): Promise<void> {
  const result = async (cwd: string, ...args: string[]) => JSON.parse(await run(cwd, userEnv, ahe, ...args, '--json'));
  const project = path.join(dir, 'project');

  await result(dir, 'init', 'project');
  expect(entriesOf(project).filter(({ stats }) => !(stats.mode & 0o200))).toEqual([]);
  const flags = ['--model', 'scripted', '--sandbox', 'process', '--iterations', '1', '--policy', 'spec', '-k', '1'];
  const summary = await result(project, 'evolve', ...flags, '--task', 'fix-version-order');

  expect(verdictsOf(summary)).toContain('keep');
  expect(summary.adoption.status).toBe('adopted');
  expect(readdirSync(summary.dir)).toContain('report.html');
}

test('the tarball holds every file that ships, with its mode', async ({ expect }) => {
  const shipping = JSON.parse(readAsset('package.json')).files.filter((name) => !name.includes('dist'));
  const listed = (await git('ls-files', '--stage', '-z', '--', ...shipping)).split('\0').filter(Boolean);
  const inPackage = packed.filter(({ path }) => shipping.includes(path) || shipping.includes(path.split('/')[0]));

  expect(inPackage.map(({ path, mode }) => `${mode & 0o100 ? '755' : '644'} ${path}`).sort()).toEqual(
    listed.map((line) => line.replace(/^100(\d+) .*?\t/, '$1 ')).sort(),
  );
});

// npm installs and builds the clone twice, which takes longer than the other ways together.
test.runIf(IS_THOROUGH).concurrent('from a git URL', async ({ expect }) => {
  const dir = folder('from-git', { 'package.json': '{}' });

  await npm(dir, 'install', `git+${pathToFileURL(repository)}`);

  await useIt(expect, path.join(dir, 'node_modules/.bin/ahe'), dir);
});

test.concurrent('from the tarball, globally, into a folder that is then read-only', async ({ expect }) => {
  const prefix = folder('prefix');
  await npm(scratch, 'install', '--global', '--prefix', prefix, tarball);
  await run(scratch, userEnv, 'chmod', '-R', 'a-w', prefix);
  // Root can write there all the same.
  const stamps = () => entriesOf(prefix).map(({ file, stats }) => `${file} ${stats.mtimeMs}`);
  const before = stamps();

  const ahe = path.join(prefix, 'bin/ahe');
  // `npm test` runs the demo too, from the checkout.
  if (IS_THOROUGH) {
    const demo = JSON.parse(await run(folder('global'), userEnv, ahe, 'demo', '--json'));
    expect(verdictsOf(demo)).toEqual(['keep', 'keep', 'revert', 'revert']);
  }
  await useIt(expect, ahe, folder('global'));

  expect(stamps()).toEqual(before);
});

const PROGRAM = `
  import { audit, type ConfigFile, eval as evaluate, InputError, init, type RunSummary, verifyManifests } from 'ahe';
  import type { Middleware } from 'ahe/harness';
  import 'ahe/harness';
  const score: number = (await audit({ dir: 'project/workspace' })).score;
  const middleware: Middleware = { beforeAgent: () => ({ rules: 'Be brief.' }) };
  // @ts-expect-error: there is no such hook.
  const misspelt: Middleware = { beforeAgnet() {} };
  // @ts-expect-error: a workspace is required.
  const misuse = () => verifyManifests({});
  // @ts-expect-error: it is a number.
  const rounds = (summary: RunSummary): string => summary.rounds;
  const failure = await verifyManifests({ workspace: 'project', results: 'absent.json' }).catch((error) => error);
  const { preset } = await init({ dir: 'paper', preset: 'paper' });
  const config = { agent: { name: 'oracle' }, tasks: ['fix-version-order'], sandbox: 'process', k: 1 } satisfies ConfigFile;
  const { passed } = await evaluate({ dir: 'project', config });
  console.log(score > 0, failure instanceof InputError, preset, passed.join());`;

test.concurrent('from the tarball, locally, as a command and as a typed library', async ({ expect }) => {
  const dir = folder('local', { 'package.json': '{}', 'use.mts': PROGRAM });
  await npm(dir, 'install', tarball, '@types/node@20');

  await useIt(expect, path.join(dir, 'node_modules/.bin/ahe'), dir);

  // With no --skipLibCheck, so that a type from a package that is not installed is an error.
  const flags = ['--strict', '--skipDefaultLibCheck', '--module', 'nodenext', '--target', 'es2022', '--types', 'node'];
  await run(dir, userEnv, process.execPath, assetPath('node_modules/typescript/bin/tsc'), ...flags, 'use.mts');
  expect(await run(dir, userEnv, process.execPath, 'use.mjs')).toBe('true true paper fix-version-order\n');
});
