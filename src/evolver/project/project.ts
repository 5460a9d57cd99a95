// The read-only project/ folder in which the Evolve Agent sees the user's repository, without its secrets or
// anything that gives a held-out task away.

import { realpath } from 'node:fs/promises';
import path from 'node:path';
import { matchWithin, searchTexts } from '../../agent/tools/search.js';
import { ToolError } from '../../agent/tools/tools.js';
import type { Split } from '../../dataset/split.js';
import type { Layout } from '../../harness/harness.js';
import { hideSecrets } from '../../harness/secrets/secrets.js';
import type { Snapshot } from '../../harness/snapshot.js';
import { renderPrompt } from '../../support/assets.js';
import { InfrastructureError } from '../../support/errors.js';
import { isAtOrBelow, isInside } from '../../support/files/files.js';
import { GitFailure } from '../../support/git.js';
import { HeldOutNames } from '../leaks/task-names.js';
import { type KnownSecrets, maskSecrets } from '../mask.js';
import { PROJECT_FOLDER, WORKSPACE_FOLDER } from '../paths.js';
import type { ReadOnlyFolder } from '../run-view.js';
import { heldOutLeakTest } from './held-out.js';
import type { Revision } from './revision.js';
import { MAX_FILE_MB, RevisionFiles } from './revision-files.js';
import { isEnvFile, withheldTest } from './withheld.js';

const MAX_SEARCHED_CHARS = 200_000_000;
/** More than a search shows matches. */
const MAX_MATCHING_FILES = 50;
const BATCH_LIMIT_MS = 5000;
const MAX_ENV_FILES = 200;
const UNREADABLE = {
  binary: 'is a binary file',
  large: `is over ${MAX_FILE_MB} MB`,
  missing: 'is not in this clone',
};

export interface ProjectFolderOptions extends Split, KnownSecrets {
  revision: Revision;
  harness: { dir: string; layout: Layout; seed: Snapshot };
  /** Files and folders on this machine that are never shown, such as the dataset and the runs. */
  closed: readonly string[];
}

/** The user's repository at one revision, as the Evolve Agent may see it. Nothing is read until it looks. */
export class ProjectFolder implements ReadOnlyFolder {
  readonly name = PROJECT_FOLDER;
  readonly introduction: string;
  readonly #heldOutNames: HeldOutNames;
  #opening?: ReturnType<typeof open>;

  constructor(private readonly setting: ProjectFolderOptions) {
    const age = setting.revision.isEarlier ? renderPrompt('evolver/project-earlier') : '';
    this.introduction = renderPrompt('evolver/project', { age });
    this.#heldOutNames = new HeldOutNames(setting.heldOut);
  }

