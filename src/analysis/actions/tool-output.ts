import { unwrapJsonResult } from '../../trace/json-results.js';

const GEMINI_SHELL = 'run_shell_command';
/** Gemini CLI's lines around a command's output that say nothing. The group's id differs on every run. */
const GEMINI_FRAME =
  /^(?:<\/?untrusted_context>|(?:Process Group PGID|Background PIDs): .*|(?:Error|Signal): \(none\)|Stderr: \(empty\))(?:\n|$)/gm;
const NOTICE_CHARS = 2000;
/** These repeat the command, however long it is, before they say that it was stopped. */
const OPENING_NOTICES: [opening: string, notice: RegExp][] = [
  ['The last command <command>', /(?<=<\/command> )timed out and has been killed/],
  ["The command '", /(?<=' )was cancelled because it took more than [\d.]+ seconds/],
  ['<exception>', /timed out after [\d.]+ seconds(?=[^\n]*<\/exception>)/],
];
const CLOSING_NOTICE =
  /^(?:(?:bash|shell) tool terminated command after exceeding timeout \d+ ms|EXECUTION TIMED OUT)/m;

export interface UnwrappedOutput {
  output: string;
  /** The trace holds the output as JSON, with its quotes and backslashes escaped. */
  isEscaped: boolean;
  /** Where the wrapper itself tells. */
  isError?: boolean;
}

/** A result without what mini-swe-agent and Gemini CLI put around it, so that its lines start where they did. */
export function unwrapToolOutput(tool: string, content: string): UnwrappedOutput {
  const inner = unwrapJsonResult(content);
  const { text = content, isError } = inner ?? {};
  if (tool !== GEMINI_SHELL) return { output: text, isEscaped: inner !== undefined, isError };
  // The exit code is given only when it is not 0.
  const isClean = text.includes('\nProcess Group PGID: ') && !/^(Exit Code|Signal): [^0(]/m.test(text);
  const output = text.replace(GEMINI_FRAME, '').replace(/^(?:Output|Stdout): /m, '');
  return { output, isEscaped: inner !== undefined, isError: isError ?? (isClean ? false : undefined) };
}

/** The words in which mini-swe-agent, SWE-agent or OpenCode says that it stopped a command at its time limit. */
export function timeoutNoticeIn(output: string): string | undefined {
  const notice = OPENING_NOTICES.find(([opening]) => output.startsWith(opening))?.[1];
  return (notice ? notice.exec(output) : CLOSING_NOTICE.exec(output.slice(-NOTICE_CHARS)))?.[0];
}
