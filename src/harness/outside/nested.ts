// The harness files that lie in a project's subfolders, such as packages/api/CLAUDE.md.

import path from 'node:path';
import { type Profile, subfolderOf } from '../profile.js';
import { isShared } from './places.js';
import type { Tree } from './tree.js';

/** A subfolder with one of these is another repository, another ahe project, a task or a run. Its rules are its own. */
export const BOUNDARY_FILES = ['.git', 'ahe.yaml', 'task.toml', 'run.json'];

/** Each of the profile's nested places that exists below the top, such as `packages/api/.claude/rules`. */
export async function nestedPlaces(tree: Tree, profile: Profile): Promise<string[]> {
  const { nested = [] } = profile;
  if (nested.length === 0) return [];
  const files = await tree.projectFiles((folder) => isOfProject(tree, folder));
  const places: string[] = [];
  for (const folder of new Set(files.flatMap((file) => subfolderOf(profile, file) ?? [])))
    if (await isOfProject(tree, folder)) places.push(...nested.map((place) => `${folder}/${place}`));
  return places.sort();
}

export async function isOfProject(tree: Tree, folder: string): Promise<boolean> {
  if (folder === '.') return true;
  if (!isShared(folder) || !(await isOfProject(tree, path.posix.dirname(folder)))) return false;
  const entries = await tree.list(folder);
  return !BOUNDARY_FILES.some((name) => entries.has(name));
}
