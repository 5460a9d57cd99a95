import path from 'node:path';
import { chooseLayout } from '../../agent/layouts.js';
import type { Agent } from '../../config/agent.js';
import { WorkTree } from '../../harness/git/git.js';
import { foldedOnDisk, requireUndamagedRecords } from '../../harness/manifest/folding/record.js';
import { type Change, concludeManifest, type Manifest } from '../../harness/manifest/manifest.js';
import { isReverted, type ManifestFile } from '../../harness/manifest/read.js';
import { editManifestFile } from '../../manifests/edit-file.js';
import { VerificationJournal } from '../../manifests/journal.js';
import { describeEvidenceGaps, type VerificationEvidence, verdictsFor } from '../../manifests/judge.js';
import {
  changesOfOtherManifests,
  draftNotes,
  namedManifests,
  outstandingManifests,
  refuseEdited,
  refuseReverted,
  resolveManifestPath,
} from '../../manifests/manifests.js';
import { readEvaluationResults } from '../../manifests/results.js';
import {
  markReverted,
  planReverts,
  refuseLostSecrets,
  stagedAmong,
  writesOfReverts,
} from '../../manifests/revert/revert.js';
import type { ManifestChange } from '../../manifests/revert/shared-diff.js';
import type { Verdict } from '../../support/events.js';
import { count, listSome } from '../../support/text/text.js';
import { DEPENDS_ON_REVERTED } from '../../verdict/policy.js';
import { withFolding } from '../manifest/fold.js';
import { verdictFiguresOf } from '../text/verdicts.js';

export interface VerifyOptions {
  workspace: string;
  /** Whose harness it is, which says whether it still loads after a revert. By default, the built-in agent's. */
  agent?: Agent;
  profile?: string;
  /** By default, every manifest of the workspace that is pending or has a refuted change still in place. */
  manifests?: readonly string[];
  /** A results.json, an `ahe` run or a Harbor job folder. Without it, `apply` acts on the recorded verdicts. */
  results?: string;
  baseline?: string;
  criticalTasks?: readonly string[];
  /** In place of `results`: runs trials, and returns the changes with their `measured` verdicts, in order. */
  measure?(entries: readonly ManifestChange[], otherChanges: readonly ManifestChange[]): Promise<Change[]>;
  /** Reverts the refuted changes in the working tree. */
  apply?: boolean;
  /** Writes nothing. */
  dryRun?: boolean;
}

export interface ChangeVerdict
  extends Pick<
    Change,
    | 'change_id'
    | 'component'
    | 'summary'
    | 'outcome'
    | 'confidence'
    | 'effect'
    | 'fired'
    | 'earlier_verdicts'
    | 'interval'
    | 'result'
    | 'counts'
    | 'discarded_patch'
  > {
  verdict?: Verdict;
  reason?: string;
  reverted: boolean;
}

export interface ManifestVerdict extends Pick<Manifest['verification'], 'status' | 'verdict'> {
  file: string;
  changes: ChangeVerdict[];
}

export interface VerifyReport {
  manifests: ManifestVerdict[];
  /** Whether any change has the verdict `revert`. */
  refuted: boolean;
  notes: string[];
}

/** For a change that does not load once a refuted one is gone. */
const DEPENDENT_CHANGE_VERDICT = {
  verdict: 'revert',
  outcome: 'unproven',
  verdict_reason: DEPENDS_ON_REVERTED,
} as const;

const NO_REVERTS = { reversals: [], index: { wholly: [], partly: [] } };

/**
 * All is read, judged and planned before anything is written, so a refusal leaves every file as it was. It first
 * finishes a verification that was cut short, whose report is the answer if the same was asked.
 */
export async function verifyManifests(options: VerifyOptions): Promise<VerifyReport> {
  const workspace = path.resolve(options.workspace);
  const journal = options.dryRun ? undefined : await VerificationJournal.of(workspace);
  const request = requestKey(options);
  const cutShort = await journal?.recover();
  if (cutShort?.request === request) return cutShort.report as VerifyReport;
  const { report, writes } = await planVerification(options, workspace);
  if (cutShort) report.notes.push('An earlier verify-manifest had been cut short, and was finished first.');
  await journal?.write(writes, request, report);
  return report;
}

function requestKey({ manifests = [], results, baseline, measure, apply }: VerifyOptions): string {
  const files = [...manifests, results, baseline].map((file) => file && path.resolve(file));
  return JSON.stringify([files, !!measure, !!apply]);
}

