// Whether a path that a rule names is anywhere that the rule could mean, and if not, whether it is surely a path.

import path from 'node:path';
import { isAtOrBelow } from '../../../support/files/files.js';
import type { FileRemoval, RemovalHistory } from '../../project/history.js';
import type { ProjectFiles } from '../../project/project.js';
import { isSample } from '../loaded.js';
import type { Mention } from './mention.js';
import { isNamedAsPlace, isPlaceholder, isPointedTo } from './wording.js';

const { basename, dirname, extname, join } = path.posix;
/** People write these. Other files, such as data and settings, are often made by a program or by each developer. */
const SOURCE =
  /\.(mdx?|rst|adoc|[cm]?[jt]sx?|vue|svelte|astro|py|rs|go|java|kts?|scala|swift|dart|rb|php|cs|c|cc|cpp|h|hpp|exs?|lua|zig|(ba)?sh|bats|ps1|sql|proto|graphql|prisma|s?css|tf)$/;
const SETTINGS = /\.(jsonc?|ya?ml|toml|ini|xml|html|gradle|properties)$/;
/** These are of no use unless they are in the repository. */
const CHECKED_IN = /^\.github\/workflows\/[^/]+\.ya?ml$|^\.\w+\/skills\/[^/.]+$/;
const MODULE_ENDINGS = [
  'ts',
  'tsx',
  'js',
  'jsx',
  'mjs',
  'py',
  'rs',
  'go',
  'java',
  'kt',
  'rb',
  'vue',
  'md',
  'mdx',
  'sh',
];
const USUAL_FOLDER = /^(src|lib|apps?|packages|crates|cmd|docs?|tests?|scripts|tools)$/;

export interface NamedPath {
  /** With no `./` before it, and no `/`, line number or anchor after it. */
  place: string;
  /** A `script` is run, a `document` is to be read, an `input` is read by a command, and an `operand` is any other word of a command. */
  use: 'name' | 'link' | 'script' | 'document' | 'input' | 'operand';
  isFolder: boolean;
  /** The folders that it may be written from, likeliest first. */
  bases: string[];
}

