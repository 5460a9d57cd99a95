// What a run may write into the user's repository, in manifests and commit messages.

import { ignoredThroughLinks } from '../../harness/git/ignored.js';
import { type Change, type Manifest, manifestPath } from '../../harness/manifest/manifest.js';
import { IgnoredText, LOOSE_QUOTE_RULE, STRICT_QUOTE_RULE } from '../../harness/secrets/ignored-text.js';
import { masksOf } from '../../harness/secrets/masks.js';
import { hideSecrets } from '../../harness/secrets/secrets.js';
import { type HarnessSecret, redact } from '../../support/secrets.js';
import type { Run } from '../run.js';
import { changesOf } from '../state.js';

/** Keeps out of a change's text both the secrets and all that comes from a file that git ignores. */
export class CommittedText {
  private constructor(
    /** Of the files that the run's harnesses have had. */
    readonly ignored: readonly string[],
    private readonly quotes: IgnoredText,
    private readonly sureQuotes: IgnoredText,
    /** Only an earlier release stored a seed with any. */
    private readonly secrets: readonly HarnessSecret[],
    private readonly areManifestsIgnored: boolean,
  ) {}

  static async of(run: Run, workspace: string): Promise<CommittedText> {
    const { seed: id, rounds, inputs } = run.state;
    const changes = rounds.flatMap(changesOf);
    const seed = await run.harnesses.get(id);
    const manifests = rounds.flatMap(({ manifest }) => (manifest ? manifestPath(manifest) : []));
    const files = new Set([...seed.keys(), ...changes.flatMap(({ files = [] }) => files)]);
    const all = await ignoredThroughLinks(workspace, [...files, ...manifests]);
    const ignored = all.filter((file) => files.has(file));
    const editing = changes.filter(({ files }) => files?.some((file) => ignored.includes(file)));
    const edited = await Promise.all(editing.flatMap(({ harness }) => (harness ? run.harnesses.get(harness) : [])));
    const quotes = new IgnoredText([seed, ...edited], ignored, LOOSE_QUOTE_RULE, Object.keys(inputs.tasks));
    const sureQuotes = new IgnoredText([seed, ...edited], ignored, STRICT_QUOTE_RULE);
    const areManifestsIgnored = manifests.every((file) => all.includes(file));
    return new CommittedText(ignored, quotes, sureQuotes, hideSecrets(seed).secrets, areManifestsIgnored);
  }

  change(change: Change): Change {
    const masks = this.secrets.flatMap((secret) => masksOf(secret, false));
    const clean = (text: string) => this.quotes.mask(redact(text, masks));
    const { summary, failure_evidence, root_cause, targeted_fix, predicted_impact: impact, verdict_reason } = change;
    return {
      ...change,
      summary: summary && clean(summary),
      failure_evidence: clean(failure_evidence),
      root_cause: clean(root_cause),
      targeted_fix: clean(targeted_fix),
      predicted_impact: { ...impact, rationale: impact.rationale && clean(impact.rationale) },
      verdict_reason: verdict_reason && clean(verdict_reason),
      earlier_verdicts: change.earlier_verdicts?.map((earlier) => ({
        ...earlier,
        verdict_reason: earlier.verdict_reason && clean(earlier.verdict_reason),
      })),
      patch: this.#patchOf(change),
    };
  }

  manifest(manifest: Manifest): Manifest {
    return { ...manifest, changes: manifest.changes.map((change) => this.change(change)) };
  }

  /** A patch shows the lines around each edit, and with a file left out it would undo only half of its change. */
  #patchOf({ patch, files = [], file_path }: Change): string | undefined {
    const own = [file_path, ...files];
    if (!patch) return undefined;
    const showsIgnored = own.some((file) => this.ignored.includes(file)) || this.sureQuotes.firstQuoteIn(patch);
    if (showsIgnored && !this.areManifestsIgnored) return undefined;
    const hide = (text: string, { written, placeholder, isWhole }: HarnessSecret) =>
      text.replaceAll(written, isWhole ? `"${placeholder}"` : placeholder);
    const secrets = this.secrets.filter(({ file }) => own.includes(file));
    // A patch may show only some of a value's lines.
    const lines = secrets.flatMap(({ written }) => (written.includes('\n') ? written.split('\n') : []));
    const masks = lines.map((line) => line.trim()).filter((line) => /\w{4}/.test(line));
    return redact(secrets.reduce(hide, patch), masks);
  }
}
