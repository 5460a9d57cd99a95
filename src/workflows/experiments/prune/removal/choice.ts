// Which parts are to go. Nothing is written.

import type { Part } from '../../../../harness/parts/part.js';
import type { Snapshot } from '../../../../harness/snapshot.js';
import { loadWorkspace } from '../../../../run/preflight/workspace.js';
import type { RoundState } from '../../../../run/state.js';
import { InputError } from '../../../../support/errors.js';
import { listSome } from '../../../../support/text/text.js';
import { partAndItsRules } from '../../../../verdict/parts/units.js';
import { adoptionStatus } from '../../../adopt/workspace.js';
import type { PruneContext } from '../context.js';
import type { RemovalReason } from '../findings/types.js';
import type { PartsMeasurement } from '../measure/measure.js';
import type { PruneRequest } from '../request.js';

export interface RemovalChoice {
  /** Every part that the lean harness lacks, by id. */
  reasons: ReadonlyMap<string, RemovalReason>;
  lean: Snapshot;
  /** The run's earlier removals that still stand, and the parts that are to follow them. */
  rounds: RoundState[];
  newlyRemoved: string[];
  /** The parts that the workspace has lost already. */
  delivered: string[];
}

export const partsRemovedIn = (rounds: readonly RoundState[]): string[] =>
  rounds.flatMap(({ removed_parts = [] }) => removed_parts);

export async function chooseRemoval(
  context: PruneContext,
  measurement: PartsMeasurement,
  request: PruneRequest,
): Promise<RemovalChoice> {
  const { run, harness, emit } = context;
  const { result, lab } = measurement;
  const found = new Map(
    result.parts.flatMap(({ id, removal }) =>
      removal && result.removed.includes(id)
        ? unprotectedIn(harness.all.get(id)).map((each) => [each, removal] as const)
        : [],
    ),
  );
  const received = await deliveredRounds(context);
  const delivered = partsRemovedIn(received.rounds);
  const wanted = [...new Set([...delivered, ...(request.remove ?? []), ...found.keys()])];
  const ids = await lab.compatibleAmong(wanted);
  const needed = wanted.filter((id) => !ids.includes(id));
  if (needed.length > 0) {
    const message = `The lean harness would not load without ${listSome(needed)}, which it therefore keeps.`;
    emit({ type: 'warning', code: 'parts_needed', subject: listSome(needed), message });
  }
  const stands = (round: RoundState) => partsRemovedIn([round]).every((id) => ids.includes(id));
  const all = received.isUndone && request.apply ? received.rounds : run.state.rounds;
  const rounds = all.filter((_, last) => all.slice(0, last + 1).every(stands));
  const isLeft = (id: string) => lab.isPresent(id, [...partsRemovedIn(rounds), ...ids.filter((other) => other !== id)]);
  return {
    reasons: new Map(ids.map((id) => [id, found.get(id) ?? 'named'])),
    lean: harness.without(ids),
    ...{ rounds, delivered, newlyRemoved: ids.filter(isLeft) },
  };
}

/** `protect` may have come to match some of a part since it was measured. */
function unprotectedIn(part: Part | undefined): string[] {
  if (!part) return [];
  return partAndItsRules(part).some(({ protection }) => protection)
    ? (part.rules ?? []).flatMap(unprotectedIn)
    : [part.id];
}

/** The manifests mark the removals that the workspace has had. But `git checkout` undoes one, and leaves its manifest. */
async function deliveredRounds(context: PruneContext): Promise<{ rounds: RoundState[]; isUndone: boolean }> {
  const { run } = context;
  const { rounds } = run.state;
  const marked = rounds.slice(0, rounds.length - adoptionStatus(run).manifests.length);
  if (marked.length === 0) return { rounds: [], isUndone: false };
  const now = await workspaceIdOf(context);
  const undone = marked.findIndex(({ base }) => base === now);
  return undone < 0 ? { rounds: marked, isUndone: false } : { rounds: marked.slice(0, undone), isUndone: true };
}

/** The id of the harness that is in the workspace now, or nothing if it does not load. */
export function workspaceIdOf({ run, config }: PruneContext): Promise<string | undefined> {
  return loadWorkspace({ ...config, workspace: run.userWorkspace }).then(
    ({ id }) => id,
    (error) => (error instanceof InputError ? undefined : Promise.reject(error)),
  );
}
