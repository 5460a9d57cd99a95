import path from 'node:path';
import { ToolError } from '../agent/tools/tools.js';

export const WORKSPACE_FOLDER = 'workspace';
export const PROJECT_FOLDER = 'project';
export const NOTES_FOLDER = 'notes';

/** A model's path as a plain one below the run's folder, which is itself the empty path. */
export function normalizeRunPath(given: string): string {
  if (path.posix.isAbsolute(given) || given.split('/').includes('..') || /[\\\p{C}]/u.test(given)) {
    throw new ToolError(
      "Paths are relative to the run's folder, like workspace/AGENTS.md: no leading /, no .., no backslash.",
    );
  }
  return given
    .split('/')
    .filter((segment) => segment !== '' && segment !== '.')
    .join('/');
}
