// `ahe eval`: scores one harness, or the oracle or nop agent, on the tasks.

import { hasHarness } from '../../config/agent.js';
import type { Config } from '../../config/config.js';
import { modelSettings } from '../../config/models/models.js';
import type { Task } from '../../dataset/task/task.js';
import { trialRequestsFor } from '../../evaluation/evaluation.js';
import { isTransientError, requireScored } from '../../evaluation/scheduler/outage.js';
import { nop, oracle } from '../../evaluation/solvers.js';
import { byTask, type Results, resultsOf, scoreOf, type TrialsScore } from '../../evaluation/store/results.js';
import { linkTo, type TrialResult } from '../../evaluation/store/store.js';
import { connectModel } from '../../model/connect.js';
import type { Budget } from '../../run/budget/budget.js';
import type { CommandContext } from '../../run/context.js';
import { RunFinder } from '../../run/finder.js';
import { runInputsOf } from '../../run/inputs.js';
import { readSpending } from '../../run/log/log.js';
import { chooseRun } from '../../run/open/choose-run.js';
import { finishRun, reopenIfReportMissing } from '../../run/open/finish.js';
import { withRun } from '../../run/open/open.js';
import { checkOutDatasets } from '../../run/preflight/pinned.js';
import { requirePrices, withBackend } from '../../run/preflight/preflight.js';
import { readTasks, refuseUnusableTasks, requireSupportedTasks } from '../../run/preflight/tasks.js';
import { loadWorkspace } from '../../run/preflight/workspace.js';
import type { Run } from '../../run/run.js';
import { formerIdsOf } from '../../run/secrets/former-ids.js';
import { baselineOf } from '../../run/trials/baseline.js';
import { solverOf } from '../../run/trials/solver.js';
import type { Baseline, Emit } from '../../support/events.js';
import { toJson } from '../../support/files/files.js';
import { cacheHitRate, type Usage } from '../../support/usage.js';
import { formatLink } from '../../trace/link.js';

export interface EvalSummary extends Results {
  run: string;
  dir: string;
  agent: string;
  score: TrialsScore;
  /** Absent for the `oracle` and `nop` agents, whose results are known beforehand. */
  baseline?: Baseline;
  /** For each task that did not always pass, its first trial that did not. */
  problems: { task: string; status: string; reason?: string; trace: string }[];
  usage: Usage;
  cache_hit_rate: number | null;
}

/** One evaluation, as a run of its own. `reportFile` is what the caller writes in its folder once it has ended. */
export async function evaluate(given: CommandContext, runName?: string, reportFile?: string): Promise<EvalSummary> {
  const runs = new RunFinder(given.config, 'eval', runName);
  const command = await checkOutDatasets(given, runs);
  const { config } = command;
  const { id, solverWithin, harness, settings } = await loadAgent(config);
  const tasks = await readEvalTasks(config, { needsSolution: id === oracle.id });

  return withBackend(command, runs, async (backend) => {
    await requireSupportedTasks(config, tasks, backend);
    const inputs = await runInputsOf(config, tasks, backend.name, settings);
    const formerSeeds = harness && (await formerIdsOf(config, runs, harness.files));
    const chosen = await chooseRun(command, runs, { seed: id, formerSeeds, inputs, reportFile });
    const { run } = chosen;
    const stored = await summarizeIfFinished(run, reportFile, command.emit);
    if (stored) return stored;
    const prepare = async () => {
      if (harness && id === run.state.seed) await run.harnesses.put(harness.files);
      await run.save({ budget: config.budget });
    };
    const opening = { ...chosen, backend, tasks, harnesses: harness ? [harness.files] : [], prepare };
    return withRun(command, opening, async ({ evaluator, budget }) => {
      const orders = trialRequestsFor(await solverWithin(budget, run), tasks, config.k);
      const trials = await evaluator.run('Evaluation', orders);
      requireScored(trials);
      await run.write('results.json', toJson(resultsOf(trials, run.trials, run.dir)));
      await finishRun(run, reportFile);
      return summarizeEval(run, trials);
    });
  });
}

/** The agent under test, with its harness and model if it has them. */
async function loadAgent(config: Config) {
  if (!hasHarness(config.agent)) {
    const solver = { oracle, nop }[config.agent.name];
    return { id: solver.id, solverWithin: () => solver };
  }
  const settings = modelSettings(config, 'agent');
  requirePrices(config, config.budget, ['agent']);
  const harness = await loadWorkspace(config);
  const model = connectModel(settings);
  const solverWithin = async (budget: Budget, run: Run) =>
    solverOf(config, await run.harnesses.get(run.state.seed), budget.guard(model, 'agent'));
  return { id: harness.id, solverWithin, harness, settings };
}

async function readEvalTasks(config: Config, { needsSolution }: { needsSolution: boolean }): Promise<Task[]> {
  const { tasks, unusable } = await readTasks(config);
  const unsolved = tasks.filter(({ hasSolution }) => needsSolution && !hasSolution);
  refuseUnusableTasks([
    ...unusable,
    ...unsolved.map(({ name }) => ({ name, problem: 'it has no solution/solve.sh for the oracle to run.' })),
  ]);
  return tasks;
}

/** A finished run goes on only to try again the trials that an outage kept from being scored. */
async function summarizeIfFinished(
  run: Run,
  reportFile: string | undefined,
  emit: Emit,
): Promise<EvalSummary | undefined> {
  const trials = run.state.status === 'finished' ? await run.evaluationOf(run.state.seed) : undefined;
  if (!trials?.some(({ status }) => status !== 'error') || trials.some(isTransientError)) return undefined;
  emit({ type: 'notice', message: `The run ${run.name} is finished. These are its stored results.` });
  const summary = await summarizeEval(run, trials);
  await reopenIfReportMissing(run, reportFile, summary.usage, emit);
  return summary;
}

async function summarizeEval(run: Run, trials: readonly TrialResult[]): Promise<EvalSummary> {
  const problems = [...byTask(trials)].flatMap(([task, own]) => {
    const trial = own.find(({ status }) => status === 'error') ?? own.find(({ status }) => status === 'fail');
    return trial ? { task, status: trial.status, reason: trial.reason, trace: formatLink(linkTo(trial)) } : [];
  });
  const usage = (await readSpending(run.dir)).usage.agent;
  return {
    run: run.name,
    dir: run.dir,
    agent: run.state.inputs.agent,
    ...resultsOf(trials, run.trials, run.dir),
    score: scoreOf(trials),
    baseline: run.state.inputs.model && baselineOf(trials, run.state.inputs),
    problems,
    usage,
    cache_hit_rate: cacheHitRate(usage),
  };
}
