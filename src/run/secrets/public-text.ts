// Text from traces, tasks and models, made fit for a page that others read.
// GitHub finds @mentions, #references and addresses after it has undone backslashes, so only code is safe from them.

import { realpath } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import path from 'node:path';
import type { Config } from '../../config/config.js';
import { WorkTree } from '../../harness/git/git.js';
import { masksOf } from '../../harness/secrets/masks.js';
import { hideSecrets } from '../../harness/secrets/secrets.js';
import { assetPath } from '../../support/assets.js';
import { ifPresent } from '../../support/files/files.js';
import { scrub } from '../../support/secrets.js';
import { clip, escapeRegExp, fenced, oneLine, printable } from '../../support/text/text.js';
import type { Run } from '../run.js';

/** Where a path can begin: after no part of another, or after an escape in JSON such as `\n`. */
const PATH_START = String.raw`(?<=^|[^\w.~-]|\\[nrt])`;
const LOCAL_SANDBOX = /(?:\/[^\s/"'=:]{1,255}){0,20}\/ahe-[a-z]+-\d+@[\w.@-]+/g;
const HOME_FOLDER = new RegExp(String.raw`${PATH_START}/(?:home|Users)/[\w.@-]+`, 'g');
const MAX_LINES = 30;

export class PublicText {
  readonly #folders: [RegExp, string][];

  /** `folders` are the paths on this machine to hide, each with what is shown in its place. */
  constructor(
    private readonly secrets: readonly string[],
    folders: readonly (readonly [string, string])[],
  ) {
    const known = [...folders, [assetPath(''), '<ahe>'], [tmpdir(), '/tmp'], [homedir(), '~']] as const;
    this.#folders = [...new Map(known.map(([folder, shown]) => [path.resolve(folder), shown]))]
      .filter(([folder]) => folder !== path.sep)
      .sort(([a], [b]) => b.length - a.length)
      .map(([folder, shown]) => [new RegExp(`${PATH_START}${escapeRegExp(folder)}(?![\\w-])`, 'g'), shown]);
  }

  /** Do this before any cut, as half of a secret or a path is no longer recognised. */
  masked(text: string): string {
    const safe = scrub(printable(text), this.secrets).replace(LOCAL_SANDBOX, '<sandbox>');
    return this.#folders.reduce((rest, [folder, shown]) => rest.replace(folder, shown), safe).replace(HOME_FOLDER, '~');
  }

  /** A code span that nothing in `text` can close. */
  span(text: string, limit = 200): string {
    const line = oneLine(this.masked(text), limit) || ' ';
    const ticks = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
    return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
  }

  block(text: string, limit: number): string {
    return fenced(clip(fewLines(this.masked(text)), limit), 'text');
  }
}

/** Short lines can fill many screens within a limit of characters. */
function fewLines(text: string): string {
  const lines = text.split('\n');
  if (lines.length <= MAX_LINES + 2) return text;
  const half = MAX_LINES / 2;
  return [...lines.slice(0, half), `[… ${lines.length - MAX_LINES} lines left out …]`, ...lines.slice(-half)].join(
    '\n',
  );
}

export async function publicTextOf(run: Run, config: Config): Promise<PublicText> {
  // An earlier release stored the seed with its secrets, and its traces may quote them.
  const seed = await run.harnesses.get(run.state.seed).catch(() => new Map());
  const stored = hideSecrets(seed).secrets;
  const masks = [...config.secrets, ...stored.flatMap((secret) => masksOf(secret, false))];
  return new PublicText(masks, await foldersToHide(run, config));
}

async function foldersToHide(run: Run, { dataset, holdout }: Config): Promise<[string, string][]> {
  const project = path.dirname(path.dirname(run.dir));
  const repository = await WorkTree.find(run.userWorkspace).catch(() => undefined);
  const named: [unknown, string][] = [
    [run.dir, '<run>'],
    [repository?.root, '<repository>'],
    [run.userWorkspace, '<workspace>'],
    [project, '<project>'],
    [dataset, '<tasks>'],
    [holdout, '<tasks>'],
  ];
  const folders: [string, string][] = [];
  for (const [folder, shown] of named) {
    if (typeof folder !== 'string' || !path.isAbsolute(folder)) continue;
    folders.push([folder, shown], [(await ifPresent(realpath(folder))) ?? folder, shown]);
  }
  return folders;
}
