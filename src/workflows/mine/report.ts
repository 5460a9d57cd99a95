import type { MiningResult } from './result.js';

/** What `--json` prints. `dir` is the folder of the tasks. */
export type MiningReport = { dir: string } & Pick<MiningResult, 'tasks' | 'rejected' | 'added' | 'settings' | 'usage'>;

export function reportOfMining({ out, tasks, rejected, added, settings, usage }: MiningResult): MiningReport {
  return { dir: out, tasks, rejected, added, settings, usage };
}
