// A patch has placeholders where its files have secrets.

import type { HarnessSecret } from '../../support/secrets.js';
import { unifiedDiff } from '../diff.js';
import { changedFiles, type Snapshot } from '../snapshot.js';
import {
  fillPlaceholders,
  hideSecrets,
  placeholderSitesIn,
  restoreSecrets,
  unmatchedSites,
  withoutSecrets,
} from './secrets.js';

/** For files as the user saved them. Those that differ only in a secret's value are left out. */
export function diffWithoutSecrets(before: Snapshot, after: Snapshot): string {
  const changed = changedFiles(before, after);
  const hidden = (files: Snapshot) => withoutSecrets(new Map([...files].filter(([file]) => changed.includes(file))));
  return unifiedDiff(hidden(before), hidden(after));
}

/**
 * What `apply` makes of a file as the user saved it, though `patch` has placeholders. Each is filled from that
 * version, or else from the first of the `others` that has it. Nothing if the patch does not fit, or none has it.
 */
export function patchAroundSecrets(
  { file, patch, others }: { file: string; patch: string; others: readonly Buffer[] },
  saved: Buffer,
  apply: (content: Buffer) => Buffer | undefined,
): Buffer | undefined {
  const only = (content: Buffer) => new Map([[file, content]]);
  const hidden = hideSecrets(only(saved));
  // A patch has the values themselves where a change wrote them, or if an earlier release made it.
  const shown = hidden.secrets.filter(({ placeholder }) => !patch.includes(placeholder));
  const patched = apply(restoreSecrets(hidden.files, shown).get(file) ?? saved);
  if (!patched || placeholderSitesIn(only(patched)).length === 0) return patched;
  const secrets = [hidden, ...others.map((other) => hideSecrets(only(other)))].flatMap((each) => each.secrets);
  const filled = fillPlaceholders(file, patched, (site) =>
    secrets.find(({ placeholder }) => placeholder === site.placeholder),
  );
  return unmatchedSites(placeholderSitesIn(only(filled)), placeholderSitesIn(only(saved))).length > 0
    ? undefined
    : filled;
}

/** The secrets of `before` whose values none of the `remaining` versions has. */
export function secretsLost(before: Snapshot, remaining: readonly Snapshot[]): HarnessSecret[] {
  const kept = new Set(remaining.flatMap((files) => hideSecrets(files).secrets.map(({ value }) => value)));
  return hideSecrets(before).secrets.filter(({ value }) => !kept.has(value));
}