/** Nothing for a glob, a URL, an absolute path, a package or anything else that is not plainly a relative path. */
export function namedPath(text: string, use: NamedPath['use'], bases: string[]): NamedPath | undefined {
  const written = text.replace(/(?<=\.\w{1,8})(:\d+([-:,]\d+)*|::?[A-Za-z_][\w:.]*(\(\))?)$|(?<=.)#.*$/, '');
  const shape = use === 'link' ? /^[^:*?{}<>$~#\\\0[\]]+$/ : /^(?![/-])[\p{L}\p{N}_./+-]+$/u;
  if (written.length > 200 || !shape.test(written) || /\/\/|\.{3}/.test(written)) return undefined;
  const place = join('.', written, '.');
  const isHost = /^[\w-]+(\.[\w-]+)*\.(com|org|net|io|dev|in|ai|app|co)(\/|$)/.test(place);
  const looksLikePath = written.includes('/') || /.\.[a-z]\w*$/.test(place) || use === 'link';
  if (isHost || !looksLikePath || /^[./]*$/.test(place)) return undefined;
  return { place, use, isFolder: written.endsWith('/'), bases };
}

export function isPresent(named: NamedPath, project: ProjectFiles): boolean {
  const { place, use, bases, isFolder } = named;
  // An import names a module without its extension, or by the one that it has once compiled.
  const isModule = use !== 'link' && !isFolder && !SOURCE.test(place);
  const forms = [
    place,
    ...(isModule ? MODULE_ENDINGS.map((ending) => `${place}.${ending}`) : []),
    ...(use === 'name' && /(^|\/)\.\.?\/|^[^/]*$/.test(place) ? [place.replace(/\.js$/, '.ts')] : []),
  ];
  if (forms.some((form) => bases.some((base) => project.has(join(base, form))))) return true;
  if (use === 'link') return false;
  // Rules often write a path from a package, or from a folder that a heading names.
  const [home = '.'] = bases;
  const isOwn = USUAL_FOLDER.test(firstSegment(place)) && project.has(join(home, firstSegment(place)));
  const couldBeMeant = (found: string) => !isOwn || (home === '.' ? !isSample(found) : isAtOrBelow(home, found));
  return forms.some((form) => project.endingWith(form.replace(/^(\.\.\/)+/, '')).some(couldBeMeant));
}

/** Whether it is nothing that this checkout would have: generated, ignored, or outside the repository. */
export function isOutsideCheckout(named: NamedPath, project: ProjectFiles): boolean {
  const { place, bases } = named;
  const packages = isAnchored(named, project) ? [] : project.endingWith(firstSegment(place)).slice(0, 20).map(dirname);
  const isOutside = join(bases[0] ?? '.', place).startsWith(`${join(project.above.at(-1) ?? '.', '..')}/`);
  const places = [...bases, ...packages].map((base) => join(base, place));
  return isOutside || places.some((each) => !each.startsWith('../') && project.mayBeAbsent(each));
}

export function removalOf({ place, bases, use }: NamedPath, history: RemovalHistory): FileRemoval | undefined {
  const exact = (place.includes('/') ? bases : bases.slice(0, 1)).flatMap((base) =>
    history.removalsOf(join(base, place)).filter((each) => each.place === join(base, place)),
  );
  const [home = '.'] = bases;
  const elsewhere =
    use !== 'link' && isDistinctiveName(place) && (place.includes('/') || isSourceCode(place))
      ? history.removalsOf(place)
      : [];
  return exact[0] ?? elsewhere.find((each) => home === '.' || isAtOrBelow(home, each.place));
}

/** For a path of which git remembers nothing. It may as well be a branch, a package, a route or a file made at run time. */
export function isSurelyPath(
  named: NamedPath,
  mention: Mention,
  project: ProjectFiles,
  history: RemovalHistory,
): boolean {
  const { place, use, isFolder } = named;
  if (use === 'operand' || isPlaceholder(place)) return false;
  if (use === 'link') return /[/.]/.test(place) && !/^(\.\.\/)+(issues|pulls?|wiki|releases|actions)\b/.test(place);
  // It is there in another case, which only some systems ignore.
  if (place.includes('/') && project.has(place.toLowerCase())) return true;
  const first = firstSegment(place);
  const anchored = isAnchored(named, project);
  // It may be written from a package that lies outside the audited folder, or be a file of a dependency.
  if (!anchored && (project.above.length > 0 || project.packageIn('package.json').dependencies.includes(first)))
    return false;
  // A long history would remember the folder, and a path that another package has is that package's.
  if (history.isLong && use === 'name' && (!anchored || project.endingWith(place).length > 0)) return false;
  if (!anchored && use === 'name' && (isFolder || place.includes('/'))) {
    // In plain prose, slashes also mean "or".
    if (mention.kind === 'word' && !USUAL_FOLDER.test(first)) return false;
    if (isFolder && !isNamedAsPlace(mention)) return false;
  }
  if (use === 'input' || CHECKED_IN.test(place)) return true;
  if (isFolder || !extname(place)) {
    const isSymbol = !isFolder && /\/[A-Z][a-z]+[A-Z]\w*$/.test(place);
    if (isSymbol || isShortened(place, project) || /^\.[^.]/.test(place)) return false;
    // Git keeps no empty folder, so one that it never had may be a place for files to come.
    if (history.isLong && use !== 'script') return false;
    return USUAL_FOLDER.test(first) ? anchored || isFolder : anchored && (isFolder || use === 'script');
  }
  if (!SOURCE.test(place)) {
    // JSON that a long history never had is a program's state.
    const isState = history.isLong && place.endsWith('.json');
    const isSaidToBeThere = !history.isLong && /^(configs?|src)$/.test(first) && isPointedTo(mention);
    return (
      !isState && place.includes('/') && SETTINGS.test(place) && (isSaidToBeThere || hasSimilarFiles(named, project))
    );
  }
  // Not `.claude/plan.md` where there is no such folder, `.spec.ts`, or `Next.js/Nuxt.js`.
  if (!anchored && /^\.[^.]|\.js\//.test(place)) return false;
  if (place.includes('/') || use === 'document') return true;
  // Any other name with no folder is mostly an example, or another project's.
  return use === 'script' && !place.startsWith('index.');
}

/** A short name, such as `config.py` or `models/`, may be anything's, and `socket.io-client.js` a library's. */
function isDistinctiveName(place: string): boolean {
  return (
    SOURCE.test(place) && (place.includes('/') || (/^[^_.].*[_-]|[a-z][A-Z]/.test(place) && !place.endsWith('.js')))
  );
}

/** Whether its first folder is there. */
function isAnchored({ place, bases }: NamedPath, project: ProjectFiles): boolean {
  return place.includes('/') && bases.some((base) => project.has(join(base, firstSegment(place))));
}

export const isSourceCode = (place: string) => SOURCE.test(place) && !/\.(mdx?|rst|adoc)$/.test(place);

const firstSegment = (place: string) => place.split('/', 1)[0] ?? '';

/** Whether its folder holds other files of its kind, which shows that such files are checked in. */
function hasSimilarFiles({ place, bases }: NamedPath, project: ProjectFiles): boolean {
  return bases.some((base) =>
    project.namesIn(dirname(join(base, place))).some((name) => name.endsWith(extname(place))),
  );
}

/** As `api/controller` is for `api/src/main/java/com/shop/controller`. */
function isShortened(place: string, project: ProjectFiles): boolean {
  const names = place.split('/');
  return project.endingWith(basename(place)).some((found) => {
    return found.split('/').reduce((at, name) => at + Number(name === names[at]), 0) === names.length;
  });
}
