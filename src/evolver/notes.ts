import { searchTexts } from '../agent/tools/search.js';
import { ToolError } from '../agent/tools/tools.js';
import { IgnoredText, STRICT_QUOTE_RULE } from '../harness/secrets/ignored-text.js';
import type { Snapshot } from '../harness/snapshot.js';
import { renderPrompt } from '../support/assets.js';
import { decodeText } from '../support/text/encoding.js';
import { fenced, listSome } from '../support/text/text.js';
import { NOTES_FOLDER } from './paths.js';
import type { Proposal } from './proposal.js';
import type { ReadOnlyFolder } from './run-view.js';

const SHOWN_CHARS = 16_000;
const MAX_SHOWN = 12;
const MAX_NAMED = 20;
const QUOTE = { ...STRICT_QUOTE_RULE, length: 6 };

export interface UserNote {
  /** Its path below `notes/`. */
  file: string;
  text: string;
  /** A task's page in an analysis, which is read only on demand. */
  is_detail: boolean;
}

/** The user's leads for one round. */
export class NotesFolder implements ReadOnlyFolder {
  readonly name = NOTES_FOLDER;
  readonly introduction: string;
  readonly texts: ReadonlyMap<string, string>;

  /** `stockPhrases` are ahe's own words, which any analysis may have. */
  constructor(
    notes: readonly UserNote[],
    readonly stockPhrases: readonly string[] = [],
  ) {
    this.texts = new Map(notes.map(({ file, text }) => [`${NOTES_FOLDER}/${file}`, text]));
    this.introduction = renderPrompt('evolver/notes', { notes: showNotes(notes) });
  }

  async files(): Promise<string[]> {
    return [...this.texts.keys()];
  }

  async read(file: string): Promise<string> {
    const text = this.texts.get(file);
    if (text !== undefined) return text;
    throw new ToolError(`${file} is not one of the notes. list_directory shows them.`);
  }

  async search(pattern: string, files: readonly string[]): Promise<string> {
    return searchTexts(
      pattern,
      files.map((file) => ({ text: this.texts.get(file) ?? '', place: (line: number) => `${file}:${line}` })),
    );
  }
}

/** Short notes are whole, and long ones share the rest of the room. */
function showNotes(notes: readonly UserNote[]): string {
  const shown = notes.filter(({ is_detail }) => !is_detail).slice(0, MAX_SHOWN);
  const rooms = new Map<UserNote, number>();
  let left = SHOWN_CHARS;
  for (const [index, note] of shown.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    const room = Math.min(note.text.length, Math.floor(left / (shown.length - index)));
    rooms.set(note, room);
    left -= room;
  }
  const blocks = shown.map((note) => {
    const room = rooms.get(note) ?? 0;
    const more = room < note.text.length ? `\nIt goes on: read it from offset ${room}.` : '';
    return `${NOTES_FOLDER}/${note.file}\n${fenced(note.text.slice(0, room).toWellFormed())}${more}`;
  });
  const rest = notes.filter((note) => !rooms.has(note)).map(({ file }) => `${NOTES_FOLDER}/${file}`);
  return [...blocks, ...(rest.length > 0 ? [`Not shown: ${listSome(rest, MAX_NAMED)}`] : [])].join('\n\n');
}

/**
 * What a change says of itself goes into manifests, commits and the pull request, and notes are private. Words that
 * the edited harness has are published in any case.
 */
export function withoutNotes(proposal: Proposal, harness: Snapshot, folders: readonly ReadOnlyFolder[] = []): Proposal {
  const notes = folders.find((folder) => folder instanceof NotesFolder);
  if (!notes) return proposal;
  const files = new Map([...notes.texts].map(([file, text]) => [file, Buffer.from(text)]));
  const { summary, failure_evidence, root_cause, targeted_fix, predicted_impact: impact } = proposal;
  const known = [...[...harness.values()].map(decodeText), ...notes.stockPhrases];
  const quotes = new IgnoredText([files], [...files.keys()], QUOTE, known);
  // A link has to stay whole, even where the notes name the same task.
  const mask = (text: string) =>
    text
      .split(/(trace:\/\/\S+)/)
      .map((part, index) => (index % 2 === 0 ? quotes.mask(part) : part))
      .join('');
  return {
    ...proposal,
    summary: mask(summary),
    failure_evidence: mask(failure_evidence),
    root_cause: mask(root_cause),
    targeted_fix: mask(targeted_fix),
    predicted_impact: { ...impact, rationale: impact.rationale && mask(impact.rationale) },
  };
}
