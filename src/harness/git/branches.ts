// Makes commits and a branch out of git's objects alone, so that HEAD, the index and the work tree play no part.

import { InputError } from '../../support/errors.js';
import { displayPath } from '../../support/files/files.js';
import { type Git, GitFailure, gitIn, readBlob } from '../../support/git.js';
import { oneLine } from '../../support/text/text.js';
import { needsExecuteBit } from '../delivery/plan.js';
import { WorkTree } from './git.js';
import { identityIfMissing } from './identity.js';

const HEADS = 'refs/heads/';
/** A file's name has 255 bytes, and git adds `.lock` to a branch's. */
const MAX_NAME_PART_BYTES = 250;
const FOLDER_MODE = '040000';

/** New content by path. `undefined` is a deletion. */
export type FileEdits = ReadonlyMap<string, Buffer | undefined>;

interface TreeEntry {
  name: string;
  mode: string;
  hash: string;
  /** As `git mktree` reads it. It keeps a name that is not UTF-8. */
  line: string;
}

/** The branches of the repository that a workspace lies in. Paths are relative to the workspace. */
export class Branches {
  #commitCommand?: string[];

  private constructor(
    readonly tree: WorkTree,
    private readonly git: Git,
    /** The workspace's path from the top of the repository, with a final slash. */
    private readonly prefix: string,
  ) {}

  static async of(workspace: string): Promise<Branches> {
    const tree = await WorkTree.find(workspace);
    if (!tree || !(await tree.resolve('HEAD'))) {
      const [cause, fix] = tree
        ? ['is in a git repository that has no commit', 'Make a first commit']
        : ['is not in a git repository', 'Run `git init` and make a first commit'];
      throw new InputError(
        `${displayPath(workspace)} ${cause}, so no branch can be made. ${fix}, or leave out --branch.`,
      );
    }
    const prefix = await gitIn(workspace)(['rev-parse', '--show-prefix']);
    return new Branches(tree, gitIn(tree.root), prefix.replace(/\n$/, ''));
  }

