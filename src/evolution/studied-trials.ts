// The trials that a round's analysis reads.

import { ordersFor } from '../evaluation/evaluator.js';
import type { TrialResult } from '../evaluation/store.js';
import type { Outline } from '../harness/layout.js';
import { changesOf, keptChangesOf } from '../run/state.js';
import { nearestTrials } from '../verdict/nearest.js';
import type { Campaign } from './campaign.js';
import { contestantOf } from './contestant.js';
import { earlyDiagnoses } from './early-diagnoses.js';
import { mixturesBefore, readTrials } from './mixture-lab.js';
import { reachedGoal } from './stopping.js';

export interface StudiedTrials {
  trials: readonly TrialResult[];
  /** By change, the tasks that fail here only in trials that did not carry it. */
  untried: ReadonlyMap<string, string[]>;
}

export async function trialsToStudy(campaign: Campaign, harness: Outline): Promise<StudiedTrials> {
  const isOpen = campaign.run.state.rounds.at(-1)?.open !== undefined;
  return isOpen ? nearestMixtures(campaign) : { trials: await ownTrials(campaign, harness), untried: new Map() };
}

/** A harness with open changes has not been run as it is, and an evaluation of it would tell little about any of them. */
async function nearestMixtures({ run, config }: Campaign): Promise<StudiedTrials> {
  const { rounds } = run.state;
  const working = rounds.at(-1)?.working_changes ?? [];
  const kept = rounds.filter(({ judgings }) => judgings).flatMap(keptChangesOf);
  const all = await readTrials(run, await mixturesBefore(run, rounds.length + 1));
  const open = rounds.flatMap(changesOf).filter(({ change_id }) => working.includes(change_id));
  const chances = open.map(({ change_id: id, effect }) => ({ id, chance: effect?.chance_of_helping }));
  const nearest = nearestTrials(all, [...kept.map((id) => ({ id })), ...chances], config.k);
  const failures = nearest.filter(({ status }) => status === 'fail');
  const untried = open.map(({ change_id: id }): [string, string[]] => {
    const withIt = new Set(failures.flatMap(({ task, changes }) => (changes.includes(id) ? task : [])));
    return [id, [...new Set(failures.map(({ task }) => task))].filter((task) => !withIt.has(task))];
  });
  return { trials: nearest.map(({ result }) => result), untried: new Map(untried) };
}

/** A pooled policy has run every task already. More trials are bought only to be sure that the work is done. */
async function ownTrials(campaign: Campaign, harness: Outline): Promise<TrialResult[]> {
  const { run, tasks, config, policy, budget, evaluator, model } = campaign;
  const isBaseline = run.state.rounds.length === 0;
  const stored = policy.isPooled && !isBaseline ? await run.firstTrialsOf(harness.id) : undefined;
  if (stored && (!reachedGoal(campaign, stored) || budget.room < tasks.length * config.k - stored.length))
    return stored;
  const orders = ordersFor(await contestantOf(config, harness.files, model), tasks, config.k);
  const meanwhile = await earlyDiagnoses(campaign, harness);
  return evaluator.run(isBaseline ? 'Baseline' : 'Current harness', orders, { meanwhile });
}
