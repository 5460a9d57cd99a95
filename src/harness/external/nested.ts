// The harness files that lie in a project's subfolders, such as packages/api/CLAUDE.md.

import path from 'node:path';
import { type FileTree, treeAt } from '../file-tree.js';
import { type Profile, pathFromSubfolder, subfolderOf } from '../profiles/profiles.js';
import { canBeHarnessFile } from './places.js';

/** A subfolder with one of these is another repository, another ahe project, a task or a run. Its rules are its own. */
export const BOUNDARY_FILES = ['.git', 'ahe.yaml', 'task.toml', 'run.json'];

/** Each of the profile's nested places that exists below the top, such as `packages/api/.claude/rules`. */
export async function nestedPlaces(tree: FileTree, profile: Profile): Promise<string[]> {
  const { nested = [] } = profile;
  if (nested.length === 0) return [];
  const files = await tree.projectFiles((folder) => isOfProject(tree, folder));
  const places: string[] = [];
  for (const folder of new Set(files.flatMap((file) => subfolderOf(profile, file) ?? [])))
    if (await isOfProject(tree, folder)) places.push(...nested.map((place) => `${folder}/${place}`));
  return places.sort();
}

/** The profile with those places listed one by one, for what reads or compares files by their paths. */
export async function withNestedPlaces(profile: Profile, tree: FileTree): Promise<Profile> {
  const listed = structuredClone(profile);
  for (const place of await nestedPlaces(tree, profile)) {
    const atTop = pathFromSubfolder(profile, place);
    for (const check of Object.values(listed.check))
      for (const kind of ['files', 'dirs'] as const) if (check[kind].includes(atTop)) check[kind].push(place);
  }
  return listed;
}

/**
 * For the files changed since a commit, given a profile that lists today's places. It adds that commit's, and then goes
 * by the lists alone: a path cannot show that its folder is a task's or another project's.
 */
export async function withPlacesSince(profile: Profile, dir: string, commit: string | undefined): Promise<Profile> {
  return { ...(commit ? await withNestedPlaces(profile, treeAt(dir, commit)) : profile), nested: undefined };
}

export async function isOfProject(tree: FileTree, folder: string): Promise<boolean> {
  if (folder === '.') return true;
  if (!canBeHarnessFile(folder) || !(await isOfProject(tree, path.posix.dirname(folder)))) return false;
  const entries = await tree.list(folder);
  return entries.size > 0 && !BOUNDARY_FILES.some((name) => entries.has(name));
}
