// Recognises a mined task's fix in other text. It reads the task's own folder, and so needs no repository.

import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Task } from '../../dataset/task/task.js';
import { readOutputIfPresent } from '../../support/files/files.js';
import { hasOnlyCommonWords, isBoilerplate } from './common-code.js';

/** In characters other than spaces and quotes. The more a line could be there by chance, the longer it must be. */
const SHORTEST = { ofSmallFix: 8, withRareWord: 16, prose: 40, common: 60 };
const SMALL_FIX_LINES = 3;

const PROSE_FILE = /\.(mdx?|rst|txt|adoc)$|(^|\/)(README|CHANGE(LOG|S))$/i;
const COMMENT = /^(\/\/|\/?\*|#(?![!\w[]))/;
const MARKERS = /^(?:[ \t>*+#/-]|\d+[.)][ \t]|\[[ x]\])+/gm;
const TOKEN = /[\p{L}\p{N}_$]+|[^\s'"`‘’“”\\;,{}]/gu;
const DEFINED =
  /\b(?:function\*?|def|class|const|let|var|func|fn|type|interface|struct|enum) +(?:\([^()]*\) *)?([\w$]+)|^(?:[\w$]+\.)*([\w$]+) *(?::[^=]*)?:?=(?!=)|^(?:\w+ +)*([\w$]+) *\([^()]*\)[^=;()]*\{$/g;
/** A made-up name, which a plain word such as `format` is not. */
const COMPOUND = /[a-z\d][A-Z]|[A-Za-z\d]_[A-Za-z]/;

export interface FixPart {
  text: string;
  /** Its `comparableText` form. */
  key: string;
  isName: boolean;
}

/** A text's words and signs, each between spaces, whatever its indentation, quotes, escapes and list markers. */
export function comparableText(text: string): string {
  const plain = text.replace(/\\+[nrt]/g, ' ').replace(MARKERS, '');
  return ` ${(plain.match(TOKEN) ?? []).join(' ')} `;
}

const fixes = new WeakMap<Task, Promise<MinedFix>>();

/** Of the mined tasks among these. */
export function minedFixesOf(tasks: readonly Task[]): Promise<MinedFix[]> {
  const read = async ({ name, dir }: Task) =>
    new MinedFix(name, dir, (await readOutputIfPresent(path.join(dir, 'solution', 'fix.patch'))) ?? '');
  const mined = tasks.filter((task) => task.mined);
  for (const task of mined) if (!fixes.has(task)) fixes.set(task, read(task));
  return Promise.all(mined.flatMap((task) => fixes.get(task) ?? []));
}

export class MinedFix {
  readonly #parts: FixPart[];
  /** Whether the project had each part that has been looked up. */
  readonly #wasThere = new Map<FixPart, boolean>();

  constructor(
    readonly task: string,
    private readonly dir: string,
    patch: string,
  ) {
    const { added, old } = readPatch(patch);
    const code = added.filter(({ isProse }) => !isProse).map(({ text }) => text);
    const isSmall = code.filter((text) => /\w/.test(text)).length <= SMALL_FIX_LINES;
    const lines = added
      .map(({ text, isProse }) => ({ text: text.replace(/^[\s})]+|[\s;,:{.]+$/g, ''), isProse }))
      .filter(({ text, isProse }) => isDistinctive(text, isProse, isSmall));
    const names = code
      .flatMap((text) => [...text.matchAll(DEFINED)].map(([, ...forms]) => forms.join('')))
      .filter((name) => COMPOUND.test(name) && !hasOnlyCommonWords(name));
    const partOf = (text: string, isName: boolean) => ({ text, key: comparableText(text), isName });
    const parts = [...lines.map(({ text }) => partOf(text, false)), ...names.map((name) => partOf(name, true))];
    this.#parts = [...new Map(parts.map((part) => [part.key, part])).values()].filter(({ key }) => !old.includes(key));
  }

  /** A line or a name that the fix brought to the project. Both texts are `comparableText`, and what `known` has is no news. */
  partIn(text: string, known = ''): FixPart | undefined {
    const held = this.#parts.filter(({ key }) => text.includes(key) && !known.includes(key));
    const unsure = held.filter((part) => !this.#wasThere.has(part));
    // A checkout may be large, so it is unpacked only when a part has turned up.
    const checkout = unsure.length > 0 ? this.#checkout() : undefined;
    for (const part of unsure) this.#wasThere.set(part, checkout !== undefined && holds(checkout, part));
    return held.find((part) => !this.#wasThere.get(part));
  }

  /** The project before the fix. A tar file has each file's bytes as they are, so it is searched as one text. */
  #checkout(): Buffer | undefined {
    const archive = path.join(this.dir, 'environment', 'checkout.tar.gz');
    return existsSync(archive) ? gunzipSync(readFileSync(archive)) : undefined;
  }
}

/** `old` is the `comparableText` form of the lines that were there before. */
function readPatch(patch: string) {
  const added: { text: string; isProse: boolean }[] = [];
  const old: string[] = [];
  let file = '';
  for (const line of patch.split('\n')) {
    const text = line.slice(1).trim();
    if (/^\+\+\+ (b\/|\/dev\/null)/.test(line)) file = text;
    else if (line.startsWith('+')) added.push({ text, isProse: PROSE_FILE.test(file) || COMMENT.test(text) });
    else old.push(text);
  }
  return { added, old: comparableText(old.join('\n')) };
}

function isDistinctive(line: string, isProse: boolean, isOfSmallFix: boolean): boolean {
  const { length } = comparableText(line).replaceAll(' ', '');
  if (isProse) return length >= SHORTEST.prose;
  if (isBoilerplate(line)) return false;
  if (isOfSmallFix && /[=(+*/<>[%&|-]/.test(line)) return length >= SHORTEST.ofSmallFix;
  return length >= (hasOnlyCommonWords(line) ? SHORTEST.common : SHORTEST.withRareWord);
}

/** Compares only the text around each place that has the part's longest word. */
function holds(bytes: Buffer, { text, key }: FixPart): boolean {
  const word = key.split(' ').reduce((longest, each) => (each.length > longest.length ? each : longest));
  const reach = 2 * Buffer.byteLength(text) + 100;
  for (let at = bytes.indexOf(word); at >= 0; at = bytes.indexOf(word, at + word.length))
    if (comparableText(bytes.toString('utf8', Math.max(0, at - reach), at + reach)).includes(key)) return true;
  return false;
}
