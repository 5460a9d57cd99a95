// How the files of an external agent's harness name each other. Nothing is run, so all of this is read from their text.

import path from 'node:path';
import { decodeText, isBinary } from '../../support/text/encoding.js';
import { isInFolders } from '../paths.js';
import { cliFactsOf, factOfEveryCli } from '../profiles/cli-facts.js';

const LAUNCHER =
  /^(?:\w+=.*|-.*|(?:.*\/)?(?:(?:ba|z)?sh|python[\d.]*|node|bun|deno|tsx|npx|uv|run|ruby|perl|env|exec|source|\.|if|then|!))$/;
/** Projects keep scripts and notes for any agent in these. */
const COMMON_FOLDERS = ['.claude', '.codex', '.agents'];

export const isCodeFile = (file: string) => /\.(py|sh|bash|[cm]?[jt]s|rb|pl)$/.test(file);
export const isInAgentFolder = (file: string) => isInFolders(factOfEveryCli('folders'), file);
export const isPromptFile = (file: string) => /\.(md|txt|prompt|j2|jinja2?)$/i.test(file);
const RULES_ENDING = String.raw`\.(?:md[cx]?|txt|rst|adoc|[a-z]+rules)`;
/** Whether a file that an agent is told to load as rules is prose. */
export const isRulesText = (file: string) => new RegExp(`${RULES_ENDING}$`).test(file);

/** Whether a file is another agent's own, and stays so though this one's rules point to it. */
export function isOfOtherAgent(profile: { name: string }, file: string): boolean {
  return isInAgentFolder(file) && !isInFolders([...COMMON_FOLDERS, ...(cliFactsOf(profile).folders ?? [])], file);
}

/** The source of a pattern for the ways in which a command names the project's root. */
export function projectRootPattern(...further: string[]): string {
  const variable = `(?:${[...factOfEveryCli('project_variables'), ...further].join('|')})`;
  return String.raw`\$${variable}|\$\{${variable}(?::-[^}\n]{0,80})?\}|\$\(git rev-parse --show-toplevel\)`;
}

