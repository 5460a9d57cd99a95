// Detects how a project is installed and tested.

import { type CommitFiles, filterTree } from '../repository/commit-files.js';
import { isLockFile, isTest, namedIn } from '../repository/path-kinds.js';
import type { Detection } from './detection.js';
import { detectNode, nodeDependencyFiles } from './node.js';
import { detectPython, pythonDependencyFiles } from './python.js';

/** It has git, Node, Python and a C compiler. */
export const DEFAULT_IMAGE = 'node:22-bookworm';
const OTHER_MANIFESTS =
  /(^|\/)(go\.mod|Cargo\.toml|Gemfile|[^/]+\.gemspec|composer\.json|pom\.xml|(build|settings)\.gradle(\.kts)?|pyproject\.toml|Pipfile)$/;

/** A Python project may have a package.json for its docs, and the reverse, so one with a test runner comes first. */
export function detectToolchain(tree: CommitFiles): Detection {
  const found = [detectNode(tree), detectPython(tree)];
  return found.find((each) => each?.runner) ?? found.find(Boolean) ?? {};
}

/** All that an install gets to see, so that commits with the same dependencies share one. */
export function dependencyFiles(tree: CommitFiles, setupCommand: string): CommitFiles {
  const named = namedIn(setupCommand, tree.keys());
  // Most edits of a manifest change no dependency, and the detected commands read only what is drawn from it.
  const isDetected = setupCommand === detectToolchain(tree).setup_command;
  const isManifest = (path: string) => !isDetected && OTHER_MANIFESTS.test(path) && !isTest(path);
  return new Map([
    ...filterTree(tree, (path) => isLockFile(path) || isManifest(path) || named.includes(path)),
    ...nodeDependencyFiles(tree),
    ...(/\bpip3?\b/.test(setupCommand) ? pythonDependencyFiles(tree) : []),
  ]);
}
