// The trials that a round's analysis reads.

import { trialRequestsFor } from '../../../evaluation/evaluation.js';
import type { TrialResult } from '../../../evaluation/store/store.js';
import type { HarnessOutline } from '../../../harness/harness.js';
import { mixturesBefore, readMixtureTrials } from '../../../run/judging/mixture-lab.js';
import { changesOf, keptChangesOf } from '../../../run/state.js';
import { solverOf } from '../../../run/trials/solver.js';
import { nearestTrials } from '../../../verdict/nearest-trials.js';
import type { EvolveContext } from '../context.js';
import { reachedGoal, stopReasonFromState } from '../stopping.js';
import { earlyDiagnoses } from './early-diagnoses.js';
import type { AnalyzedTrials } from './start.js';

export async function trialsToAnalyze(context: EvolveContext, harness: HarnessOutline): Promise<AnalyzedTrials> {
  const { run, tasks, config, policy, budget } = context;
  const { rounds } = run.state;
  if (!rounds.at(-1)?.open) return { trials: await trialsOfHarness(context, harness), untried: new Map() };
  const nearest = await nearestMixtures(context);
  // Settling spends the rest of the budget, so it is not begun on trials of other harnesses that happened to pass.
  const needed = tasks.length * config.k + policy.leastTrials({ tasks: tasks.length, k: config.k }, rounds.length + 1);
  if (!reachedGoal(context, nearest.trials) || stopReasonFromState(run.state) || budget.room < needed) return nearest;
  return { trials: await runEveryTask(context, harness, 'Current harness'), untried: new Map() };
}

/** A harness with open changes has not been run as it is, and an evaluation of it would tell little about any of them. */
async function nearestMixtures({ run, config }: EvolveContext): Promise<AnalyzedTrials> {
  const { rounds } = run.state;
  const working = rounds.at(-1)?.working_changes ?? [];
  const kept = rounds.filter(({ judgings }) => judgings).flatMap(keptChangesOf);
  const all = await readMixtureTrials(run, await mixturesBefore(run, rounds.length + 1));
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
async function trialsOfHarness(context: EvolveContext, harness: HarnessOutline): Promise<TrialResult[]> {
  const { run, tasks, config, policy, budget } = context;
  const isBaseline = run.state.rounds.length === 0;
  const stored = policy.isPooled && !isBaseline ? await run.firstTrialsOf(harness.id) : undefined;
  if (stored && (!reachedGoal(context, stored) || budget.room < tasks.length * config.k - stored.length)) return stored;
  return runEveryTask(context, harness, isBaseline ? 'Baseline' : 'Current harness');
}

async function runEveryTask(context: EvolveContext, harness: HarnessOutline, label: string): Promise<TrialResult[]> {
  const { tasks, config, evaluator, model } = context;
  const orders = trialRequestsFor(await solverOf(config, harness.files, model), tasks, config.k);
  const meanwhile = await earlyDiagnoses(context, harness);
  return evaluator.run(label, orders, { meanwhile });
}
