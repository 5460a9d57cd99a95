// Fits a run's changes to the user's files as they are now, secrets and all.

import type { HarnessSecret } from '../../support/secrets.js';
import { hideSecrets, isSameSite, placeholderSitesIn, restoreSecrets, unmatchedSites } from '../secrets/secrets.js';
import { changedFiles, type Snapshot, withEdits } from '../snapshot.js';
import { type DeliveryPlan, planDelivery, type VerifiedWork } from './plan.js';

const isAmong = (secrets: readonly HarnessSecret[]) => (secret: HarnessSecret) =>
  secrets.some((other) => isSameSite(secret, other) && secret.written === other.written);

/**
 * The work and the plan that it returns have placeholders, and `secrets` has what fills them. These come from `saved`
 * alone, so a rotated value stays, and a file gains no secret that it lacks. One that would need such a secret is a
 * conflict.
 */
export function planAroundSecrets(work: VerifiedWork, saved: Snapshot, known: readonly HarnessSecret[] = []) {
  const user = hideSecrets(saved, known);
  const hide = (files: Snapshot) => hideSecrets(files, [...user.secrets, ...known]);
  // A run's harnesses hold values too: plain ones, those that a change wrote, and all if an earlier release stored them.
  const base = hide(work.base);
  const written: HarnessSecret[] = [];
  const steps = work.steps.map((step) => {
    const { files, secrets } = hide(step.files);
    const own = secrets.filter((secret) => !isAmong(base.secrets)(secret));
    written.push(...own);
    return { ...step, files: restoreSecrets(files, own) };
  });
  const current = restoreSecrets(user.files, user.secrets.filter(isAmong(written)));
  const hidden: VerifiedWork = { base: base.files, steps };
  const plan = planDelivery(hidden, current);
  return { work: hidden, plan: withoutFiles(plan, filesLackingSecrets(plan)), secrets: user.secrets };
}

function filesLackingSecrets({ current, steps }: DeliveryPlan): string[] {
  const present = placeholderSitesIn(current);
  const sites = steps.flatMap(({ files }) => unmatchedSites(placeholderSitesIn(files), present));
  return [...new Set(sites.map(({ file }) => file))];
}

function withoutFiles(plan: DeliveryPlan, conflicts: readonly string[]): DeliveryPlan {
  const asCurrent = (files: Snapshot) =>
    withEdits(
      files,
      changedFiles(plan.current, files).flatMap((file) =>
        conflicts.includes(file) ? [[file, plan.current.get(file)] as const] : [],
      ),
    );
  return {
    ...plan,
    conflicts: [...new Set([...plan.conflicts, ...conflicts])],
    steps: plan.steps.map((step) => ({ ...step, files: asCurrent(step.files) })),
    result: asCurrent(plan.result),
  };
}
