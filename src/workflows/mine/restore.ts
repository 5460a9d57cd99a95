import { rm } from 'node:fs/promises';
import path from 'node:path';
import { MINED_LIST_FILE } from '../../dataset/dataset.js';
import { InputError } from '../../support/errors.js';
import type { Emit } from '../../support/events.js';
import { displayPath, readTextIfPresent, sha256 } from '../../support/files/files.js';
import { treesOf } from './candidates/candidates.js';
import { digestsOf, listFileIn, type MinedTask, type MiningRecord } from './record.js';
import { Rejection } from './rejection.js';
import type { GitHistory } from './repository/repository.js';
import { withoutHidden, writeTask } from './task-files.js';
import type { Installer } from './validation/installer.js';

interface RestoreContext {
  repository: GitHistory;
  installer: Installer;
  emit: Emit;
}

/** Makes the folders agree with the list, which a pull may have changed. An edited instruction.md goes the other way. */
export async function restoreTasks(record: MiningRecord, context: RestoreContext): Promise<void> {
  const { out, list, written } = record;
  const listFile = displayPath(listFileIn(out));
  const instructionFile = (name: string) => path.join(out, name, 'instruction.md');
  const instructionOf = async (name: string) => (await readTextIfPresent(instructionFile(name)))?.trim();
  for (const task of list.tasks) {
    const [instruction, known, listed] = [await instructionOf(task.name), written[task.name], digestsOf(task)];
    if (instruction && sha256(instruction) !== (known ?? listed).instruction) {
      if (known && ![known.instruction, sha256(instruction)].includes(listed.instruction)) {
        throw new InputError(
          `${displayPath(instructionFile(task.name))} was edited, and so was its instruction in ${listFile}. ` +
            "Make the two the same, or delete the task's folder to take the list's.",
        );
      }
      task.instruction = instruction;
    }
    if (!instruction || (known && known.entry !== listed.entry)) await restoreTask(task, out, context);
    record.noteWritten(task);
    if (known?.entry !== digestsOf(task).entry) await record.save();
  }
  for (const [name, known] of Object.entries(written)) {
    if (list.tasks.some((task) => task.name === name) || path.basename(name) !== name || name.startsWith('.')) continue;
    const instruction = await instructionOf(name);
    const folder = displayPath(path.join(out, name));
    if (instruction && sha256(instruction) !== known.instruction) {
      context.emit({
        type: 'warning',
        code: 'mined_task_edited',
        subject: name,
        message: `${folder} is no longer in ${listFile}, but stays, as you have edited it.`,
      });
    } else await rm(path.join(out, name), { recursive: true, force: true });
    delete written[name];
    await record.save();
  }
}

async function restoreTask(task: MinedTask, out: string, { repository, installer, emit }: RestoreContext) {
  if (!(await repository.has(task.commit)) || !(await repository.has(task.base))) {
    throw new InputError(
      `${displayPath(listFileIn(out))} lists ${task.name}, whose commit is not in this clone. ` +
        'Fetch the branch that it was mined on. If that was squashed or rebased, run `ahe tasks mine` and commit the list.',
    );
  }
  emit({ type: 'notice', message: `Writing ${task.name} from ${MINED_LIST_FILE}.` });
  const trees = await treesOf(repository, task);
  await installer.prepare(task, withoutHidden(trees, task.hidden_files)).catch((error) => {
    if (!(error instanceof Rejection)) throw error;
    throw new InputError(`The dependencies of ${task.name} do not install.\n${error.detail}`);
  });
  await writeTask(out, task, trees);
}

/** No other clone could write a task whose commit was squashed or rebased away, so it is mined again in its new form. */
export async function forgetLostCommits({ list }: MiningRecord, repository: GitHistory, emit: Emit): Promise<void> {
  const isKept = new Map<string, boolean>();
  for (const commit of new Set(list.tasks.flatMap(({ commit, base }) => [commit, base])))
    isKept.set(commit, await repository.isOnABranch(commit));
  const lost = list.tasks.filter(({ commit, base }) => !isKept.get(commit) || !isKept.get(base));
  list.tasks = list.tasks.filter((task) => !lost.includes(task));
  for (const { name } of lost)
    emit({
      type: 'warning',
      code: 'mined_task_dropped',
      subject: name,
      message: `${name} is dropped, as its commit is no longer on any branch.`,
    });
}
