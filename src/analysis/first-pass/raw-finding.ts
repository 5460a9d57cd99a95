import { scrub } from '../../support/secrets.js';
import { oneLine } from '../../support/text/text.js';
import type { TraceAction } from '../actions/actions.js';
import type { TraceFinding } from '../record.js';
import type { FindingKind } from './kinds.js';

const DETAIL_CHARS = 240;
const QUOTE_CHARS = 160;
const MAX_SCRUBBED_CHARS = 2000;

/** A finding in the trace's own words, secrets and all. */
export interface RawFinding {
  kind: FindingKind;
  step: number;
  detail: string;
  /** A line of the step's output. */
  line?: string;
  /** The call to quote, if there is no line. */
  action?: TraceAction;
}

export function scrubFinding(
  { kind, step, detail, line, action }: RawFinding,
  secrets: readonly string[],
): TraceFinding {
  const quote = line ? quoteLine(line, secrets, action?.isEscaped) : action && quoteCall(action, secrets);
  return { kind, step, detail: scrubbedLine(detail, secrets), ...(quote && { quote }) };
}

/** Scrubbed before it is cut, as half a secret would not be recognised. */
export function scrubbedLine(text: string, secrets: readonly string[], limit = DETAIL_CHARS): string {
  const isLong = text.length > MAX_SCRUBBED_CHARS;
  const start = isLong ? text.slice(0, Math.max(0, text.lastIndexOf(' ', MAX_SCRUBBED_CHARS))) : text;
  return oneLine(scrub(start, secrets), limit);
}

/** The longest stretch of the line that has no colour codes or other control characters. */
function quoteLine(line: string, secrets: readonly string[], isEscaped = false): string | undefined {
  const stretches = scrub(line, secrets).split(/\p{Cc}(?:\[[\d;]*m)?/u);
  // Where the step shows JSON, its writer may have escaped any of these.
  return longestOf(isEscaped ? stretches.flatMap((each) => each.split(/["\\'<>&]|[^ -~]/)) : stretches);
}

/** The longest stretch that JSON would not escape, so that it occurs both in the arguments and in the step as shown. */
function quoteCall(
  { command, writes, tool, arguments: args }: TraceAction,
  secrets: readonly string[],
): string | undefined {
  const isFromArgv = Array.isArray(args.command) && !args.command.some((word) => String(word).trim() === command);
  const [firstLine = ''] = ((isFromArgv ? undefined : command) ?? writes[0] ?? tool).split('\n', 1);
  if (firstLine.length > MAX_SCRUBBED_CHARS) return undefined;
  return longestOf(scrub(firstLine, secrets).split(/["\\\p{Cc}]/u));
}

function longestOf(stretches: readonly string[]): string | undefined {
  return (
    stretches
      .reduce((longest, each) => (each.length > longest.length ? each : longest))
      .trim()
      .slice(0, QUOTE_CHARS)
      .replace(/[\uD800-\uDBFF]$/, '') || undefined
  );
}
