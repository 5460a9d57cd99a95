import { InputError } from '../../../support/errors.js';
import type { Emit } from '../../../support/events.js';
import { count, listSome, oneLine, printable } from '../../../support/text/text.js';
import { Rejection } from '../rejection.js';
import type { CommitFiles } from '../repository/commit-files.js';
import type { MiningSettings } from '../settings.js';
import type { Toolchain } from '../toolchain/detection.js';
import { EXIT_CODE_TEST, type TestRun, TestSandbox, type TestSandboxContext } from './test-sandbox.js';
import { runnableTests } from './test-selection.js';

const TIMEOUT_MS = 3_600_000;
const LOG_CHARS = 2000;
const SANDBOX_ADVICE =
  'The sandbox has only committed files and, once installed, no network. Give the tests what they need with ' +
  '--setup-command or --image. A build step belongs in --test-command, which can also leave tests out.';

/** How the whole suite does at HEAD, and the toolchain that this took. */
export interface HeadCheck {
  run: TestRun;
  setupNeedsSource: boolean;
}

/** A toolchain that fails at HEAD would fail on every commit, slowly and with no clear cause. */
export async function checkHead(
  tree: CommitFiles,
  toolchain: Toolchain,
  own: MiningSettings,
  context: TestSandboxContext,
  emit: Emit,
): Promise<HeadCheck> {
  const attempt = async (setupNeedsSource: boolean) => {
    const files = runnableTests(tree, toolchain.test_command);
    const wanted = { ...toolchain, setup_needs_source: setupNeedsSource };
    const run = await TestSandbox.use(context, wanted, { before: tree, after: tree }, (sandbox) =>
      sandbox.run('before', files, TIMEOUT_MS),
    ).catch(throwAsInputError);
    refuseMostlyFailing(run);
    return { run, setupNeedsSource };
  };
  emit({ type: 'notice', message: 'Installing dependencies, and running the tests at HEAD.' });
  const check = await attempt(false).catch((error) => {
    if (!own.setup_command || !(error instanceof InputError)) throw error;
    emit({
      type: 'notice',
      message: 'That failed with only the lock files. Trying the setup command on the whole checkout.',
    });
    return attempt(true);
  });
  const [passing, failing] = [testsThat('pass', check.run), testsThat('fail', check.run)];
  const seconds = Math.ceil(check.run.milliseconds / 1000);
  const judged = passing.length > 0 ? `${count(passing.length, 'test')} passed` : 'The test command passed';
  const note = passing.length > 0 ? '' : ' It wrote no JUnit XML, so its exit code decides.';
  emit({ type: 'notice', message: `${judged} at HEAD, in ${seconds} s.${note}` });
  if (failing.length > 0) {
    const message = `${count(failing.length, 'test fails', 'tests fail')} at HEAD: ${listed(failing)}. No task requires a test that fails with its fix. ${SANDBOX_ADVICE}`;
    emit({ type: 'warning', code: 'tests_fail_at_head', message });
  }
  return check;
}

function refuseMostlyFailing(run: TestRun): void {
  const [passing, failing] = [testsThat('pass', run), testsThat('fail', run)];
  if (run.results.get(EXIT_CODE_TEST) === 'pass' || passing.length > failing.length) return;
  const which =
    failing.length > 0
      ? `${failing.length} of ${passing.length + failing.length}, such as ${listed(failing)}`
      : 'the test command did not exit with 0';
  throw new InputError(
    `The tests fail at HEAD (${which}), so they cannot judge a fix. Commit a fix for them first. ${SANDBOX_ADVICE}\n` +
      `Their output ends:\n${printable(run.log.slice(-LOG_CHARS)).trim()}`,
  );
}

function throwAsInputError(error: unknown): never {
  if (!(error instanceof Rejection)) throw error;
  if (error.reason === 'timed_out')
    throw new InputError(`The tests at HEAD were stopped ${error.detail}. Name a quicker set with --test-command.`);
  throw new InputError(
    `The dependencies of HEAD do not install. Pass --setup-command with a command that installs them, or --image with an image that has them.\n${error.detail}`,
  );
}

function testsThat(status: string, { results }: TestRun): string[] {
  return [...results].flatMap(([name, each]) => (each === status && name !== EXIT_CODE_TEST ? [name] : []));
}

function listed(tests: string[]): string {
  return listSome(
    tests.map((name) => oneLine(name, 100)),
    3,
  );
}
