import { ToolError } from '../agent/tools/tools.js';
import type { Layout } from '../harness/harness.js';
import {
  changedFiles,
  fileText,
  isHarnessPath,
  MAX_HARNESS_FILES,
  MAX_HARNESS_MEGABYTES,
  type Snapshot,
} from '../harness/snapshot.js';
import { isAtOrBelow } from '../support/files/files.js';
import { encodeEdited } from '../support/text/edited-text.js';
import { isText } from '../support/text/encoding.js';
import { normalizeRunPath, WORKSPACE_FOLDER } from './paths.js';

const MAX_FILE_BYTES = 256 * 1024;
/** Names that mean the same on every file system, and nothing special to git. The layout says which dot folders exist. */
const PLAIN_PATH = /^(?=.{1,200}$)\.?(\w[\w.-]*\/)*\w[\w.-]*$/;

/** The workspace as the Evolve Agent edits it. It is held in memory, so no edit can reach the disk by itself. */
export class WorkspaceDraft {
  #files: Map<string, Buffer>;

  constructor(
    private recorded: Snapshot,
    private readonly layout: Layout,
  ) {
    this.#files = new Map(recorded);
  }

  get files(): Snapshot {
    return new Map(this.#files);
  }

  get unrecorded(): string[] {
    return changedFiles(this.recorded, this.#files).map((file) => `${WORKSPACE_FOLDER}/${file}`);
  }

  markRecorded(): void {
    this.recorded = this.files;
  }

  discard(): void {
    this.#files = new Map(this.recorded);
  }

  write(given: string, text: string): void {
    const file = editablePath(given);
    if (!this.#files.has(file) && !this.recorded.has(file)) this.#checkName(file);
    const earlier = this.#files.get(file) ?? this.recorded.get(file);
    const isEditable = !earlier || isText(earlier);
    if (!isEditable && this.#files.has(file))
      throw new ToolError(`${given} is not valid text, so an edit would damage it. Leave it as it is.`);
    const content = encodeEdited(text, isEditable ? earlier : undefined);
    if (content.length > MAX_FILE_BYTES) throw new ToolError(`A file holds at most ${MAX_FILE_BYTES} bytes.`);
    const bytes = [...this.#files.values()].reduce((sum, { length }) => sum + length, content.length);
    if (this.#files.size >= MAX_HARNESS_FILES || bytes > MAX_HARNESS_MEGABYTES * 2 ** 20)
      throw new ToolError('The workspace is full.');
    this.#files.set(file, content);
  }

  replace(given: string, oldText: string, newText: string): void {
    const parts = this.#existingText(given).split(oldText);
    if (parts.length === 1) throw new ToolError('old_string is not in that file. Read it, and copy the text exactly.');
    if (parts.length > 2)
      throw new ToolError(`old_string occurs ${parts.length - 1} times. Include more of its context.`);
    this.write(given, parts.join(newText));
  }

  remove(given: string): void {
    this.#existingText(given);
    this.#files.delete(editablePath(given));
  }

  #existingText(given: string): string {
    const text = fileText(this.#files, editablePath(given));
    if (text === undefined) throw new ToolError(`There is no file ${given}.`);
    return text;
  }

  #checkName(file: string): void {
    if (!PLAIN_PATH.test(file)) {
      throw new ToolError('Name files and folders with letters, digits, _, - and dots, and start none with a dot.');
    }
    const clash = [...this.#files.keys()].find((other) => clashes(file, other));
    if (clash) throw new ToolError(`That name clashes with ${WORKSPACE_FOLDER}/${clash}. Pick another.`);
    if (!this.layout.admits(file)) {
      throw new ToolError('A new file belongs in the place that the guide gives for its component.');
    }
  }
}

function editablePath(given: string): string {
  const [folder, ...rest] = normalizeRunPath(given).split('/');
  const file = rest.join('/');
  if (folder !== WORKSPACE_FOLDER || !file) {
    throw new ToolError(`Only files in ${WORKSPACE_FOLDER}/ can be edited. Start the path with that.`);
  }
  if (!isHarnessPath(file)) throw new ToolError(`${given} is not part of the harness, and cannot be edited.`);
  return file;
}

/** One is a folder where the other is a file, or they part only by case, which some file systems ignore. */
function clashes(file: string, other: string): boolean {
  if (isAtOrBelow(file, other) || isAtOrBelow(other, file)) return true;
  const [ours, theirs] = [file.split('/'), other.split('/')];
  const parting = ours.findIndex((segment, index) => segment !== theirs[index]);
  return ours[parting]?.toLowerCase() === theirs[parting]?.toLowerCase();
}
