// Keeps a harness's secrets out of runs, by swapping them for placeholders and back. A placeholder is made from where
// its secret stands, and never from its value, so it gives nothing away and a harness keeps its id when a secret is
// rotated.

import { sha256 } from '../../support/files/files.js';
import type { HarnessSecret } from '../../support/secrets.js';
import { decodeVerbatim, encodeVerbatim, isText } from '../../support/text/encoding.js';
import type { Snapshot } from '../snapshot.js';
import { findSecrets, PLACEHOLDER, type SecretSpan } from './find.js';
import { isPlainValue, looksRandom, mixesLettersAndDigits } from './plain-values.js';
import type { KeyPath, Scalar } from './scalar.js';
import { scalarsIn } from './scalars.js';

/** A placeholder as it stands in a file. */
export type PlaceholderSite = Pick<HarnessSecret, 'file' | 'placeholder' | 'site'>;

type Repeated = Pick<SecretSpan, 'name' | 'value' | 'isCredential'>;

export interface HiddenSecrets {
  files: Snapshot;
  secrets: HarnessSecret[];
}

/** Passwords that software comes with, and that any text about it has as words. */
const DEFAULT_PASSWORD = /^(?:postgres(?:ql)?|password|changeme|rabbitmq|wordpress|keycloak|database|username)$/i;

/** The harnesses of a run share most of their files, and each is loaded many times. */
const scanned = new WeakMap<Buffer, ReturnType<typeof hideIn>>();

/** A secret that one file gives away is hidden in the others too, as are those `known` from elsewhere. */
export function hideSecrets(saved: Snapshot, known: readonly HarnessSecret[] = []): HiddenSecrets {
  const first = [...saved].map(([file, content]) => {
    const earlier = scanned.get(content);
    const own = earlier?.file === file ? earlier : hideIn(file, content, []);
    scanned.set(content, own);
    return own;
  });
  const all = [...first.flatMap(({ secrets }) => secrets), ...known];
  const distinctive = all.flatMap(distinctiveValuesOf);
  const hidden = first.map((own) => {
    const text = decodeLosslessly(own.content).text;
    const repeats = distinctive.filter((each) => repeatsOf(each, text).length > 0);
    return repeats.length > 0 ? hideIn(own.file, saved.get(own.file) ?? own.content, repeats) : own;
  });
  return {
    files: new Map(hidden.map(({ file, content }) => [file, content])),
    secrets: hidden.flatMap(({ secrets }) => secrets),
  };
}

/** Those that are unlikely to be in another file by chance. A value from prose may be a sample. */
function distinctiveValuesOf({ file, name, value, credentials, isWhole }: HarnessSecret): Repeated[] {
  const isLikePassword =
    mixesLettersAndDigits(value) && !/[\s/.]|[_-]v\d+$/.test(value) && (isWhole || !file.endsWith('.md'));
  return [...new Set([...credentials, ...(isLikePassword ? [value] : [])])]
    .filter(
      (each) =>
        isDistinctive(each) ||
        ((each.length >= 8 || mixesLettersAndDigits(each)) && !DEFAULT_PASSWORD.test(each) && !isPlainValue('', each)),
    )
    .map((each) => ({ name, value: each, isCredential: credentials.includes(each) }));
}

export function withoutSecrets(saved: Snapshot): Snapshot {
  return hideSecrets(saved).files;
}

