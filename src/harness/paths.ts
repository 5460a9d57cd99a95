// Tests on paths from a project's top.

/** Whether a file lies in one of these folders of the project's top. */
export function isInFolders(folders: readonly string[] | undefined, file: string): boolean {
  return folders?.some((folder) => file.startsWith(`${folder}/`)) ?? false;
}

/** A file by its path from the one of these folders that holds it, and any other as it is. */
export function pathBelow(folders: readonly string[], file: string): string {
  const folder = folders.find((each) => isInFolders([each], file));
  return folder === undefined ? file : file.slice(folder.length + 1);
}

/** Whether a path is one of these places or lies in one, at the top or in any subfolder. */
export function isInPlaces(places: readonly string[] | undefined, file: string): boolean {
  return places?.some((place) => `/${file}/`.includes(`/${place}/`)) ?? false;
}
