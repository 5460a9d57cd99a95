import { parseJsonObject } from '../../../support/formats/lenient-json.js';
import { isRecord } from '../../../support/formats/schema.js';
import { parseShellLine } from '../../../support/formats/shell.js';
import { type CommitFiles, filterTree, type TreeFile, textFile, textInTree } from '../repository/commit-files.js';
import { isTest } from '../repository/path-kinds.js';
import type { Detection } from './detection.js';

type Manifest = Record<string, unknown>;

const OLDEST_NODE = 22;
const LOCK_FILES = ['pnpm-lock.yaml', 'yarn.lock', 'npm-shrinkwrap.json', 'package-lock.json'];
const INSTALL_SETTINGS = /^(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|\.pnpmfile\.cjs)$|^(patches|\.yarn)\//;
/** Without `scripts`, which need the source, and all else that changes more often than the dependencies do. */
const INSTALL_KEYS =
  /^(name|version|private|workspaces|packageManager|pnpm|overrides|resolutions|\w*[dD]ependencies(Meta)?)$/;

/** `kept` matches the flags of the project's own script that decide how tests load. */
const RUNNERS = [
  {
    name: 'Vitest',
    called: /\bvitest\b/,
    package: 'vitest',
    kept: /\s(-c|--config|--environment|--project|--root|--dir)[ =]\S+|\s--globals\b/g,
    command: (flags: string) =>
      `node_modules/.bin/vitest run${flags} --coverage.enabled=false --reporter=default --reporter=junit --outputFile="$AHE_JUNIT" "$@"`,
  },
  {
    name: 'Jest',
    called: /\bjest\b/,
    package: 'jest',
    kept: /\s(-c|--config|--env|--rootDir)[ =]\S+|\s--(runInBand|forceExit)\b/g,
    command: (flags: string) =>
      `node_modules/.bin/jest${flags} --ci --coverage=false --reporters=default --reporters="$AHE_REPORTERS/jest.cjs" --runTestsByPath "$@"`,
  },
  {
    name: 'node:test',
    called: /\b(node|tsx)\b.*\s--test(\s|$)/,
    kept: /\s(-r|--require|--import|--loader|--conditions|--env-file|--test-concurrency)[ =]\S+|\s--(experimental-(?!test-coverage)[\w-]+|expose-gc)/g,
    command: (flags: string, script: string) =>
      `${/^(npx )?tsx\b/.test(script) ? 'node_modules/.bin/tsx' : 'node'}${flags} --test --test-reporter=spec --test-reporter-destination=stdout ` +
      '--test-reporter="$AHE_REPORTERS/node.mjs" --test-reporter-destination="$AHE_RESULTS" "$@"',
  },
] as const;

export function detectNode(tree: CommitFiles): Detection | undefined {
  const manifest = manifestOf(tree, 'package.json');
  const runner = withBuild(detectRunner(tree, manifest ?? {}), recordAt(manifest, 'scripts'));
  if (!manifest && !runner) return undefined;
  const lockFile = LOCK_FILES.find((name) => tree.has(name));
  const pinned = /\d+/.exec(textInTree(tree, '.nvmrc') || textInTree(tree, '.node-version'))?.[0];
  const least = /\d+/.exec(String(recordAt(manifest, 'engines').node))?.[0];
  const version = pinned ?? Math.max(OLDEST_NODE, Number(least ?? 0));
  return {
    ...runner,
    lockFile,
    image: `node:${version}-bookworm`,
    setup_command: setupCommand(tree, manifest, lockFile),
  };
}