/** Wherever such a value turns up, it is the secret, and no word or number that happens to be the same. */
export function isDistinctive(value: string): boolean {
  return value.length >= 8 && /[A-Za-z]/.test(value) && (/[\d!#%&*+=?^]/.test(value) || value.length >= 20);
}

/** Each secret goes back only at its own site. Any other placeholder stays as it is. */
export function restoreSecrets(files: Snapshot, secrets: readonly HarnessSecret[]): Snapshot {
  const restore = (file: string, content: Buffer) =>
    secrets.some((secret) => secret.file === file)
      ? fillPlaceholders(file, content, (site) => secrets.find((secret) => isSameSite(secret, site)))
      : content;
  return new Map([...files].map(([file, content]) => [file, restore(file, content)]));
}

export function fillPlaceholders(
  file: string,
  content: Buffer,
  secretAt: (site: PlaceholderSite) => HarnessSecret | undefined,
): Buffer {
  const { text, encode } = decodeLosslessly(content);
  const edits = placeholdersIn(file, text).flatMap(({ scalar, ...found }) => {
    const secret = secretAt(found);
    if (!secret) return [];
    const { start, end } = secret.isWhole && scalar?.value === found.placeholder ? scalar : found;
    return { start, end, text: secret.written };
  });
  return edits.length > 0 ? encode(splice(text, edits)) : content;
}

export function placeholderSitesIn(files: Snapshot): PlaceholderSite[] {
  return [...files].flatMap(([file, content]) => placeholdersIn(file, decodeLosslessly(content).text));
}

export function isSameSite(a: PlaceholderSite, b: PlaceholderSite): boolean {
  return a.file === b.file && a.placeholder === b.placeholder && a.site === b.site;
}

/** Those of `sites` that have no match of their own among `others`. */
export function unmatchedSites(
  sites: readonly PlaceholderSite[],
  others: readonly PlaceholderSite[],
): PlaceholderSite[] {
  const unmatched = [...others];
  return sites.filter((site) => {
    const index = unmatched.findIndex((other) => isSameSite(site, other));
    return index < 0 || void unmatched.splice(index, 1);
  });
}

function hideIn(file: string, content: Buffer, known: readonly Repeated[]) {
  const { text, encode } = decodeLosslessly(content);
  const scalars = scalarsIn(file, text);
  const repeats = known.flatMap((each) =>
    repeatsOf(each, text).map((start) => ({ ...each, start, end: start + each.value.length })),
  );
  const used = new Set<string>(text.match(PLACEHOLDER));
  const spans = findSecrets(file, text, scalars, repeats).map((span) => {
    const name = span.name.replace(/^-+/, '') || 'VALUE';
    const placeholder = freshPlaceholder(name, keyOf(scalarAt(span.start, scalars)?.path ?? [], scalars), used);
    return { ...span, name, placeholder, text: span.isWhole ? `"${placeholder}"` : placeholder };
  });
  if (spans.length === 0) return { file, content, secrets: [] };
  const hidden = splice(text, spans);
  const sites = new Map(placeholdersIn(file, hidden).map(({ placeholder, site }) => [placeholder, site]));
  const secrets = spans.map((span): HarnessSecret => {
    const { name, placeholder, value, start, end, isWhole = false } = span;
    const credentials = [span, ...span.parts]
      .filter((each) => each.isCredential || (looksRandom(each.value) && !/[\s/.]/.test(each.value)))
      .map((each) => each.value);
    const site = sites.get(placeholder) ?? '';
    return { file, name, placeholder, site, written: text.slice(start, end), isWhole, value, credentials };
  });
  return { file, content: encode(hidden), secrets };
}

function freshPlaceholder(name: string, key: string, used: Set<string>): string {
  for (let nth = 0; ; nth += 1) {
    const placeholder = `ahe-placeholder-${name.replace(/\W/g, '_')}-${sha256(`${key} ${nth}`).slice(0, 6)}`;
    if (used.size < used.add(placeholder).size) return placeholder;
  }
}

function placeholdersIn(file: string, text: string) {
  const matches = [...text.matchAll(PLACEHOLDER)];
  const scalars = matches.length > 0 ? scalarsIn(file, text) : [];
  return matches.map(({ 0: placeholder, index: start }) => {
    const scalar = scalarAt(start, scalars);
    const line = () => text.slice(text.lastIndexOf('\n', start) + 1).split('\n', 1)[0] ?? '';
    const lineOf = (value: string) =>
      value
        .split('\n')
        .find((each) => each.includes(placeholder))
        ?.trim();
    const site = scalar
      ? [keyOf(scalar.path, scalars), lineOf(scalar.value), ...recipientOf(scalar.path, scalars)]
      : [line().trim()];
    return { file, placeholder, site: JSON.stringify(site), start, end: start + placeholder.length, scalar };
  });
}

function scalarAt(offset: number, scalars: readonly Scalar[]): Scalar | undefined {
  return scalars.find(({ start, end }) => start <= offset && offset < end);
}

function valuesAt(path: KeyPath, scalars: readonly Scalar[]): string[] {
  return scalars.filter((scalar) => path.every((key, index) => scalar.path[index] === key)).map(({ value }) => value);
}

/** An entry of a list goes by its name, if it has one, so that others can be added before it. */
function keyOf(path: KeyPath, scalars: readonly Scalar[]): string {
  const nameOf = (index: number) => valuesAt([...path.slice(0, index + 1), 'name'], scalars)[0] ?? '';
  return path.map((key, index) => (typeof key === 'number' ? nameOf(index) : key)).join('.');
}

/** The address or the program of the server or hook that a value belongs to. With `npx`, an argument names it. */
function recipientOf(path: KeyPath, scalars: readonly Scalar[]): string[] {
  for (let length = path.length - 1; length > 0; length -= 1) {
    const at = (key: string) => valuesAt([...path.slice(0, length), key], scalars);
    const program = at('args').find((word) => !word.startsWith('-')) ?? [];
    const recipient = ['url', 'base_url', 'command'].flatMap(at);
    if (recipient.length > 0) return recipient.concat(program);
  }
  return [];
}

/** Every byte survives the way there and back. As Latin-1 each is one character, and a binary file is left unread. */
function decodeLosslessly(content: Buffer): { text: string; encode(text: string): Buffer } {
  if (isText(content)) return { text: decodeVerbatim(content), encode: (text) => encodeVerbatim(text, content) };
  return { text: content.includes(0) ? '' : content.toString('latin1'), encode: (text) => Buffer.from(text, 'latin1') };
}

/** A value that could be a name counts only where it stands alone, and not as a key or in a longer name or path. */
function repeatsOf({ value, isCredential }: Repeated, text: string): number[] {
  const offsets: number[] = [];
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length)) offsets.push(at);
  if (isCredential && isDistinctive(value)) return offsets;
  const isJoined = (at: number) =>
    /[\w/.-]/.test(text[at - 1] ?? '') ||
    /^(?:[\w/-]|\.\w|":)/.test(text.slice(at + value.length, at + value.length + 2));
  return offsets.filter((at) => !isJoined(at));
}

function splice(text: string, edits: readonly { start: number; end: number; text: string }[]): string {
  const pieces = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return pieces.join('') + text.slice(edits.at(-1)?.end ?? 0);
}
