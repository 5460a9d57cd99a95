/** A plugin below one of these is a sample, or is there to be tested. */
const NOT_SHIPPED = /(^|\/)(\.|_*(tests?|fixtures?|testdata|examples?|samples?|templates?|vendor|archived?)_*\/)/i;

/** The subfolders that are plugins, such as `plugins/review`, among a repository's files. */
export function pluginFoldersAmong(files: readonly string[], manifest: string): string[] {
  const ending = `/${manifest}`;
  return files
    .filter((file) => file.endsWith(ending))
    .map((file) => file.slice(0, -ending.length))
    .filter((folder) => !NOT_SHIPPED.test(`${folder}/`));
}