/** From the workspace's root, unless it leads elsewhere or is not a plain path. */
function workspacePathOf(word: string, folder = '.'): string[] {
  const place = path.posix.join(folder, word);
  return /^[/~]|[$*?{}<>`]/.test(word) || /^\.\.?(\/|$)/.test(place) ? [] : [place];
}

/**
 * The words of each simple command, with the usual names for the workspace's root taken off. Unlike a shell's parser,
 * this also splits inside quotes, and so finds the script in `bash -c "cd . && ./a.sh"`. The files that it finds are
 * part of a harness's id, which stored runs depend on.
 */
function commandsIn(line: string): string[][] {
  return line
    .replace(/([\w})])"\//g, '$1/"')
    .replace(new RegExp(`(?:${projectRootPattern('AHE_WORKSPACE')})/`, 'g'), './')
    .split(/[;&|\n()]+/)
    .map((command) => (command.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []).map((word) => word.replace(/["']/g, '')));
}

/** Every word of a shell command that could be a file of the workspace. */
export function pathsInCommand(line: string): string[] {
  return commandsIn(line).flatMap((words) => words.flatMap((word) => workspacePathOf(word.replace(/^[\w-]+=/, ''))));
}

/** Only the scripts that it runs. Its other words may name the project's source, as in `eslint src/a.js`. */
export function scriptsInCommand(line: string): string[] {
  const programs = commandsIn(line).flatMap((words) => words.find((word) => !LAUNCHER.test(word)) ?? []);
  return programs
    .filter((word) => !word.startsWith('@'))
    .filter((word) => isCodeFile(word) || (word.includes('/') && !path.posix.extname(word)))
    .flatMap((word) => workspacePathOf(word));
}

/** The prose that a rules file brings in with `@path`. Other imports, such as `@package.json`, are the project's. */
export function rulesImportsIn(file: string, text: string): string[] {
  const prose = text.replace(/^(```|~~~)[\s\S]*?^\1|`[^`\n]*`/gm, '');
  return [...prose.matchAll(new RegExp(String.raw`(?<!\S)@(\S*${RULES_ENDING})\b`, 'g'))]
    .flatMap(([, word = '']) => workspacePathOf(word, path.posix.dirname(file)))
    .filter((place) => !/(^|\/)(requirements[^/]*|CMakeLists)\.txt$/.test(place));
}

/** The AGENTS.md beside a rules file that speaks of it, as in "Read AGENTS.md first". */
export function agentRulesNamedIn(file: string, text: string): string[] {
  return text.includes('AGENTS.md') ? workspacePathOf('AGENTS.md', path.posix.dirname(file)) : [];
}

/** The scripts and notes in an agent's own folder that a text points to, such as `.claude/scripts/check.py`. */
function agentFilesNamedIn(text: string): string[] {
  const folders = factOfEveryCli('folders').map((folder) => folder.replaceAll('.', '\\.'));
  const found = text.match(new RegExp(String.raw`(?:${folders.join('|')})/[\w./-]*\w`, 'g')) ?? [];
  return found.filter((file) => isCodeFile(file) || isPromptFile(file)).flatMap((file) => workspacePathOf(file));
}

/** The modules, scripts and prompts beside a program that it may load. */
export function filesLoadedBeside(file: string, text: string): string[] {
  const found = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, name = '']) => name);
  const names = [
    ...found(/^[ \t]*(?:from|import) \.?(\w+)\b(?!\.)/gm).map((name) => `${name}.py`),
    ...found(/(?:from|import|require)\s*\(?["']\.\/([\w.-]+)["']/g).filter(isCodeFile),
    ...found(/\/([\w.-]{1,200}\.(?:ba)?sh)\b/g),
    ...found(/(\w[\w./-]{0,200})/g).filter(
      (name) => isPromptFile(name) && !/readme|changelog|requirements/i.test(name),
    ),
  ];
  return names.flatMap((name) => workspacePathOf(name.replace(/^AHE_WORKSPACE\//, ''), path.posix.dirname(file)));
}

/** Each file that a relative import could mean to Bun, which tries endings and index files. */
function modulesImportedBy(file: string, text: string): string[] {
  return [...text.matchAll(/(?:from|import|require)\s*\(?["'](\.\.?\/[\w./-]+)["']/g)]
    .flatMap(([, name = '']) => [
      ...['', '.ts', '.js', '/index.ts', '/index.js'].map((ending) => name + ending),
      name.replace(/\.js$/, '.ts'),
    ])
    .flatMap((name) => workspacePathOf(name, path.posix.dirname(file)))
    .filter((place) => isCodeFile(place) || isInAgentFolder(place));
}

/** What a file leads to in the agent's own folders: all that it points to, and what a script there loads from beside it. */
export function helperFilesOf(file: string, text: string): string[] {
  const isOwnScript = isCodeFile(file) && isInAgentFolder(file);
  const isModule = isOwnScript && isInFolders(factOfEveryCli('module_folders').map(path.posix.dirname), file);
  return [
    ...agentFilesNamedIn(text),
    ...(isOwnScript ? filesLoadedBeside(file, text) : []),
    ...(isModule ? modulesImportedBy(file, text) : []),
  ];
}

/** Whether a text could lead to a file: by its name, its module's, a folder that holds it, or a pattern like `*.md`. */
export function mentionTest(text: string): (file: string) => boolean {
  const words = new Set([...(text.match(/[\w-]+/g) ?? []), ...(text.match(/[\w*.-]+/g) ?? [])]);
  return (file) => {
    const { dir, base, name, ext } = path.posix.parse(file);
    const names = [base, `*${ext}`, ...(isCodeFile(file) ? [name] : []), ...dir.split('/')];
    return names.some((each) => words.has(each));
  };
}

/** A hook's sounds and a skill's images name nothing, and take seconds to search. */
export function textToSearch(content: Buffer | undefined): string {
  return content && !isBinary(content) ? decodeText(content) : '';
}
