import path from 'node:path';
import type { FromSchema } from 'json-schema-to-ts';
import { FORMAT_VERSION } from '../../support/files/files.js';
import { sumUsage, totalTokens, type Usage } from '../../support/usage.js';
import { sum } from '../../verdict/intervals.js';
import { type Tally, tallyOf } from '../../verdict/policy.js';
import { linkTo, type TrialResult, type TrialStore } from './store.js';

const count = { type: 'integer', minimum: 0 } as const;
const names = { type: 'array', items: { type: 'string' } } as const;
const percentage = { type: 'number', minimum: 0, maximum: 100 } as const;

export const resultsSchema = {
  title: 'results.json',
  type: 'object',
  required: ['passed', 'failed'],
  properties: {
    format_version: { type: 'integer' },
    version: { type: 'string' },
    iteration: count,
    timestamp: { type: 'string' },
    harness: { type: 'string' },
    total: count,
    passed: { ...names, description: 'Tasks that passed in every trial.' },
    failed: names,
    traces: { type: 'object', additionalProperties: { type: 'string' } },
    tasks: {
      type: 'object',
      additionalProperties: {
        type: 'object',
        required: ['passes', 'failures', 'errors'],
        properties: { passes: count, failures: count, errors: count },
      },
    },
    summary: {
      type: 'object',
      properties: {
        pass_rate: { ...percentage, description: 'Of tasks.' },
        fail_rate: percentage,
        pass_at_1: { ...percentage, description: 'Of trials, with errors counted as failures.' },
        mean_reward: { type: 'number', minimum: 0, maximum: 1, description: 'Of trials, with errors counted as 0.' },
        trials: count,
        errors: count,
        new_failures: names,
        fixed_issues: names,
      },
    },
  },
} as const;

export type Results = FromSchema<typeof resultsSchema>;

/** `pass_rate` is pass@1. It and `mean_reward` go from 0 to 1, and count an error as 0. */
export interface TrialsScore extends Tally {
  trials: number;
  pass_rate: number;
  mean_reward: number;
  usage: Usage;
}

/** From 0 to 1, and 1 only for a pass. An error has none. */
export function rewardOf({ status, reward }: TrialResult): number | undefined {
  if (status === 'error') return undefined;
  if (status === 'pass') return 1;
  // A failure reaches 1 only if it stopped early after steps that gave more than 1, which is no share of the task.
  return reward !== null && reward > 0 && reward < 1 ? reward : 0;
}

/** Of the trials that were scored. */
export function rewardsOf(trials: readonly TrialResult[]): number[] {
  return trials.flatMap((trial) => rewardOf(trial) ?? []);
}

export function scoreOf(trials: readonly TrialResult[]): TrialsScore {
  const tally = tallyOf(trials.map(({ status }) => status));
  return {
    ...tally,
    trials: trials.length,
    pass_rate: tally.passes / trials.length,
    mean_reward: sum(rewardsOf(trials)) / trials.length,
    usage: sumUsage(trials.map(({ usage }) => usage)),
  };
}

export function byTask(trials: readonly TrialResult[]): Map<string, TrialResult[]> {
  const groups = new Map<string, TrialResult[]>();
  for (const trial of trials) groups.set(trial.task, [...(groups.get(trial.task) ?? []), trial]);
  return groups;
}

export function talliesOf(trials: readonly TrialResult[]): Map<string, Tally> {
  return new Map([...byTask(trials)].map(([task, own]) => [task, tallyOf(own.map(({ status }) => status))]));
}

/** In dollars, or in tokens where those have no price. */
export function costOf({ usage }: TrialResult): number {
  return usage.cost_usd || totalTokens(usage);
}

/** The same number of trials of every task, so that tasks that were run again do not weigh more. */
export function equalTrialsPerTask(trials: readonly TrialResult[]): TrialResult[] {
  const groups = [...byTask(trials).values()];
  const fewest = Math.min(...groups.map(({ length }) => length));
  const shared = new Set(groups.flatMap((own) => own.slice(0, fewest)));
  return trials.filter((trial) => shared.has(trial));
}

/** The results file of HARNESS.md v1.0, for a file that will lie in `dir`. */
export function resultsOf(trials: readonly TrialResult[], store: TrialStore, dir: string): Results {
  const groups = [...byTask(trials)];
  const passed = groups.filter(([, own]) => own.every(({ status }) => status === 'pass')).map(([task]) => task);
  const inPercent = (share: number) => Math.round(share * 10_000) / 100;
  const { pass_rate, mean_reward, errors } = scoreOf(trials);
  const traces = groups.flatMap(([task, own]) => {
    const shown = own.find(({ status }) => status !== 'pass') ?? own[0];
    return shown ? [[task, path.relative(dir, store.filesOf(linkTo(shown)).trajectory)]] : [];
  });
  return {
    format_version: FORMAT_VERSION,
    version: '1.0',
    timestamp: new Date().toISOString(),
    harness: trials.every(({ harness }) => harness === trials[0]?.harness) ? trials[0]?.harness : undefined,
    total: groups.length,
    passed,
    failed: groups.map(([task]) => task).filter((task) => !passed.includes(task)),
    summary: {
      pass_rate: inPercent(passed.length / groups.length),
      fail_rate: inPercent(1 - passed.length / groups.length),
      pass_at_1: inPercent(pass_rate),
      mean_reward,
      trials: trials.length,
      errors,
    },
    tasks: Object.fromEntries(talliesOf(trials)),
    traces: Object.fromEntries(traces),
  };
}
