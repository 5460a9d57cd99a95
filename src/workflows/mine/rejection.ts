/** Why a commit or an injected bug did not become a task. */
export const REJECTION_REASONS = {
  no_source_change: 'it changes no source file',
  no_test_change: 'it changes no test',
  tests_inside_source: 'it has its tests inside source files',
  changes_dependencies: 'it changes a lock file',
  too_large: 'it is too large',
  no_test_runner: 'it leaves no test file to run, or had no known test runner then',
  install_failed: 'its dependencies do not install',
  cannot_be_undone: 'it cannot be undone at HEAD',
  passes_without_fix: 'no test fails without the fix',
  fails_with_fix: 'the tests fail with the fix too',
  breaks_too_much: 'it breaks too many test files',
  tests_cannot_be_hidden: 'the failing test files cannot be told from the output',
  flaky: 'a deciding test is flaky',
  timed_out: 'the tests time out',
  fix_is_visible: 'the checkout or a dependency holds the fix',
  harness_describes_fix: "today's rules files describe the fix",
  thin_message: 'its message says too little',
  instruction_leaks_fix: 'the instruction gives the fix away',
  unfair: 'the model found no fair instruction for it',
} as const;

export type RejectionReason = keyof typeof REJECTION_REASONS;

/** Another writer of instructions might not meet these. */
export const WRITER_REASONS: readonly RejectionReason[] = [
  'too_large',
  'thin_message',
  'instruction_leaks_fix',
  'unfair',
];

/** Thrown by any step of mining one candidate. It ends that candidate, and not the command. */
export class Rejection extends Error {
  constructor(
    readonly reason: RejectionReason,
    readonly detail?: string,
  ) {
    super(REJECTION_REASONS[reason]);
  }
}
