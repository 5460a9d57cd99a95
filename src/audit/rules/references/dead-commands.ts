// Whether the task that a rule runs is defined anywhere that the rule could mean.

import path from 'node:path';
import { isAtOrBelow } from '../../../support/files/files.js';
import { didYouMean, listSome } from '../../../support/text/text.js';
import type { ProjectFiles } from '../../project/project.js';
import type { TaskCall, TaskRunner } from './runners.js';
import { isPlaceholder } from './wording.js';

const { dirname, join } = path.posix;
const MAX_INCLUDE_DEPTH = 4;

export interface DeadTask {
  message: string;
  fix: string;
  /** False when the project has no file of that runner, as the rule may then be about another project. */
  hasFile: boolean;
}

export class RunnerTasks {
  readonly #byFile = new Map<string, string[]>();
  readonly #filesByCall = new Map<string, string[] | undefined>();

  constructor(private readonly project: ProjectFiles) {}

  /** `scope` is the folder that the rules are for, and `cwd` the one that the command surely runs in. */
  check(call: TaskCall, scope: string, cwd?: string): DeadTask | undefined {
    const { runner, task } = call;
    if (!/^\w[\w:.-]*\w$/.test(task) || isPlaceholder(task)) return undefined;
    const key = JSON.stringify([runner.files, call.folder, call.member, call.isRecursive, scope, cwd]);
    if (!this.#filesByCall.has(key)) this.#filesByCall.set(key, this.#filesFor(call, scope, cwd));
    const files = this.#filesByCall.get(key);
    if (!files || runner.unless?.some((file) => this.project.endingWith(file).length > 0)) return undefined;
    if (runner.isCommonWord && files.length === 0) return undefined;
    if (call.member && files.length === 0) {
      const fix = 'Name a package that exists, or take the command out of the rules.';
      return { message: `no package of the workspace is named ${call.member}`, fix, hasFile: false };
    }
    if (call.mayBeProgram && files.some((file) => this.#mayProvide(file, task))) return undefined;
    const tasks = files.flatMap((file) => this.#tasksIn(runner, file));
    // make builds a file by its built-in rules, and `npm start` runs server.js.
    const isImplied = (file: string) =>
      (runner.noun === 'target' ? [task, `${task}.c`, `${task}.cpp`] : task === 'start' ? ['server.js'] : []).some(
        (name) => this.project.text(join(dirname(file), name)) !== undefined,
      );
    if (tasks.some((name) => matches(name, task)) || files.some(isImplied)) return undefined;
    const where =
      files.length > 0 ? `is not in ${listSome(files, 2)}` : `needs a ${runner.files[0]}, and there is none`;
    return {
      message: `the ${runner.noun} ${task} ${where}`,
      fix: didYouMean(task, tasks) ?? `Name a ${runner.noun} that exists, or take the command out of the rules.`,
      hasFile: files.length > 0,
    };
  }

  /** Nothing if it cannot be told which are meant. */
  #filesFor({ runner, folder, member, isRecursive }: TaskCall, scope: string, cwd?: string): string[] | undefined {
    const { project } = this;
    const filesIn = (each: string) => runner.files.map((name) => join(each, name)).filter((file) => project.has(file));
    const everywhere = () => runner.files.flatMap((name) => project.endingWith(name));
    if (member) {
      const all = everywhere();
      const manifest = join(member, 'package.json');
      const named = all.filter(
        (file) => file === manifest || `/${project.packageIn(file).name}`.endsWith(`/${member}`),
      );
      const isPlainName =
        /^(@[\w.-]+\/)?\w[\w-]*$/.test(member) && !isPlaceholder(member) && !/^(pkg|package|workspace)$/.test(member);
      const isGone =
        isPlainName && all.length > 1 && project.above.length === 0 && project.endingWith(member).length === 0;
      return named.length > 0 || isGone ? named : undefined;
    }
    const start = folder
      ? project
          .upFrom(cwd ?? scope)
          .map((each) => join(each, folder))
          .find((each) => project.has(each))
      : cwd;
    if (folder && !start) return undefined;
    if (start && !isRecursive)
      return project
        .upFrom(start)
        .map(filesIn)
        .find((files) => files.length > 0);
    // Rules often leave it to a heading to say which package a command is for.
    const below = everywhere().filter((file) => isRecursive || scope === '.' || isAtOrBelow(scope, file));
    const above = project.upFrom(scope).flatMap(filesIn);
    // With only packages that lie far below, it is a command for projects in general.
    const isNear = (file: string) => path.posix.relative(scope, file).split('/').length <= 3;
    return above.length === 0 && below.length > 0 && !below.some(isNear)
      ? undefined
      : [...new Set([...above, ...below])];
  }

  /** A package's program is mostly named after it, as `biome` is, or is short, as `tsc` is. */
  #mayProvide(manifest: string, program: string): boolean {
    const [word = ''] = program.split('-');
    const isInstalled = this.project.has(join(dirname(manifest), 'node_modules/.bin', program));
    return (
      isInstalled ||
      program.length <= 4 ||
      this.project.packageIn(manifest).dependencies.some((name) => name.includes(word))
    );
  }

  #tasksIn(runner: TaskRunner, file: string, depth = 0): string[] {
    const key = `${runner.noun} ${file}`;
    const text = this.#byFile.has(key) || depth > MAX_INCLUDE_DEPTH ? undefined : this.project.text(file);
    const include = (other: string) => this.#tasksIn(runner, join(dirname(file), other), depth + 1);
    if (text !== undefined) this.#byFile.set(key, runner.tasksIn(text, include));
    return this.#byFile.get(key) ?? ['*'];
  }
}

function matches(name: string, task: string): boolean {
  const parts = name.split('*');
  return parts.length === 1 ? name === task : task.startsWith(parts[0] ?? '') && task.endsWith(parts.at(-1) ?? '');
}
