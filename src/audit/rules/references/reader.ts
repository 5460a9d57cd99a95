// Goes through one rules file, and looks up each path and task in the project as it is now.

import path from 'node:path';
import type { ProjectFiles } from '../../project/project.js';
import type { RulesFile } from '../loaded.js';
import type { DeadTask, RunnerTasks } from './dead-commands.js';
import { isOutsideCheckout, isPresent, type NamedPath, namedPath } from './dead-paths.js';
import type { Mention } from './mention.js';
import { mentionsIn } from './mentions.js';
import { taskCallOf } from './runners.js';
import { parseRuleCommands, requiredInputsOf, scriptRunBy } from './shell.js';
import { expectsAbsence, expectsFailure, isPointedTo } from './wording.js';

const { dirname, join } = path.posix;
const MAKES_FILES = /^(mkdir|touch|cp|mv|ln|tee|curl|wget|rm)$/;
const LEAVES_PROJECT = /^(git (clone|worktree)|gh repo|ssh|(npm|pnpm|yarn|bun) (create|init)|create-\S+|cargo new)\b/;

/** A drawn tree with a smaller share of its entries in the project is a plan, or shows some other folder. */
const TRUE_TREE_SHARE = 0.6;

export class ReferenceReader {
  readonly missing: { named: NamedPath; mention: Mention }[] = [];
  readonly deadTasks: (DeadTask & { line: number })[] = [];
  /** How many of its paths and tasks are there. */
  present = 0;
  readonly #bases: string[];
  /** What the rules say to make, or say is gone. That holds wherever else they name it. */
  readonly #expectedMissing = new Set<string>();
  /** The state of the fenced block being read. Its folder is `null` once it has left for one that is not known. */
  #shell: { block?: number; cwd?: string | null; isCwdSure?: boolean } = {};

  constructor(
    private readonly rules: RulesFile,
    private readonly project: ProjectFiles,
    private readonly tasks: RunnerTasks,
  ) {
    this.#bases = [...new Set([rules.scope, dirname(rules.file), dirname(rules.real), ...project.upFrom(rules.scope)])];
    const trees = new Map<number | undefined, Mention[]>();
    for (const mention of mentionsIn(rules.text)) {
      if (mention.kind !== 'entry') this.#read(mention);
      else trees.set(mention.block, [...(trees.get(mention.block) ?? []), mention]);
    }
    for (const entries of trees.values()) this.#readTree(entries);
    this.missing = this.missing.filter(({ named }) => !this.#expectedMissing.has(named.place));
  }

  #read(mention: Mention): void {
    const { kind, text } = mention;
    if (kind === 'link') {
      const target = text.replace(/\?.*/, '').replaceAll('%20', ' ');
      // From the top, only a file is sure to be no page of a site.
      if (/^\/(?!\/.*)[^.]*$|%/.test(target)) return;
      this.#lookUp(target, 'link', mention, [dirname(this.rules.real), ...this.#bases]);
    } else if (kind === 'command' || /\s/.test(text)) this.#readShell(mention);
    else if (/^\.\/.*\.sh$|^(\.\/)?bin\/[\w-]+$/.test(text)) this.#lookUp(text, 'script', mention, this.#bases);
    else this.#lookUp(text, isPointedTo(mention) && text.endsWith('.md') ? 'document' : 'name', mention, this.#bases);
  }

  #readTree(entries: readonly Mention[]): void {
    const read = entries.flatMap((mention) => {
      const top = join('.', mention.root ?? '.', '.');
      const [folder] = [
        ...this.#bases.map((base) => join(base, top)).filter((each) => this.project.has(each)),
        ...this.project.endingWith(top),
      ];
      const named = namedPath(`./${mention.text}`, 'name', [...(folder ? [folder] : []), ...this.#bases]);
      // A top that is no folder here must be a plain name, which is taken for the project's own.
      return named && (folder || /^\w[\w.-]*$/.test(top))
        ? { named, mention, isThere: isPresent(named, this.project) }
        : [];
    });
    const gone = read.filter(({ isThere }) => !isThere);
    if (read.length - gone.length < read.length * TRUE_TREE_SHARE) return;
    for (const { named, mention } of gone) {
      // The finding on a folder stands for what it held.
      if (gone.some((each) => named.place.startsWith(`${each.named.place}/`))) continue;
      if (!expectsAbsence(mention) && !isOutsideCheckout(named, this.project)) this.missing.push({ named, mention });
    }
  }

  #lookUp(text: string, use: NamedPath['use'], mention: Mention, bases: string[]): void {
    const named = namedPath(text, use, bases);
    if (!named) return;
    if (isPresent(named, this.project)) this.present += 1;
    else if (use !== 'link' && (use === 'script' ? expectsFailure : expectsAbsence)(mention))
      this.#expectedMissing.add(named.place);
    else if (!isOutsideCheckout(named, this.project)) this.missing.push({ named, mention });
  }

  #readShell(mention: Mention): void {
    if (!mention.block || mention.block !== this.#shell.block) this.#shell = { block: mention.block };
    const shell = this.#shell;
    // Of `cd a && x` and then `y`, or of two groups of lines, the reader cannot tell whether the second runs in `a`.
    shell.isCwdSure &&= mention.follows;
    const commands = parseRuleCommands(mention.text);
    for (const { words, writes } of commands) {
      const [program = '', ...args] = words;
      if (LEAVES_PROJECT.test(words.join(' '))) shell.cwd = null;
      if (shell.cwd === null) return;
      const bases = [...(shell.cwd ? [shell.cwd] : []), ...this.#bases];
      const outputs = args.filter((_, at) => MAKES_FILES.test(program) || /^(-o|--out\w*)$/.test(args[at - 1] ?? ''));
      for (const made of [...writes, ...outputs]) this.#expectedMissing.add(join('.', made, '.'));
      if (program === 'cd') {
        shell.cwd = this.#enter(args[0] ?? '~', mention, bases);
        shell.isCwdSure = true;
        continue;
      }
      const script = scriptRunBy(words);
      const inputs = requiredInputsOf(words);
      const useOf = (word: string) => (word === script ? 'script' : inputs.includes(word) ? 'input' : 'operand');
      for (const word of words) this.#lookUp(word, useOf(word), mention, bases);
      this.#checkTask(words, mention, shell.isCwdSure ? shell.cwd : undefined);
    }
    if (commands.length > 1) shell.isCwdSure = false;
  }

  #enter(folder: string, mention: Mention, bases: string[]): string | null {
    if (/^[/~]/.test(folder)) return null;
    const found = bases.map((base) => join(base, folder, '.')).find((each) => this.project.has(each));
    if (!found) this.#lookUp(`${folder.replace(/\/$/, '')}/`, 'name', mention, bases);
    return found && !found.startsWith('..') ? found : null;
  }

  #checkTask(words: string[], mention: Mention, cwd?: string): void {
    const call = taskCallOf(words);
    if (!call) return;
    const dead = this.tasks.check(call, this.rules.scope, cwd);
    if (!dead) this.present += 1;
    else if (!expectsFailure(mention)) this.deadTasks.push({ ...dead, line: mention.line });
  }
}