function setupCommand(tree: CommitFiles, manifest: Manifest | undefined, lockFile: string | undefined): string {
  const version = /^\w+@(\d[\d.]*)/.exec(String(manifest?.packageManager))?.[1];
  const lock = lockFile ? textInTree(tree, lockFile) : '';
  if (lockFile === 'pnpm-lock.yaml') {
    const major = { 5: 7, 6: 8 }[Number(/lockfileVersion: '?(\d+)/.exec(lock)?.[1])] ?? 9;
    return `npm install --global pnpm@${version ?? major} && pnpm install --frozen-lockfile`;
  }
  if (lockFile === 'yarn.lock') {
    return lock.includes('__metadata:')
      ? `npm install --global @yarnpkg/cli-dist@${version ?? 4} && YARN_NODE_LINKER=node-modules YARN_ENABLE_GLOBAL_CACHE=false yarn install --immutable`
      : 'npm install --global yarn@1 && yarn install --frozen-lockfile --prefer-offline';
  }
  if (!manifest?.workspaces && dependenciesOf(manifest).length === 0) return 'true';
  return lockFile ? 'npm ci' : 'npm install --no-package-lock';
}

function detectRunner(tree: CommitFiles, manifest: Manifest): Detection | undefined {
  for (const script of commandsOfScript(recordAt(manifest, 'scripts'), 'test')) {
    const runner = RUNNERS.find(({ called }) => called.test(script));
    if (!runner) continue;
    const [, variables = '', rest = ''] =
      /^(?:cross-env )?((?:\w+=(?:"[^"]*"|'[^']*'|\S*)\s+)*)(.*)/s.exec(script) ?? [];
    const nodeFlags = runner.name === 'Jest' ? /^node((?: --[\w-]+)+)/.exec(rest)?.[1] : undefined;
    const command = runner.command(rest.match(runner.kept)?.join('') ?? '', rest);
    return { runner: runner.name, test_command: `${variables}${nodeFlags ? `node${nodeFlags} ` : ''}${command}` };
  }
  const usesNodeTest = () =>
    [...tree.keys()].some((path) => isTest(path) && /['"]node:test['"]/.test(textInTree(tree, path)));
  const runner = RUNNERS.find((each) =>
    'package' in each ? dependenciesOf(manifest).includes(each.package) : usesNodeTest(),
  );
  return runner && { runner: runner.name, test_command: runner.command('', '') };
}

/** Tests of built files must see the fix. Other steps before the tests, such as a linter, judge no behaviour. */
function withBuild(runner: Detection | undefined, scripts: Manifest): Detection | undefined {
  const called = [scripts.pretest, scripts.test]
    .flatMap(commandsIn)
    .map((step) => /^(?:npm run|(?:pnpm|yarn)(?: run)?) ((?:build|compile)[\w:-]*)/.exec(step)?.[1])
    .find(Boolean);
  const build = called ? `npm run ${called}` : /^tsc\b(?!.*noEmit)/.exec(String(scripts.pretest)) && 'npm run pretest';
  return runner && build ? { ...runner, test_command: `${build} && ${runner.test_command}` } : runner;
}

/** Their text is kept as written, since it goes into a task's test command. */
function commandsIn(script: unknown): string[] {
  return typeof script === 'string'
    ? parseShellLine(script).commands.map(({ pos, end }) => script.slice(pos, end))
    : [];
}

/** The commands that a script runs, with those of the scripts that it calls in their places. */
function commandsOfScript(scripts: Manifest, name: string, callers: string[] = []): string[] {
  if (callers.includes(name)) return [];
  return commandsIn(scripts[name]).flatMap((command) => {
    const called = /^(?:npm|pnpm|yarn)(?: run(?:-script)?)?(?: -\S+)* (\S+)/.exec(command)?.[1];
    return called && called in scripts ? commandsOfScript(scripts, called, [...callers, name]) : [command];
  });
}

export function nodeDependencyFiles(tree: CommitFiles): CommitFiles {
  const manifests = [...tree.keys()].filter((path) => /(^|\/)package\.json$/.test(path) && !isTest(path));
  const trimmed = manifests.map((path): [string, TreeFile] => {
    const kept = Object.entries(manifestOf(tree, path) ?? {}).filter(([key]) => INSTALL_KEYS.test(key));
    return [path, textFile(JSON.stringify(Object.fromEntries(kept)))];
  });
  return new Map([...filterTree(tree, (path) => INSTALL_SETTINGS.test(path)), ...trimmed]);
}

export function nodePackageNames(tree: CommitFiles): string[] {
  const { name } = manifestOf(tree, 'package.json') ?? {};
  return typeof name === 'string' ? [name] : [];
}

function manifestOf(tree: CommitFiles, path: string): Manifest | undefined {
  return parseJsonObject(textInTree(tree, path));
}

function recordAt(manifest: Manifest | undefined, key: string): Manifest {
  return isRecord(manifest?.[key]) ? manifest[key] : {};
}

function dependenciesOf(manifest: Manifest | undefined): string[] {
  return ['dependencies', 'devDependencies', 'optionalDependencies'].flatMap((key) =>
    Object.keys(recordAt(manifest, key)),
  );
}
