// The task runners that rules tell an agent to use: how each is called, and which tasks its file defines.

import path from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import { isRecord } from '../../../support/formats/schema.js';

export interface TaskRunner {
  /** What it calls a task. */
  noun: string;
  files: string[];
  /** Files that show that its own is generated, or that it gets tasks in some other way. */
  unless?: string[];
  /** Its name is a common word, so a call counts only in a project that has its file. */
  isCommonWord?: boolean;
  /** A name may hold `*`. A lone `*` says that the tasks cannot be listed. */
  tasksIn(text: string, include: (file: string) => string[]): string[];
}

export interface TaskCall {
  runner: TaskRunner;
  task: string;
  /** The folder that an option names. */
  folder?: string;
  /** The package of a workspace that an option names. */
  member?: string;
  /** Whether it looks for the task in every package. */
  isRecursive?: boolean;
  /** Whether it would also run a dependency's program of that name. */
  mayBeProgram?: boolean;
}

const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, name = '']) => name);

function keysOf(json: string, key: string): string[] {
  const section = parseJsonc(json)?.[key];
  return isRecord(section) ? Object.keys(section) : [];
}

const NPM: TaskRunner = { noun: 'script', files: ['package.json'], tasksIn: (text) => keysOf(text, 'scripts') };
const COMPOSER: TaskRunner = { ...NPM, files: ['composer.json'] };
const DENO: TaskRunner = {
  noun: 'task',
  files: ['deno.json', 'deno.jsonc', 'package.json'],
  tasksIn: (text) => [...keysOf(text, 'tasks'), ...keysOf(text, 'scripts')],
};
const MAKE: TaskRunner = {
  noun: 'target',
  files: ['Makefile', 'makefile', 'GNUmakefile'],
  unless: ['CMakeLists.txt', 'configure', 'configure.ac', 'Makefile.am', 'Makefile.in', 'Makefile.PL'],
  tasksIn: targetsOf,
};
const JUST: TaskRunner = {
  noun: 'recipe',
  files: ['justfile', 'Justfile', '.justfile'],
  tasksIn: (text, include) => [
    ...captures(text, /^@?([\w-]+)[^\n]*?:(?!=)/gm),
    ...captures(text, /^(?:alias|mod\??) +([\w-]+)/gm).flatMap((name) => [name, `${name}::*`]),
    ...captures(text, /^import\?? +['"](.+)['"]/gm).flatMap(include),
  ],
};
const TASK: TaskRunner = {
  noun: 'task',
  isCommonWord: true,
  files: ['Taskfile', 'taskfile', 'Taskfile.dist'].flatMap((name) => [`${name}.yml`, `${name}.yaml`]),
  tasksIn: (text) => {
    const keysUnder = (key: string) => {
      const [, body = '', indent] =
        new RegExp(`^${key}:.*\\n((?:\\s*#.*\\n|\\s*\\n)*( +)[^]*?)(?=^\\w|$(?![^]))`, 'm').exec(text) ?? [];
      return captures(body, new RegExp(`^${indent}['"]?([\\w:.*-]+)['"]?:(?:\\s|$)`, 'gm'));
    };
    if (/^\s+(aliases:|flatten: *true)/m.test(text)) return ['*'];
    return [...keysUnder('tasks'), ...keysUnder('includes').flatMap((name) => [name, `${name}:*`])];
  },
};

function targetsOf(makefile: string, include: (file: string) => string[]): string[] {
  const text = makefile.replace(/\\\r?\n/g, ' ').replace(/^\t.*/gm, '');
  // A variable may hold any target if it is computed and said to be phony. Most hold the path of a file to build.
  const expand = (target: string) => {
    const name = /^\$[({](\w+)[)}]$/.exec(target)?.[1];
    if (!name) return target.replace(/\$[({].*|%|^\.DEFAULT$/g, '*');
    const values = captures(text, new RegExp(`^${name}\\s*[:?+]*=(.*)`, 'gm')).join(' ');
    const isPhony = captures(text, /^\.PHONY\s*:(.*)/gm).some((targets) => targets.includes(target));
    return isPhony && !/^[^$]+$/.test(values) ? '*' : values.split(/\s+/);
  };
  const words = (lines: string[]) => lines.flatMap((line) => line.trim().split(/\s+/));
  return [
    ...words(captures(text, /^ *(?!\$\((?:error|warning|info|shell) )([^\s#:=][^#:=\n]*)::?(?![:=])/gm)).flatMap(
      expand,
    ),
    ...words(captures(text, /^ *[-s]?include +(.+)/gm)).flatMap((file) =>
      /\.env\b|\.d\)?$/.test(file) ? [] : include(file),
    ),
    ...(text.includes('$(eval') ? ['*'] : []),
  ];
}

/** Other names, after `yarn`, `pnpm` or `bun`, may be a dependency's program. */
const SURELY_A_SCRIPT =
  /:|^(test|build|dev|start|lint|format|fmt|check|typecheck|type-check|e2e|watch|coverage|generate|codegen|migrate|seed|release|preview|validate|verify|compile|bench)(-|$)/;
const FOLDER_OPTIONS = ['--prefix', '-C', '--dir', '--cwd', '--directory'];
const MEMBER_OPTIONS = ['--workspace', '--filter', '-F'];
/** Words that follow "make", "just" or "task" in a sentence. */
const ENGLISH = /^(sure|it|a|an|the|this|that|changes?|is|to|use|do)$/;

/** The task that a command runs, if it plainly runs one. */
export function taskCallOf([program = '', ...args]: readonly string[]): TaskCall | undefined {
  const name = path.posix.basename(program);
  if (['npm', 'pnpm', 'yarn', 'bun'].includes(name)) return scriptCallOf(name, args);
  const { operands, flags, folder } = readOptions(args, []);
  const [first, second] = operands;
  if (flags.some((flag) => !/^(-j\d*|-s|-k|-B|--silent)$/.test(flag))) return undefined;
  if (name === 'deno' && first === 'task' && second) return { runner: DENO, task: second, folder };
  if (name === 'composer' && /^run(-script)?$/.test(first ?? '') && second) return { runner: COMPOSER, task: second };
  const runner = new Map([
    ['make', MAKE],
    ['just', JUST],
    ['task', TASK],
  ]).get(program);
  return runner && first && !ENGLISH.test(first) ? { runner, task: first, folder } : undefined;
}

function scriptCallOf(program: string, args: readonly string[]): TaskCall | undefined {
  const options = readOptions(args, program === 'npm' ? [...MEMBER_OPTIONS, '-w'] : MEMBER_OPTIONS);
  const { operands, flags, folder } = options;
  const member = program === 'yarn' && operands[0] === 'workspace' ? operands.splice(0, 2)[1] : options.member;
  const isExplicit = /^run(-script)?$/.test(operands[0] ?? '');
  const task = operands[isExplicit ? 1 : 0];
  if (!task || flags.includes('--if-present')) return undefined;
  const isScript = {
    npm: isExplicit || task === 'test' || task === 'start',
    pnpm: isExplicit || SURELY_A_SCRIPT.test(task),
    yarn: isExplicit || (SURELY_A_SCRIPT.test(task) && task !== 'check'),
    bun: isExplicit || (SURELY_A_SCRIPT.test(task) && !['test', 'build'].includes(task)),
  }[program];
  // Yarn runs a script with a colon in its name from whichever package has it.
  const isRecursive =
    flags.some((flag) => /^(-r|--recursive|-ws?|--workspaces|--workspace-root)$/.test(flag)) ||
    (program === 'yarn' && task.includes(':') && !member);
  const mayBeProgram =
    program !== 'npm' && !(program === 'pnpm' && isExplicit) && !/:|^(test|build|dev|start|lint|check)$/.test(task);
  return isScript && !/\.\w+$/.test(task)
    ? { runner: NPM, task, folder, member, isRecursive, mayBeProgram }
    : undefined;
}

function readOptions(args: readonly string[], memberOptions: readonly string[]) {
  const read: { operands: string[]; flags: string[]; folder?: string; member?: string } = { operands: [], flags: [] };
  for (let at = 0; at < args.length && args[at] !== '--'; at++) {
    const word = args[at] ?? '';
    const [option = '', value] = word.split(/=(.*)/);
    if (FOLDER_OPTIONS.includes(option)) read.folder = value ?? args[++at];
    else if (memberOptions.includes(option)) read.member = value ?? args[++at];
    else if (word.startsWith('-')) read.flags.push(option);
    else if (value === undefined && !/^\d+$/.test(word)) read.operands.push(word);
  }
  return read;
}
