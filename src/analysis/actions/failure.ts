import { outputEdges, outputTail, type TraceAction } from './actions.js';
import { isRun, scriptCommands } from './shell.js';

const FAILED_TESTS =
  /^(?:FAILED\b|FAIL\b|--- FAIL|not ok |[#ℹ] fail [1-9]|test result: FAILED|(?:=+ | *Tests:? +)?[1-9]\d* failed\b|make(?:\[\d+\])?: \*\*\* ).*/m;
const PASSED_TESTS = /^(?:OK\b|ok\s|test result: ok|(?:=+ | *Tests:? +)?\d+ passed\b(?!.*(?:failed|error)))/m;
const TRACEBACK_FRAME = '  File "';
const EXCEPTION = /^[\w.]*(?:Error|Exception)\b.*/gm;

/** The line in which a run says that its tests failed or that it crashed. A pipe into `tail` hides the exit code. */
export function failureLine(action: TraceAction): string | undefined {
  const { effect, output, isError } = action;
  if (!isRun(effect)) return undefined;
  return failedTestsLine(action) ?? (isError === false ? undefined : exceptionIn(outputTail(output)));
}

export function failedTestsLine({ effect, output, command = '' }: TraceAction): string | undefined {
  const tail = outputTail(output);
  const failure = effect === 'test' ? FAILED_TESTS.exec(tail) : undefined;
  if (!failure) return undefined;
  if (!PASSED_TESTS.test(tail.trimEnd().split('\n').slice(-3).join('\n'))) return failure[0];
  // One command may run the tests, fix the code and run them again.
  const tests = scriptCommands(command).flatMap((part) => (part.effect === 'test' ? part.text : []));
  const isRerun = new Set(tests).size < tests.length;
  return isRerun ? undefined : failure[0];
}

export function hasFailed(action: TraceAction): boolean {
  return action.isError === true || failureLine(action) !== undefined;
}

/** The last line of a Python traceback. */
export function exceptionIn(text: string): string | undefined {
  const start = text.lastIndexOf(TRACEBACK_FRAME);
  return start < 0 ? undefined : text.slice(start).match(EXCEPTION)?.at(-1);
}

/** The line that best says why a call failed. */
export function errorLine(action: TraceAction): string | undefined {
  if (!hasFailed(action)) return undefined;
  const lines = outputEdges(action.output).split('\n');
  return (
    failureLine(action) ??
    lines.find((line) => /\b(error|cannot|denied|not found|no such)\b/i.test(line)) ??
    (action.command === undefined ? lines[0] : undefined)
  );
}
