import { type Action, edgesOf, tailOf } from './actions.js';
import { isRun } from './shell.js';

const FAILED_TESTS =
  /^(?:FAILED\b|FAIL\b|--- FAIL|not ok |[#ℹ] fail [1-9]|test result: FAILED|(?:=+ | *Tests:? +)?[1-9]\d* failed\b|make(?:\[\d+\])?: \*\*\* ).*/m;
const TRACEBACK_FRAME = '  File "';
const EXCEPTION = /^[\w.]*(?:Error|Exception)\b.*/gm;

/** The line in which a run says that its tests failed or that it crashed. A pipe into `tail` hides the exit code. */
export function failureLine({ effect, output, isError }: Action): string | undefined {
  if (!isRun(effect)) return undefined;
  const tail = tailOf(output);
  const verdict = effect === 'test' ? FAILED_TESTS.exec(tail)?.[0] : undefined;
  return verdict ?? (isError === false ? undefined : exceptionIn(tail));
}

export function hasFailed(action: Action): boolean {
  return action.isError === true || failureLine(action) !== undefined;
}

/** The last line of a Python traceback. */
export function exceptionIn(text: string): string | undefined {
  const start = text.lastIndexOf(TRACEBACK_FRAME);
  return start < 0 ? undefined : text.slice(start).match(EXCEPTION)?.at(-1);
}

/** The line that best says why a call failed. */
export function complaintOf(action: Action): string | undefined {
  if (!hasFailed(action)) return undefined;
  const lines = edgesOf(action.output).split('\n');
  return (
    failureLine(action) ??
    lines.find((line) => /\b(error|cannot|denied|not found|no such)\b/i.test(line)) ??
    (action.command === undefined ? lines[0] : undefined)
  );
}
