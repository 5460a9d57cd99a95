// What differs between two trials that did the same thing.

const anyOf = (patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'), 'g');

const GENERATED_NAMES = [
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/,
  /\/tmp\/(?:tmp\.?\w{6,}|[\w.-]{1,40}[-.](?=[a-z]*[A-Z\d])(?=\d*[A-Za-z])[A-Za-z\d]{6,}\b)/,
];
const IDS = [
  /(?:\/tmp|\/var\/folders\/\w+\/\w+\/T)\/(?:pytest-of-\w+\/)?[\w.-]+(?=\/)/,
  /\b0x[\da-f]{6,}\b|\b(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,}\b/,
  /\b(?:pid|PID|Chunk ID|with ID)[:= ]{1,2}\w+|\btasks\/\w+\.output/,
];
const TIMES = [
  /\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?/,
  /\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) {1,2}\d{1,4} \d\d:\d\d(?::\d\d)?/,
  /\b\d\d?:\d\d:\d\d(?:[.,]\d+)?/,
  /\b(?:\d+m(?:in)? ?)?\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|minutes?|[kKMG]?i?B\/s|it\/s)\b/,
  /\b(?:duration|elapsed)(?:_?[A-Za-z]{1,7})?"?[:= ]{1,2}[\d.]+/,
];
const IN_CALL = anyOf(GENERATED_NAMES);
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is there to find them.
export const TERMINAL_CODES = /\x1b\[[0-?]*[@-~]/g;
const IN_OUTPUT = anyOf([...GENERATED_NAMES, ...IDS, ...TIMES]);

/** A hash or a time in a call is the agent's choice, so it stays. */
export function normalizeSignature(signature: string): string {
  return signature.replace(IN_CALL, '').replace(/ (?<=\S ) +/g, ' ');
}

/** A line of output without its ids, times and temporary paths. */
export function normalizeLine(line: string): string {
  return line
    .replace(IN_OUTPUT, '#')
    .replace(/(?<=\S)[ \t]+/g, ' ')
    .trimEnd();
}

export function outputLines(text: string): string[] {
  return text.replace(TERMINAL_CODES, '').trimEnd().split(/\r?\n/);
}

export function normalizeLines(text: string): string[] {
  return outputLines(text).map(normalizeLine).filter(Boolean);
}
