import { randomUUID } from 'node:crypto';
import { chmod, chown, mkdir, open, readFile, realpath, rename, rm, rmdir, stat } from 'node:fs/promises';
import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { Committer } from '../harness/git/committer.js';
import { WorkTree } from '../harness/git/git.js';
import { mergeSnapshots } from '../harness/merge/merge.js';
import {
  applySnapshot,
  changedFiles,
  type Snapshot,
  sameContent,
  snapshotFromBase64,
  snapshotToBase64,
} from '../harness/snapshot.js';
import { hasCode, InputError } from '../support/errors.js';
import {
  displayPath,
  FORMAT_VERSION,
  formatVersionSchema,
  ifPresent,
  isAtOrBelow,
  isFolder,
  readStored,
  sha256,
  writeAtomically,
  writeJson,
} from '../support/files/files.js';
import { Schema } from '../support/formats/schema.js';
import { gitIn } from '../support/git.js';
import { listSome } from '../support/text/text.js';
import { PATCH_FOLDER } from './revert/revert.js';

const paths = { type: 'array', items: { type: 'string' } } as const;
const encoded = { type: 'object', additionalProperties: { type: 'string' } } as const;
const journalSchema = {
  type: 'object',
  required: ['format_version', 'request', 'report', 'before', 'after', 'executables', 'staged'],
  properties: {
    format_version: formatVersionSchema,
    request: { type: 'string' },
    report: {},
    before: encoded,
    after: encoded,
    executables: paths,
    staged: paths,
  },
} as const;
type JournalContent = FromSchema<typeof journalSchema>;
const journalFormat = new Schema<JournalContent>(journalSchema);

/** All that one verification or fold writes. Paths are from the workspace, and files are written in the order of `after`. */
export interface JournalWrites {
  before: Snapshot;
  after: Snapshot;
  executables: string[];
  /** Those whose entry in git's index is to follow. */
  staged: string[];
}

/**
 * Records a verification's writes before it makes any, so that one that is killed can be completed. The record and
 * each half-written file lie in git's own folder, where they are no part of the harness or of a commit.
 */
export class VerificationJournal {
  readonly #file: string;

  private constructor(
    private readonly workspace: string,
    private readonly dir: string,
  ) {
    this.#file = path.join(dir, 'journal.json');
  }

  static async of(workspace: string): Promise<VerificationJournal> {
    const answer = await gitIn(workspace)(['rev-parse', '--absolute-git-dir', '--show-prefix']).catch((error) =>
      error instanceof InputError ? '' : Promise.reject(error),
    );
    const [gitDir, prefix = ''] = answer.split('\n');
    const dir = gitDir
      ? path.join(gitDir, `ahe-verify-${sha256(prefix).slice(0, 8)}`)
      : path.join(workspace, 'manifests', '.ahe-verify');
    return new VerificationJournal(workspace, dir);
  }

  /** `request` and `report` are what `recover` gives back. */
  async write({ before, after, executables, staged }: JournalWrites, request: string, report: unknown): Promise<void> {
    if (changedFiles(before, after).length === 0) return;
    const files = { before: snapshotToBase64(before), after: snapshotToBase64(after), executables, staged };
    const entries = { format_version: FORMAT_VERSION, request, report, ...files } as const;
    await mkdir(path.dirname(this.dir), { recursive: true });
    // The files in it may hold secrets.
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    await writeJson(this.#file, entries);
    await this.#complete(entries);
  }

  /** Completes the writes of a verification that was cut short, if there was one. */
  async recover(): Promise<{ request: string; report: unknown } | undefined> {
    const entries = await readStored(this.#file, journalFormat);
    if (!entries) return void (await this.#clear());
    if (entries.staged.length > 0) await new Committer(this.workspace).recover((await stat(this.#file)).mtimeMs);
    await this.#complete(entries);
    return entries;
  }

  async #complete({ executables, staged, ...entries }: JournalContent): Promise<void> {
    const [before, after] = [snapshotFromBase64(entries.before), snapshotFromBase64(entries.after)];
    const found = new Map<string, Buffer>();
    for (const file of changedFiles(before, after)) {
      const content = !isFolder(this.#at(file)) && (await ifPresent(readFile(this.#at(file))));
      if (content) found.set(file, content);
    }
    // The user may have gone on editing since the kill.
    const { files, conflicts } = mergeSnapshots(before, found, after);
    if (conflicts.length > 0) {
      throw new InputError(
        `An earlier verify-manifest or fold was cut short, and later edits to ${listSome(conflicts)} conflict with what it had left to do. ` +
          `Undo those edits and run it again, or delete ${displayPath(this.dir)} and revert by hand.`,
      );
    }
    const write = async (isPatch: boolean) => {
      for (const file of [...after.keys()].filter((each) => each.startsWith(PATCH_FOLDER) === isPatch)) {
        const content = files.get(file);
        if (content && !sameContent(content, found.get(file)))
          await this.#replace(this.#at(file), content, executables.includes(file));
      }
    };
    // Nothing is discarded before it can be brought back, and a deletion may make room for a folder.
    await write(true);
    const gone = [...before].filter(([file]) => !after.has(file) && !files.has(file) && !isFolder(this.#at(file)));
    const remove = (isFolded: boolean) =>
      applySnapshot(
        this.workspace,
        new Map(gone.filter(([file]) => isAtOrBelow('manifests', file) === isFolded)),
        new Map(),
      );
    await remove(false);
    await write(false);
    // Only now does the record have them.
    await remove(true);
    const unedited = staged.filter((file) => !changedFiles(files, after).includes(file));
    if (unedited.length > 0) await (await WorkTree.find(this.workspace))?.stage(unedited);
    await this.#clear();
  }

  /** Unlike `writeAtomically`, it leaves no draft beside the file when it is killed. */
  async #replace(file: string, content: Buffer, isExecutable: boolean): Promise<void> {
    const [target, earlier] = [(await ifPresent(realpath(file))) ?? file, await ifPresent(stat(file))];
    const draft = path.join(this.dir, randomUUID());
    const handle = await open(draft, 'w', isExecutable ? 0o777 : 0o666);
    await handle
      .writeFile(content)
      .then(() => handle.sync())
      .finally(() => handle.close());
    if (earlier) await chmod(draft, earlier.mode);
    // Only root may give a file away.
    if (earlier) await chown(draft, earlier.uid, earlier.gid).catch(() => {});
    await mkdir(path.dirname(target), { recursive: true });
    await rename(draft, target).catch(async (error) => {
      if (!hasCode(error, 'EXDEV')) throw error;
      await writeAtomically(target, content);
      await chmod(target, (await stat(draft)).mode);
    });
  }

  async #clear(): Promise<void> {
    if (!(await ifPresent(stat(this.dir)))) return;
    await rm(this.dir, { recursive: true, force: true });
    // With no git, manifests/ may have been made only to hold it.
    await rmdir(path.dirname(this.dir)).catch(() => {});
  }

  #at(file: string): string {
    return path.join(this.workspace, file);
  }
}
