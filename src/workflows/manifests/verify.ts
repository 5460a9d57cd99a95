import { existsSync } from 'node:fs';
import path from 'node:path';
import { chooseLayout } from '../../agent/layouts.js';
import type { Agent } from '../../config/agent.js';
import { WorkTree } from '../../harness/git/git.js';
import { manifestTextsAt } from '../../harness/manifest/folding/history.js';
import { foldedOnDisk, isRecordName, requireUndamagedRecords } from '../../harness/manifest/folding/record.js';
import { type Change, concludeManifest, type Manifest } from '../../harness/manifest/manifest.js';
import {
  awaitsRevert,
  isOutstanding,
  type ManifestFile,
  type ManifestReading,
  readManifests,
  readManifestsAt,
  storagePathOf,
} from '../../harness/manifest/read.js';
import { changedFiles } from '../../harness/snapshot.js';
import { editManifestFile } from '../../manifests/edit-file.js';
import { VerificationJournal } from '../../manifests/journal.js';
import { describeEvidenceGaps, judgeChanges, type VerificationEvidence } from '../../manifests/judge.js';
import { readEvaluationResults } from '../../manifests/results.js';
import {
  markReverted,
  planReverts,
  type Reversal,
  refuseLostSecrets,
  writesOfReverts,
} from '../../manifests/revert/revert.js';
import type { ManifestChange } from '../../manifests/revert/shared-diff.js';
import { InputError } from '../../support/errors.js';
import type { Verdict } from '../../support/events.js';
import { displayPath } from '../../support/files.js';
import { count, listSome } from '../../support/text.js';
import { CANNOT_STAND } from '../../verdict/policy.js';
import { gradesOf } from '../words/verdicts.js';
import { withFolding } from './fold.js';

export interface VerifyOptions {
  workspace: string;
  /** Whose harness it is, which says whether it still loads after a revert. By default, ahe's own agent's. */
  agent?: Agent;
  profile?: string;
  /** By default, every manifest of the workspace that is pending or has a refuted change still in place. */
  manifests?: readonly string[];
  /** A results.json, an `ahe` run or a Harbor job folder. Without it, `apply` acts on the recorded verdicts. */
  results?: string;
  baseline?: string;
  criticalTasks?: readonly string[];
  /** In place of `results`: runs trials, and returns the changes with their `measureManifests` verdicts, in order. */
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
  const { agent = { name: 'ahe' }, profile } = options;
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
  const tree = options.apply ? await WorkTree.find(workspace) : undefined;
  const reversals = options.apply
    ? await planReverts(
        [...(await changesOfOtherManifests(workspace, chosen)), ...entries],
        { workspace, tree },
        await chooseLayout({ agent, profile, workspace }),
      )
    : [];
  await refuseLostSecrets(reversals, tree);
  const index = await stagedAmong(reversals, tree);
  for (const { change } of reversals) if (change.verdict !== 'revert') Object.assign(change, DEPENDENT_CHANGE_VERDICT);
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

/** `ahe manifest show` lists manifests by their names alone. */
function resolveManifestPath(file: string, workspace: string): string {
  return path.basename(file) === file && !existsSync(file)
    ? path.join(workspace, 'manifests', file)
    : path.resolve(file);
}

const DEPENDENT_CHANGE_VERDICT = { verdict: 'revert', outcome: 'unproven', verdict_reason: CANNOT_STAND } as const;

export async function outstandingManifests(workspace: string): Promise<ManifestFile[]> {
  const readings = (await readManifests(workspace)).filter((reading) => !(reading.faults && reading.isDraft));
  return requireValid(readings).filter(({ manifest }) => isOutstanding(manifest));
}

/** A record stands for the manifests in it that are not reverted. */
async function namedManifests(files: readonly string[], workspace: string): Promise<ManifestFile[]> {
  const readings = new Map<string, ManifestReading>();
  for (const file of files) {
    for (const reading of await readManifestsAt(file)) {
      if (reading.folded && path.dirname(path.dirname(file)) !== workspace) {
        throw new InputError(
          `${displayPath(reading.file)} is folded in another workspace than ${displayPath(workspace)}. Name that one with --workspace.`,
        );
      }
      if (!(isRecordName(file) && reading.manifest?.verification.status === 'reverted'))
        readings.set(reading.file, reading);
    }
  }
  return requireValid([...readings.values()]);
}

async function draftNotes(workspace: string): Promise<string[]> {
  const readings = await readManifests(workspace);
  return readings
    .filter((reading) => (reading.faults ? reading.isDraft : reading.manifest.verification.status === 'draft'))
    .map(
      ({ file }) =>
        `${displayPath(file)} is a draft, and was not verified. Finish it, and set its status to "pending".`,
    );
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
      ...gradesOf(change),
      ...undoing,
    };
  });
  return { file, status, verdict, changes: verdicts };
}

