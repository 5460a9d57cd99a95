// Every Python lock file is installed with pip: the project's lists say what is needed, and the lock file which versions.

import { parse } from 'smol-toml';
import { isRecord } from '../../../support/formats/schema.js';
import { parseShellLine } from '../../../support/formats/shell.js';
import { type CommitFiles, textFile, textInTree } from '../repository/commit-files.js';
import type { Detection } from './detection.js';

const DEFAULT_VERSION = '3.12';
const REQUIREMENTS = '.ahe-requirements.txt';
const CONSTRAINTS = '.ahe-constraints.txt';
const PIP_ARGUMENTS = ['-r', REQUIREMENTS, '-c', CONSTRAINTS];
const LOCK_FILES = ['uv.lock', 'poetry.lock', 'pdm.lock', 'pylock.toml', 'Pipfile.lock'];
const TEST_GROUP = /^(dev|tests?|testing)$/;
const REQUIREMENTS_FILE =
  /^(requirements([._/-](base|dev|tests?|testing))?|(dev|test)[_-]requirements|tests?\/requirements)\.txt$/;
const PYTEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests)\.py$/;
const PACKAGE = /^[A-Za-z\d][\w.-]*(\[[\w.,-]+\])?([<>=!~][<>=!~\w.*,]+)?$/;
const PLAIN_PIP_FLAG = /^(-U|-q+|--(upgrade|quiet|user|no-cache-dir|break-system-packages))$/;

export const isPytestFile = (path: string) => PYTEST_FILE.test(path);

export function detectPython(tree: CommitFiles): Detection | undefined {
  const paths = [...tree.keys()];
  if (!paths.some(isPytestFile)) return undefined;
  const version = /^3\.\d+/m.exec(textInTree(tree, '.python-version'))?.[0] ?? DEFAULT_VERSION;
  const install = `python3 -m pip install ${PIP_ARGUMENTS.join(' ')}`;
  const needsOnlyPytest = requirementsOf(tree).length === 0 && pinsOf(tree).length === 0;
  return {
    runner: 'pytest',
    lockFile: LOCK_FILES.find((name) => tree.has(name)) ?? paths.find((path) => REQUIREMENTS_FILE.test(path)),
    image: `python:${version}-bookworm`,
    // An image that has pytest need not have pip.
    setup_command: needsOnlyPytest ? `python3 -m pytest --version || ${install}` : install,
    test_command:
      'python3 -m pytest -p no:cacheprovider --continue-on-collection-errors --maxfail=0 --tb=short --junitxml="$AHE_JUNIT" "$@"',
  };
}

export function pythonDependencyFiles(tree: CommitFiles): CommitFiles {
  const listOf = (lines: string[]) => textFile([...new Set(lines)].map((line) => `${line}\n`).join(''));
  return new Map([
    [REQUIREMENTS, listOf([...requirementsOf(tree), 'pytest'])],
    [CONSTRAINTS, listOf(pinsOf(tree))],
  ]);
}

/** The packages that a setup command names, if it gives pip nothing else, and otherwise the project's lists. */
export function pipDownloadsFor(setupCommand: string, files: CommitFiles): string[] {
  const words = parseShellLine(setupCommand).commands.flatMap(({ name, args }) => {
    const all = (name ? [name, ...args] : []).map((word) => (word.type === 'Word' ? word.value : word.text));
    const pip = all.findIndex((word, at) => /(^|\/)pip3?$/.test(word) && all[at + 1] === 'install');
    return pip < 0 ? [] : all.slice(pip + 2).filter((word) => !PLAIN_PIP_FLAG.test(word));
  });
  // pip would build a file of the project, and so run its code on this machine.
  const isPackage = (word: string) => PACKAGE.test(word) && ![...files.keys()].some((file) => word.startsWith(file));
  return words.length > 0 && words.every(isPackage) ? words : PIP_ARGUMENTS;
}

