import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { awaitsRevert, type ManifestFile, type ManifestReading } from '../../harness/manifest/read.js';
import { readTextIfPresent } from '../../support/files/files.js';
import { linesInJson } from '../../support/formats/json.js';
import { parseJsonObject } from '../../support/formats/lenient-json.js';
import { findLinks, type TraceLink } from '../../trace/link.js';
import { error, type Finding, fromFault, warning } from '../finding.js';

export interface ManifestRules {
  /** What findings' paths are relative to. */
  dir: string;
  runs: string;
  strict?: boolean;
}

export async function checkManifest(reading: ManifestReading, rules: ManifestRules): Promise<Finding[]> {
  if (reading.faults)
    return reading.faults.map((fault) => fromFault('invalid-manifest', fileOf(reading, rules.dir), fault));
  return (await checkValid(reading, rules)).map((finding) => placeInRecord(finding, reading, rules.dir));
}

/** What is found in a folded manifest is on its line of the record. */
export function placeInRecord(finding: Finding, reading: ManifestReading, dir: string): Finding {
  if (!reading.folded) return finding;
  const message = `in ${path.basename(reading.file)}, ${finding.message}`;
  return { ...finding, file: fileOf(reading, dir), line: reading.folded.line, message };
}

function fileOf({ file, folded }: ManifestReading, dir: string): string {
  return path.relative(dir, folded ? path.join(path.dirname(file), path.basename(folded.record)) : file);
}

async function checkValid(reading: ManifestFile, rules: ManifestRules): Promise<Finding[]> {
  const file = path.relative(rules.dir, reading.file);
  const { verification, changes } = reading.manifest;
  if (verification.status === 'reverted') return [];
  const lineOf = linesInJson(reading.text);
  const findings = await checkEvidence(reading, rules, (...at) => ({ file, line: lineOf(['changes', ...at]) }));
  const place = { file, line: lineOf(['verification', 'status']) };
  if (changes.some(awaitsRevert)) {
    findings.push(
      warning(
        'refuted-in-place',
        place,
        'it has a refuted change that is still in place',
        'Run `ahe verify-manifest --apply`.',
      ),
    );
  } else if (verification.status === 'pending' || verification.status === 'draft') {
    const first = verification.status === 'draft' ? 'Set its status to pending, evaluate' : 'Evaluate';
    findings.push(
      warning(
        'unverified-manifest',
        place,
        'it has never been verified',
        `${first} the harness, then run \`ahe verify-manifest\`.`,
      ),
    );
  }
  return findings;
}

async function checkEvidence(
  { manifest }: ManifestFile,
  { runs, strict }: ManifestRules,
  placeOf: (...at: (string | number)[]) => { file: string; line: number },
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const report = strict ? error : warning;
  for (const [index, { change_id: id, failure_evidence, predicted_impact, goal }] of manifest.changes.entries()) {
    const statuses = await Promise.all(findLinks(failure_evidence).map((link) => statusOf(link, runs)));
    // Runs are not committed, so a link to a harness that no run here knows cannot be checked.
    const isEvidence = (status: CitedTrialState) => status !== 'absent' && (status !== 'other' || goal === 'cost');
    if (!statuses.some(isEvidence)) {
      const message = `the evidence of ${id} has no trace:// link to a ${goal === 'cost' ? 'stored' : 'failed'} trial`;
      findings.push(
        report('vague-evidence', placeOf(index, 'failure_evidence'), message, 'Add one that `ahe eval` printed.'),
      );
    }
    if (predicted_impact.expected_fixes.length === 0 && goal !== 'cost') {
      const message = `${id} names no expected fix, so no result could refute it`;
      // In a draft, that is a blank yet to be filled in.
      const isBlank = manifest.verification.status === 'draft';
      findings.push(
        (isBlank ? error : report)(
          isBlank ? 'invalid-manifest' : 'vague-evidence',
          placeOf(index, 'predicted_impact'),
          message,
          'Name a task that fails now and will pass.',
        ),
      );
    }
  }
  return findings;
}

type CitedTrialState = 'fail' | 'other' | 'absent' | 'unknown';

async function statusOf({ harness, task, n }: TraceLink, runs: string): Promise<CitedTrialState> {
  const folders = (existsSync(runs) ? readdirSync(runs) : [])
    .map((run) => path.join(runs, run, 'trials', harness))
    .filter(existsSync);
  if (folders.length === 0) return 'unknown';
  const results = await Promise.all(
    folders.map((folder) => readTextIfPresent(path.join(folder, task, String(n), 'result.json'))),
  );
  if (results.every((text) => text === undefined)) return 'absent';
  return results.some((text) => parseJsonObject(text ?? '')?.status === 'fail') ? 'fail' : 'other';
}
