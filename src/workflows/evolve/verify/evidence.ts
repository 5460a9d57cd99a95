import type { Change } from '../../../harness/manifest/manifest.js';
import { verdictFieldsOf } from '../../../run/judging/evidence.js';
import type { RoundEvidence } from '../../../run/state.js';
import { countFirings } from '../../../verdict/measured/open-changes.js';
import type { Trial } from '../../../verdict/policy.js';

/** What a round stores of a change that it has just judged on these trials. */
export function roundEvidenceOf(change: Change, trials: readonly Trial[]): RoundEvidence {
  const { change_id: id, counts = [], fired } = change;
  // Only a policy that pools its trials has their traces read.
  const read = trials.filter((trial) => trial.fired && trial.status !== 'error' && trial.changes.includes(id));
  const byTask = counts.flatMap(({ task }) => {
    const own = read.filter((trial) => trial.task === task);
    const firing = countFirings(id, own);
    return firing.of > 0 ? { task, trials: firing.trials, of: firing.of } : [];
  });
  return {
    change_id: id,
    ...verdictFieldsOf(change),
    has_trigger: read.length > 0 ? read.some((trial) => trial.fired?.has(id)) : undefined,
    fired_by_task: fired && byTask,
  };
}
