const LOG_HEADING = '\nThe log ends:\n';

export function withLog(cause: string, log: string): string {
  return log ? cause + LOG_HEADING + log : cause;
}

/** A failed build's cause and advice, which must be shown whole, and the end of its log. */
export function splitOffLog(message: string): [cause: string, log?: string] {
  const at = message.indexOf(LOG_HEADING);
  return at < 0 ? [message] : [message.slice(0, at), message.slice(at + LOG_HEADING.length)];
}
