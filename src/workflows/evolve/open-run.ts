// Chooses and opens the run of `ahe evolve`. Whatever can be refused is refused before the run's folder exists.

import type { Config } from '../../config/config.js';
import { modelSettings } from '../../config/models/models.js';
import type { Split } from '../../dataset/split.js';
import type { UserNote } from '../../evolver/notes.js';
import type { HarnessOutline } from '../../harness/harness.js';
import { connectModel } from '../../model/connect.js';
import type { Model, ModelSettings } from '../../model/model.js';
import { ProviderStates } from '../../model/retry/provider-state.js';
import { assistantOptionsFor } from '../../run/assistants.js';
import { confirmCost } from '../../run/budget/confirm-cost.js';
import type { CommandContext } from '../../run/context.js';
import type { RunFinder } from '../../run/finder.js';
import { budgetFor, iterationsFor, keepFor, variantsFor } from '../../run/flags.js';
import { judgingInputsOf, requireHarnessedAgent, requireSuitablePolicy, runInputsOf } from '../../run/inputs.js';
import { leaveOutBrokenTasks, withoutLeftOutTasks } from '../../run/open/broken-tasks.js';
import { type ChosenRun, chooseRun } from '../../run/open/choose-run.js';
import { withRun } from '../../run/open/open.js';
import { requireOwnPolicy } from '../../run/policy.js';
import { createTaskChecker, requirePrices } from '../../run/preflight/preflight.js';
import { allTasksOf, readSplit, requireSupportedTasks } from '../../run/preflight/tasks.js';
import { loadSeed } from '../../run/preflight/workspace.js';
import type { Run } from '../../run/run.js';
import { formerIdsOf } from '../../run/secrets/former-ids.js';
import type { SandboxBackend } from '../../sandbox/backend.js';
import { ROLES, type Role } from '../../support/events.js';
import { getPolicy } from '../../verdict/registry.js';
import { checkBranch, requireBranchName, startingPointOf } from '../adopt/branch.js';
import { refreshSummaryFile } from '../adopt/summary-file.js';
import type { EvolveContext } from './context.js';
import { readNotes } from './notes/notes.js';
import { capFor } from './plan/cap.js';
import { evolvePlanOf } from './plan/plan.js';
import { openReadOnlyFolders } from './propose/read-only-folders.js';
import type { EvolveRequest } from './request.js';
import { renderHistory } from './round/history.js';
import { writeEvolveSummary } from './summary/markdown.js';

/** What a command has read and checked before it needs a sandbox. */
export interface EvolveSetup {
  request: EvolveRequest;
  runs: RunFinder;
  /** The run that must be continued, if there is one. */
  required?: Run;
  agentSettings: ModelSettings;
  models: Record<Role, Model>;
  seed: HarnessOutline;
  /** With any broken tasks still in it. */
  split: Split;
  notes: UserNote[];
}

export async function readSetup(
  { config, emit }: CommandContext,
  { request, runs, required }: Pick<EvolveSetup, 'request' | 'runs' | 'required'>,
): Promise<EvolveSetup> {
  const { state, userWorkspace = config.workspace } = required ?? {};
  if (request.branch !== undefined) await requireBranchName(userWorkspace, request.branch);
  const ownPolicy = request.policy?.name;
  // A new run in place of one that needs a caller's policy would pay for every trial again.
  const mayForgetPolicy = request.runName === undefined && ownPolicy === undefined;
  requireOwnPolicy(required ?? (mayForgetPolicy ? await newestIfUnfinished(runs) : undefined), ownPolicy);
  const [variants, keep] = [variantsFor(state, config, request), keepFor(state, config, request)];
  requireSuitablePolicy({ ...config, variants, keep }, ownPolicy);
  requirePrices(config, budgetFor(state, config, request), ROLES);
  requireHarnessedAgent(config);
  const agentSettings = modelSettings(config, 'agent');
  const providers = new ProviderStates();
  const connect = (role: Role) => connectModel(modelSettings(config, role), providers);
  const models = { agent: connect('agent'), debugger: connect('debugger'), evolver: connect('evolver') };
  const seed = await loadSeed(required, config);
  const split = await readSplit(config);
  const notes = await readNotes([request.notes ?? []].flat(), { heldOut: split.heldOut, emit });
  return { request, runs, required, agentSettings, models, seed, split, notes };
}

async function newestIfUnfinished(runs: RunFinder): Promise<Run | undefined> {
  const [newest] = await runs.own();
  return newest?.state.status === 'unfinished' ? newest : undefined;
}

export async function chooseEvolveRun(
  command: CommandContext,
  { request, runs, required, agentSettings, seed, split }: EvolveSetup,
  backend: SandboxBackend,
): Promise<ChosenRun> {
  const { config } = command;
  await requireSupportedTasks(config, allTasksOf(split), backend);
  const inputs = {
    ...(await runInputsOf(config, split.training, backend.name, agentSettings)),
    ...judgingInputsOf(config, split.heldOut, request.policy?.name),
  };
  const formerSeeds = await formerIdsOf(config, runs, seed.files);
  const { reportFile } = request;
  return chooseRun(command, runs, { name: required?.name, seed: seed.id, formerSeeds, inputs, reportFile });
}

/** Checks the branch, the cost and the tasks, and then does `work` in the open run. */
export async function withEvolveRun<T>(
  command: CommandContext,
  { setup, chosen, backend }: { setup: EvolveSetup; chosen: ChosenRun; backend: SandboxBackend },
  work: (context: EvolveContext) => Promise<T>,
): Promise<T> {
  const { config, emit } = command;
  const { request, runs, models, seed } = setup;
  const { run } = chosen;
  const branch = request.branch ?? run.state.branch;
  if (branch !== undefined) await checkBranch(run, branch, seed.files, emit);
  let split = withoutLeftOutTasks(setup.split, run.state.left_out);
  const cost = await confirmCost(config, chosen, request, async (begun) =>
    evolvePlanOf({ run: begun, seed, split, flags: request, earlierRuns: await runs.all() }, config),
  );
  const checker = createTaskChecker(command, backend);
  if (request.shouldCheck) split = await leaveOutBrokenTasks(command, chosen, checker, split);
  const prepare = async () => {
    await prepareRun(run, seed, config, request);
    await cost.save();
  };
  const opening = { ...chosen, backend, checker, tasks: allTasksOf(split), harnesses: [seed.files], prepare };
  return withRun(command, opening, async (open) => {
    const assistant = (role: 'debugger' | 'evolver') =>
      assistantOptionsFor(role, models[role], { ...open, dir: run.dir });
    try {
      return await work({
        ...open,
        tasks: split.training,
        heldOut: split.heldOut,
        readOnlyFoldersOf: await openReadOnlyFolders(open, split, setup.notes),
        policy: request.policy ?? getPolicy(config.policy),
        debugger: assistant('debugger'),
        evolver: assistant('evolver'),
        model: open.budget.guard(models.agent, 'agent'),
        confirmCost: cost.askAgain,
      });
    } finally {
      await refreshSummaryFile(run, config, emit, writeEvolveSummary);
    }
  });
}

/** Brings the run's folder and git history to where `run.json` says that they are. */
async function prepareRun(run: Run, seed: HarnessOutline, config: Config, request: EvolveRequest): Promise<void> {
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
