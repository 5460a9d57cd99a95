import path from 'node:path';
import type { Config } from '../../config/config.js';
import { modelSettings } from '../../config/models/models.js';
import type { Split } from '../../dataset/split.js';
import type { Task } from '../../dataset/task/task.js';
import { resultsOf } from '../../evaluation/store/results.js';
import type { Outline } from '../../harness/harness.js';
import { connectModel } from '../../model/connect.js';
import type { Model } from '../../model/model.js';
import { ProviderStates } from '../../model/retry/provider-state.js';
import { type Adoption, adopt, adoptionStatus } from '../../run/adoption/adoption.js';
import { adoptOnBranch, checkBranch, requireBranchName, startingPointOf } from '../../run/adoption/branch.js';
import { refreshSummaryFile } from '../../run/adoption/summary-file.js';
import { type AskAboutCost, confirmCost } from '../../run/budget/confirm-cost.js';
import type { CommandContext } from '../../run/context.js';
import { budgetFor, isExtended, iterationsFor, keepFor, type RunFlags, variantsFor } from '../../run/flags.js';
import {
  checksumsOf,
  judgingInputsOf,
  requireHarnessedAgent,
  requireSuitablePolicy,
  runInputsOf,
} from '../../run/inputs.js';
import { chooseTasksToLeaveOut, withoutLeftOutTasks } from '../../run/open/broken-tasks.js';
import { chooseRun, findHalfAdoptedRun, readNamedRun, requireSameInputs } from '../../run/open/choose-run.js';
import { finishRun, reopenIfReportMissing } from '../../run/open/finish.js';
import { type OpenRun, withRun } from '../../run/open/open.js';
import { requireOwnPolicy } from '../../run/policy.js';
import { warnOfMaskedRules } from '../../run/preflight/masked-rules.js';
import { checkOutDatasets } from '../../run/preflight/pinned.js';
import { createTaskChecker, requirePrices, withBackend } from '../../run/preflight/preflight.js';
import { markUnsupportedTasks, readSplit, refuseUnusableTasks } from '../../run/preflight/tasks.js';
import { loadSeed } from '../../run/preflight/workspace.js';
import { withReplyCache } from '../../run/reply-cache.js';
import type { Run } from '../../run/run.js';
import { formerIdsOf } from '../../run/secrets/former-ids.js';
import { currentHarness, unsettledChanges, verifiedRounds } from '../../run/state.js';
import { InputError } from '../../support/errors.js';
import { type Emit, ROLES, type Role } from '../../support/events.js';
import { toJson } from '../../support/files.js';
import { getPolicy } from '../../verdict/registry.js';
import { assistantLimitsOf } from '../analyze/debugger.js';
import type { EvolveContext } from './context.js';
import { runFinalComparison } from './final-comparison.js';
import { evolveUntilStop } from './loop.js';
import { readNotes } from './notes/notes.js';
import type { CheckedPolicy } from './own-policy/types.js';
import { capFor } from './plan/cap.js';
import { fixedTrialsToCome } from './plan/fixed-trials.js';
import { totalTrialsOf, trialPlanOf } from './plan/forecast.js';
import { openReadOnlyFolders } from './propose/read-only-folders.js';
import { renderHistory } from './round/history.js';
import { writeEvolveSummary } from './summary/markdown.js';
import { type RunSummary, summarizeRun } from './summary/summary.js';

export interface EvolveRequest extends RunFlags {
  runName?: string;
  shouldAdopt: boolean;
  /** Receives the kept changes in place of the work tree. A run remembers it. */
  branch?: string;
  shouldCheck: boolean;
  /** What the caller writes in the run's folder once it has ended. */
  reportFile?: string;
  /** Without it, no cost has to be confirmed. */
  askAboutCost?: AskAboutCost;
  /** A caller's own. The config's `policy` is then the shipped one that it is like. */
  policy?: CheckedPolicy;
  /** The absolute paths of leads for the Evolve Agent. A run keeps those that it was last given. */
  notes?: string | readonly string[];
}