  async files(): Promise<string[]> {
    return [...(await this.#open()).shown].map((file) => `${PROJECT_FOLDER}/${file}`);
  }

  async read(given: string): Promise<string> {
    const file = inProject(given);
    const { shown, inWorkspace } = await this.#open();
    const own = inWorkspace(file);
    if (own !== undefined && this.setting.harness.seed.has(own))
      throw new ToolError(`That file is part of the harness. Read ${WORKSPACE_FOLDER}/${own}.`);
    if (!shown.has(file))
      throw new ToolError(`${given} is not a file that you can read. list_directory shows those that you can.`);
    for await (const [found] of this.#contents([file])) {
      if (found?.kind) throw new ToolError(`${given} ${UNREADABLE[found.kind]}, and is not shown.`);
      const text = found && (await this.#maskedText(file, found.text));
      if (text !== undefined) return text;
    }
    throw new ToolError(`${given} is not shown.`);
  }

  /** Masking is slow, so only the files that match as they are get masked. What is shown is matched after that. */
  async search(pattern: string, files: readonly string[]): Promise<string> {
    const texts = [];
    let [chars, rest] = [0, ''];
    for await (const batch of this.#contents(files.map(inProject))) {
      const readable = batch.filter((each) => each.text !== undefined);
      for (const { file, text: raw } of matching(pattern, readable)) {
        if (texts.length === MAX_MATCHING_FILES) break;
        const text = await this.#maskedText(file, raw);
        if (text === undefined || matching(pattern, [{ text }]).length === 0) continue;
        texts.push({ text, place: (line: number) => `${PROJECT_FOLDER}/${file}:${line}` });
      }
      if (texts.length === MAX_MATCHING_FILES) break;
      chars += readable.reduce((sum, { text }) => sum + text.length, 0);
      if (chars < MAX_SEARCHED_CHARS) continue;
      rest = `\n[not searched beyond ${PROJECT_FOLDER}/${batch.at(-1)?.file}: name a smaller folder]`;
      break;
    }
    return searchTexts(pattern, texts) + rest;
  }

  #open() {
    this.#opening ??= open(this.setting, this.#heldOutNames).catch(throwAsOutage);
    return this.#opening;
  }

  async *#contents(files: readonly string[]) {
    try {
      yield* (await this.#open()).tree.read(files);
    } catch (error) {
      throwAsOutage(error);
    }
  }

  async #maskedText(file: string, text: string): Promise<string | undefined> {
    const { known, givesAway } = await this.#open();
    return givesAway(text) ? undefined : this.#heldOutNames.withoutLines(maskSecrets(file, text, known));
  }
}

const inProject = (given: string) => given.slice(PROJECT_FOLDER.length + 1);

async function open(setting: ProjectFolderOptions, heldOutNames: HeldOutNames) {
  const { revision, harness, training, heldOut, secrets, harnessSecrets } = setting;
  const tree = await RevisionFiles.of(revision);
  const tracked = new Set(tree.blobs.keys());
  const top = path.join(revision.repository, revision.folder);
  const placeOf = async (given: string) => {
    const real = await realpath(given).catch(() => given);
    return isInside(top, real) ? path.relative(top, real).split(path.sep).join('/') : undefined;
  };
  // A task's tests may be a link to a file elsewhere in the project.
  const ofTasks = [...training, ...heldOut].flatMap(({ dir, environment }) => [dir, ...environment.scripts]);
  // So may a file of the harness.
  const ofHarness = [...harness.seed.keys()].map((file) => path.join(harness.dir, file));
  const closed = await Promise.all([...setting.closed, ...ofTasks, ...ofHarness].map(placeOf));
  // The line that such a bug spoils is right at every revision.
  const injected = heldOut.flatMap(({ mined }) => (mined?.origin === 'injected' ? mined.fixedFiles : []));
  const isWithheld = withheldTest(tracked, [...closed.filter((place) => place !== undefined), ...injected]);
  const workspace = await placeOf(harness.dir);
  const inWorkspace = (file: string) =>
    workspace !== undefined && isAtOrBelow(workspace, file)
      ? file.slice(workspace ? workspace.length + 1 : 0)
      : undefined;
  const isOfHarness = harnessTest(harness);
  const shown = new Set(
    [...tracked].filter((file) => !isWithheld(file) && !isOfHarness(inWorkspace(file)) && !heldOutNames.areIn(file)),
  );
  const known = { secrets, harnessSecrets: [...harnessSecrets, ...(await secretsOfEnvFiles(tree))] };
  return { tree, shown, inWorkspace, known, givesAway: await heldOutLeakTest(heldOut) };
}

/** Also true of a file that only an earlier version of the harness had. */
function harnessTest({ dir, layout, seed }: ProjectFolderOptions['harness']): (file?: string) => boolean {
  const covered = new Map<string, boolean>();
  return (file) => {
    if (file === undefined) return false;
    const [first = ''] = file.split('/', 1);
    if (!covered.has(first)) covered.set(first, layout.covers(dir, first));
    return seed.has(file) || layout.admits(file) || covered.get(first) === true;
  };
}

/** Another file may repeat a value with nothing beside it to show that it is a secret. */
async function secretsOfEnvFiles(tree: RevisionFiles) {
  const files = new Map<string, Buffer>();
  for await (const batch of tree.read([...tree.blobs.keys()].filter(isEnvFile).slice(0, MAX_ENV_FILES)))
    for (const { file, text = '' } of batch) files.set(file, Buffer.from(text));
  return hideSecrets(files).secrets;
}

/** None, for a pattern that is not valid: `searchTexts` says why. */
function matching<File extends { text: string }>(pattern: string, files: readonly File[]): File[] {
  try {
    const expression = new RegExp(pattern, 'i');
    return matchWithin(BATCH_LIMIT_MS, () =>
      files.filter(({ text }) => text.split('\n').some((line) => expression.test(line))),
    );
  } catch (error) {
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}

/** If the model were told of a git failure, a resumed run would send a different request and pay for it again. */
function throwAsOutage(error: unknown): never {
  if (!(error instanceof GitFailure)) throw error;
  throw new InfrastructureError(`The project cannot be read: ${error.message}\nRun the same command to continue.`);
}
