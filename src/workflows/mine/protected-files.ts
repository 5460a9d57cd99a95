// The files that the verifier restores: the tests, and all that decides how they run.

import { posix } from 'node:path';
import { type CommitFiles, textInTree } from './repository/commit-files.js';
import { isConfiguration, isTest, namedIn } from './repository/path-kinds.js';

const RUNNER_SETTINGS = /(^|\/)((jest|vitest|vite)[.-][^/]*|\.mocharc[^/]*)$/;
/** A Makefile or a runner's settings also name source files, which are the agent's to change. */
const LIKE_TEST_SUPPORT = /^(\.?(scripts?|tools?|ci|config)\/|(?!(src|lib)\/).*(test|check))|setup|teardown|Makefile$/i;

export function protectedFileTest(testCommand: string, tree: CommitFiles): (path: string) => boolean {
  const paths = [...tree.keys()];
  const named = new Set(namedIn(testCommand, paths));
  const follow = (from: string, text: string) => {
    const near = text.replaceAll('<rootDir>', '.').replace(/(?<=['"\s])\.\/(?=\w)/g, `${posix.dirname(from)}/`);
    for (const path of namedIn(near, paths)) if (LIKE_TEST_SUPPORT.test(path)) named.add(path);
  };
  for (const path of paths.filter((each) => RUNNER_SETTINGS.test(each))) follow(path, textInTree(tree, path));
  const manifest = textInTree(tree, 'package.json');
  follow('package.json', /"jest":\s*\{[\s\S]*/.exec(manifest)?.[0] ?? '');
  if (/\b(npm|pnpm|yarn)\b/.test(testCommand))
    follow('package.json', manifest.match(/"\w*test[^"]*":.*/g)?.join('\n') ?? '');
  // A set's loop also visits what is added to it on the way.
  for (const path of named) follow('.', textInTree(tree, path));
  return (path) => isTest(path) || isConfiguration(path) || named.has(path);
}