/** Everything that can be refused is refused before the run's folder exists, and before any model is called. */
export async function evolve(given: CommandContext, request: EvolveRequest): Promise<RunSummary> {
  const command = await checkOutDatasets(given, { kind: 'evolve', runName: request.runName });
  const { config, emit, signal } = command;
  const { runName, reportFile } = request;
  const named = await (runName === undefined ? findHalfAdoptedRun(config) : readNamedRun(config, runName, 'evolve'));
  if (named && isOver(named, config, request)) return recount(named, command, request);
  if (request.branch !== undefined) await requireBranchName(named?.userWorkspace ?? config.workspace, request.branch);
  const ownPolicy = request.policy?.name;
  await requireOwnPolicy(config, { named, runName, policy: ownPolicy });
  const [variants, keep] = [variantsFor(named?.state, config, request), keepFor(named?.state, config, request)];
  requireSuitablePolicy({ ...config, variants, keep }, ownPolicy);
  requirePrices(config, budgetFor(named?.state, config, request), ROLES);
  requireHarnessedAgent(config);
  const settings = modelSettings(config, 'agent');
  const providers = new ProviderStates();
  const connect = (role: Role) => connectModel(modelSettings(config, role), providers);
  const models = { agent: connect('agent'), debugger: connect('debugger'), evolver: connect('evolver') };
  const seed = await loadSeed(named, config);
  const whole = await readSplit(config);
  const notes = await readNotes([request.notes ?? []].flat(), { heldOut: whole.heldOut, emit });

  return withBackend(command, { kind: 'evolve', runName }, async (backend) => {
    refuseUnusableTasks(
      (await markUnsupportedTasks({ tasks: allOf(whole), unusable: [] }, backend, config.agent)).unusable,
    );
    const inputs = {
      ...(await runInputsOf(config, whole.training, backend.name, settings)),
      ...judgingInputsOf(config, whole.heldOut, ownPolicy),
    };
    const formerSeeds = await formerIdsOf(config, seed.files);
    const wanted = {
      kind: 'evolve' as const,
      name: named?.name ?? runName,
      seed: seed.id,
      formerSeeds,
      inputs,
      reportFile,
    };
    const { run, resumed } = await chooseRun(wanted, config, emit);
    if (isOver(run, config, request)) return recount(run, command, request);
    const branch = request.branch ?? run.state.branch;
    if (branch !== undefined) await checkBranch(run, branch, seed.files, emit);
    let split = withoutLeftOutTasks(whole, run.state.left_out);
    const confirm = (begun?: Run) =>
      confirmCost({ run: begun, seed, split, terms: request }, config, request.askAboutCost);
    const isConfirmed = await confirm(resumed ? run : undefined);
    const checker = createTaskChecker(command, backend);
    const checks = request.shouldCheck
      ? await checker.checkAll(allOf(split), { concurrency: config.concurrency, signal })
      : [];
    const leftOut = chooseTasksToLeaveOut({ checks, split, critical: config.critical_tasks, hasBegun: resumed }, emit);
    split = withoutLeftOutTasks(split, leftOut);
    const { training, heldOut } = split;
    const tasks = allOf(split);
    if (leftOut.length > 0) {
      const rest = { ...inputs, tasks: checksumsOf(training), ...judgingInputsOf(config, heldOut, ownPolicy) };
      run.state = { ...run.state, inputs: rest, left_out: leftOut };
    }
    await warnOfMaskedRules(command, backend, tasks, [seed.files]);
    const prepare = async () => {
      // Another process may have begun a run of this name while the tasks were checked.
      requireSameInputs(run, wanted);
      await prepareRun(run, seed, config, request);
      if (isConfirmed) await run.save({ is_cost_confirmed: true });
    };
    const confirmMeasured = async () => {
      if (await confirm(run)) await run.save({ is_cost_confirmed: true });
    };
    return withRun(command, { run, resumed, backend, tasks, checker, prepare }, async (open) => {
      try {
        const foldersOf = await openReadOnlyFolders(open, split, notes);
        return await conduct(
          { ...campaignOf(open, split, models, request.policy), foldersOf, confirmCost: confirmMeasured },
          request,
        );
      } finally {
        await refreshSummaryFile(run, config, emit, writeEvolveSummary);
      }
    });
  });
}

function allOf({ training, heldOut }: Split): Task[] {
  return [...training, ...heldOut];
}

function isOver(run: Run, config: Config, request: EvolveRequest): boolean {
  return run.state.status === 'finished' && !isExtended(run, config, request);
}

