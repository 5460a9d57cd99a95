// What a file is for, going by its path. The verifier gives `DELETED_PATTERNS` to `grep -E`, so those keep to its syntax.

import { isInPlaces } from '../../../harness/paths.js';
import { factOfEveryCli } from '../../../harness/profiles/cli-facts.js';

const TESTS = [
  '(^|/)([Tt]ests?|testdata|__(tests|mocks|snapshots|fixtures)__)(/|$)',
  '^((packages|apps)/[^/]+/)?(specs?|e2e|fixtures)(/|$)',
  '\\.(test|spec|test-d)\\.[a-z]+(\\.snap)?$',
  '(^|/)(test_[^/]*|conftest)\\.py$|_test\\.(go|py)$',
];
/** A fix could give a new source file such a name, as in `ab-test.js`, so these are restored but never deleted. */
const LIKELY_TESTS = [
  '[_-]tests?\\.[a-z]+$',
  '(^|/)(test[_-][^/]*|tests?)\\.[a-z]+$',
  'Tests?\\.(java|kt|cs|swift|php)$',
];
const RUNNER_CONFIGURATION = [
  '(^|/)(package\\.json|node\\.config\\.json|[jt]sconfig[^/]*\\.json|\\.(babelrc|swcrc|mocharc)[^/]*)$',
  '(^|/)((jest|vitest)[.-][^/]*|(vite|babel)\\.config\\.[a-z]+|setup-?[Tt]ests?\\.[a-z]+)$',
  '(^|/)(\\.?pytest\\.(ini|toml)|pyproject\\.toml|setup\\.cfg|tox\\.ini)$',
  // Python would load these in place of pytest, or before it.
  '^(src/)?(_?pytest|pluggy|unittest|sitecustomize|usercustomize)(\\.[^/]+$|/)',
  '^(src/)?[^/]+\\.(dist|egg)-info/entry_points\\.txt$',
  '(^|/)(pom\\.xml|build\\.gradle(\\.kts)?|Cargo\\.toml|go\\.mod|phpunit\\.xml[^/]*|\\.rspec)$',
];
const TEST = new RegExp([...TESTS, ...LIKELY_TESTS].join('|'));
const CONFIGURATION = new RegExp(RUNNER_CONFIGURATION.join('|'));
const LOCK_FILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|[^/]+\.lockb?|pylock\.toml|go\.sum|requirements[^/]*\.txt)$/;
const NOT_SOURCE =
  /(^|\/)\.|^(docs?|examples?|bench(marks?)?)\/|\.(mdx?|rst|txt|adoc|png|jpe?g|gif|svg)$|(^|\/)(LICEN[CS]E|NOTICE|README|CHANGE(LOG|S))$/;
const RULES = /(^|\/)((CLAUDE|AGENTS|GEMINI)(\.\w+)?\.md$|\.cursor\/)/;
const BUILD_OUTPUT = /(^|\/)(dist|build|out|vendor)\/|\.min\.js$|\.map$/;

/** The verifier deletes these before it restores the commit's own, so that none that the agent added is left. */
export const DELETED_PATTERNS = [...TESTS, ...RUNNER_CONFIGURATION];

export const isConfiguration = (path: string) => CONFIGURATION.test(path);
export const isTest = (path: string) => TEST.test(path);
export const isLockFile = (path: string) => LOCK_FILE.test(path) && !isTest(path);
export const isRules = (path: string) => RULES.test(path) || isInPlaces(factOfEveryCli('folders'), path);
export const isBuildOutput = (path: string) => BUILD_OUTPUT.test(path);

export function isSource(path: string): boolean {
  return ![TEST, CONFIGURATION, LOCK_FILE, NOT_SOURCE].some((pattern) => pattern.test(path));
}

/** The files among `paths` that a shell command names, such as its script, or reads unasked, as make does. */
export function namedIn(command: string, paths: Iterable<string>): string[] {
  const words = new Set(command.split(/[\s;&|<>()="',[\]@]+/).map((word) => word.replace(/^(\.\/)+/, '')));
  if (words.has('make')) words.add('Makefile');
  return [...paths].filter((path) => words.has(path));
}
