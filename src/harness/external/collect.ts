import path from 'node:path';
import picomatch from 'picomatch';
import { InputError } from '../../support/errors.js';
import { displayPath, isAtOrBelow } from '../../support/files/files.js';
import { type FileTree, resolveInTree, treeFilesBelow } from '../file-tree.js';
import type { LayoutSpec } from '../harness.js';
import { cliFactsOf } from '../profiles/cli-facts.js';
import { componentIn } from '../profiles/profiles.js';
import { fileText, INSTALL_ADVICE, MAX_HARNESS_FILES, MAX_HARNESS_MEGABYTES, type Snapshot } from '../snapshot.js';
import { listedFiles, rulePatterns, rulesMatching } from './listed-files.js';
import {
  agentRulesNamedIn,
  filesLoadedBeside,
  helperFilesOf,
  isCodeFile,
  isInAgentFolder,
  isOfOtherAgent,
  isPromptFile,
  pathsInCommand,
  rulesImportsIn,
  textToSearch,
} from './mentions.js';
import { isOfProject, nestedPlaces } from './nested.js';
import { dependenciesOf } from './packages.js';
import { canBeHarnessFile, profileInEffect, profilePaths, readsImports } from './places.js';
import { hooksAndServersIn, readableSettings } from './settings.js';

/** The agent finds these by looking, so a second name for one adds nothing. */
const FOUND_BY_LOOKING = ['system_rules', 'skills', 'sub_agents', 'long_term_memory'];

/**
 * The files in the profile's places and those that they name, each under the path at which the agent reads it.
 * The rest of a project is never read.
 */
export function collectHarnessFiles(tree: FileTree, spec: LayoutSpec, known: Iterable<string> = []): Promise<Snapshot> {
  return collect(new FileCollector(tree, spec.command !== undefined, true), spec, known);
}

/** The same files, only to be looked at. A link that no copy of the harness could keep is passed over, not refused. */
export function collectFilesToInspect(tree: FileTree, spec: LayoutSpec): Promise<Snapshot> {
  return collect(new FileCollector(tree, spec.command !== undefined, false), spec, []);
}

async function collect(collector: FileCollector, spec: LayoutSpec, known: Iterable<string>): Promise<Snapshot> {
  const { files, tree } = collector;
  for (const place of spec.is_whole ? [''] : profilePaths(spec.profile)) await collector.take(place);
  const settings = readableSettings(files, spec.profile);
  for (const pattern of rulePatterns(spec.profile, settings))
    for (const file of await rulesFilesMatching(collector, pattern)) await collector.takeUnlessKnown(file);
  for (const { file } of listedFiles(spec.profile, settings)) await collector.takeFile(file);
  // The agent writes one by itself, which says nothing of the harness.
  const manifest = cliFactsOf(spec.profile).listed_files?.packages?.file;
  if (manifest) await collector.takeFile(manifest);
  if (manifest && dependenciesOf(spec.profile, files).length === 0) files.delete(manifest);
  const profile = profileInEffect(spec.profile, files);
  for (const place of spec.is_whole ? [] : [...profilePaths(profile), ...(await nestedPlaces(tree, profile))])
    await collector.take(place);

  const isFoundByLooking = (file: string) => FOUND_BY_LOOKING.includes(componentIn(profile, file) ?? '');
  const follow = async (first: Iterable<string>, namedBy: (file: string, text: string) => string[]) => {
    const queue = new Set(first);
    for (const file of queue) {
      if (namedBy === helperFilesOf && !files.has(file) && isOfOtherAgent(profile, file)) continue;
      // .claude/skills is often a link to .agents/skills, and a text may use either name.
      if (namedBy !== helperFilesOf || !(await collector.namesOf(file)).some(isFoundByLooking))
        await collector.takeFile(file);
      for (const next of namedBy(file, textToSearch(files.get(file)))) queue.add(next);
    }
  };
  const rules = [...files.keys()].filter((file) => componentIn(profile, file) === 'system_rules');
  if (readsImports(spec)) await follow(rules, rulesImportsIn);
  for (const file of readsImports(spec) ? rules : [])
    for (const named of agentRulesNamedIn(file, fileText(files, file) ?? ''))
      if (!isOfOtherAgent(profile, named)) await collector.takeUnlessKnown(named);
  const program = pathsInCommand(spec.command ?? '').filter((file) => isCodeFile(file) || isPromptFile(file));
  await follow(program, (file, text) => (isCodeFile(file) ? filesLoadedBeside(file, text) : []));
  const scripts = hooksAndServersIn(readableSettings(files, spec.profile)).flatMap((launch) => launch.scripts);
  for (const file of [...scripts, ...known]) await collector.takeFile(file);
  const loaded = new Set(files.keys());
  await follow(loaded, helperFilesOf);

  collector.dropDuplicatePaths(isFoundByLooking, (file) => isPromptFile(file) && !loaded.has(file));
  return files;
}

