import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import { readDocument } from '../../support/files/document.js';
import { ifPresent, isInside } from '../../support/files/files.js';
import { isRecord } from '../../support/formats/schema.js';
import { parseYaml } from '../../support/formats/yaml.js';
import { COMPONENTS, type Component, REGISTRATION_FILES } from '../components.js';
import { codeFileCandidates, pathsToTry, registrationEntries } from '../load/references.js';
import { componentIn, type Profile } from './profiles.js';

const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?["'](\.\.?\/[^"'\n]+)["']/g;

/**
 * The profile, with the other places that one workspace's harness reaches: where its links lead, what its registration
 * names, and what the registered scripts import. An edit to one of those changes the agent just the same.
 */
export async function widenProfile(profile: Profile, dir: string): Promise<Profile> {
  const root = await realpath(dir);
  const wide = structuredClone(profile);
  const scripts = new Set<string>();
  const include = async (component: Component, candidates: readonly string[]): Promise<void> => {
    const found = await firstInside(root, candidates);
    if (!found) return;
    const { place, isFolder } = found;
    wide.check[component] ??= { files: [], dirs: [], extensions: [], indicators: [], required: false, weight: 0 };
    if (!componentIn(wide, isFolder ? `${place}/` : place))
      wide.check[component][isFolder ? 'dirs' : 'files'].push(place);
    if (isFolder || !/\.m?[jt]s$/.test(place) || scripts.has(place)) return;
    scripts.add(place);
    for (const [, wanted = ''] of (await readDocument(path.join(root, place))).matchAll(RELATIVE_IMPORT)) {
      const stem = path.posix.join(path.posix.dirname(place), wanted);
      await include(component, [...codeFileCandidates(stem), stem.replace(/js$/, 'ts')]);
    }
  };
  for (const component of COMPONENTS) {
    const { files = [], dirs = [] } = profile.check[component] ?? {};
    for (const place of [...files, ...dirs]) await include(component, [place]);
    // One skill is often a link to where another agent keeps it.
    for (const folder of dirs) {
      const entries =
        (await firstInside(root, [folder])) &&
        (await ifPresent(readdir(path.join(root, folder), { withFileTypes: true })));
      for (const entry of entries ?? [])
        if (entry.isSymbolicLink()) await include(component, [`${folder}/${entry.name}`]);
    }
  }
  const main = await firstInside(root, REGISTRATION_FILES);
  // A set's loop also visits what is added to it on the way.
  const configs = new Set(main && [main.place]);
  for (const config of configs) {
    for (const entry of registrationEntries(await registrationIn(root, config))) {
      const { component, written } = entry;
      const role = component === 'system_rules' && config !== main?.place ? 'sub_agents' : component;
      // A skill that is named by its folder brings all of that folder.
      if (written)
        await include(role, pathsToTry(role === 'skills' ? { ...entry, candidates: [written] } : entry, config));
      const subAgent = component === 'sub_agents' && (await firstInside(root, pathsToTry(entry, config)));
      if (subAgent) configs.add(subAgent.place);
    }
  }
  return wide;
}

/** Where the first of these that exists really is, unless that is not below `root`. */
async function firstInside(root: string, candidates: readonly string[]) {
  const file = candidates.map((each) => path.resolve(root, each)).find(existsSync);
  const real = file && (await realpath(file));
  if (!real || real === root || !isInside(root, real)) return undefined;
  const info = await stat(real);
  if (!info.isFile() && !info.isDirectory()) return undefined;
  return { place: path.relative(root, real), isFolder: info.isDirectory() };
}

/** One that cannot be read names nothing. Saying why is the audit's job. */
async function registrationIn(root: string, file: string): Promise<Record<string, unknown>> {
  try {
    const content = parseYaml(await readDocument(path.join(root, file)), file);
    return isRecord(content) ? content : {};
  } catch (error) {
    if (error instanceof InputError) return {};
    throw error;
  }
}
