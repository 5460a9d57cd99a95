// The scripts without which a hook or an MCP server cannot start. What cannot be told from the text is left out.

import path from 'node:path';
import type { Command } from 'unbash';
import { isWindowsPath, parseShellLine } from '../../../support/formats/shell.js';
import { projectRootPattern } from '../mentions.js';
import type { HookOrServer } from '../settings.js';

/** Stands for the workspace's top in a command. No path holds it. */
const TOP = '\0';
/** What may stand before the program, as in `env A=1 timeout 10 ./check.sh`. */
const PREFIX = /^(?:\w+=.*|env|exec|nohup|time|timeout|\d+[sm]?)$/s;
const SHELL = /^(?:ba|z|da)?sh$/;
const INTERPRETER =
  /^(?:(?:ba|z|da)?sh|source|\.|py(?:thon[\d.]*)?|node|bun|deno|tsx|ts-node|ruby|perl|php|pwsh|powershell)$/;
const RUNNER = /^(?:uv|poetry|npx|bunx|pnpm|run|exec)$/;
const SCRIPT = /\.(?:py|(?:ba|z)?sh|[cm]?[jt]s|rb|pl|php|ps1)$/;
/** After one of these, no word is a script to be found from here. */
const OTHER_INPUT = /^(?:-[cemp]|--(?:eval|print|command))$/i;
const OTHER_FOLDER = /^(?:-C|--(?:directory|dir|cwd|prefix|filter))(?:=|$)/;
/** The command looks before it runs, or makes the script ready. */
const CHECKS_FIRST = /^(?:\[|test|command|type|which|chmod|ls|stat)$/;

export interface NeededScript {
  /** From the workspace's top, unless it is absolute. */
  file: string;
  /** What runs it. With none, the system does, by its first line. */
  interpreter?: string;
}

/** A plugin's commands run in its user's project, and reach its own folder through a variable. */
export interface PluginRoot {
  dir: string;
  variables: readonly string[];
}

export const isInBuildFolder = (file: string) =>
  /(?:^|\/)(?:node_modules|dist|build|out|target|\.?venv|vendor)\//.test(file);

export function scriptsNeededBy(
  { command, settings }: Pick<HookOrServer, 'command' | 'settings'>,
  plugin?: PluginRoot,
) {
  if (command.includes('<<') || settings.enabled === false || settings.disabled === true) return [];
  const variables = plugin?.variables.join('|');
  const root = plugin ? String.raw`\$(?:${variables})\b|\$\{(?:${variables})(?::-[^}]*)?\}` : projectRootPattern();
  const line = command
    .replace(new RegExp(`(?:${root})(?!\\w)`, 'g'), path.posix.join(TOP, plugin?.dir ?? '.'))
    .replace(/\$(?:PWD\b|\{PWD\}|\(pwd\))/g, '.')
    // Gemini CLI's name for the separator.
    .replace(/\$\{\/\}/g, '/');
  const start = plugin ? undefined : placeOf(String(settings.cwd ?? '.'), '.');
  return scriptsIn(line, start);
}

/** `start` is the working folder, if that is known. */
function scriptsIn(line: string, start: string | undefined): NeededScript[] {
  // With a fallback after it, a script may well be optional.
  if (/\|\|(?!\s*(?:true|:|exit\b|echo\b))/.test(line)) return [];
  let folder = start;
  const { commands: parsed, hasCondition } = parseShellLine(line);
  const commands = parsed.map(wordsFromProgram);
  if (hasCondition || commands.some(([program = '']) => CHECKS_FIRST.test(program))) return [];
  return commands.flatMap((words): NeededScript[] => {
    const [program = '', ...rest] = words;
    if (program === 'cd' || program === 'pushd') {
      folder = placeOf(rest[0] ?? '~', folder);
      return [];
    }
    const name = path.posix.basename(program);
    if (SHELL.test(name) && /^-\w*c$/.test(rest[0] ?? '')) return scriptsIn(rest[1] ?? '', folder);
    if (INTERPRETER.test(name) || RUNNER.test(name)) return scriptAmong(words, folder);
    const file = program.includes('/') ? placeOf(program, folder) : undefined;
    return file ? [{ file }] : [];
  });
}

/** In words such as `uv run --quiet python a.py`, up to the first program that is not known to run a script. */
function scriptAmong(words: readonly string[], start: string | undefined): NeededScript[] {
  let [folder, interpreter, isValue] = [start, '', false];
  for (const word of words) {
    const name = path.posix.basename(word);
    if (OTHER_FOLDER.test(word)) folder = undefined;
    else if (OTHER_INPUT.test(word) && !(word === '-e' && SHELL.test(interpreter))) break;
    // The other interpreters try endings, and take folders.
    const isScript = SCRIPT.test(word) || (SHELL.test(interpreter) && word.includes('/'));
    if (isScript && !word.startsWith('-')) {
      // To these, a word such as `chart.js` is a package.
      const file = /^(npx|bunx|pnpm|exec)$/.test(interpreter) ? undefined : placeOf(word, folder);
      return file ? [{ file, interpreter }] : [];
    }
    if (INTERPRETER.test(name) || RUNNER.test(name)) interpreter = name;
    else if (!word.startsWith('-') && !isValue) break;
    isValue =
      /^--(with|python|project|env-file|import|loader)$|^-ExecutionPolicy$/i.test(word) || OTHER_FOLDER.test(word);
  }
  return [];
}

function wordsFromProgram({ name, args }: Command): string[] {
  const words = (name ? [name, ...args] : []).map((word) => (word.type === 'Word' ? valueOfWord(word) : word.text));
  const program = words.findIndex((word) => !PREFIX.test(word));
  return program < 0 ? [] : words.slice(program);
}

/** A word that cannot be known keeps a `$` or a backslash, by which `placeOf` passes over it. */
function valueOfWord({ text, value }: { text: string; value: string }): string {
  return isWindowsPath(text) ? text.replace(/^(["'])(.*)\1$/s, '$2') : value.replace(/`[^`]*`/g, '$');
}

function placeOf(word: string, folder: string | undefined): string | undefined {
  const [from, rest] = word.startsWith(TOP) ? ['.', `.${word.slice(1)}`] : [folder, word];
  if (/^[~@]|[$%*?{}<>:\\\0]/.test(rest)) return undefined;
  if (rest.startsWith('/')) return path.posix.normalize(rest);
  if (from === undefined) return undefined;
  const place = path.posix.join(from, rest);
  return /^\.\.(\/|$)/.test(place) ? undefined : place;
}
