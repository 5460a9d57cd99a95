// Reads a line of shell without running it.

import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash';

const LIST_NODES = new Set<SyntaxNode['type']>(['Script', 'Statement', 'AndOr', 'Pipeline']);

export interface ShellLine {
  /** The simple commands, in order. Those inside a substitution, as in `echo $(date)`, are left out. */
  commands: Command[];
  /** Whether it has an `if` or a `[[ ]]`. */
  hasCondition: boolean;
  /** Whether it parses, and is only simple commands joined by `;`, `&`, `|`, `&&` or `||`. */
  isPlainList: boolean;
}

export function parseShellLine(line: string): ShellLine {
  const script = parse(line);
  const found: ShellLine = { commands: [], hasCondition: false, isPlainList: !script.errors?.length };
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'If' || node.type === 'TestCommand') found.hasCondition = true;
    if (node.type === 'Command') found.commands.push(node);
    else if (!LIST_NODES.has(node.type)) found.isPlainList = false;
    if (node.type !== 'Command' && node.type !== 'Word') forEachChild(node, visit);
  };
  visit(script);
  return found;
}

/** The backslashes of such a word are not escapes, though a shell's parser takes them so. */
export const isWindowsPath = (word: string) => /\\[\w.]/.test(word);
