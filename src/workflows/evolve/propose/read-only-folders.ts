import { FINDING_KINDS } from '../../../analysis/first-pass/kinds.js';
import type { Split } from '../../../dataset/split.js';
import { NotesFolder, type UserNote } from '../../../evolver/notes.js';
import type { OpenRun } from '../../../run/open/open.js';
import type { EvolveContext } from '../context.js';
import { storeNotes } from '../notes/store.js';
import { openProject } from './project.js';

/** What the Evolve Agent can read beside the run's own files. `given` are the notes that this command was given. */
export async function openReadOnlyFolders(
  open: OpenRun,
  split: Split,
  given: readonly UserNote[],
): Promise<EvolveContext['readOnlyFoldersOf']> {
  const project = await openProject(open, split);
  const notesOf = await storeNotes(open, given);
  const phrases = Object.values(FINDING_KINDS).flatMap(({ title, explanation, suggestion }) => [
    title,
    explanation,
    suggestion,
  ]);
  return async (iteration) => {
    const notes = notesOf(iteration);
    return [...(project ? [project] : []), ...(notes.length > 0 ? [new NotesFolder(notes, phrases)] : [])];
  };
}
