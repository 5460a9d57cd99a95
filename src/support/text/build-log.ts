import { printable } from './text.js';

const LOG_HEADING = '\nThe log ends:\n';
const SHOWN_LOG_CHARACTERS = 3_000;

/** As much of a log as an error shows. */
export const endOfLog = (log: string) => printable(log.slice(-SHOWN_LOG_CHARACTERS)).trim();

export function withLog(cause: string, log: string): string {
  return log ? cause + LOG_HEADING + log : cause;
}

/** A failed build's cause and advice, which must be shown whole, and the end of its log. */
export function splitOffLog(message: string): [cause: string, log?: string] {
  const at = message.indexOf(LOG_HEADING);
  return at < 0 ? [message] : [message.slice(0, at), message.slice(at + LOG_HEADING.length)];
}
