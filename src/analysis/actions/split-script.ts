import { type Command, forEachChild, parse, type Redirection, type SyntaxNode, type Word } from 'unbash';
import { isWindowsPath } from '../../support/formats/shell.js';

/** These bound the work on a trace, which is untrusted. */
const MAX_SCRIPT_CHARS = 100_000;
const MAX_SUBSTITUTION_CHARS = 5000;
const MAX_NODE_DEPTH = 60;
const MAX_PARENTHESES_DEPTH = 200;
const MAX_COMMANDS = 5000;
/** What may stand before the program: a wrapper such as `sudo`, with its options, variables and time limit. */
const COMMAND_PREFIX = /^(\w+=.*|sudo|time|env|nohup|timeout|xargs|-.*|\d+[smh]?)$/s;
const SUBSTITUTION = /[$<>]\(/;
const DATA_NODES = new Set<SyntaxNode['type']>(['HereDoc', 'DoubleQuoted', 'ArithmeticCommand', 'ArithmeticExpansion']);

interface SimpleCommand {
  /** As it was typed, less any here-document. */
  text: string;
  /** From the program on, without quotes. */
  words: string[];
  /** The files that its output is sent to. */
  redirects: string[];
}

/** The simple commands of a script, in order. What is in quotes, backticks or a here-document is taken as data. */
export function splitScript(script: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  const visit = (node: SyntaxNode, depth: number): void => {
    if (depth > MAX_NODE_DEPTH || commands.length >= MAX_COMMANDS || DATA_NODES.has(node.type)) return;
    if (node.type === 'CommandExpansion' && node.text.startsWith('`')) return;
    if (node.type === 'Command') {
      const text = script.slice(node.pos, node.end);
      commands.push({ text, words: wordsOf(node), redirects: text.includes('>') ? outputFiles(node.redirects) : [] });
      // The parser splits a word only when it is asked for its parts, and that is most of its work.
      if (text.length > MAX_SUBSTITUTION_CHARS || !SUBSTITUTION.test(text)) return;
    }
    forEachChild(node, (child) => visit(child, depth + 1));
    // The output of a whole loop or group, as in `{ echo a; echo b; } > file`.
    if (node.type === 'Redirected')
      commands.push({ text: script.slice(node.pos, node.end), words: [], redirects: outputFiles(node.redirects) });
  };
  const source = script.slice(0, MAX_SCRIPT_CHARS);
  const unknown = [{ text: source, words: [source], redirects: [] }];
  if (isNestedTooDeeply(source)) return unknown;
  const tree = parse(source);
  visit(tree, 0);
  // Text that is not shell was typed into another program, as `exit()` is into Python. It counts as an unknown one.
  return commands.length === 0 && tree.errors?.length ? unknown : commands;
}

/** The parser reads the rest of the script again for each substitution that it is inside. */
function isNestedTooDeeply(source: string): boolean {
  if (!SUBSTITUTION.test(source)) return false;
  let depth = 0;
  for (const [mark] of source.matchAll(/[$<>]\(|\)/g)) {
    depth = Math.max(0, depth + (mark === ')' ? -1 : 1));
    if (depth > MAX_PARENTHESES_DEPTH) return true;
  }
  return false;
}

function wordsOf({ name, suffix }: Command): string[] {
  const words: string[] = [];
  for (const word of name ? [name, ...suffix] : []) {
    if (word.type !== 'Word' && word.type !== 'Assignment') continue;
    const value = word.type === 'Word' ? unquoted(word) : word.text;
    if (words.length > 0) words.push(value);
    else if (!COMMAND_PREFIX.test(word.text)) words.push(programName(value));
  }
  return words;
}

function outputFiles(redirects: readonly Redirection[]): string[] {
  return redirects.flatMap((each) => {
    if (each.type !== 'Redirect' || !each.target || !/^&?>[>|]?$/.test(each.operator)) return [];
    const isStandardOutput =
      !each.descriptor || (each.descriptor.type === 'FileDescriptor' && each.descriptor.value === 1);
    return isStandardOutput ? unquoted(each.target) : [];
  });
}

function unquoted(word: Word): string {
  return /['"]/.test(word.text) || (word.text.includes('\\') && !isWindowsPath(word.text)) ? word.value : word.text;
}

/** A project's own `bin/test` is not the shell's `test`. */
function programName(program: string): string {
  const name = program.slice(program.lastIndexOf('/') + 1);
  return name === 'test' && program.includes('/') && !/^(\/usr)?\/bin\//.test(program) ? 'test.sh' : name;
}
