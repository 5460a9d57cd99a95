// The words for the stage that a run is in, for `ahe status` and the report's pages. It loads nothing of Node's.

import type { Stage } from '../../run/log/activity.js';
import { count } from '../../support/text/text.js';

const COUNTED: Record<Stage['kind'], string> = { trials: 'trial', analysis: 'task', improvement: 'change' };

/** As in "3 of 10 trials", or "2 changes recorded" for a stage that has no total. */
export function describeStageCount({ kind, done, total }: Stage): string {
  return total === undefined ? `${count(done, COUNTED[kind])} recorded` : `${done} of ${count(total, COUNTED[kind])}`;
}

/** What the Evolve Agent is doing in a task's sandbox. */
export function describeStageTry({ kind, task }: NonNullable<Stage['trying']>): string {
  return `${kind === 'trial' ? 'trying its edits on' : 'running a command in'} ${task}`;
}
