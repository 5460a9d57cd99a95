// The traces that show what a part does.

import { linkTo } from '../../../../evaluation/store/store.js';
import type { LabTrial } from '../../../../run/judging/round-lab.js';
import { formatLink } from '../../../../trace/link.js';
import { average } from '../../../../verdict/intervals.js';
import type { PartConclusion } from '../../../../verdict/parts/types.js';
import type { PartsLab } from './parts-lab.js';

const MAX_TASKS_LINKED = 3;

/** Links to trials of one task, with the part and without it. */
export interface TracePair {
  task: string;
  with: string;
  without?: string;
}

export interface TaskContrast {
  task: string;
  present: LabTrial[];
  absent: LabTrial[];
  /** What the part's presence adds to the mean reward. It is 0 unless both sides were scored. */
  gain: number;
}

function contrastsOf(lab: PartsLab, id: string): TaskContrast[] {
  const scored = lab.trials.filter(({ status }) => status !== 'error');
  return [...new Set(scored.map(({ task }) => task))].map((task) => {
    const trials = scored.filter((trial) => trial.task === task);
    const present = trials.filter(({ changes }) => lab.isPresent(id, changes));
    const absent = trials.filter((trial) => !present.includes(trial));
    return { task, present, absent, gain: meanReward(present) - meanReward(absent) || 0 };
  });
}

/** The tasks that moved in a direction, the most surely first. */
function movedTasks(contrasts: readonly TaskContrast[], direction: 1 | -1): TaskContrast[] {
  const significance = ({ gain, present, absent }: TaskContrast) =>
    (direction * gain) / Math.sqrt(1 / present.length + 1 / absent.length);
  return contrasts.filter(({ gain }) => direction * gain > 0).sort((a, b) => significance(b) - significance(a));
}

/** For a part that helps or harms, a pass beside a failure. For any other, one task that went alike. */
export function tracePairsOf(lab: PartsLab, id: string, conclusion?: PartConclusion): TracePair[] {
  const contrasts = contrastsOf(lab, id).filter(({ present }) => present.length > 0);
  const direction = conclusion === 'helps' ? 1 : conclusion === 'harms' ? -1 : undefined;
  const moved = direction ? movedTasks(contrasts, direction).slice(0, MAX_TASKS_LINKED) : [];
  const hasFired = (trial: LabTrial) => Number(trial.fired?.get(id) ?? false);
  const dissimilarity = ({ gain, present, absent }: TaskContrast) =>
    Math.abs(gain) + Number(absent.length === 0) - Number(present.some(hasFired));
  const shown =
    moved.length > 0 ? moved : contrasts.toSorted((a, b) => dissimilarity(a) - dissimilarity(b)).slice(0, 1);
  /** Of equals, the one that lacks the fewest other parts. */
  const best = (trials: readonly LabTrial[], sign: number) =>
    trials.toSorted(
      (a, b) =>
        sign * ((b.reward ?? 0) - (a.reward ?? 0)) || hasFired(b) - hasFired(a) || a.changes.length - b.changes.length,
    )[0];
  return shown.flatMap(({ task, present, absent }) => {
    const [first, second] = [best(present, direction ?? 1), best(absent, -(direction ?? -1))];
    return first ? { task, with: linkOf(first), without: second && linkOf(second) } : [];
  });
}

const meanReward = (trials: readonly LabTrial[]) => average(trials.map(({ reward = 0 }) => reward));
const linkOf = ({ result }: LabTrial) => formatLink(linkTo(result));
