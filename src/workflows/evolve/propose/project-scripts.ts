import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Task } from '../../../dataset/task/task.js';
import { isInAgentFolder } from '../../../harness/external/mentions.js';
import { resolveInTree, treeOnDisk } from '../../../harness/file-tree.js';
import { readOutputIfPresent, walk } from '../../../support/files/files.js';

interface Places {
  workspace: string;
  /** The folder of ahe.yaml. */
  root: string;
  tasks: readonly Task[];
}

/** Whether a script or folder that a hook runs is the project's. A task that is no checkout brings its own copy of that. */
export async function isProjectScript(given: string, { workspace, root, tasks }: Places): Promise<boolean> {
  const script = given.replace(/\/$/, '');
  const isIn = async (dir: string) =>
    (await resolveInTree(treeOnDisk(dir), script).catch(() => {}))?.kind !== undefined;
  if (await isIn(workspace)) return true;
  if (isInAgentFolder(script)) return false;
  if (await isIn(root)) return true;
  for (const { contextDir } of tasks.map(({ environment }) => environment)) {
    if (!existsSync(contextDir)) continue;
    if ((await readOutputIfPresent(path.join(contextDir, 'Dockerfile')))?.includes(script)) return true;
    for await (const entry of walk(contextDir)) if (`/${entry.path}/`.includes(`/${script}/`)) return true;
  }
  return false;
}
