// What in a task's hidden files could be its answer, as opposed to the words and numbers of any script.

const DATA_FILE = /\.(txt|out|csv|tsv|jsonl?|expected|golden)$|(^|\/)[^./]+$/;
const QUOTED = /"([^"\\\n]{4,200})"|'([^'\\\n]{4,200})'/g;
const TOKEN = /\w+(?:[.-]\w+)*(?:\{[\w-]+\})?/g;
/** Paths, file names, variables, flags and shell syntax. */
const CODE = /[/$|<>=\\]|^-|\.[a-z]{1,5}\b/;
/** Such as `content-type`, `node_modules` or "duplicate key". */
const EVERYDAY_PAIR = /^[A-Za-z]+(?:[-_][A-Za-z]+| [a-z]+)$/;

export interface AnswerCandidates {
  /** Values that nobody would write by chance. */
  distinctive: Set<string>;
  /** Values that are an answer only if the tests and the solution agree on them. */
  plausible: Set<string>;
}

export function valueTokensIn(text: string): string[] {
  return text.match(TOKEN) ?? [];
}

export function answerCandidatesIn(file: string, text: string): AnswerCandidates {
  const isData = DATA_FILE.test(file) && !/requirements|Dockerfile|Makefile/.test(file);
  const quoted = [...text.matchAll(QUOTED)].map(([, double, single]) => double ?? single ?? '');
  const echoed = [...text.matchAll(/\becho +([\w ,-]+?) *>/g)].map(([, words = '']) => words);
  const lines = isData ? text.split('\n').map((line) => line.trim()) : [];
  const phrases = (texts: string[], fewestWords: number) =>
    texts.filter((each) => !CODE.test(each) && each.length >= 12 && each.split(/[\s_-]+/).length >= fewestWords);
  return {
    distinctive: new Set([...valueTokensIn(text).filter(isOpaque), ...phrases(lines, 3), ...phrases(quoted, 6)]),
    plausible: new Set([
      ...valueTokensIn(text).filter(isUnusual),
      ...phrases([...quoted, ...echoed], 2).filter((phrase) => !EVERYDAY_PAIR.test(phrase)),
    ]),
  };
}

/** A long number, a hash, a code or a flag: not `sha256sum`, `x86_64`, `3.12.1` or `65536`. */
export function isOpaque(token: string): boolean {
  if (/^\d+(\.\d+)?$/.test(token)) return significantDigits(token) >= 5 && !isNearPowerOfTwo(Number(token));
  if (/^\w+\{[\w-]{6,}\}$/.test(token)) return true;
  if (token.length < 8 || /^v?[\d.]+$|\.[a-z]{1,5}$|^(?:iso|rfc|utf|sha|x86|0x)/i.test(token)) return false;
  return (token.match(/\d+[a-z]/gi)?.length ?? 0) >= 2 || (/\d{4}/.test(token) && /[a-z]{3}/i.test(token));
}

function isUnusual(token: string): boolean {
  if (/^\d+(\.\d+)?$/.test(token))
    return significantDigits(token) >= 4 && !/^(19|20)\d\d$/.test(token) && !isNearPowerOfTwo(Number(token));
  return token.length >= 8 && /^[a-z]+([_-]\w+)*[_-]\d{2,}([_-]\w+)*$/i.test(token);
}

function significantDigits(number: string): number {
  return number.replace('.', '').replace(/^0+|0+$/g, '').length;
}

function isNearPowerOfTwo(value: number): boolean {
  return [value, value + 1].some((each) => Number.isInteger(Math.log2(each)));
}