  async requireValidName(name: string): Promise<void> {
    const isMisleading = /^(-|refs\/|(HEAD|@)$)|[\p{Cc}\p{Cf}]/u.test(name);
    const isTooLong = name.split('/').some((part) => Buffer.byteLength(part) > MAX_NAME_PART_BYTES);
    if (isMisleading || isTooLong || !(await this.#succeeds(['check-ref-format', HEADS + name]))) {
      throw new InputError(
        `"${oneLine(name, 80)}" cannot name a git branch. Give --branch a name such as ahe or ahe/first-run.`,
      );
    }
    for (const [refs, kind] of [
      ['tags', 'a tag'],
      ['remotes', "a remote's branch"],
    ]) {
      if (await this.#succeeds(['show-ref', '--verify', '--quiet', `refs/${refs}/${name}`]))
        throw new InputError(`${name} is already the name of ${kind}. Give --branch another name.`);
    }
  }

  /** The branch of this name, or one that rules it out: git cannot have both `a` and `a/b`. */
  async clashWith(name: string): Promise<string | undefined> {
    const names = (await this.#refs()).map((ref) => ref.slice(HEADS.length));
    return names.find((other) => `${other}/`.startsWith(`${name}/`) || name.startsWith(`${other}/`));
  }

  async tipOf(name: string): Promise<string | undefined> {
    return (await this.#refs()).includes(HEADS + name) ? this.tree.resolve(HEADS + name) : undefined;
  }

  /** Nothing, on a detached HEAD. */
  async current(): Promise<string | undefined> {
    return (await this.git(['branch', '--show-current'])).trim() || undefined;
  }

  /** In any work tree of the repository. */
  async isCheckedOut(name: string): Promise<boolean> {
    return (await this.git(['worktree', 'list', '--porcelain'])).split('\n').includes(`branch ${HEADS}${name}`);
  }

  holds(name: string, commit: string): Promise<boolean> {
    return this.#succeeds(['merge-base', '--is-ancestor', commit, HEADS + name]);
  }

  /** A new commit that is on no branch yet, or nothing if the edits change nothing. No commit hook runs. */
  async commit(parent: string, edits: FileEdits, message: string): Promise<string | undefined> {
    const before = (await this.git(['rev-parse', `${parent}^{tree}`])).trim();
    const fromTop = new Map([...edits].map(([file, content]) => [this.prefix + file, content]));
    const after = await this.#writeTree(await this.#editedEntries(before, fromTop, ''));
    if (after === before) return undefined;
    this.#commitCommand ??= await this.#chooseCommitCommand();
    return (await this.git([...this.#commitCommand, '-p', parent, after], `${message.trimEnd()}\n`)).trim();
  }

  /** git refuses unless the branch is still at `from`, or without `from` still absent. */
  async move(name: string, to: string, from = ''): Promise<void> {
    await this.git(['update-ref', '-m', 'ahe: add kept changes', HEADS + name, to, from]);
  }

  /** Unlike `commit`, `commit-tree` signs only when it is told to. */
  async #chooseCommitCommand(): Promise<string[]> {
    const signs = await this.git(['config', '--type=bool', '--default=false', '--get', 'commit.gpgsign']);
    return [...(await identityIfMissing(this.git)), 'commit-tree', ...(signs.trim() === 'true' ? ['-S'] : [])];
  }

  async #editedEntries(tree: string | undefined, edits: FileEdits, folder: string): Promise<string[]> {
    const entries = tree ? await this.#entriesOf(tree) : [];
    const names = new Set([...edits.keys()].map((file) => file.slice(folder.length).replace(/\/.*/s, '')));
    const lines = entries.filter(({ name }) => !names.has(name)).map(({ line }) => line);
    for (const name of names) {
      const file = folder + name;
      const was = entries.find((entry) => entry.name === name);
      const wasFolder = was?.mode === FOLDER_MODE;
      const wasFile = was?.mode.startsWith('100');
      const inside = new Map([...edits].filter(([each]) => each.startsWith(`${file}/`)));
      const below =
        inside.size > 0 ? await this.#editedEntries(wasFolder ? was.hash : undefined, inside, `${file}/`) : [];
      const content = edits.get(file);
      const isAccountedFor = !was || (wasFolder ? inside.size > 0 : wasFile && edits.has(file));
      if (!isAccountedFor || (content && below.length > 0))
        throw new InputError(`The commit would replace ${file}, which is no part of the harness. Move or remove it.`);
      if (below.length > 0) lines.push(`${FOLDER_MODE} tree ${await this.#writeTree(below)}\t${quoteForMktree(name)}`);
      else if (content)
        lines.push(`${await this.#writeFile(file, content, wasFile ? was : undefined)}\t${quoteForMktree(name)}`);
    }
    return lines;
  }

  async #entriesOf(tree: string): Promise<TreeEntry[]> {
    const lines = (await this.git(['-c', 'core.quotepath=true', 'ls-tree', tree])).split('\n');
    const listing = await this.git(['ls-tree', '-z', tree]);
    return [...listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)].map(([, mode = '', hash = '', name = ''], index) => {
      return { name, mode, hash, line: lines[index] ?? '' };
    });
  }

  /** Through the filters that `git add` would apply. Like it, this keeps the line ends of a file committed with CRLF. */
  async #writeFile(file: string, content: Buffer, was?: TreeEntry): Promise<string> {
    const hasCrlf = was && content.includes('\r\n') && (await readBlob(this.tree.root, was.hash)).includes('\r\n');
    const hash = await this.git(['hash-object', '-w', '--stdin', hasCrlf ? '--no-filters' : `--path=${file}`], content);
    return `${was?.mode ?? (needsExecuteBit(file, content) ? '100755' : '100644')} blob ${hash.trim()}`;
  }

  /** A partial clone lacks objects that its trees name. */
  async #writeTree(lines: readonly string[]): Promise<string> {
    return (await this.git(['mktree', '--missing'], lines.map((line) => `${line}\n`).join(''))).trim();
  }

  async #refs(): Promise<string[]> {
    return (await this.git(['for-each-ref', '--format=%(refname)', HEADS])).split('\n').filter(Boolean);
  }

  #succeeds(args: readonly string[]): Promise<boolean> {
    return this.git(args).then(
      () => true,
      (error) => (error instanceof GitFailure ? false : Promise.reject(error)),
    );
  }
}

function quoteForMktree(name: string): string {
  return `"${[...Buffer.from(name)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('')}"`;
}
