const MIN_PHRASE_CHARS = 20;
const MAX_PHRASES = 200;

/**
 * The pieces of a text by which a trace shows that the model got it. Paths, variables and quotes are left out, as they
 * are rewritten or escaped on the way, and so is whatever the `others` say too.
 */
export function phrasesOf(text: string, others: readonly string[]): string[] {
  const isPlain = (word: string) => !/[/\\$@"<>\t]/.test(word);
  const pieces = text
    .split('\n')
    .flatMap((line) =>
      line
        .split(' ')
        .map((word) => (isPlain(word) ? word : '\n'))
        .join(' ')
        .split('\n'),
    )
    .map((piece) => piece.trim());
  const longest = pieces.reduce((most, { length }) => Math.max(most, length), 1);
  return pieces
    .filter(({ length }) => length >= Math.min(longest, MIN_PHRASE_CHARS))
    .slice(0, MAX_PHRASES)
    .filter((piece) => !others.some((other) => other.includes(piece)));
}
