// Everything that can be refused is refused here, before the run's folder exists and before any model is called.

import { modelSettings } from '../../../config/models/models.js';
import { connectModel } from '../../../model/connect.js';
import { confirmCost } from '../../../run/budget/confirm-cost.js';
import type { CommandContext } from '../../../run/context.js';
import { RunFinder } from '../../../run/finder.js';
import { budgetFor } from '../../../run/flags.js';
import { layoutOfRun } from '../../../run/inputs.js';
import { leaveOutBrokenTasks, withoutLeftOutTasks } from '../../../run/open/broken-tasks.js';
import { withRun } from '../../../run/open/open.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import { createTaskChecker, withBackend } from '../../../run/preflight/preflight.js';
import { allTasksOf, readSplit, requireSupportedTasks } from '../../../run/preflight/tasks.js';
import { loadSeed } from '../../../run/preflight/workspace.js';
import type { Run } from '../../../run/run.js';
import { BudgetSpent, InputError } from '../../../support/errors.js';
import { checkBranch, startingPointOf } from '../../adopt/branch.js';
import { checkRequest, choosePruneRun, isMeasured } from './choose-run.js';
import type { PruneContext } from './context.js';
import { describeShortfall, describeStart } from './findings/text.js';
import { readParts } from './harness-parts.js';
import { type PrunePlan, prunePlanOf, pruneSizeOf } from './plan/plan.js';
import { defaultCap, type PruneSize } from './plan/sizing.js';
import { isRemoving, type PruneRequest } from './request.js';

export async function withPruneRun<T>(
  given: CommandContext,
  request: PruneRequest,
  work: (context: PruneContext) => Promise<T>,
): Promise<T> {
  if (request.apply && request.branch !== undefined)
    throw new InputError('--apply edits the work tree, and --branch leaves it alone. Pass one of the two.');
  const runs = new RunFinder(given.config, 'prune', request.runName);
  const command = await checkOutDatasets(given, runs);
  const { config, emit } = command;
  const required = await checkRequest(config, runs, request);
  const model = modelSettings(config, 'agent');
  const seed = await loadSeed(required, config);
  const whole = await readSplit(config);

  return withBackend(command, runs, async (backend) => {
    await requireSupportedTasks(config, allTasksOf(whole), backend);
    const setting = { runs, required, seed, split: whole, sandbox: backend.name, model };
    const chosen = await choosePruneRun(command, setting, request);
    const { run } = chosen;
    const outline = run.state.seed === seed.id ? seed : await loadSeed(run, config);
    const harness = await readParts(command, { layout: layoutOfRun(run), outline, run }, request);
    if (request.branch !== undefined) await checkBranch(run, request.branch, seed.files, emit);
    let split = withoutLeftOutTasks(whole, run.state.left_out);
    const planFor = async (begun?: Run) =>
      prunePlanOf({ run: begun, harness, split, earlierRuns: await runs.all() }, config, request);
    const earlier = chosen.resumed ? run : undefined;
    refuseUnaffordable(await planFor(earlier));
    const cost = await confirmCost(config, chosen, request, planFor);

    const checker = createTaskChecker(command, backend);
    const mayPay = isRemoving(request) || !isMeasured(earlier, config, request);
    if (mayPay && (request.shouldCheck ?? true)) split = await leaveOutBrokenTasks(command, chosen, checker, split);
    const [size, plan] = [pruneSizeOf(harness, split, config), await planFor(earlier)];
    const prepare = async () => {
      await run.harnesses.put(outline.files);
      await saveRequest(run, command, request, size);
      await cost.save();
    };
    const harnesses = mayPay ? [outline.files] : [];
    return withRun(command, { ...chosen, backend, checker, tasks: allTasksOf(split), harnesses, prepare }, (open) => {
      open.emit({ type: 'notice', message: describeStart(plan) });
      const guarded = open.budget.guard(connectModel(model), 'agent');
      return work({
        ...open,
        tasks: split.training,
        heldOut: split.heldOut,
        model: guarded,
        harness,
        size,
        confirmCost: cost.askAgain,
      });
    });
  });
}

async function saveRequest(
  run: Run,
  { config }: CommandContext,
  request: PruneRequest,
  size: PruneSize,
): Promise<void> {
  const { state } = run;
  const { apply, branch, remove } = request;
  const budget = budgetFor(state, config, request);
  await run.save({
    status: 'unfinished',
    started_from: state.pruning ? state.started_from : await startingPointOf(run.userWorkspace),
    branch,
    budget,
    configured_budget: config.budget,
    cap: budget ? undefined : (state.cap ?? { trials: defaultCap(size), reevaluations: 0 }),
    pruning: {
      protect: config.protect ?? [],
      ...state.pruning,
      is_measured: isMeasured(run, config, request),
      apply,
      remove: remove && [...remove],
    },
  });
}

/** A price that is only assumed may be far off, and so may any time, so neither refuses a run. */
function refuseUnaffordable(plan: PrunePlan): void {
  const { budget, least_trials: least, limited_by: unit, per_rollout: each } = plan;
  const isShortOfTrials = (budget?.trials ?? least) < least;
  if (!isShortOfTrials && (plan.is_affordable || unit !== 'usd' || each.assumed)) return;
  throw new BudgetSpent(
    `${describeShortfall({ ...plan, limited_by: isShortOfTrials ? 'trials' : unit })} Nothing was spent.`,
  );
}
