import type { CommandArgument, WordPart } from 'unbash';
import { UNKNOWN_TEXT } from '../access.js';

/** A word as its program would get it. */
export interface ShellArgument {
  /** With quotes removed, and `UNKNOWN_TEXT` for each part that is not known. */
  text: string;
  source: string;
  /** Whether it could turn into several words, of any kind. */
  splits: boolean;
}

export type ShellVariables = ReadonlyMap<string, string>;

export const UNKNOWN_ARGUMENTS: ShellArgument = { text: UNKNOWN_TEXT, source: '…', splits: true };

export function isKnown({ text }: ShellArgument): boolean {
  return !text.includes(UNKNOWN_TEXT);
}

export function argumentOf(word: CommandArgument, variables: ShellVariables): ShellArgument {
  if (word.type === 'Assignment') {
    const value = word.value.type === 'Word' ? argumentOf(word.value, variables).text : UNKNOWN_TEXT;
    return { text: `${word.name}=${value}`, source: word.text, splits: false };
  }
  const pieces = word.parts?.map((part) => pieceOf(part, variables, false)) ?? [known(word.value)];
  return { ...joined(pieces), source: word.text };
}

type Piece = Omit<ShellArgument, 'source'>;

function pieceOf(part: WordPart, variables: ShellVariables, isQuoted: boolean): Piece {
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
      return { text: UNKNOWN_TEXT, splits: !isQuoted || part.text.includes('@') };
    }
    case 'CommandExpansion':
    case 'BraceExpansion':
      return { text: UNKNOWN_TEXT, splits: !isQuoted };
    default:
      return { text: UNKNOWN_TEXT, splits: false };
  }
}

function known(text: string): Piece {
  return { text, splits: false };
}

function joined(pieces: Piece[]): Piece {
  return { text: pieces.map(({ text }) => text).join(''), splits: pieces.some(({ splits }) => splits) };
}
