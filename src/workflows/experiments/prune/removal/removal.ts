// Confirms the lean harness, records its removals as a round of the run, and delivers that as `ahe adopt` would.

import { existsSync } from 'node:fs';
import { harnessId } from '../../../../harness/snapshot.js';
import { BudgetSpent, InputError } from '../../../../support/errors.js';
import { adoptOnBranch, checkBranch } from '../../../adopt/branch.js';
import { forgetBranches } from '../../../adopt/branch-record.js';
import { type Adoption, adopt, adoptionStatus } from '../../../adopt/workspace.js';
import type { PruneContext } from '../context.js';
import type { LeanConfirmation, PruneOutcome } from '../findings/types.js';
import type { PartsMeasurement } from '../measure/measure.js';
import type { PruneRequest } from '../request.js';
import { type RemovalChoice, workspaceIdOf } from './choice.js';
import { confirmLeanHarness, isInDoubt, isWorse, storedConfirmation } from './confirmation.js';
import { removalRoundOf } from './round.js';

export interface RemovalResult {
  outcome: PruneOutcome;
  /** Why it is `unconfirmed` or `undelivered`, and what to do. */
  problem?: string;
  confirmation?: LeanConfirmation;
  adoption?: Adoption;
}

const IN_DOUBT =
  'The lean harness scored lower than the original, and the budget ran out before the trials that would settle that. ' +
  'Raise the budget, and run the same command.';

/** A delivery that was killed has left its journal, and the next `--apply` must come back to this run to finish it. */
export function canFinish({ run }: PruneContext, { outcome }: RemovalResult): boolean {
  return outcome !== 'unconfirmed' && !existsSync(run.adoptionJournal());
}

/** An earlier command may have confirmed the same lean harness, or found it worse. */
export async function withoutRemoval({ run }: PruneContext, { lean }: RemovalChoice): Promise<RemovalResult> {
  return { outcome: 'measured', confirmation: await storedConfirmation(run, harnessId(lean)) };
}

export async function removeParts(
  context: PruneContext,
  measurement: PartsMeasurement,
  choice: RemovalChoice,
  request: PruneRequest,
): Promise<RemovalResult> {
  const { run } = context;
  if (choice.rounds.length < run.state.rounds.length) await withdrawRounds(context, choice, request);
  if (choice.reasons.size === 0) return { outcome: 'nothing_to_remove' };
  if (choice.newlyRemoved.length === 0)
    return { ...(await withoutRemoval(context, choice)), ...(await deliver(context, request)) };

  const confirmation = await confirmLeanHarness(context, choice.lean).catch((error) =>
    error instanceof BudgetSpent ? error : Promise.reject(error),
  );
  if (confirmation instanceof BudgetSpent) return { outcome: 'unconfirmed', problem: confirmation.message };
  if (isWorse(confirmation)) return { outcome: 'worse', confirmation };
  if (isInDoubt(confirmation)) return { outcome: 'unconfirmed', problem: IN_DOUBT, confirmation };
  await run.save({ rounds: [...choice.rounds, await removalRoundOf(context, measurement, choice, confirmation)] });
  return { confirmation, ...(await deliver(context, request)) };
}

/** An earlier command chose parts that this one would keep, so a branch that it made cannot be added to. */
async function withdrawRounds(
  { run, harness, emit }: PruneContext,
  { rounds }: RemovalChoice,
  { branch }: PruneRequest,
) {
  await forgetBranches(run);
  await run.save({ rounds });
  if (branch !== undefined) await checkBranch(run, branch, harness.outline.files, emit);
}

/** What was paid for must still be shown if the user's edits conflict, or the branch's name has been taken meanwhile. */
async function deliver(context: PruneContext, { branch }: PruneRequest): Promise<RemovalResult> {
  const { run } = context;
  try {
    const adoption = await (branch === undefined
      ? adopt(run, { mode: 'merge' })
      : adoptOnBranch(run, { name: branch, from: run.state.started_from?.branch }));
    // With the user's edits, or without a script that nothing names any more, it is no harness that the run knows.
    if (branch === undefined)
      await run.save({ pruning: { ...run.state.pruning, delivered: await workspaceIdOf(context) } });
    return { outcome: 'removed', adoption };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { outcome: 'undelivered', problem: error.message, adoption: { ...adoptionStatus(run), branch } };
  }
}
