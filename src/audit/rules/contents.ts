// How much of a project the audited folder holds, which decides what can be said to be missing from it.

import { factOfEveryCli, isInFolders, isInPlaces } from '../../harness/cli-facts.js';
import type { Survey } from '../survey.js';
import { isProgram, type NamedPath } from './dead-paths.js';
import type { Project } from './project.js';

/**
 * A project has `code`, or only `documents`. A `harness` stands alone, and may be meant to be copied into other
 * projects. A `workspace` is ahe's copy of a harness, whose project is elsewhere.
 */
export type Contents = 'code' | 'documents' | 'harness' | 'workspace';

export function contentsOf(project: Project, survey: Survey): Contents {
  const places = [
    ...factOfEveryCli('folders'),
    ...factOfEveryCli('marks'),
    'manifests',
    'ahe.yaml',
    '.gitignore',
    '.gitattributes',
  ];
  const isOwn = (file: string) => !survey.files.has(file) && !isInPlaces(places, file);
  const isCode = (file: string) => !file.startsWith('.') && (isProgram(file) || file.endsWith('package.json'));
  if (project.files.some((file) => isCode(file) && isOwn(file))) return 'code';
  if (project.files.some(isOwn)) return 'documents';
  return ['manifests', 'ahe.yaml', '../ahe.yaml', '../run.json'].some((mark) => project.has(mark))
    ? 'workspace'
    : 'harness';
}

export const isProject = (contents: Contents) => contents === 'code' || contents === 'documents';

/** Whether the folder would hold this path if it existed. */
export function wouldHold(contents: Contents, { place, use }: NamedPath): boolean {
  if (isProject(contents) || isInFolders(factOfEveryCli('folders'), place)) return true;
  return contents === 'harness' && (use === 'link' || use === 'script' || place.endsWith('.sh'));
}
