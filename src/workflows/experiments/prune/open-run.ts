// Everything that can be refused is refused here, before the run's folder exists and before any model is called.

import { modelSettings } from '../../../config/models/models.js';
import type { Split } from '../../../dataset/split.js';
import type { TaskChecker } from '../../../evaluation/checks/checks.js';
import { connectModel } from '../../../model/connect.js';
import { checkBranch, startingPointOf } from '../../../run/adoption/branch.js';
import { confirmProjectedCost } from '../../../run/budget/confirm-cost.js';
import type { CommandContext } from '../../../run/context.js';
import { budgetFor } from '../../../run/flags.js';
import { checksumsOf, layoutOfRun } from '../../../run/inputs.js';
import { chooseTasksToLeaveOut, withoutLeftOutTasks } from '../../../run/open/broken-tasks.js';
import { requireSameInputs } from '../../../run/open/choose-run.js';
import { withRun } from '../../../run/open/open.js';
import { warnOfMaskedRules } from '../../../run/preflight/masked-rules.js';
import { checkOutDatasets } from '../../../run/preflight/pinned.js';
import { createTaskChecker, withBackend } from '../../../run/preflight/preflight.js';
import { markUnsupportedTasks, readSplit, refuseUnusableTasks } from '../../../run/preflight/tasks.js';
import { loadSeed } from '../../../run/preflight/workspace.js';
import type { Run } from '../../../run/run.js';
import { BudgetSpent, InputError } from '../../../support/errors.js';
import { checkRequest, choosePruneRun, isMeasured } from './choose-run.js';
import type { PruneContext } from './context.js';
import { describeShortfall, describeStart } from './findings/text.js';
import { readParts } from './harness-parts.js';
import { type PrunePlan, prunePlanOf, pruneSizeOf } from './plan.js';
import { isRemoving, type PruneRequest } from './request.js';
import { defaultCap, type PruneSize } from './sizing.js';

export async function withPruneRun<T>(
  given: CommandContext,
  request: PruneRequest,
  work: (context: PruneContext) => Promise<T>,
): Promise<T> {
  if (request.apply && request.branch !== undefined)
    throw new InputError('--apply edits the work tree, and --branch leaves it alone. Pass one of the two.');
  const selector = { kind: 'prune' as const, runName: request.runName };
  const command = await checkOutDatasets(given, selector);
  const { config, emit } = command;
  const named = await checkRequest(config, request);
  const model = modelSettings(config, 'agent');
  const seed = await loadSeed(named, config);
  const whole = await readSplit(config);

  return withBackend(command, selector, async (backend) => {
    refuseUnusableTasks(
      (await markUnsupportedTasks({ tasks: allOf(whole), unusable: [] }, backend, config.agent)).unusable,
    );
    const setting = { named, seed, split: whole, sandbox: backend.name, model };
    const { run, resumed, wanted } = await choosePruneRun(command, setting, request);
    const outline = run.state.seed === seed.id ? seed : await loadSeed(run, config);
    const harness = await readParts(command, { layout: layoutOfRun(run), outline, run }, request);
    if (request.branch !== undefined) await checkBranch(run, request.branch, seed.files, emit);
    let split = withoutLeftOutTasks(whole, run.state.left_out);
    const planFor = (begun?: Run) => prunePlanOf({ run: begun, harness, split }, config, request);
    const confirm = (begun?: Run) =>
      confirmProjectedCost({ run: begun, terms: request, project: () => planFor(begun) }, config, request.askAboutCost);
    const earlier = resumed ? run : undefined;
    refuseUnaffordable(await planFor(earlier));
    const isConfirmed = await confirm(earlier);

    const checker = createTaskChecker(command, backend);
    const mayPay = isRemoving(request) || !isMeasured(earlier, config, request);
    if (mayPay && (request.shouldCheck ?? true))
      split = await withoutBrokenTasks(command, { run, resumed, checker }, split);
    const tasks = allOf(split);
    if (mayPay) await warnOfMaskedRules(command, backend, tasks, [outline.files]);
    const [size, plan] = [pruneSizeOf(harness, split, config), await planFor(earlier)];
    const prepare = async () => {
      // Another process may have begun a run of this name while the tasks were checked.
      requireSameInputs(run, wanted);
      await run.harnesses.put(outline.files);
      await saveRequest(run, command, request, size);
      if (isConfirmed) await run.save({ is_cost_confirmed: true });
    };
    const confirmCost = async () => {
      if (await confirm(run)) await run.save({ is_cost_confirmed: true });
    };
    return withRun(command, { run, resumed, backend, tasks, checker, prepare }, (open) => {
      open.emit({ type: 'notice', message: describeStart(plan) });
      const guarded = open.budget.guard(connectModel(model), 'agent');
      return work({
        ...open,
        tasks: split.training,
        heldOut: split.heldOut,
        model: guarded,
        harness,
        size,
        confirmCost,
      });
    });
  });
}

const allOf = ({ training, heldOut }: Split) => [...training, ...heldOut];

/** A new run remembers the tasks that it goes on without. */
async function withoutBrokenTasks(
  { config, emit, signal }: CommandContext,
  { run, resumed, checker }: { run: Run; resumed: boolean; checker: TaskChecker },
  split: Split,
): Promise<Split> {
  const checks = await checker.checkAll(allOf(split), { concurrency: config.concurrency, signal });
  const leftOut = chooseTasksToLeaveOut({ checks, split, critical: config.critical_tasks, hasBegun: resumed }, emit);
  if (leftOut.length === 0) return split;
  const rest = withoutLeftOutTasks(split, leftOut);
  const held_out = rest.heldOut.length > 0 ? checksumsOf(rest.heldOut) : undefined;
  const inputs = { ...run.state.inputs, tasks: checksumsOf(rest.training), held_out };
  run.state = { ...run.state, inputs, left_out: leftOut };
  return rest;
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
