import { type FixTrees, treesOf } from './candidates/candidates.js';
import { type Fix, readFix } from './fix/fix.js';
import { refuseCopyInCheckout, refuseFixInRules } from './fix/leaks.js';
import { fromMessage } from './instruction/from-message.js';
import type { InstructionWriter } from './instruction/instruction.js';
import type { MinedTask, TaskCandidate } from './record.js';
import { Rejection } from './rejection.js';
import { type CommitFiles, changedFilesOf, textInTree } from './repository/commit-files.js';
import { isTest } from './repository/path-kinds.js';
import type { GitHistory } from './repository/repository.js';
import { type MiningSettings, toolchainFor } from './settings.js';
import { withoutHidden } from './task-files.js';
import { nodePackageNames } from './toolchain/node.js';
import type { HeadCheck } from './validation/head.js';
import { TestSandbox, type TestSandboxContext } from './validation/test-sandbox.js';
import { runnableTests, testsFor } from './validation/test-selection.js';
import { brokenFiles, validateCandidate } from './validation/validation.js';

const MAX_ADDED_LINES = 300;
const MIN_TIMEOUT_MS = 60_000;
/** A trial may share its machine with many others. */
const VERIFIER_MARGIN = 10;
const MIN_VERIFIER_SEC = 300;

export interface MakeTaskContext extends TestSandboxContext {
  repository: GitHistory;
  head: CommitFiles;
  headCheck: HeadCheck;
  own: MiningSettings;
  writer: InstructionWriter;
}

export interface MadeTask {
  task: Omit<MinedTask, 'related'>;
  trees: FixTrees;
  fix: Fix;
}

/** Takes one candidate through the checks, cheapest first, so that a model is paid only for a valid task. */
export async function makeTask(candidate: TaskCandidate, message: string, context: MakeTaskContext): Promise<MadeTask> {
  const { repository, headCheck, own, writer, signal } = context;
  const trees = await treesOf(repository, candidate);
  const changed = changedFilesOf(trees.before, trees.after);
  const firstFix = readFix(trees.before, trees.after);
  if (firstFix.addedLines.length > MAX_ADDED_LINES) throw new Rejection('too_large');
  refuseCopyInCheckout(trees.before, firstFix);
  refuseFixInRules(context.head, firstFix);

  const detected = toolchainFor(trees.after, own);
  if (!detected) throw new Rejection('no_test_runner');
  const toolchain = { ...detected, ...(headCheck.setupNeedsSource && { setup_needs_source: true }) };
  const runnable = runnableTests(trees.after, toolchain.test_command);
  const takesFiles = /\$\{?[@*]/.test(toolchain.test_command);
  const touched = takesFiles ? testsFor(changed, trees.after, runnable) : [];
  if (candidate.origin === 'real' && takesFiles && touched.length === 0) throw new Rejection('no_test_runner');

  const timeoutMs = MIN_TIMEOUT_MS + 5 * headCheck.run.milliseconds;
  const { files, hidden, validation } = await TestSandbox.use(context, toolchain, trees, async (sandbox) => {
    await sandbox.refuseInstalledCopy(nodePackageNames(trees.after), firstFix);
    if (candidate.origin === 'real')
      return { files: touched, hidden: [], validation: await validateCandidate(sandbox, touched, timeoutMs) };
    const broken = await sandbox.run('before', runnable, timeoutMs);
    const failing = brokenFiles(headCheck.run, broken, runnable, changed);
    const files = takesFiles ? testsFor([...changed, ...failing], trees.after, runnable) : [];
    // A file whose change was undone with the fix no longer has the failing test.
    const hidden = failing.filter((file) => !changed.includes(file));
    return { files, hidden, validation: await validateCandidate(sandbox, files, timeoutMs) };
  });

  const shown = withoutHidden(trees, hidden);
  const fix = readFix(shown.before, shown.after);
  const testPaths = changedFilesOf(shown.before, shown.after).filter(isTest);
  const testText = testPaths.map((path) => textInTree(shown.after, path)).join('\n');
  const instruction = await writer.write(
    { ...shown, candidate, message, fix, validation, testPaths, testText },
    signal,
  );
  const task = {
    ...candidate,
    ...toolchain,
    instruction,
    instruction_by: candidate.origin === 'injected' && writer === fromMessage ? 'failing tests' : writer.name,
    timeout_sec: MIN_VERIFIER_SEC * Math.ceil((VERIFIER_MARGIN * validation.slowestMs) / 1000 / MIN_VERIFIER_SEC),
    test_files: files,
    hidden_files: hidden,
    deciding_tests: validation.deciding,
    regression_tests: validation.regression,
  };
  return { task, trees, fix };
}
