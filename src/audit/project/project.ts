// The files of the project that the rules speak of. All paths are from the audited folder.

import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import picomatch from 'picomatch';
import type { FileTree } from '../../harness/file-tree.js';
import { MAX_DOCUMENT_MEGABYTES } from '../../support/files/document.js';
import { relativeAncestorsOf } from '../../support/files/files.js';
import { decodeText } from '../../support/text/encoding.js';
import { RemovalHistory } from './history.js';

const { basename, dirname, join } = path.posix;
/** What a build, an install or a run leaves, whether or not a .gitignore says so. */
const GENERATED =
  /(^|\/)(node_modules|dist|build|out|output|target|obj|coverage|htmlcov|vendor|\.?venv|\.?te?mp|\.?cache|logs?|_*generated_*|__pycache__|\.git|\.next|\.nuxt|\.env(\.(?!example|sample)[\w.]+)?)(\/|$)|\.(local(\.\w+)?|log|db|sqlite3?|pid|lock|pem|key)$/;

export class ProjectFiles {
  /** Files and folders, by their last name. */
  #byName?: Map<string, string[]>;
  readonly #byEnding = new Map<string, string[]>();
  readonly #presence = new Map<string, boolean>();
  readonly #packages = new Map<string, ReturnType<ProjectFiles['packageIn']>>();
  readonly #ignores = new Map<string, { matches: (place: string) => boolean; ignores: boolean }[]>();
  /** The folders above the audited one, up to the top of its repository: `..`, `../..`. */
  readonly above: string[];
  #history?: Promise<RemovalHistory>;

  static async at(tree: FileTree): Promise<ProjectFiles> {
    const { dir } = tree;
    const isWanted = async (folder: string) => !GENERATED.test(folder) && !ProjectFiles.#isRepository(dir, folder);
    const files = await tree.projectFiles(isWanted);
    return new ProjectFiles(
      dir,
      files.filter((file) => file && !file.includes('node_modules/')),
    );
  }

  static #isRepository(dir: string, folder: string): boolean {
    return existsSync(path.join(dir, folder, '.git'));
  }

  private constructor(
    readonly dir: string,
    readonly files: readonly string[],
  ) {
    const steps = path
      .resolve(dir)
      .split(path.sep)
      .map((_, count) => join('.', ...Array(count).fill('..')));
    const top = steps.findIndex((folder) => ProjectFiles.#isRepository(dir, folder));
    this.above = steps.slice(1, top + 1);
  }

  history(): Promise<RemovalHistory> {
    this.#history ??= RemovalHistory.of(this.dir);
    return this.#history;
  }

  has(place: string): boolean {
    const isThere = this.#presence.get(place) ?? existsSync(path.join(this.dir, place));
    this.#presence.set(place, isThere);
    return isThere;
  }

  /** Nothing if it is no file, or too large to be one that a person wrote. */
  text(file: string): string | undefined {
    const info = this.has(file) ? statSync(path.join(this.dir, file)) : undefined;
    if (!info?.isFile() || info.size > MAX_DOCUMENT_MEGABYTES * 2 ** 20) return undefined;
    return decodeText(readFileSync(path.join(this.dir, file)));
  }

  /** The files and folders whose path ends with these names. Git still lists one whose removal is not staged. */
  endingWith(ending: string): readonly string[] {
    this.#byName ??= byLastName(this.files);
    const found =
      this.#byEnding.get(ending) ??
      (this.#byName.get(basename(ending)) ?? []).filter(
        (place) => `/${place}`.endsWith(`/${ending}`) && this.has(place),
      );
    this.#byEnding.set(ending, found);
    return found;
  }

  /** What a package.json says. */
  packageIn(file: string): { name: string; dependencies: string[]; published: unknown[] } {
    const known = this.#packages.get(file);
    if (known) return known;
    const { name, dependencies, devDependencies, files } = parseJsonc(this.text(file) ?? '') ?? {};
    const read = {
      name: typeof name === 'string' ? name : '',
      dependencies: Object.keys({ ...dependencies, ...devDependencies }),
      published: [files].flat(),
    };
    this.#packages.set(file, read);
    return read;
  }

  namesIn(folder: string): string[] {
    return this.#isFolder(folder) ? readdirSync(path.join(this.dir, folder)) : [];
  }

  /** A folder and those above it, nearest first. */
  upFrom(folder: string): string[] {
    return [...new Set([folder, ...relativeAncestorsOf(folder).reverse(), '.', ...this.above])];
  }

  /** Whether another checkout may have it: it is generated or ignored, or in a submodule or behind a link. */
  mayBeAbsent(place: string): boolean {
    const places = [...relativeAncestorsOf(place), place];
    const submodules = [...(this.text('.gitmodules') ?? '').matchAll(/^\s*path\s*=\s*(.+?)\s*$/gm)];
    const absent = places.find((each) => !this.has(each)) ?? place;
    return (
      GENERATED.test(place.slice(absent.length - basename(absent).length)) ||
      places.some((each) => this.isIgnored(each) || submodules.some(([, folder]) => folder === each)) ||
      (this.#isFolder(dirname(absent)) &&
        lstatSync(path.join(this.dir, absent), { throwIfNoEntry: false }) !== undefined)
    );
  }

  /** By the .gitignore files alone, as the path may not exist and the folder may have no git. */
  isIgnored(place: string): boolean {
    for (const folder of this.upFrom(dirname(place))) {
      const from = path.relative(path.join(this.dir, folder), path.join(this.dir, place));
      const last = this.#patternsIn(folder).findLast(({ matches }) => matches(from));
      if (last) return last.ignores;
    }
    return false;
  }

  #isFolder(place: string): boolean {
    return this.has(`${place}/`);
  }

  #patternsIn(folder: string) {
    const patterns =
      this.#ignores.get(folder) ??
      [...(this.text(join(folder, '.gitignore')) ?? '').matchAll(/^(!?)([^#\s].{0,200}?)\/?\s*$/gm)].map(
        ([, negation, pattern = '']) => {
          const glob = pattern.includes('/') ? pattern.replace(/^\/(?=.)/, '') : `**/${pattern}`;
          // Git keeps no folder whose every file it ignores.
          const globs = negation ? [glob] : [glob, glob.replace(/(?<=\w)\/\*+$/, '')];
          return {
            matches: picomatch(globs, { dot: true, nobrace: true, noextglob: true, nonegate: true }),
            ignores: !negation,
          };
        },
      );
    this.#ignores.set(folder, patterns);
    return patterns;
  }
}

function byLastName(files: readonly string[]): Map<string, string[]> {
  const byName = new Map<string, string[]>();
  const seen = new Set(['.']);
  for (const file of files) {
    for (let place = file.replace(/\/$/, ''); !seen.has(place); place = dirname(place)) {
      seen.add(place);
      const named = byName.get(basename(place));
      if (named) named.push(place);
      else byName.set(basename(place), [place]);
    }
  }
  return byName;
}
