import { existsSync } from 'node:fs';
import path from 'node:path';
import { type AuditOptions, type AuditReport, inspectWorkspace } from '../../audit/audit.js';
import { checkManifest, placeInRecord } from '../../audit/checks/manifests.js';
import { findKeysIn } from '../../audit/checks/secrets.js';
import { error, type Finding, sortFindings } from '../../audit/finding.js';
import { locateProject } from '../../config/project.js';
import { readManifestsAt } from '../../harness/manifest/read.js';
import { InputError } from '../../support/errors.js';
import { displayPath, isFolder } from '../../support/files/files.js';

export interface ValidateOptions extends AuditOptions {
  /** A workspace, a project that holds one, a single manifest file, folded or not, or the record of folded ones. */
  dir?: string;
  minScore?: number;
  /** A git ref. Every harness file changed since then must be named by a new manifest. */
  base?: string;
  /** Makes vague evidence an error. */
  strict?: boolean;
}

/** For a single manifest, `workspace` is the folder that it lies in, and there is no profile or score. */
export interface ValidationReport
  extends Partial<Pick<AuditReport, 'profile' | 'profile_reason' | 'has_harness' | 'score'>> {
  /** Whether no finding is an error. */
  ok: boolean;
  workspace: string;
  /** Each profile that it was checked by, the first being `profile`. */
  profiles?: string[];
  findings: Finding[];
}

export async function validate(options: ValidateOptions = {}): Promise<ValidationReport> {
  const { dir = '.', minScore = 0, base } = options;
  if (!isFolder(dir) && (existsSync(dir) || dir.endsWith('.json'))) return validateManifest(path.resolve(dir), options);
  const { report, scans, manifests } = await inspectWorkspace(options);
  const { workspace, profile, profile_reason, has_harness, score } = report;
  const findings = [...report.findings];
  if (base !== undefined)
    findings.push(...(await (await import('../../audit/checks/coverage.js')).checkCoverage(scans, manifests, base)));
  if (score < minScore) {
    const absent = report.components.flatMap(({ component, present }) => (present ? [] : component));
    findings.push(
      error(
        'low-score',
        { file: '.' },
        `the score is ${score}, which is under ${minScore}`,
        absent.length > 0
          ? `The harness has no ${absent.join(', ')}. Add some, or lower --min-score.`
          : 'Add a valid manifest, or lower --min-score.',
      ),
    );
  }
  return {
    ...conclude(findings),
    workspace,
    profile,
    profile_reason,
    has_harness,
    profiles: report.agents.map((each) => each.profile),
    score,
  };
}

async function validateManifest(file: string, options: ValidateOptions): Promise<ValidationReport> {
  const readings = await readManifestsAt(file);
  if (!existsSync(file) && readings.some((each) => each.file === file && !each.folded))
    throw new InputError(`${displayPath(file)} does not exist. Check the path.`);
  if (options.base !== undefined || options.minScore !== undefined) {
    throw new InputError(
      `--base and --min-score are about a workspace, and ${displayPath(file)} is a file. Name a folder.`,
    );
  }
  const { runs, secrets } = await locateProject({ ...options, dir: '.' });
  const dir = path.dirname(file);
  const findings: Finding[] = [];
  for (const reading of readings) {
    const keys = findKeysIn(path.basename(file), reading.faults ? '' : reading.text, secrets);
    findings.push(
      ...(await checkManifest(reading, { dir, runs, strict: options.strict })),
      ...keys.map((finding) => placeInRecord(finding, reading, dir)),
    );
  }
  return { ...conclude(findings), workspace: dir };
}

function conclude(findings: readonly Finding[]) {
  return { ok: findings.every(({ severity }) => severity !== 'error'), findings: sortFindings(findings) };
}
