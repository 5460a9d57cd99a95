import type { CommandArgument, WordPart } from 'unbash';
import { HOLE } from '../needs.js';

/** A word as its program would get it. */
export interface Argument {
  /** With quotes removed, and a hole for each part that is not known. */
  text: string;
  source: string;
  /** Whether it could turn into several words, of any kind. */
  splits: boolean;
}

export type Variables = ReadonlyMap<string, string>;

export const MORE_WORDS: Argument = { text: HOLE, source: '…', splits: true };

export function isKnown({ text }: Argument): boolean {
  return !text.includes(HOLE);
}

export function argumentOf(word: CommandArgument, variables: Variables): Argument {
  if (word.type === 'Assignment') {
    const value = word.value.type === 'Word' ? argumentOf(word.value, variables).text : HOLE;
    return { text: `${word.name}=${value}`, source: word.text, splits: false };
  }
  const pieces = word.parts?.map((part) => pieceOf(part, variables, false)) ?? [known(word.value)];
  return { ...joined(pieces), source: word.text };
}

type Piece = Omit<Argument, 'source'>;

function pieceOf(part: WordPart, variables: Variables, isQuoted: boolean): Piece {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return known(part.value);
    case 'DoubleQuoted':
    case 'LocaleString':
      return joined(part.parts.map((child) => pieceOf(child, variables, true)));
    case 'SimpleExpansion':
    case 'ParameterExpansion': {
      const value = variables.get(part.text.replace(/^\$\{?|\}$/g, ''));
      if (value !== undefined && (isQuoted || /^[\w$./:=@+-]+$/.test(value))) return known(value);
      return { text: HOLE, splits: !isQuoted || part.text.includes('@') };
    }
    case 'CommandExpansion':
    case 'BraceExpansion':
      return { text: HOLE, splits: !isQuoted };
    default:
      return { text: HOLE, splits: false };
  }
}

function known(text: string): Piece {
  return { text, splits: false };
}

function joined(pieces: Piece[]): Piece {
  return { text: pieces.map(({ text }) => text).join(''), splits: pieces.some(({ splits }) => splits) };
}
