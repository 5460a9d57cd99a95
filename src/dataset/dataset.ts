// Reads a dataset of Harbor tasks. `task/` reads one task's settings, and `task-folder/` its files.

import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import picomatch from 'picomatch';
import { InputError } from '../support/errors.js';
import { displayPath, ifPresent } from '../support/files/files.js';
import { nameHint } from '../support/services/dataset-source.js';
import { didYouMean, listSome } from '../support/text/text.js';
import { type Conditions, selectByMetadata } from './metadata.js';
import { loadTask, readTaskEntry, stepsOf, type Task } from './task/task.js';

/** What `ahe tasks mine` writes beside its tasks. It is committed, and they are not. */
export const MINED_LIST_FILE = 'mined.json';

export interface DatasetQuery {
  dir: string;
  include?: readonly string[];
  exclude?: readonly string[];
  where?: Conditions;
  variables: Record<string, string | undefined>;
  rewardKey?: string;
}

/** A task that cannot be run, and why. */
export interface UnusableTask {
  name: string;
  problem: string;
}

export interface Dataset {
  tasks: Task[];
  unusable: UnusableTask[];
}

/** Reads a folder of Harbor tasks, or one task's folder. A task that is filtered out may be as broken as it likes. */
export async function loadDataset({
  dir,
  include = [],
  exclude = [],
  where = {},
  variables,
  rewardKey,
}: DatasetQuery): Promise<Dataset> {
  const candidates = await Promise.all((await taskFolders(dir)).map(readCandidate));
  const unmatched = include.find((pattern) => !candidates.some(matcher([pattern])));
  if (unmatched !== undefined) {
    const names = candidates.map(({ name }) => name);
    const hint = didYouMean(unmatched, names) ?? `It has ${listSome(names)}.`;
    throw new InputError(`No task in ${displayPath(dir)} matches "${unmatched}". ${hint}`);
  }
  const [isIncluded, isExcluded] = [matcher(include), matcher(exclude)];
  const described = selectByMetadata(
    candidates,
    ({ entry }) => (entry instanceof InputError ? undefined : (entry.toml.metadata ?? {})),
    where,
  );
  const chosen = described.filter((each) => (include.length === 0 || isIncluded(each)) && !isExcluded(each));
  if (chosen.length === 0) throw new InputError(`Every task in ${displayPath(dir)} is excluded. Exclude fewer.`);

  const dataset: Dataset = { tasks: [], unusable: [] };
  const named = new Map<string, Task>();
  for (const { name, folder, entry } of chosen) {
    // A task is read with no pause, and Ctrl-C must be heard in a large dataset.
    await setImmediate();
    const loaded = entry instanceof InputError ? entry : await loadTask(entry, variables).catch(keepInputError);
    const sameName = named.get(name);
    if (loaded instanceof InputError) dataset.unusable.push({ name, problem: loaded.message });
    else if (!sameName) {
      for (const { verifier } of stepsOf(loaded)) verifier.rewardKey = rewardKey;
      dataset.tasks.push(loaded);
      named.set(name, loaded);
    } else {
      const problem = `${displayPath(folder)} has the same name as ${displayPath(sameName.dir)}. Rename one in its task.toml.`;
      dataset.unusable.push({ name, problem });
    }
  }
  return dataset;
}

async function readCandidate(folder: string) {
  const entry = await readTaskEntry(folder).catch(keepInputError);
  return { folder, entry, name: entry instanceof InputError ? path.basename(folder) : entry.name };
}

function keepInputError(error: unknown): InputError {
  if (error instanceof InputError) return error;
  throw error;
}

function matcher(patterns: readonly string[]) {
  const matches = picomatch(patterns.filter(Boolean), { bash: true, dot: true });
  return (task: { name: string; folder: string }) => matches(task.name) || matches(path.basename(task.folder));
}

async function taskFolders(dir: string): Promise<string[]> {
  if (looksLikeTask(dir)) return [dir];
  const names = await ifPresent(readdir(dir));
  const folders = (names ?? []).map((name) => path.join(dir, name)).filter(looksLikeTask);
  if (folders.length > 0) return folders.sort();
  if (names?.includes(MINED_LIST_FILE))
    throw new InputError(
      `${displayPath(dir)} holds no task yet. Run \`ahe tasks mine --restore\` to write those that ${MINED_LIST_FILE} lists.`,
    );
  const hint = names ? await innerDataset(dir, names) : nameHint(dir);
  throw new InputError(
    `${displayPath(dir)} ${names ? 'holds no task (a folder with a task.toml)' : 'is not a folder'}. ` +
      (hint ??
        'Run `ahe tasks mine`, pass --dataset with a folder of Harbor tasks, or start one with `ahe tasks new NAME`.'),
  );
}

function looksLikeTask(folder: string): boolean {
  return ['task.toml', 'instruction.md'].some((file) => existsSync(path.join(folder, file)));
}

async function innerDataset(dir: string, names: readonly string[]): Promise<string | undefined> {
  for (const name of names) {
    const inner = await readdir(path.join(dir, name)).catch(() => []);
    if (inner.some((each) => looksLikeTask(path.join(dir, name, each))))
      return `Its subfolder ${name} does: add that to the dataset's path, or to a git URL as #REF:${name}.`;
  }
  return undefined;
}