/** Spends nothing. */
async function recount(run: Run, { config, emit }: CommandContext, request: EvolveRequest): Promise<RunSummary> {
  const { name, state } = run;
  const { reportFile, branch = state.branch } = request;
  const from = state.started_from?.branch;
  // Only the flag writes a branch: the one that the run made may since have been merged and deleted.
  const adoption =
    branch === undefined
      ? adoptionStatus(run)
      : request.branch === undefined
        ? await orLeft(run, emit, branch, adoptOnBranch(run, { name: branch, from, isPreview: true }))
        : await adoptOnBranch(run, { name: branch, from });
  await refreshSummaryFile(run, config, emit, writeEvolveSummary);
  const summary = await summarizeRun(run, adoption, config);
  await reopenIfReportMissing(run, reportFile, summary.usage.total, emit);
  const higher = state.cap ? `--budget-trials above ${state.cap.trials}` : 'A higher budget';
  const more = state.stop === 'budget' ? higher : `--iterations above ${state.iterations}`;
  emit({ type: 'notice', message: `The run ${name} is finished. ${more} extends it.` });
  return summary;
}

async function conduct(context: EvolveContext, request: EvolveRequest): Promise<RunSummary> {
  const { run, tasks, heldOut, config, budget, emit } = context;
  const { k } = config;
  const iterations = Math.max(0, run.state.iterations - verifiedRounds(run.state).length);
  const { baseline, final: reserve } = await fixedTrialsToCome(run);
  // Open changes are settled even if no round is left.
  const rounds = Math.max(iterations, Math.min(1, unsettledChanges(run.state).length));
  const size = { policy: config.policy, tasks: tasks.length, k, rounds };
  const wanted = baseline + totalTrialsOf(trialPlanOf(size, budget.room - baseline - reserve)) + reserve;
  const rollouts = Math.min(wanted, budget.room);
  emit({ type: 'plan', tasks: tasks.length, held_out: heldOut.length, k, iterations, rollouts, cap: run.state.cap });
  await run.save({ stop: await evolveUntilStop(context) });
  await runFinalComparison(context, heldOut);
  const final = await run.evaluationOf(currentHarness(run.state));
  if (final) await run.write('results.json', toJson(resultsOf(final, run.trials, run.dir)));
  const adoption = await orLeft(run, emit, run.state.branch, deliver(run, request));
  await finishRun(run, request.reportFile);
  return summarizeRun(run, adoption, config);
}

async function deliver(run: Run, { shouldAdopt }: EvolveRequest): Promise<Adoption> {
  const { branch, started_from } = run.state;
  if (branch !== undefined) return adoptOnBranch(run, { name: branch, from: started_from?.branch });
  return shouldAdopt ? adopt(run, { mode: 'if_unedited' }) : adoptionStatus(run);
}

/** Days of work must not end in an error because the workspace has been moved, or the branch's name taken, meanwhile. */
async function orLeft(
  run: Run,
  emit: Emit,
  branch: string | undefined,
  adopting: Promise<Adoption>,
): Promise<Adoption> {
  try {
    return await adopting;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    emit({ type: 'warning', code: 'adoption_failed', subject: branch, message: error.message });
    return { ...adoptionStatus(run), branch };
  }
}

/** Brings the run's folder and git history to where `run.json` says that they are. */
async function prepareRun(run: Run, seed: Outline, config: Config, request: EvolveRequest): Promise<void> {
  const { state } = run;
  const iterations = iterationsFor(run, config, request);
  const budget = budgetFor(state, config, request);
  if (seed.id === state.seed) await run.harnesses.put(seed.files);
  await run.save({
    status: 'unfinished',
    stop: undefined,
    started_from: state.head ? state.started_from : await startingPointOf(run.userWorkspace),
    branch: request.branch ?? state.branch,
    iterations,
    configured_iterations: config.iterations,
    variants: variantsFor(state, config, request),
    configured_variants: config.variants,
    keep: keepFor(state, config, request),
    configured_keep: config.keep,
    budget,
    cap: budget ? undefined : await capFor(run, iterations),
    configured_budget: config.budget,
    extended_after: state.stop && iterations > state.iterations ? state.rounds.length : state.extended_after,
  });
  if (state.head) await run.repository.resetTo(state.head);
  else await run.save({ head: await run.repository.create(await run.harnesses.get(state.seed)) });
  await run.write('history.md', renderHistory(run.state));
}

function campaignOf(open: OpenRun, { training, heldOut }: Split, models: Record<Role, Model>, own?: CheckedPolicy) {
  const { config, run, budget, emit, signal } = open;
  const assistant = (role: 'debugger' | 'evolver') => ({
    model: withReplyCache(budget.guard(models[role], role), path.join(run.dir, 'replies')),
    ...assistantLimitsOf(config, role),
    emit,
    signal,
  });
  return {
    ...open,
    tasks: training,
    heldOut,
    policy: own ?? getPolicy(config.policy),
    debugger: assistant('debugger'),
    evolver: assistant('evolver'),
    model: budget.guard(models.agent, 'agent'),
  };
}
