import type { Config } from '../../config/config.js';
import { scaffoldTask } from '../../dataset/scaffold.js';
import { InputError } from '../../support/errors.js';
import { datasetName, isGitSource } from '../../support/services/dataset-source.js';

/** `ahe tasks new`: adds a small working task to the project's dataset. */
export async function addTask({ dataset }: Config, name: string): Promise<{ task: string; dir: string }> {
  if (isGitSource(dataset)) {
    throw new InputError(
      `The dataset ${datasetName(dataset)} is in git, and cannot take a task. Pass --dataset with a folder.`,
    );
  }
  return { task: name, dir: await scaffoldTask(dataset, name) };
}
