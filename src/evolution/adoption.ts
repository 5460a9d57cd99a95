import { type DeliveryPlan, deliver, type Parcel, planDelivery } from '../harness/delivery.js';
import { unifiedDiff } from '../harness/diff.js';
import { commitMessage } from '../harness/manifest.js';
import { readSnapshot } from '../harness/snapshot.js';
import { InputError } from '../support/errors.js';
import { displayPath, toJson } from '../support/files.js';
import { listSome } from '../support/text.js';
import type { Run } from './run.js';
import { adoptedHarness, changesOf, type RoundState, verifiedRounds } from './state.js';

export interface Adoption {
  /** `waiting`: the workspace was left alone, and `ahe adopt` has work to do. */
  status: 'adopted' | 'waiting' | 'nothing_new';
  workspace: string;
  changes: string[];
  manifests: string[];
  /** Files that the user has edited since the run began. */
  edited: string[];
  commits: number;
  /** Why a workspace that is a repository was left with uncommitted changes. */
  obstacle?: string;
  diff: string;
}

/** `merge` keeps the user's edits beside the run's. `if_unedited` leaves an edited workspace alone. */
export type AdoptionMode = 'merge' | 'if_unedited' | 'preview';

/** Verified rounds whose changes or manifests have yet to reach the user's workspace. */
function unadoptedRounds({ state }: Run): RoundState[] {
  return verifiedRounds(state)
    .slice(state.adopted_rounds)
    .filter(({ manifest }) => manifest);
}

/** What there is to adopt, without a look at the workspace. */
export function adoptionStatus(run: Run): Adoption {
  const rounds = unadoptedRounds(run);
  return {
    status: rounds.length > 0 ? 'waiting' : 'nothing_new',
    workspace: run.userWorkspace,
    changes: rounds.flatMap(({ kept = [] }) => kept.map(({ change_id }) => change_id)),
    manifests: rounds.map(({ iteration }) => run.manifestPath(iteration)),
    edited: [],
    commits: 0,
    diff: '',
  };
}

/** Brings a run's kept changes and all its manifests to the user's workspace. The caller holds the run's lock. */
export async function adopt(run: Run, mode: AdoptionMode, workspace = run.userWorkspace): Promise<Adoption> {
  const status = adoptionStatus(run);
  if (status.status === 'nothing_new') return status;
  const parcel = await parcelOf(run, unadoptedRounds(run));
  const plan = planDelivery(parcel, await readSnapshot(workspace));
  const offer = { ...status, workspace, edited: plan.edited, diff: unifiedDiff(plan.current, plan.result) };
  if (mode === 'if_unedited' && plan.edited.length > 0) return offer;
  refuseConflicts(run, plan, workspace);
  if (mode === 'preview') return offer;
  const delivery = await deliver(workspace, plan, parcel.manifests);
  await run.save({ adopted_rounds: verifiedRounds(run.state).length });
  return { ...offer, ...delivery, status: 'adopted' };
}

async function parcelOf(run: Run, rounds: readonly RoundState[]): Promise<Parcel> {
  const steps = rounds.flatMap((round) =>
    changesOf(round).flatMap((change) => {
      const kept = round.kept?.find(({ change_id }) => change_id === change.change_id);
      return kept ? run.harnesses.get(kept.harness).then((files) => ({ files, message: commitMessage(change) })) : [];
    }),
  );
  return {
    steps: await Promise.all(steps),
    base: await run.harnesses.get(adoptedHarness(run.state)),
    manifests: {
      message: `Record the manifests of run ${run.name}`,
      files: new Map(rounds.map(({ iteration, manifest }) => [run.manifestPath(iteration), toJson(manifest)])),
    },
  };
}

function refuseConflicts(run: Run, { conflicts }: DeliveryPlan, workspace: string): void {
  if (conflicts.length === 0) return;
  throw new InputError(
    `Your edits in ${displayPath(workspace)} conflict with the run's: ${listSome(conflicts)}. Nothing was changed.\n` +
      `Set your edits aside, or merge by hand from ${displayPath(run.repository.dir)}, then run \`ahe adopt\` again.`,
  );
}