/** A glob leaves out what git ignores, except in the agent's own folders, and the files of tasks and other projects. */
async function rulesFilesMatching(collector: FileCollector, pattern: string): Promise<string[]> {
  const { tree } = collector;
  const { base, isGlob } = picomatch.scan(pattern);
  if (!isGlob) return rulesMatching([pattern], [pattern]);
  const isWanted = (folder: string) => isOfProject(tree, folder);
  const own = isInAgentFolder(`${base}/`) && canBeHarnessFile(base) ? await collector.locate(base) : undefined;
  const files =
    own?.kind === 'folder'
      ? (await treeFilesBelow(tree, own.real, isWanted)).map((file) => base + file.slice(own.real.length))
      : await tree.projectFiles(isWanted);
  const found: string[] = [];
  for (const file of rulesMatching([pattern], files)) if (await isWanted(path.posix.dirname(file))) found.push(file);
  return found;
}

class FileCollector {
  readonly files = new Map<string, Buffer>();
  /** The paths under which each real file was found. */
  readonly #names = new Map<string, string[]>();
  #entries = 0;
  #bytes = 0;

  constructor(
    readonly tree: FileTree,
    private readonly isOfCommand: boolean,
    private readonly refusesLinks: boolean,
  ) {}

  locate(place: string): ReturnType<typeof resolveInTree> {
    return resolveInTree(this.tree, place).catch((error) =>
      error instanceof InputError && !this.refusesLinks ? { real: place } : Promise.reject(error),
    );
  }

  async take(place: string, above: readonly string[] = []): Promise<void> {
    if (!canBeHarnessFile(place) || this.files.has(place)) return;
    const { real, kind } = await this.locate(place);
    if (!kind) return;
    if (!canBeHarnessFile(real))
      return this.#refuseLink(place, `is a link to ${real}, which is no part of a harness. Remove it`);
    if (real !== place && [place, ...above].some((each) => isAtOrBelow(real, each)))
      return this.#refuseLink(place, 'is a link to a folder that holds it. Remove it');
    this.#entries += 1;
    this.#bytes += kind === 'file' ? await this.tree.size(real) : 0;
    if (
      this.files.size === MAX_HARNESS_FILES ||
      this.#entries > 4 * MAX_HARNESS_FILES ||
      this.#bytes > MAX_HARNESS_MEGABYTES * 2 ** 20
    )
      throw this.#tooLarge(place);
    if (kind === 'folder') {
      for (const name of [...(await this.tree.list(real)).keys()].sort())
        await this.take(path.posix.join(place, name), [...above, real]);
      return;
    }
    this.files.set(place, await this.tree.read(real));
    this.#names.set(real, [...(this.#names.get(real) ?? []), place]);
  }

  /** A folder that is merely named may be the project's source. */
  async takeFile(place: string): Promise<void> {
    if (canBeHarnessFile(place) && (await this.locate(place)).kind === 'file') await this.take(place);
  }

  /** Not if it is a file that was taken under another name. */
  async takeUnlessKnown(place: string): Promise<void> {
    if ((await this.namesOf(place)).length === 0) await this.takeFile(place);
  }

  /** The paths under which the file at this place has been taken. */
  async namesOf(place: string): Promise<string[]> {
    return (canBeHarnessFile(place) && this.#names.get((await this.locate(place)).real)) || [];
  }

  /** Two copies of one file could be edited apart, and only one of them adopted. A note needs no second name. */
  dropDuplicatePaths(isSpare: (file: string) => boolean, isNote: (file: string) => boolean): void {
    for (const [real, all] of this.#names) {
      const first = all.find((name) => !isNote(name)) ?? (all.includes(real) ? real : all[0]);
      const names = all.filter((name) => name === first || !isNote(name));
      const needed = names.filter((name) => !isSpare(name));
      const [kept = names.includes(real) ? real : names[0], other] = needed;
      const clash = other ?? (needed.length > 0 ? names.find((name) => name !== kept) : undefined);
      if (clash) this.#refuseLink(clash, `and ${kept} are one file, through a link. Replace the link with a copy`);
      else for (const name of all) if (name !== kept) this.files.delete(name);
    }
  }

  #refuseLink(place: string, problem: string): void {
    if (this.refusesLinks) throw this.#refusal(place, problem);
  }

  #tooLarge(place: string): InputError {
    const problem = `takes the harness past ${MAX_HARNESS_FILES} files or ${MAX_HARNESS_MEGABYTES} MB. Move it out`;
    return this.#refusal(place, this.isOfCommand ? `${problem}. ${INSTALL_ADVICE}` : problem);
  }

  #refusal(place: string, problem: string): InputError {
    return new InputError(`${displayPath(path.join(this.tree.dir, place))} ${problem}.`);
  }
}
