// Which run a command continues. A measurement is costly, so a finished one of the same harness and tasks is used again.

import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../../config/config.js';
import type { Split } from '../../../dataset/split.js';
import type { HarnessOutline } from '../../../harness/harness.js';
import type { ModelSettings } from '../../../model/model.js';
import type { CommandContext } from '../../../run/context.js';
import type { RunFinder } from '../../../run/finder.js';
import { budgetFor, isRaised } from '../../../run/flags.js';
import { judgingInputsOf, requireHarnessedAgent, runInputsOf } from '../../../run/inputs.js';
import { describeChangedInputs } from '../../../run/open/changed-inputs.js';
import { chooseRun, type WantedRun } from '../../../run/open/choose-run.js';
import { requirePrices } from '../../../run/preflight/preflight.js';
import type { Run } from '../../../run/run.js';
import { shellWord } from '../../../support/text/text.js';
import { requireBranchName } from '../../adopt/branch.js';
import { isRemoving, type PruneRequest } from './request.js';

interface Setting {
  runs: RunFinder;
  /** The run that must be continued, if there is one. */
  required?: Run;
  seed: HarnessOutline;
  split: Split;
  sandbox: string;
  model: ModelSettings;
}

/** Refuses what neither a plan nor a run could do. Gives the run that must be continued, whatever has become of the workspace. */
export async function checkRequest(config: Config, runs: RunFinder, request: PruneRequest): Promise<Run | undefined> {
  const { branch } = request;
  const required = await runs.required();
  if (branch !== undefined) await requireBranchName(required?.userWorkspace ?? config.workspace, branch);
  requirePrices(config, budgetFor(required?.state, config, request), ['agent']);
  requireHarnessedAgent(config);
  return required;
}

/** The run to continue, or else a new one, which is not on disk yet. */
export async function choosePruneRun(command: CommandContext, setting: Setting, request: PruneRequest) {
  const { config, emit } = command;
  const { runs, required, seed, split, sandbox, model } = setting;
  const wanted: WantedRun = {
    name: required?.name ?? request.runName,
    seed: seed.id,
    inputs: {
      ...(await runInputsOf(config, split.training, sandbox, model)),
      ...judgingInputsOf({ ...config, policy: 'measured', goal: 'pass_rate' }, split.heldOut),
    },
    reusesFinished: true,
    // Once a run's parts are gone, only a command that removes them is about that run. Any other measures what is left.
    accepts: ({ state, userWorkspace }) =>
      userWorkspace === config.workspace &&
      (state.seed === seed.id || state.status === 'unfinished' || isRemoving(request)),
  };
  const chosen = await chooseRun(command, runs, wanted);
  const [latest] = chosen.resumed || wanted.name !== undefined ? [] : await runs.own();
  if (latest?.state.status === 'finished' && isRemoving(request)) {
    const message =
      `The parts are measured anew, as the run ${latest.name} no longer fits: ${describeChangedInputs(latest.state, wanted).join('; ')}. ` +
      `To remove what that run found instead, stop this one and pass --run ${shellWord(latest.name)}.`;
    emit({ type: 'warning', code: 'run_not_resumed', subject: latest.name, message });
  }
  return chosen;
}

/** A higher budget buys more trials of the parts, unless it comes with a request to remove those already found. */
export function isMeasured(run: Run | undefined, config: Config, request: PruneRequest): boolean {
  const { is_measured, measured_with: then } = run?.state.pruning ?? {};
  if (!run || !is_measured) return false;
  // A budget that the run only remembers may have been raised for a confirmation.
  const isGiven = request.budget !== undefined || !isDeepStrictEqual(config.budget, run.state.configured_budget);
  return isRemoving(request) || !isGiven || !isRaised(then, budgetFor(run.state, config, request) ?? then);
}
