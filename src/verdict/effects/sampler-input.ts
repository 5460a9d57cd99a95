import { sum } from '../intervals.js';
import type { Prediction, Round, Trial } from '../policy.js';
import { CHANGE_PRIORS, type Priors } from './priors.js';

/** Some scored trials, by their place in `rewards`, and the sum of their rewards. */
export interface TrialGroup {
  trials: Int32Array;
  reward: number;
}

/** The scored trials, arranged for the sampler. A cell is one change on one task. */
export interface SamplerInput {
  tasks: readonly string[];
  changes: readonly Prediction[];
  rewards: readonly number[];
  byTask: TrialGroup[];
  byChange: TrialGroup[];
  byCell: TrialGroup[];
  /** By cell: `EXPECTED_FIX`, `AT_RISK`, both or neither. */
  roles: Uint8Array;
  /** How many trials that only pass or fail one of these is worth. */
  precision: number;
  priors: Priors;
}

export const EXPECTED_FIX = 1;
const AT_RISK = 2;
const MAX_AT_RISK = 10;
/** Beyond this, the model's few sizes of effect could not fit the rewards. */
const MAX_PRECISION = 8;

export function buildSamplerInput(
  { tasks, changes, criticalTasks }: Pick<Round, 'tasks' | 'changes' | 'criticalTasks'>,
  trials: readonly Trial[],
  priors = CHANGE_PRIORS,
): SamplerInput {
  const taskIndex = new Map(tasks.map((task, index) => [task, index]));
  const changeIndex = new Map(changes.map(({ id }, index) => [id, index]));
  const lists = (length: number) => Array.from({ length }, (): number[] => []);
  const [ofTask, ofChange, ofCell] = [lists(tasks.length), lists(changes.length), lists(changes.length * tasks.length)];
  const rewards: number[] = [];
  for (const trial of trials) {
    const task = taskIndex.get(trial.task);
    if (trial.reward === undefined || task === undefined) continue;
    const place = rewards.push(trial.reward) - 1;
    ofTask[task]?.push(place);
    for (const id of trial.changes) {
      const change = changeIndex.get(id) ?? -1;
      ofChange[change]?.push(place);
      ofCell[change * tasks.length + task]?.push(place);
    }
  }
  const rewardsOf = (places: number[]) => places.map((place) => rewards[place] ?? 0);
  const group = (places: number[]) => ({ trials: Int32Array.from(places), reward: sum(rewardsOf(places)) });
  // A long list of critical tasks does not make a drop on each any likelier.
  const singledOut = criticalTasks.length <= MAX_AT_RISK ? criticalTasks : [];
  const roles = changes.flatMap(({ expectedFixes, atRisk }) => {
    const [named, risked] = [new Set(expectedFixes), new Set([...atRisk, ...singledOut])];
    return tasks.map((task) => (named.has(task) ? EXPECTED_FIX : 0) | (risked.has(task) ? AT_RISK : 0));
  });
  return {
    ...{ tasks, changes, rewards, priors },
    byTask: ofTask.map(group),
    byChange: ofChange.map(group),
    byCell: ofCell.map(group),
    roles: Uint8Array.from(roles),
    precision: precisionOf(ofTask.map(rewardsOf)),
  };
}

/** Partial rewards vary less than passes and failures of the same mean would, so each trial says more. */
function precisionOf(byTask: readonly number[][]): number {
  let [scatter, between] = [0.25, 0];
  for (const rewards of byTask.filter(({ length }) => length > 1)) {
    const mean = sum(rewards) / rewards.length;
    scatter += (sum(rewards.map((reward) => (reward - mean) ** 2)) * rewards.length) / (rewards.length - 1);
    between += sum(rewards.map((reward) => reward * (1 - reward)));
  }
  return Math.min(MAX_PRECISION, 1 + between / scatter);
}

/** The scored trials that are not in a group. */
export function complementOf({ trials, reward }: TrialGroup, rewards: readonly number[]): TrialGroup {
  const own = new Set(trials);
  return { trials: Int32Array.from(rewards.keys()).filter((trial) => !own.has(trial)), reward: sum(rewards) - reward };
}
