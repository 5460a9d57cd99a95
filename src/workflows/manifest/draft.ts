import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Agent } from '../../config/agent.js';
import { WorkTree } from '../../harness/git/git.js';
import { manifestTextsAt } from '../../harness/manifest/folding/history.js';
import { foldedOnDisk, requireUndamagedRecords } from '../../harness/manifest/folding/record.js';
import { type Change, changeId, type Manifest, manifestPath, newManifest } from '../../harness/manifest/manifest.js';
import { EVIDENCE_FIELDS, readManifests, storagePathOf } from '../../harness/manifest/read.js';
import { widenProfile } from '../../harness/profiles/widen-profile.js';
import { combineProfiles, profilesOfWorkspace } from '../../harness/profiles/workspace-profile.js';
import { findEdits, type HarnessEdit } from '../../manifests/edits.js';
import { InputError } from '../../support/errors.js';
import { displayPath, writeJson } from '../../support/files/files.js';

/** What only a change's author can say. Whatever is left out stays blank in the draft. */
export interface Claims {
  summary?: string;
  failureEvidence?: string;
  rootCause?: string;
  targetedFix?: string;
  expectedFixes?: readonly string[];
  atRiskRegressions?: readonly string[];
}

export interface DraftOptions extends Claims {
  workspace: string;
  /** Only these files or folders, from the workspace's root. */
  files?: readonly string[];
  /** Whose harness it is. A profile that is named beats the agent's own. */
  agent?: Agent;
  profile?: string;
  /** The git ref that the diff is taken from. The default is HEAD. */
  base?: string;
  author?: string;
  iteration?: number;
  out?: string;
  /** Called for each change, to supply the claims that the options leave out. */
  ask?(edit: HarnessEdit, known: Claims): Promise<Claims>;
}

export interface DraftReport {
  file: string;
  manifest: Manifest;
  /** The fields that have yet to be filled in. While there are any, the status is `draft`. */
  blanks: string[];
}

/** Writes a manifest for the harness edits that git shows and that no manifest accounts for yet. */
export async function draftManifest(options: DraftOptions): Promise<DraftReport> {
  const workspace = path.resolve(options.workspace);
  const tree = await WorkTree.require(workspace);
  const [first, ...others] = await profilesOfWorkspace({ workspace, agent: options.agent }, options.profile);
  const widened = (each: typeof first) => widenProfile(each.profile, workspace);
  const profile = combineProfiles(await widened(first), await Promise.all(others.map(widened)));
  const base = options.base ? await tree.forkPoint(options.base) : await tree.resolve('HEAD');
  requireUndamagedRecords(foldedOnDisk(workspace));
  const readings = await readManifests(workspace);
  const existing = readings.filter((reading) => !reading.faults);
  const changed = (await tree.changesSince(base)).map(({ file }) => file);
  const older = await manifestTextsAt(workspace, tree, base, existing);
  const earlier = existing.filter((each) => changed.includes(storagePathOf(workspace, each)) && !older.has(each.file));

  const edits = await findEdits({ workspace, tree, profile, base, earlier, only: options.files ?? [] });
  if (edits.length === 0) {
    throw new InputError(
      `${displayPath(workspace)} has no harness edit since ${options.base ?? 'HEAD'} that lacks a manifest, by the ${profile.name} profile. ` +
        'Edit a file first; for edits already committed, pass --base REF.',
    );
  }
  const changes: Change[] = [];
  for (const edit of edits)
    changes.push(draftChange(edit, { ...options, ...(await options.ask?.(edit, options)) }, changes.length));
  const iteration = options.iteration ?? Math.max(0, ...existing.map(({ manifest }) => manifest.iteration)) + 1;
  const blanks = [...new Set(changes.flatMap(blanksOf))];
  const manifest = newManifest(iteration, options.author ?? ((await tree.userName()) || 'unknown'), changes);
  if (blanks.length > 0) manifest.verification.status = 'draft';

  const file = options.out ? path.resolve(options.out) : path.join(workspace, manifestPath(manifest));
  if (existsSync(file)) throw new InputError(`${displayPath(file)} already exists. Pass --out with another name.`);
  await writeJson(file, manifest);
  return { file, manifest, blanks };
}

function draftChange({ patch, ...edit }: HarnessEdit, claims: Claims, index: number): Change {
  return {
    change_id: changeId(index + 1),
    ...edit,
    summary: claims.summary || undefined,
    failure_evidence: claims.failureEvidence ?? '',
    root_cause: claims.rootCause ?? '',
    targeted_fix: claims.targetedFix ?? '',
    predicted_impact: {
      expected_fixes: [...new Set(claims.expectedFixes)],
      at_risk_regressions: [...new Set(claims.atRiskRegressions)],
    },
    patch,
  };
}

function blanksOf(change: Change): string[] {
  const prose = EVIDENCE_FIELDS.filter((field) => !change[field].trim());
  return [...prose, ...(change.predicted_impact.expected_fixes.length === 0 ? ['expected_fixes'] : [])];
}
