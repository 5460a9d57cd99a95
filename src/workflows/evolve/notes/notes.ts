// Reads what `--notes` names, and takes the held-out tasks out of it. Secrets are masked when a run takes its copy.

import { existsSync } from 'node:fs';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import type { Task } from '../../../dataset/task/task.js';
import type { UserNote } from '../../../evolver/notes.js';
import { isSecretFile } from '../../../evolver/project/withheld.js';
import { InputError } from '../../../support/errors.js';
import type { Emit } from '../../../support/events.js';
import { displayPath, ifPresent, readTextIfPresent } from '../../../support/files/files.js';
import { decodeText, isText, isUtf16 } from '../../../support/text/encoding.js';
import { count, printable } from '../../../support/text/text.js';
import { formatLink, NOTES_HARNESS, replaceLinks } from '../../../trace/link.js';
import { HeldOutFilter } from './held-out.js';

const MAX_MEGABYTES = 2;
const MAX_BYTES = MAX_MEGABYTES * 2 ** 20;
const MAX_ENTRIES = 2000;
const WHAT_TO_GIVE = 'Give --notes a text file, a folder of them, or the folder that `ahe analyze` wrote.';
const DIGESTS = ['overview.md', 'analysis.json'];

interface Setting {
  heldOut: readonly Task[];
  emit: Emit;
}

/** Throws an `InputError` for a path that gives no notes. */
export async function readNotes(paths: readonly string[], setting: Setting): Promise<UserNote[]> {
  const heldOut = new HeldOutFilter(setting.heldOut);
  const reader = new NotesReader(heldOut);
  const notes: UserNote[] = [];
  for (const given of new Set(paths)) {
    const found = (await reader.read(given)).filter(({ text }) => text.trim());
    if (found.length === 0 && !heldOut.hasDropped)
      throw new InputError(`${displayPath(given)} holds no text. ${WHAT_TO_GIVE}`);
    for (const { file, text, is_detail } of found) {
      // Under its own harness, a link could name a trial of this run that has nothing to do with it.
      const safe = replaceLinks(await heldOut.lines(printable(text)), (link) =>
        formatLink({ ...link, harness: NOTES_HARNESS }),
      );
      notes.push({ file: uniqueName(file, notes), text: safe, is_detail });
    }
  }
  if (heldOut.hasDropped) {
    const message = 'What the notes say of held-out tasks is left out, as the Evolve Agent may not see those.';
    setting.emit({ type: 'warning', code: 'held_out_notes_dropped', message });
  }
  return notes;
}

class NotesReader {
  #bytes = 0;
  #entries = 0;

  constructor(private readonly heldOut: HeldOutFilter) {}

  async read(given: string): Promise<UserNote[]> {
    const info = await ifPresent(stat(given));
    if (!info) throw new InputError(`${displayPath(given)} does not exist. ${WHAT_TO_GIVE}`);
    if (!info.isFile() && !info.isDirectory())
      throw new InputError(`${displayPath(given)} is neither a file nor a folder. ${WHAT_TO_GIVE}`);
    const real = await realpath(given);
    const folder = info.isFile() ? path.dirname(real) : real;
    if (isAnalysis(folder) && (info.isDirectory() || DIGESTS.includes(path.basename(real))))
      return this.#analysis(folder, '');
    refuseTaskFiles(real);
    if (info.isDirectory()) return this.#folder(given, '');
    if (isSecretFile(path.basename(real)))
      throw new InputError(`${displayPath(given)} is named like a file of secrets. If it is a note, rename it.`);
    return this.#file(given, path.basename(given));
  }

  /** Hidden files, links, files of secrets and attachments such as pictures are passed over. */
  async #folder(dir: string, below: string): Promise<UserNote[]> {
    const notes: UserNote[] = [];
    for (const entry of (await readdir(dir, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const [place, file] = [path.join(dir, entry.name), path.posix.join(below, entry.name)];
      if (entry.name.startsWith('.') || isSecretFile(file)) continue;
      this.#entries += 1;
      if (this.#entries > MAX_ENTRIES) throw limitError(place, count(MAX_ENTRIES, 'file'));
      if (entry.isFile() && !(await isAttachment(place))) notes.push(...(await this.#file(place, file)));
      else if (entry.isDirectory() && isAnalysis(place)) notes.push(...(await this.#analysis(place, file)));
      else if (entry.isDirectory()) {
        refuseTaskFiles(place);
        notes.push(...(await this.#folder(place, file)));
      }
    }
    return notes;
  }

  async #file(place: string, file: string): Promise<UserNote[]> {
    this.#bytes += (await stat(place)).size;
    if (this.#bytes > MAX_BYTES) throw limitError(place, `${MAX_MEGABYTES} MB`);
    if (await isAttachment(place)) throw new InputError(`${displayPath(place)} is not a text file. ${WHAT_TO_GIVE}`);
    const text = (await readTextIfPresent(place)) ?? '';
    return this.heldOut.admits(place, file, text) ? [{ file, text, is_detail: false }] : [];
  }

  /** Of a large analysis, as many of the tasks' pages as there is room for. */
  async #analysis(dir: string, below: string): Promise<UserNote[]> {
    const pages = await this.heldOut.pagesOfAnalysis(dir);
    return pages.flatMap((page) => {
      const bytes = Buffer.byteLength(page.text);
      if (page.is_detail && this.#bytes + bytes > MAX_BYTES / 2) return [];
      this.#bytes += bytes;
      return { ...page, file: path.posix.join(below, page.file) };
    });
  }
}

const isAnalysis = (dir: string) => DIGESTS.every((name) => existsSync(path.join(dir, name)));

/** A file that is named as text is one, and if it is badly encoded the error says how to save it. */
async function isAttachment(place: string): Promise<boolean> {
  if (/\.(md|markdown|txt|text|rst)$/i.test(place)) return false;
  if ((await stat(place)).size > MAX_BYTES) return !/\.(jsonl?|log|csv)$/i.test(place);
  const bytes = await readFile(place);
  return !isText(bytes) && (isUtf16(bytes) || decodeText(bytes).includes('\0'));
}

/** Tests, solutions and raw trials could be those of held-out tasks, with nothing in their text to show it. */
function refuseTaskFiles(place: string): void {
  for (let dir = place; dir !== path.dirname(dir); dir = path.dirname(dir)) {
    const has = (...names: string[]) => names.every((name) => existsSync(path.join(dir, name)));
    if (isAnalysis(dir)) return;
    if (has('task.toml'))
      throw new InputError(
        `${displayPath(place)} belongs to a task, which the Evolve Agent may not read. ${WHAT_TO_GIVE}`,
      );
    if (has('run.json', 'events.jsonl') || has('result.json', 'agent')) {
      throw new InputError(
        `${displayPath(place)} holds trials, or belongs to a run. Run \`ahe analyze\` on ${displayPath(dir)}, ` +
          'and give --notes the folder that it writes.',
      );
    }
  }
}

function limitError(place: string, limit: string): InputError {
  return new InputError(
    `${displayPath(place)} takes the notes past ${limit}. Give --notes less. ` +
      'For session logs, run `ahe analyze` on them first, and give it the folder that it writes.',
  );
}

/** One that the agent's tools accept, and that no other note has. */
function uniqueName(wanted: string, notes: readonly UserNote[]): string {
  const plain = wanted.replace(/[\\\p{C}]/gu, '_');
  for (let copy = 1; ; copy += 1) {
    const name = copy === 1 ? plain : `${copy}/${plain}`;
    if (!notes.some(({ file }) => file === name)) return name;
  }
}