function requirementsOf(tree: CommitFiles): string[] {
  const pyproject = tomlOf(tree, 'pyproject.toml');
  const pipfile = tomlOf(tree, 'Pipfile');
  const testGroups = (...keys: string[]) =>
    Object.entries(tableAt(pyproject, ...keys)).flatMap(([name, group]) => (TEST_GROUP.test(name) ? [group] : []));
  const lists = [
    tableAt(pyproject, 'project').dependencies,
    tableAt(pyproject, 'tool', 'uv')['dev-dependencies'],
    ...testGroups('project', 'optional-dependencies'),
    ...testGroups('dependency-groups'),
    ...testGroups('tool', 'pdm', 'dev-dependencies'),
  ];
  // Poetry and Pipenv write versions in their own ways, and their lock files have the exact ones.
  const tables = [
    ...['dependencies', 'dev-dependencies'].map((key) => tableAt(pyproject, 'tool', 'poetry', key)),
    ...testGroups('tool', 'poetry', 'group').map((group) => tableAt(group, 'dependencies')),
    ...['packages', 'dev-packages'].map((key) => tableAt(pipfile, key)),
  ];
  const own = nameIn(String(tableAt(pyproject, 'project').name));
  return [
    ...lists.flat().filter((each) => typeof each === 'string'),
    ...tables.flatMap(Object.keys).filter((name) => name !== 'python'),
    ...[...tree.keys()]
      .filter((path) => REQUIREMENTS_FILE.test(path))
      .flatMap((path) => linesOfRequirements(tree, path)),
    // A published copy of the project would hold later fixes.
  ].filter((requirement) => nameIn(requirement) !== own);
}

/** Without the project itself, which is not there yet, or hashes, which pip would then demand of pytest too. */
function linesOfRequirements(tree: CommitFiles, path: string, includers: string[] = []): string[] {
  const lines = textInTree(tree, path)
    .replace(/\\\n|\s+--hash=\S+|(^|\s)#.*/gm, '')
    .split('\n');
  return lines.flatMap((line) => {
    const included = /^(?:-r|--requirement)[ =]*(\S+)/.exec(line)?.[1];
    if (!included) return /^[A-Za-z\d]/.test(line) ? [line.trim()] : [];
    const other = new URL(included, `file:///${path}`).pathname.slice(1);
    return includers.includes(other) ? [] : linesOfRequirements(tree, other, [...includers, path]);
  });
}

/** A package that is locked at several versions, for several Pythons, is left to pip. */
function pinsOf(tree: CommitFiles): string[] {
  const lockFile = LOCK_FILES.find((name) => tree.has(name));
  const locked =
    lockFile === 'Pipfile.lock' ? lockedInJson(textInTree(tree, lockFile)) : lockedInToml(tomlOf(tree, lockFile ?? ''));
  const isAlone = ([name, version]: string[]) => locked.every((other) => other[0] !== name || other[1] === version);
  return locked.filter(isAlone).map(([name, version]) => `${name}==${version}`);
}

function lockedInToml(lock: Record<string, unknown>): string[][] {
  const packages = [lock.package ?? lock.packages].flat().filter(isRecord);
  const isOwn = ({ source }: Record<string, unknown>) =>
    isRecord(source) && ('editable' in source || 'virtual' in source);
  return packages
    .filter((each) => each.version && !isOwn(each))
    .map(({ name, version }) => [String(name), String(version)]);
}

function lockedInJson(text: string): string[][] {
  return [...text.matchAll(/"([\w.-]+)":\s*\{[^{}]*?"version":\s*"==([^"]+)"/g)].map((match) => match.slice(1));
}

function nameIn(requirement: string): string | undefined {
  return /^[\w.-]+/.exec(requirement)?.[0].toLowerCase().replace(/[_.]/g, '-');
}

function tomlOf(tree: CommitFiles, path: string): Record<string, unknown> {
  try {
    return parse(textInTree(tree, path));
  } catch {
    return {};
  }
}

function tableAt(root: unknown, ...keys: string[]): Record<string, unknown> {
  const value = keys.reduce((table, key) => (isRecord(table) ? table[key] : undefined), root);
  return isRecord(value) ? value : {};
}
