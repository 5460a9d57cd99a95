// Some facts are in a trace only as a note in words. Stored traces have these words, so each stays beside its reader.

/** Middleware or a hook replaced the model's tool call. */
export const ranInsteadNote = (name: string, args: unknown) => `ran ${name} ${JSON.stringify(args)} instead`;
export const changedArgumentsNote = (name: string) => `changed the arguments of ${name}`;

export const isReplacedCallNote = (note: string) => / instead$|changed the arguments of /.test(note);
export const saysRanTool = (note: string, name: string) => note.includes(` ran ${name} `);
export const saysRanMcpTool = (note: string) => note.includes(' ran mcp__');
export const saysArgument = (note: string, name: string, value: string) => note.includes(`"${name}":"${value}"`);

export const outOfTimeNote = (seconds: number) => `ran out of time after ${seconds} s`;

/** The second wording is Harbor's. */
export function timeLimitIn(note: string): number | undefined {
  const seconds = /(?:ran out of time|timed out) after (\d+(?:\.\d+)?) ?s/.exec(note)?.[1];
  return seconds === undefined ? undefined : Number(seconds);
}
