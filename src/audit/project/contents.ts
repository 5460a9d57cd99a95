// How much of a project the audited folder holds, which decides what can be said to be missing from it.

import { isInFolders, isInPlaces } from '../../harness/paths.js';
import { factOfEveryCli } from '../../harness/profiles/cli-facts.js';
import { isSourceCode, type NamedPath } from '../rules/references/dead-paths.js';
import type { HarnessScan } from '../scan.js';
import type { ProjectFiles } from './project.js';

/**
 * A project has `code`, or only `documents`. A `harness` stands alone, and may be meant to be copied into other
 * projects. A `workspace` is ahe's copy of a harness, whose project is elsewhere.
 */
export type FolderContents = 'code' | 'documents' | 'harness' | 'workspace';

export function classifyFolder(project: ProjectFiles, scan: HarnessScan): FolderContents {
  const places = [
    ...factOfEveryCli('folders'),
    ...factOfEveryCli('marks'),
    'manifests',
    'ahe.yaml',
    '.gitignore',
    '.gitattributes',
  ];
  const isOwn = (file: string) => !scan.files.has(file) && !isInPlaces(places, file);
  const isCode = (file: string) => !file.startsWith('.') && (isSourceCode(file) || file.endsWith('package.json'));
  if (project.files.some((file) => isCode(file) && isOwn(file))) return 'code';
  if (project.files.some(isOwn)) return 'documents';
  return ['manifests', 'ahe.yaml', '../ahe.yaml', '../run.json'].some((mark) => project.has(mark))
    ? 'workspace'
    : 'harness';
}

export const isProject = (contents: FolderContents) => contents === 'code' || contents === 'documents';

/** Whether the folder would hold this path if it existed. */
export function wouldHold(contents: FolderContents, { place, use }: NamedPath): boolean {
  if (isProject(contents) || isInFolders(factOfEveryCli('folders'), place)) return true;
  return contents === 'harness' && (use === 'link' || use === 'script' || place.endsWith('.sh'));
}
