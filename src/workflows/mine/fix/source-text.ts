// Reads source text well enough to tell code from comments and strings, in most languages and with no parser.

const STRINGS = String.raw`"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const WITH_HASH_COMMENTS = new RegExp(`${STRINGS}|#.*`, 'g');
const WITH_SLASH_COMMENTS = new RegExp(String.raw`${STRINGS}|\x60(?:\\[\s\S]|[^\x60\\])*\x60|/\*[\s\S]*?\*/|//.*`, 'g');
const IS_COMMENT = /^(#|\/[/*]|"""|''')/;

function tokensOf(path: string): RegExp {
  return /\.(pyi?|rb|sh|bash|pl|r|exs?|ya?ml|toml)$/i.test(path) ? WITH_HASH_COMMENTS : WITH_SLASH_COMMENTS;
}

const blank = (text: string) => text.replace(/[^\n]/g, ' ');

/** These two keep every other character at its line and column. */
export function blankComments(path: string, text: string): string {
  return text.replace(tokensOf(path), (token) => (IS_COMMENT.test(token) ? blank(token) : token));
}

export function blankCommentsAndStrings(path: string, text: string): string {
  return text.replace(tokensOf(path), blank);
}

/** The fixed parts of each string, between its placeholders and escapes. */
export function stringsIn(path: string, text: string): string[] {
  return (text.match(tokensOf(path)) ?? [])
    .filter((token) => !IS_COMMENT.test(token))
    .flatMap((token) => token.slice(1, -1).split(/\$?\{[^}]*\}|%[sdr]|\\.|\n/))
    .map((part) => part.trim());
}

export function namesIn(text: string): Set<string> {
  return new Set(text.match(/[A-Za-z_$][\w$]*/g));
}

/** The lines of `text` that `other` lacks, without their indentation. */
export function linesNotIn(other: string, text: string): string[] {
  const known = new Set(other.split('\n').map((line) => line.trim()));
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !known.has(line));
}
