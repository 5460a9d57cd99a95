// Reads a line of shell without running it.

import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash';

export interface ShellLine {
  /** The simple commands, in order. Those inside a substitution, as in `echo $(date)`, are left out. */
  commands: Command[];
  /** Whether it has an `if` or a `[[ ]]`. */
  hasCondition: boolean;
  hasSyntaxError: boolean;
}

export function parseShellLine(line: string): ShellLine {
  const script = parse(line);
  const found: ShellLine = { commands: [], hasCondition: false, hasSyntaxError: Boolean(script.errors?.length) };
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'If' || node.type === 'TestCommand') found.hasCondition = true;
    if (node.type === 'Command') found.commands.push(node);
    if (node.type !== 'Word') forEachChild(node, visit);
  };
  visit(script);
  return found;
}

/** The backslashes of such a word are not escapes, though a shell's parser takes them so. */
export const isWindowsPath = (word: string) => /\\[\w.]/.test(word);
