import { existsSync } from 'node:fs';
import path from 'node:path';
import { InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { displayPath, readTextIfPresent } from '../../support/files.js';
import { count } from '../../support/text.js';
import { treesOf } from './candidates/candidate.js';
import type { Installer } from './installer.js';
import { LIST_FILE, type MiningRecord } from './record.js';
import { Rejection } from './rejection.js';
import type { Repository } from './repository.js';
import { withoutHidden, writeTask } from './task-files.js';

/** Writes the listed tasks whose folders are missing, as on a new clone, and lists instructions that were edited. */
export async function restoreTasks(repository: Repository, record: MiningRecord, installer: Installer, emit: Emit) {
  const { out, list } = record;
  const missing = list.tasks.filter(({ name }) => !existsSync(path.join(out, name)));
  if (missing.length > 0)
    emit({ type: 'notice', message: `Writing ${count(missing.length, 'task')} from ${LIST_FILE}.` });
  for (const task of missing) {
    if (!(await repository.has(task.commit)) || !(await repository.has(task.base))) {
      throw new InputError(
        `${displayPath(path.join(out, LIST_FILE))} lists ${task.name}, whose commit is not in this clone. ` +
          'Fetch the branch that it was mined on, or take the task out of the list.',
      );
    }
    const trees = await treesOf(repository, task);
    await installer.prepare(task, withoutHidden(trees, task.hidden_files)).catch((error) => {
      throw error instanceof Rejection
        ? new InputError(`The dependencies of ${task.name} do not install.\n${error.detail}`)
        : error;
    });
    await writeTask(out, task, trees);
  }
  for (const task of list.tasks) {
    const instruction = (await readTextIfPresent(path.join(out, task.name, 'instruction.md')))?.trim();
    if (instruction) task.instruction = instruction;
  }
}
