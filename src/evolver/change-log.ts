import { ToolError } from '../agent/tools/tools.js';
import { talliesOf } from '../evaluation/store/results.js';
import type { TrialResult } from '../evaluation/store/store.js';
import type { TraceReader } from '../evaluation/store/trace-reader.js';
import { unifiedDiff } from '../harness/diff.js';
import type { CheckoutShare, HarnessOutline, Layout } from '../harness/harness.js';
import { type Change, changeId } from '../harness/manifest/manifest.js';
import { restoreSecrets } from '../harness/secrets/secrets.js';
import { changedFiles, fileText, harnessId, type Snapshot } from '../harness/snapshot.js';
import { InputError } from '../support/errors.js';
import type { HarnessSecret } from '../support/secrets.js';
import { oneLine } from '../support/text/text.js';
import type { WorkspaceDraft } from './draft.js';
import {
  type CorrectedLine,
  correctedLines,
  refuseCutProjectFiles,
  refuseDroppedProhibitions,
  type SeedHarness,
} from './guards/corrections.js';
import { refuseUnsafeEdit, reviewEdit } from './guards/guards.js';
import { isInUse } from './guards/permissions.js';
import { refuseIgnoredText, refuseMovedSecrets } from './guards/secrets.js';
import type { LeakCheck } from './leaks/leaks.js';
import { checkClaims, type Proposal } from './proposal.js';
import type { RefutedChanges } from './refuted-changes.js';

export const MAX_CHANGES_PER_ROUND = 4;
/** The right command may be longer than the wrong one, and still save the steps that were wasted on that. */
const MAX_BYTES_ADDED_BY_COST_CHANGE = 200;

export interface ChangeLogOptions {
  layout: Layout;
  checkouts: CheckoutShare;
  /** The harness that the round starts from, and its trials. */
  harness: HarnessOutline;
  trials: readonly TrialResult[];
  traces: TraceReader;
  seed: SeedHarness;
  /** Whether the user's project has a file, by its path from the workspace. */
  projectHas?(file: string): Promise<boolean>;
  /** The harness's files that the user's git ignores. */
  ignored?: readonly string[];
  /** Lines of the harness that hold a held-out task's fix, and are masked for the Evolve Agent. */
  unseenLines?: readonly string[];
  leaks: Pick<LeakCheck, 'refuse'>;
  refuted: RefutedChanges;
  /** The number of the last change of earlier rounds. Ids count on from there. */
  earlierChanges: number;
  /** The letter that tells this Evolve Agent's changes from its rivals'. */
  variant?: string;
  isForCost?: boolean;
  /** Returns the commit's hash. */
  commit(change: Change, files: Snapshot): Promise<string>;
}

/** Turns a draft's edits into the round's changes, one commit each. */
export class ChangeLog {
  readonly changes: Change[] = [];
  #harness: HarnessOutline;

  constructor(
    private readonly draft: WorkspaceDraft,
    private readonly options: ChangeLogOptions,
    /** Those that the stored harness has, and the draft does not. */
    private readonly hidden: readonly HarnessSecret[] = [],
  ) {
    this.#harness = { ...options.harness, files: draft.files };
  }

  /** Refuses a draft that must not be run. `stored` is the draft as the run keeps it. */
  async review(): Promise<{ before: HarnessOutline; after: HarnessOutline; stored: Snapshot }> {
    const { layout, leaks, ignored = [] } = this.options;
    const before = this.#harness;
    const after = await layout.load(this.draft.files).catch((error) => {
      throw error instanceof InputError ? new ToolError(`The edited harness does not load. ${error.message}`) : error;
    });
    refuseMovedSecrets(before.files, after.files);
    refuseLostLines(before.files, after.files, this.options.unseenLines);
    refuseIgnoredText(before.files, after.files, ignored);
    refuseUnsafeEdit({ before, after, checkouts: this.options.checkouts }, this.options.seed);
    leaks.refuse(before.files, after.files);
    return { before, after, stored: restoreSecrets(after.files, this.hidden) };
  }

  async record(proposal: Proposal): Promise<{ change: Change; corrected: CorrectedLine[] }> {
    const { layout, trials, traces, checkouts, seed, refuted, earlierChanges, variant, commit } = this.options;
    if (this.changes.length === MAX_CHANGES_PER_ROUND) {
      throw new ToolError(`A round holds at most ${MAX_CHANGES_PER_ROUND} changes. Call complete_task.`);
    }
    if (this.draft.unrecorded.length === 0) throw new ToolError('There is no edit to record. Edit first, then record.');
    const { before, after, stored } = await this.review();
    const projectScripts = await this.#projectScriptsOf(after);
    const footprint = reviewEdit({ before, after, checkouts, projectScripts }, proposal.component);
    refuseCutProjectFiles(layout, after, seed, footprint.files ?? []);
    const corrected = correctedLines(seed, before, after);
    const isCut = corrected.length > 0 && sizeOf(after) - sizeOf(before) <= MAX_BYTES_ADDED_BY_COST_CHANGE;
    // An unneeded line fails no task, and a wrong one may only waste steps, so cutting either is judged by its saving.
    const isForCost = this.options.isForCost || (isCut && proposal.predicted_impact.expected_fixes.length === 0);
    if (isForCost) refuseDroppedProhibitions(seed, before, after);
    await checkClaims(proposal, { tallies: talliesOf(trials), traces, isForCost });

    // Field by field: a model must not be able to hand in a verdict along with its change.
    const { expected_fixes, at_risk_regressions, rationale } = proposal.predicted_impact;
    const change: Change = {
      change_id: changeId(earlierChanges + this.changes.length + 1, variant),
      variant,
      goal: isForCost ? 'cost' : undefined,
      corrects: corrected.length > 0 ? [...new Set(corrected.map(({ file }) => file))] : undefined,
      component: proposal.component,
      ...footprint,
      summary: oneLine(proposal.summary),
      failure_evidence: proposal.failure_evidence,
      root_cause: proposal.root_cause,
      targeted_fix: proposal.targeted_fix,
      predicted_impact: {
        expected_fixes: [...new Set(expected_fixes)],
        at_risk_regressions: [...new Set(at_risk_regressions)],
        rationale,
      },
      harness: harnessId(stored),
      patch: unifiedDiff(this.#harness.files, after.files),
    };
    refuted.refuseRepeat(change);
    this.changes.push({ ...change, commit: await commit(change, stored) });
    this.#harness = after;
    this.draft.markRecorded();
    return { change, corrected };
  }

  async #projectScriptsOf({ toleratedFaults, scriptOfFault }: HarnessOutline): Promise<string[]> {
    const found: string[] = [];
    for (const script of toleratedFaults.flatMap((fault) => scriptOfFault?.get(fault) ?? []))
      if (await this.options.projectHas?.(script)) found.push(script);
    return found;
  }
}

/** A file that is written afresh would have the mask in their place. */
function refuseLostLines(before: Snapshot, after: Snapshot, unseen: readonly string[] = []): void {
  for (const file of changedFiles(before, after)) {
    if (unseen.some((line) => fileText(before, file)?.includes(line) && !fileText(after, file)?.includes(line)))
      throw new ToolError(`${file} has lines that you are not shown, and they must stay. Undo that, and use replace.`);
  }
}

/** In bytes, of the files that the agent uses. */
function sizeOf(harness: HarnessOutline): number {
  return [...harness.files].reduce((sum, [file, { length }]) => sum + (isInUse(harness, file) ? length : 0), 0);
}
