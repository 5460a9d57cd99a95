// The commands in a line of shell. Nothing is run.

import { forEachChild, parse, type SyntaxNode } from 'unbash';

/** Stands for a word that the reader is to fill in, or the shell. */
const UNKNOWN_WORD = '*';
const MAX_LINE_LENGTH = 1000;
const WRAPPER = /^(sudo|time|env|exec|nohup|npx|bunx|corepack|cross-env|\w+=.*)$/;
const RUNS_IN_ENVIRONMENT = /^(uv|poetry|pipenv|pdm|bundle) (run|exec)$/;

export interface ShellCommand {
  /** Without wrappers such as `sudo` or `uv run`. */
  words: string[];
  /** The files that its output is sent to. */
  writes: string[];
}

export function parseRuleCommands(line: string): ShellCommand[] {
  if (line.length > MAX_LINE_LENGTH) return [];
  const commands: ShellCommand[] = [];
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Command' && node.name) {
      const words = [node.name, ...node.args].map((word) =>
        word.type === 'Word' && !/[$`]/.test(word.text) ? word.value : UNKNOWN_WORD,
      );
      const writes = node.redirects.flatMap(
        (each) => (each.type === 'Redirect' && each.operator.includes('>') && each.target?.value) || [],
      );
      commands.push({ words: unwrapped(words), writes });
    }
    forEachChild(node, visit);
  };
  // To a shell, <name> is two redirections, and the backslash of a Windows path is an escape.
  visit(parse(line.replace(/<[\w][^<>]*>|\S+\\\w\S*/g, UNKNOWN_WORD)));
  return commands;
}

function unwrapped(words: string[]): string[] {
  if (WRAPPER.test(words[0] ?? '') || /^(pnpm|yarn) (exec|tsx|ts-node|node)$/.test(words.slice(0, 2).join(' ')))
    return unwrapped(words.slice(1));
  return RUNS_IN_ENVIRONMENT.test(words.slice(0, 2).join(' ')) &&
    !words[2]?.startsWith('-') &&
    !/\.\w+$/.test(words[2] ?? '')
    ? unwrapped(words.slice(2))
    : words;
}

const INTERPRETER = /^((ba|z)?sh|source|\.|python[\d.]*|node|tsx|ts-node|bun|deno|ruby|perl|php|pwsh|uv|go)$/;

/** The word that names the file which a command runs, if it runs one. */
export function scriptRunBy([program = '', ...rest]: readonly string[]): string | undefined {
  if (program.includes('/')) return /^\.\/|^(bin|scripts?)\/[^/]+$|\.(sh|py)$/.test(program) ? program : undefined;
  const [first] = rest[0] === 'run' ? rest.slice(1) : rest;
  const isFile = /\.((ba)?sh|py|[cm]?[jt]sx?|rb|pl|php|ps1|go)$|^\.\/./.test(first ?? '');
  return INTERPRETER.test(program) && isFile && (program !== 'go' || rest[0] === 'run') ? first : undefined;
}

const INPUT_OPTIONS: [command: RegExp, option: string][] = [
  [/\bpip3? install /, '-r'],
  [/^docker[ -](compose|build) /, '-f'],
];

/** The words that name a file without which a command fails. */
export function requiredInputsOf(words: readonly string[]): string[] {
  const [, option] = INPUT_OPTIONS.find(([command]) => command.test(words.join(' '))) ?? [];
  // After `logs`, -f means to follow.
  return words.filter((word, at) => option && words[at - 1] === option && /\.(txt|ya?ml)$|Dockerfile/.test(word));
}