/** Oldest first. One that cannot be read stops them all: it might be the one that matters. */
function requireValid(readings: readonly ManifestReading[]): ManifestFile[] {
  const faults = readings.flatMap((reading) => reading.faults ?? []);
  if (faults.length > 0) throw new InputError(faults.map(({ message }) => message).join('\n'));
  return readings.filter((reading) => !reading.faults).sort((a, b) => a.manifest.iteration - b.manifest.iteration);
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

function isReverted(change: Change): boolean {
  return change.verdict === 'revert' && !awaitsRevert(change);
}

function refuseReverted({ file, manifest }: ManifestFile): void {
  if (manifest.verification.status !== 'reverted') return;
  throw new InputError(
    `${displayPath(file)} has been reverted, so no later result speaks of it. Write a new manifest.`,
  );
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

/** Measuring takes hours, in which the user may edit a manifest or check out another branch. */
async function refuseEdited({ file, text }: ManifestFile): Promise<void> {
  const [now] = await readManifestsAt(file);
  if (now && !now.faults && now.text === text) return;
  throw new InputError(
    `${displayPath(file)} was edited or removed while it was measured, so nothing was written. ` +
      'The trials are kept: run the same command again.',
  );
}

/** A change that has been reverted is in no later evaluation, so its verdict stands. */
function verdictsFor(
  { file, manifest }: ManifestFile,
  evidence: VerificationEvidence | undefined,
  takesRecorded = false,
): Change[] {
  if (!evidence) {
    if (takesRecorded && manifest.changes.every(({ verdict }) => verdict)) return structuredClone(manifest.changes);
    throw new InputError(
      `To verify ${displayPath(file)}, pass --results with a results.json, an ahe run or a Harbor job folder; or --measure to run the trials.`,
    );
  }
  const judged = judgeChanges(
    manifest.changes.filter((change) => !isReverted(change)),
    evidence,
    displayPath(file),
  );
  return manifest.changes.map((change) => judged.find(({ change_id }) => change_id === change.change_id) ?? change);
}

/** The changes of other manifests. They are never reverted, but their edits must not be taken for a refuted one's. */
async function changesOfOtherManifests(workspace: string, chosen: readonly ManifestFile[]): Promise<ManifestChange[]> {
  const readings = (await readManifests(workspace)).filter(({ file }) => !chosen.some((each) => each.file === file));
  const tree = await WorkTree.find(workspace);
  const head = await tree?.resolve('HEAD');
  const uncommitted = ((await tree?.changesSince(head)) ?? []).map(({ file }) => file);
  const committed = tree && (await manifestTextsAt(workspace, tree, head, readings));
  return readings.flatMap((reading) => {
    if (reading.faults) return [];
    const { file, text, manifest } = reading;
    const isRecent =
      manifest.verification.status === 'pending' ||
      (uncommitted.includes(storagePathOf(workspace, reading)) && committed?.get(file) !== text);
    const standing = manifest.changes.filter(({ verdict }) => verdict !== 'revert');
    return standing.map((change) => ({ manifest: file, change, isSettled: !isRecent }));
  });
}

/** The index follows a revert only where it matches the file: elsewhere it holds work that no patch would save. */
async function stagedAmong(reversals: readonly Reversal[], tree: WorkTree | undefined) {
  const undone = new Set(reversals.flatMap(({ from, to }) => changedFiles(from, to)));
  const { wholly = [], partly = [] } = (undone.size > 0 && (await tree?.staged())) || {};
  return { wholly: wholly.filter((file) => undone.has(file)), partly: partly.filter((file) => undone.has(file)) };
}