async function planVerification(options: VerifyOptions, workspace: string) {
  requireUndamagedRecords(foldedOnDisk(workspace));
  const named = [...new Set(options.manifests?.map((file) => resolveManifestPath(file, workspace)))];
  const chosen = named.length > 0 ? await namedManifests(named, workspace) : await outstandingManifests(workspace);
  const evidence = await readEvidence(options);
  // Asking again for a revert that is done is no error, as a kill can hide whether it was.
  for (const stored of chosen)
    if (!(options.apply && stored.manifest.changes.every(isReverted))) refuseReverted(stored);
  // The manifests that were kept beside these are no longer outstanding, so measuring again would buy a new baseline.
  const isMeasured = options.measure && !options.manifests?.length && chosen.length > 0 && chosen.every(wasMeasured);
  const judged =
    options.measure && !isMeasured
      ? await measureManifests(chosen, workspace, options.measure)
      : chosen.map((stored) => ({ stored, changes: verdictsFor(stored, evidence, options.apply || isMeasured) }));

  const entries = judged.flatMap(({ stored, changes }) => changes.map((change) => ({ manifest: stored.file, change })));
  const { reversals, index } = options.apply ? await planApply(options, workspace, chosen, entries) : NO_REVERTS;
  const { before, after, executables } = writesOfReverts(reversals);
  if (!options.dryRun) reversals.forEach(markReverted);

  const manifests: ManifestVerdict[] = [];
  for (const { stored, changes } of judged) {
    const manifest = concludeManifest(
      stored.manifest,
      changes,
      options.measure ? 'measured' : evidence ? 'spec' : (stored.manifest.verification.policy ?? 'spec'),
    );
    const [was, is] = await editManifestFile(stored, manifest);
    before.set(path.relative(workspace, stored.file), was);
    after.set(path.relative(workspace, stored.file), is);
    manifests.push(manifestVerdict(stored.file, manifest));
  }
  const refuted = entries.some(({ change }) => change.verdict === 'revert');
  const notes = evidence ? describeEvidenceGaps(evidence) : [];
  if (isMeasured) notes.push('These verdicts were measured earlier. To measure a manifest again, name it.');
  if (!options.manifests?.length) notes.push(...(await draftNotes(workspace)));
  if (index.partly.length > 0) {
    notes.push(
      `What is staged of ${listSome(index.partly)} was left alone, and may still hold a refuted edit. See \`git diff --cached\`.`,
    );
  }
  const report = { manifests, refuted, notes };
  const writes = { before, after, executables, staged: index.wholly };
  // With nothing to judge, and nothing to judge by, it was only asked what is pending.
  if (options.dryRun || !(chosen.length > 0 || evidence || options.apply || options.measure)) return { report, writes };
  const folding = await withFolding(workspace, writes, chosen, named);
  if (folding.folded.length > 0) {
    notes.push(
      `Folded ${count(folding.folded.length, 'settled manifest')}. \`ahe manifest show\` lists them, and prints any by its name.`,
    );
  }
  return { report, writes: folding.writes };
}

/** The reverts that `apply` asks for, and which of their files are staged. */
async function planApply(
  { agent = { name: 'ahe' }, profile }: VerifyOptions,
  workspace: string,
  chosen: readonly ManifestFile[],
  entries: readonly ManifestChange[],
) {
  const tree = await WorkTree.find(workspace);
  const all = [...(await changesOfOtherManifests(workspace, chosen)), ...entries];
  const reversals = await planReverts(all, { workspace, tree }, await chooseLayout({ agent, profile, workspace }));
  await refuseLostSecrets(reversals, tree);
  const index = await stagedAmong(reversals, tree);
  for (const { change } of reversals) if (change.verdict !== 'revert') Object.assign(change, DEPENDENT_CHANGE_VERDICT);
  return { reversals, index };
}

async function readEvidence({
  results,
  baseline,
  criticalTasks = [],
}: VerifyOptions): Promise<VerificationEvidence | undefined> {
  if (results === undefined) return undefined;
  const before = baseline === undefined ? undefined : await readEvaluationResults(path.resolve(baseline));
  return { results: await readEvaluationResults(path.resolve(results)), baseline: before, criticalTasks };
}

function wasMeasured({ manifest: { verification, changes } }: ManifestFile): boolean {
  return verification.policy === 'measured' && changes.every(({ verdict }) => verdict);
}

async function measureManifests(
  chosen: readonly ManifestFile[],
  workspace: string,
  measure: NonNullable<VerifyOptions['measure']>,
) {
  const entries = chosen.flatMap(({ file, manifest }) =>
    manifest.changes.filter((change) => !isReverted(change)).map((change) => ({ manifest: file, change })),
  );
  const results = entries.length > 0 ? await measure(entries, await changesOfOtherManifests(workspace, chosen)) : [];
  for (const stored of chosen) await refuseEdited(stored);
  const resultFor = (change: Change) => results[entries.findIndex((entry) => entry.change === change)] ?? change;
  return chosen.map((stored) => ({ stored, changes: stored.manifest.changes.map(resultFor) }));
}

export function manifestVerdict(
  file: string,
  { verification: { status, verdict }, changes }: Manifest,
): ManifestVerdict {
  const verdicts = changes.map((change) => {
    const { change_id, component, summary, verdict, outcome, verdict_reason: reason, interval, result } = change;
    const undoing = { reverted: isReverted(change), discarded_patch: change.discarded_patch };
    return {
      change_id,
      component,
      summary,
      verdict,
      outcome,
      reason,
      interval,
      result,
      counts: change.counts,
      ...verdictFiguresOf(change),
      ...undoing,
    };
  });
  return { file, status, verdict, changes: verdicts };
}
