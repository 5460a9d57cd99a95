import { ToolError } from '../../agent/tools/tools.js';
import { IgnoredText, STRICT_QUOTE_RULE } from '../../harness/secrets/ignored-text.js';
import { placeholderSitesIn, unmatchedSites } from '../../harness/secrets/secrets.js';
import { changedFiles, fileText, type Snapshot } from '../../harness/snapshot.js';

/** A secret that a change drops may have no other copy, and one that it moves would go to someone else. */
export function refuseMovedSecrets(before: Snapshot, after: Snapshot): void {
  const [was, is] = [placeholderSitesIn(before), placeholderSitesIn(after)];
  const [lost] = unmatchedSites(was, is);
  if (lost) {
    throw new ToolError(
      `${lost.placeholder} stands for a secret of the user's. It must stay in ${lost.file}, under the same key or on ` +
        "the same line, and its server's address and program must not change. Put that back as it was.",
    );
  }
  const [copy] = unmatchedSites(is, was);
  if (!copy) return;
  throw new ToolError(
    `${copy.placeholder} stands for a secret of the user's, and may not be used anywhere new. Take it out of ${copy.file}.`,
  );
}

export function refuseIgnoredText(before: Snapshot, after: Snapshot, ignored: readonly string[]): void {
  const text = new IgnoredText([before], ignored, STRICT_QUOTE_RULE);
  // Files that the seed lacks count as committed.
  for (const file of changedFiles(before, after)) {
    const quote = !ignored.includes(file) && text.firstQuoteIn(fileText(after, file) ?? '');
    if (!quote) continue;
    throw new ToolError(
      `${file} would be committed with "${quote}", which is from a file that the user keeps out of git. ` +
        'Leave it out, or use your own words.',
    );
  }
}
