import { lstatSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { isCliName } from '../config/agent-clis.js';
import type { Component } from '../harness/components.js';
import { type Definition, definitionKindOf, readDefinition } from '../harness/external/loading/definitions.js';
import { canBeHarnessFile, profilePaths } from '../harness/external/places.js';
import { isInFolders } from '../harness/paths.js';
import { cliFactsOf } from '../harness/profiles/cli-facts.js';
import { componentIn, type Profile } from '../harness/profiles/profiles.js';
import { widenProfile } from '../harness/profiles/widen-profile.js';
import { isHarnessPath } from '../harness/snapshot.js';
import { isReadAsText } from '../harness/text-files.js';
import { hasCode, InputError } from '../support/errors.js';
import { MAX_DOCUMENT_MEGABYTES } from '../support/files/document.js';
import { displayPath, isInside, relativeAncestorsOf } from '../support/files/files.js';
import { decodeText, encodingFault, isBinary, isText } from '../support/text/encoding.js';
import { error, type Finding, warning } from './finding.js';

const MAX_ENTRIES = 20_000;
const MAX_MEGABYTES = 256;
const MAX_FOLDER_DEPTH = 32;
const MAX_FILE_BYTES = MAX_DOCUMENT_MEGABYTES * 2 ** 20;
const MAX_ASSET_BYTES = 2 ** 20;
const NO_SUCH_PATH = ['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'];

export const isDotEnvFile = (file: string) => /(^|\/)\.env(\.[^/]*)?$/.test(file);

/** One for each agent that a workspace has files for. */
export type HarnessScans = readonly [HarnessScan, ...HarnessScan[]];

/** The files that a profile names in a workspace. The rest of a repository is never walked. */
export class HarnessScan {
  readonly files = new Map<string, Buffer>();
  /** About what could not be read. */
  readonly findings: Finding[] = [];
  /** The `.env` files among them. They are no part of the harness, and are not read. */
  readonly envFiles: string[] = [];
  /** The profile, and after `widen` the other places that this harness reaches. */
  widenedProfile: Profile;
  /** The links that lead nowhere. */
  readonly deadLinks: string[] = [];
  /** Where `dir` really is. */
  readonly root: string;
  /** Whether the profile is an agent CLI's. */
  readonly isCli: boolean;
  #definitions?: Definition[];
  readonly #seen = new Set<string>();
  readonly #reals = new Map<string, string | undefined>();
  #bytes = 0;

  constructor(
    readonly dir: string,
    readonly profile: Profile,
  ) {
    this.root = realpathSync(dir);
    this.isCli = isCliName(profile.name);
    this.widenedProfile = profile;
    for (const place of profilePaths(profile)) this.add(place);
  }

  /** Also reads the files that the harness links to, registers or imports. */
  async widen(): Promise<void> {
    this.widenedProfile = await widenProfile(this.profile, this.dir);
    for (const file of Object.values(this.widenedProfile.check).flatMap(({ files }) => files)) this.add(file);
  }

  text(file: string): string {
    return decodeText(this.files.get(file) ?? new Uint8Array());
  }

  /** Any file of the workspace, which does not thereby become part of the harness. Nothing if it cannot be read. */
  read(file: string): string | undefined {
    const bytes = this.bytes(file);
    return bytes && decodeText(bytes);
  }

  /** The same, as it is saved. */
  bytes(file: string): Buffer | undefined {
    const known = this.files.get(file);
    if (known) return known;
    const real = this.resolveInside(file);
    const info = real ? statSync(real) : undefined;
    if (!real || !info?.isFile() || info.size > MAX_FILE_BYTES) return undefined;
    return readFileSync(real);
  }

  /** Reads a file or folder, if it is there and not read yet. */
  add(place: string, ancestors: readonly string[] = []): void {
    if (this.#seen.has(place)) return;
    this.#seen.add(place);
    if (isDotEnvFile(place)) this.envFiles.push(place);
    if (!(this.isCli ? canBeHarnessFile : isHarnessPath)(place)) return;
    const real = this.resolve(place);
    if (!real) this.#noteDeadLink(place);
    if (!real || ancestors.includes(real)) return;
    if (!isInside(this.root, real)) {
      this.#noteOutsideLink(place);
      return;
    }
    const info = statSync(real);
    // A CLI does not mind how large a skill's fonts, images and samples are.
    if (this.isCli && info.isFile() && info.size > MAX_ASSET_BYTES && !place.endsWith('.md')) return;
    this.#bytes += info.isFile() ? Math.min(info.size, MAX_FILE_BYTES) : 0;
    this.#refusePastLimits(ancestors.length);
    if (info.isDirectory()) {
      for (const name of readdirSync(real).sort()) this.add(path.posix.join(place, name), [...ancestors, real]);
    } else if (info.size > MAX_FILE_BYTES) {
      throw new InputError(
        `${displayPath(real)} is larger than ${MAX_DOCUMENT_MEGABYTES} MB. Move it out of the harness.`,
      );
    } else if (info.isFile()) this.#read(place, real);
  }

  #read(place: string, real: string): void {
    const bytes = readFileSync(real);
    if (this.isCli && isBinary(bytes) && !isReadAsText(place)) return;
    this.files.set(place, bytes);
    if (!isReadAsText(place) || isText(bytes)) return;
    const { problem, fix, place: at } = encodingFault(bytes, place);
    // A CLI reads on, with a stand-in for each bad byte.
    this.findings.push((this.isCli ? warning : error)('not-text', { file: place, ...at }, problem, fix));
  }

  /** Once for a linked folder, however many of the profile's places lie in it. */
  #noteOutsideLink(place: string): void {
    const file = relativeAncestorsOf(place).find((each) => !this.resolveInside(each)) ?? place;
    if (this.findings.some((each) => each.file === file)) return;
    const message = 'it leads out of the workspace, so it was not read';
    this.findings.push(warning('outside-link', { file }, message, 'Keep a copy inside.'));
  }

  /** The place itself, or the folder above it that is the link. */
  #noteDeadLink(place: string): void {
    const link = [...relativeAncestorsOf(place), place].find((each) => !this.resolve(each)) ?? place;
    if (!this.resolveInside(path.posix.dirname(link)) || this.deadLinks.includes(link)) return;
    try {
      if (lstatSync(path.join(this.root, link)).isSymbolicLink()) this.deadLinks.push(link);
    } catch (error) {
      if (!hasCode(error, ...NO_SUCH_PATH)) throw error;
    }
  }

  /** Where a path of the workspace really is, if anywhere. */
  resolve(place: string): string | undefined {
    try {
      if (!this.#reals.has(place)) this.#reals.set(place, realpathSync.native(path.join(this.root, place)));
    } catch (error) {
      if (!hasCode(error, ...NO_SUCH_PATH)) throw error;
      this.#reals.set(place, undefined);
    }
    return this.#reals.get(place);
  }

  /** Whether the workspace has this path, be it part of the harness or not. */
  has(place: string): boolean {
    return this.resolve(place) !== undefined;
  }

  /** Where a path really is, unless that is outside the workspace. */
  resolveInside(place: string): string | undefined {
    const real = this.resolve(place);
    return real && isInside(this.root, real) ? real : undefined;
  }

  /** An agent CLI's skills, commands and sub-agents, and the notes among them. */
  definitions(): Definition[] {
    this.#definitions ??= [...this.files.keys()].flatMap((file) => {
      const kind = definitionKindOf(this.profile, file, (each) => this.files.has(each));
      return kind ? readDefinition(file, this.text(file), kind) : [];
    });
    return this.#definitions;
  }

  /** The files that each stand for one of a component: a tool's code, say, or a skill's SKILL.md. */
  members(component: Component): string[] {
    if (cliFactsOf(this.profile).loading?.definitions && (component === 'skills' || component === 'sub_agents'))
      return this.definitions().flatMap(({ file, kind, isNote }) =>
        !isNote && (kind.component ?? 'skills') === component ? file : [],
      );
    const check = this.profile.check[component];
    if (!check) return [];
    const { files, dirs, extensions, indicators } = check;
    const counts = (name: string) =>
      indicators.length > 0
        ? indicators.includes(name)
        : !/^(\.|__init__\.|readme\b)/i.test(name) &&
          (extensions.length === 0 || extensions.some((ending) => name.endsWith(ending)));
    const isMember = (file: string) =>
      files.includes(file) ||
      (isInFolders(dirs, file) && counts(path.posix.basename(file)) && componentIn(this.profile, file) === component);
    return [...this.files.keys()].filter(isMember);
  }

  /** The members that are not blank. */
  nonEmptyMembers(component: Component): string[] {
    return this.members(component).filter((file) => this.text(file).trim() !== '');
  }

  #refusePastLimits(depth: number): void {
    if (this.#seen.size <= MAX_ENTRIES && this.#bytes <= MAX_MEGABYTES * 2 ** 20 && depth <= MAX_FOLDER_DEPTH) return;
    throw new InputError(
      `The harness in ${displayPath(this.dir)} is past a limit: ${MAX_ENTRIES} files, ${MAX_MEGABYTES} MB, or folders ${MAX_FOLDER_DEPTH} deep. ` +
        'Move what is not harness out of its folders, or pass a narrower --profile.',
    );
  }
}
