import { posix } from 'node:path';
import { type CommitFiles, textInTree } from '../repository/commit-files.js';
import { isTest } from '../repository/path-kinds.js';
import { isPytestFile } from '../toolchain/python.js';

/** Beside the changed test files, to catch what a fix breaks. A whole suite would be too slow to run for every trial. */
const NEIGHBOURS = 3;
const MAX_TESTS_PER_FIXTURE = 5;
const SCRIPT = /(?<!\.d|-d)\.[cm]?[jt]sx?$/;
const NAMED_AS_TEST = /[._-](test|spec)\.\w+$|(^|\/)test(-[^/]*)?\.\w+$/;
const SUPPORT = /(^|\/)_*(fixtures?|helpers?|support|utils?|mocks?|setup|testdata)[^/]*(\/|$)/i;
const TEST_WORDS = ['test', 'tests', 'spec', 'index', 'init'];

/** The files that a runner could be given. Some projects name them as tests, and others only put them in a folder. */
export function runnableTests(tree: CommitFiles, testCommand: string): string[] {
  const tests = [...tree.keys()].filter((path) => isTest(path) && !path.includes('\n'));
  if (/\bpytest\b/.test(testCommand)) return tests.filter(isPytestFile);
  if (!/\b(node|tsx|jest|vitest|mocha)\b/.test(testCommand)) return tests.filter((path) => !SUPPORT.test(path));
  const scripts = tests.filter((path) => SCRIPT.test(path) && !/(^|\/)_*fixtures[^/]*\//.test(path));
  const named = scripts.filter((path) => NAMED_AS_TEST.test(path));
  return named.length * 2 >= scripts.length
    ? named
    : scripts.filter((path) => named.includes(path) || !SUPPORT.test(path));
}

/** The test files that a change touches, those that use a fixture which it touches, and a few that are named like it. */
export function testsFor(changed: readonly string[], tree: CommitFiles, runnable: readonly string[]): string[] {
  const users = changed
    .filter((path) => isTest(path) && !runnable.includes(path))
    .flatMap((path) => {
      const stem = stemOf(path);
      return runnable
        .filter((test) => stemOf(test) === stem || textInTree(tree, test).includes(stem))
        .slice(0, MAX_TESTS_PER_FIXTURE);
    });
  const touched = [...new Set([...runnable.filter((path) => changed.includes(path)), ...users])];
  if (touched.length === 0) return [];
  const words = new Set(changed.flatMap(wordsOf));
  const likeness = (path: string) => wordsOf(path).filter((word) => words.has(word)).length / wordsOf(path).length;
  const neighbours = runnable.filter((path) => !touched.includes(path) && likeness(path) >= 0.5);
  return [...touched, ...neighbours.sort((a, b) => likeness(b) - likeness(a)).slice(0, NEIGHBOURS)].sort();
}

/** The files that a text names, as a path, as a Python module or as a class. */
export function testFilesNamedIn(text: string, files: readonly string[]): string[] {
  const words = new Set(text.match(/[\w-]+/g));
  const exact = files.filter((path) => text.includes(path) || new RegExp(`${asModule(path)}\\b`).test(text));
  return exact.length > 0 ? exact : files.filter((path) => words.has(stemOf(path)));
}

function asModule(path: string): string {
  return path.replace(/\.\w+$/, '').replace(/\W/g, '\\W');
}

function stemOf(path: string): string {
  return posix.basename(path).replace(/(\.(test|spec))?\.\w+(\.snap)?$/, '');
}

function wordsOf(path: string): string[] {
  return stemOf(path)
    .split(/[^A-Za-z\d]+/)
    .map((word) => word.toLowerCase())
    .filter((word) => word && !TEST_WORDS.includes(word));
}
