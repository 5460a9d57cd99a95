// The npm packages that an agent would install for a harness as it starts.

import { isRecord } from '../../support/formats/schema.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import { fileText, type Snapshot } from '../snapshot.js';
import { isSettingsFile, settingsIfReadable } from './settings.js';

/** A name, and perhaps a version, range or tag. Not a path, a URL or a git repository. */
const FROM_REGISTRY = /^((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$/;
/** npm takes this for a file, though it has no slash. */
const ARCHIVE = /\.(tgz|tar|tar\.gz)$/i;

/** Its name, if it comes from the registry. */
export function packageName(spec: string): string | undefined {
  return ARCHIVE.test(spec) ? undefined : FROM_REGISTRY.exec(spec)?.[1];
}

/** What its plugins and tools import, beside the library that comes with the agent. */
export function dependenciesOf(profile: { name: string }, files: Snapshot): string[] {
  const { packages } = cliFactsOf(profile).listed_files ?? {};
  if (!packages) return [];
  const { dependencies } = settingsIfReadable(packages.file, fileText(files, packages.file) ?? '') ?? {};
  return Object.entries(isRecord(dependencies) ? dependencies : {}).flatMap(([name, version]) =>
    name === packages.provided ? [] : `${name}@${version}`,
  );
}

/** Those, and the plugins that the settings name, as far as they come from the registry. */
export function packagesOf(profile: { name: string; registration: string[] }, files: Snapshot): string[] {
  const { modules = '' } = cliFactsOf(profile).listed_files ?? {};
  const plugins = profile.registration.filter(isSettingsFile).flatMap((file) => {
    const listed = modules && settingsIfReadable(file, fileText(files, file) ?? '')?.[modules];
    return Array.isArray(listed) ? listed.map((entry) => String([entry].flat()[0])) : [];
  });
  return [...new Set([...dependenciesOf(profile, files), ...plugins])].filter(packageName).sort();
}
