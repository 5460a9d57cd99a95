import { InputError } from '../../support/errors.js';
import { displayPath, ifPresent } from '../../support/files/files.js';
import type { Task } from '../task/task.js';
import { TaskFolder } from './task-folder.js';

/** Each trial reads its task's files afresh, so one that met an edit must not be stored under the old checksum. */
export async function requireUnchanged({ dir, checksum }: Pick<Task, 'dir' | 'checksum'>): Promise<void> {
  if ((await ifPresent(TaskFolder.read(dir, {})))?.hash() === checksum) return;
  throw new InputError(
    `${displayPath(dir)} was edited or removed during the run, so its trials would no longer compare. ` +
      'Put it back and run the same command, or start a new run. The finished trials are kept.',
  );
}
