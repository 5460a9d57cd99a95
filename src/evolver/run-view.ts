import { readFile, realpath } from 'node:fs/promises';
import path from 'node:path';
import { searchTexts } from '../agent/tools/search.js';
import { ToolError } from '../agent/tools/tools.js';
import { fileText, type Snapshot } from '../harness/snapshot.js';
import { hasCode } from '../support/errors.js';
import { isAtOrBelow, walk } from '../support/files/files.js';
import { scrub } from '../support/secrets.js';
import { decodeText } from '../support/text/encoding.js';
import type { WorkspaceDraft } from './draft.js';
import { normalizeRunPath, WORKSPACE_FOLDER } from './paths.js';

const READABLE = /^(history\.md|trials(\/.*)?|iteration_\d+(\/(results\.json|manifest\.json|analysis(\/.*)?))?)$/;
const MAX_SEARCHED_CHARS = 50_000_000;

/** A further folder at the top of the Evolve Agent's view. Its paths start with its name. */
export interface ReadOnlyFolder {
  name: string;
  /** What the opening message says of it. */
  introduction: string;
  files(): Promise<string[]>;
  /** Throws a `ToolError` for what it does not show. */
  read(file: string): Promise<string>;
  /** `files` are some of its own. */
  search(pattern: string, files: readonly string[]): Promise<string>;
}

export function introduceFolders(folders: readonly ReadOnlyFolder[] = []): string {
  return folders.map(({ introduction }) => introduction).join('\n\n');
}

/**
 * What the Evolve Agent may read: its draft of the workspace, stock code, the history, the analyses, the training
 * trials and the read-only folders.
 */
export class RunView {
  constructor(
    private readonly runDir: string,
    private readonly draft: WorkspaceDraft,
    private readonly library: Snapshot,
    private readonly folders: readonly ReadOnlyFolder[] = [],
  ) {}

  async read(given: string): Promise<string> {
    const file = normalizeRunPath(given);
    const text =
      (await this.#folderOf(file)?.read(file)) ??
      fileText(this.#filesInMemory(), file) ??
      (await this.#readStored(file));
    if (text !== undefined) return text;
    throw new ToolError(`${given} is not a file that you can read. list_directory shows those that you can.`);
  }

  async list(given: string): Promise<string> {
    const folder = normalizeRunPath(given);
    const names = (await this.#filesIn(folder)).map((file) =>
      (file.slice(folder ? folder.length + 1 : 0) || file).replace(/\/.*/, '/'),
    );
    const further = folder ? [] : this.folders.map(({ name }) => `${name}/`);
    return [...new Set([...names, ...further])].join('\n');
  }

  async search(pattern: string, given: string): Promise<string> {
    const place = normalizeRunPath(given);
    const files = await this.#filesIn(place);
    const folder = this.#folderOf(place);
    if (folder) return folder.search(pattern, files);
    const texts = [];
    let chars = 0;
    for (const file of files) {
      const text = await this.read(file);
      chars += text.length;
      if (chars > MAX_SEARCHED_CHARS)
        throw new ToolError(`${given} holds too much to search. Name a folder inside it.`);
      texts.push({ text, place: (line: number) => `${file}:${line}` });
    }
    return searchTexts(pattern, texts);
  }

  #filesInMemory(): Snapshot {
    return new Map([
      ...[...this.draft.files].map(([file, content]) => [`${WORKSPACE_FOLDER}/${file}`, content] as const),
      ...this.library,
    ]);
  }

  #folderOf(place: string): ReadOnlyFolder | undefined {
    return this.folders.find(({ name }) => isAtOrBelow(name, place));
  }

  async #filesIn(folder: string): Promise<string[]> {
    const files = (await this.#folderOf(folder)?.files()) ?? (await this.#ownFilesNear(folder));
    const found = files.filter((file) => isAtOrBelow(folder, file)).sort();
    if (found.length === 0) throw new ToolError(`There is nothing that you can read at ${folder}.`);
    return found;
  }

  async #ownFilesNear(folder: string): Promise<string[]> {
    const files = [...this.#filesInMemory().keys()];
    const isWanted = (file: string) => READABLE.test(file) && (isAtOrBelow(folder, file) || isAtOrBelow(file, folder));
    for await (const entry of walk(this.runDir, (file) => !isWanted(file))) if (!entry.isLink) files.push(entry.path);
    return files;
  }

  async #readStored(file: string): Promise<string | undefined> {
    if (!READABLE.test(file)) return undefined;
    try {
      const direct = path.join(await realpath(this.runDir), file);
      return (await realpath(direct)) === direct ? scrub(decodeText(await readFile(direct))) : undefined;
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR', 'ENAMETOOLONG', 'ELOOP')) return undefined;
      throw error;
    }
  }
}
