import type { CommandContext } from '../../run/context.js';
import { InputError } from '../../support/errors.js';
import { count, listSome, oneLine } from '../../support/text/text.js';
import { reasonToSkip, sourceFilesWithTests } from './candidates/real.js';
import type { RejectionReason } from './rejection.js';
import type { CommitFiles } from './repository/commit-files.js';
import { isTest } from './repository/path-kinds.js';
import type { Commit, GitHistory } from './repository/repository.js';
import { type MiningSettings, ownSettings, settingsIn, toolchainFor } from './settings.js';
import type { Toolchain } from './toolchain/detection.js';
import { detectToolchain } from './toolchain/toolchain.js';

/** What can be learnt of a repository without running anything. */
export interface ProjectFacts {
  repository: GitHistory;
  head: CommitFiles;
  history: Commit[];
  /** The commits that are worth running, newest first. */
  usable: Commit[];
  /** Those, and the ones that changed a lock file, since HEAD has its own. */
  undoable: Commit[];
  /** A reason for each of the others. */
  skipped: RejectionReason[];
  withTestsInside: Set<string>;
  detected: MiningSettings;
  /** What the user chose, which holds for every commit. */
  own: MiningSettings;
  /** At HEAD. */
  toolchain: Toolchain;
}

/** Says what was found, and refuses a project from which no task can come. */
export async function readProject(
  repository: GitHistory,
  head: CommitFiles,
  { config, emit }: CommandContext,
  detectedBefore: MiningSettings | undefined,
): Promise<ProjectFacts> {
  const history = await repository.history();
  const withTestsInside = sourceFilesWithTests(head);
  const reasons = history.map((commit) => reasonToSkip(commit, withTestsInside));
  const usable = history.filter((_, index) => !reasons[index]);
  const undoable = history.filter((_, index) => !reasons[index] || reasons[index] === 'changes_dependencies');
  const skipped = reasons.filter((reason) => reason !== undefined);

  const inside = skipped.filter((reason) => reason === 'tests_inside_source').length;
  const hasTestFiles = [...head.keys()].some(isTest);
  if (inside > 0 || (withTestsInside.size > 0 && !hasTestFiles)) {
    const message =
      `Tests are kept inside source files here (${listSome(
        [...withTestsInside].map((path) => oneLine(path)),
        2,
      )}), which rules out ` +
      `${count(inside, 'commit')}: such a test can be neither hidden from the agent nor restored without its fix. ` +
      'Move tests to files of their own, such as NAME.test.ts, or write tasks by hand with `ahe tasks new`.';
    if (!hasTestFiles) throw new InputError(message);
    emit({ type: 'warning', code: 'tests_inside_source', message });
  }
  if (!hasTestFiles) {
    throw new InputError(
      `HEAD has no test file in ${repository.dir}. Tests are known by their paths, such as tests/, NAME.test.js or test_NAME.py. ` +
        "Run this in the project's top folder, or write tasks by hand with `ahe tasks new`.",
    );
  }

  const detection = detectToolchain(head);
  const detected = settingsIn(detection);
  const own = ownSettings(config, detected, detectedBefore);
  const toolchain = toolchainFor(head, own);
  if (!toolchain) {
    throw new InputError(
      `None of node:test, Jest, Vitest and pytest was found in ${repository.dir}. Say how the project is installed and tested, ` +
        "as in: ahe tasks mine --image golang:1.24 --setup-command 'go mod download' --test-command 'go test ./...'",
    );
  }
  const runner = own.test_command ? 'your test command' : detection.runner;
  const lockFile = detection.lockFile && !own.setup_command ? ` and ${detection.lockFile}` : '';
  const lines = [
    `Found ${runner}${lockFile}. ${count(usable.length, 'commit')} of ${history.length} changed both source and tests, and can be tried.`,
    `  image: ${oneLine(toolchain.image)}`,
    `  setup: ${oneLine(toolchain.setup_command)}`,
    `  tests: ${oneLine(toolchain.test_command)}`,
  ];
  for (const message of lines) emit({ type: 'notice', message });
  return { repository, head, history, usable, undoable, skipped, withTestsInside, detected, own, toolchain };
}
