import { type AuditOptions, type AuditReport, inspectWorkspace } from '../../audit/audit.js';
import { findUnrecordedEdits } from '../../audit/checks/coverage.js';
import { sortFindings, warning } from '../../audit/finding.js';
import { GitFailure } from '../../support/git.js';

/** Scores a workspace and lists its faults. It throws only when there is nothing to report on. */
export async function audit(options: AuditOptions = {}): Promise<AuditReport> {
  const { report, scans, manifests } = await inspectWorkspace(options);
  // Whoever works with a CLI and keeps no manifests has left none out.
  if ((scans[0].isCli || !report.has_harness) && manifests.length === 0)
    return { ...report, findings: sortFindings(report.findings) };
  const unrecorded = await findUnrecordedEdits(scans, manifests).catch((failure) => {
    if (!(failure instanceof GitFailure)) throw failure;
    return [
      warning(
        'edit-without-manifest',
        { file: '.' },
        `edits could not be checked: ${failure.message}`,
        'Fix that, and audit again.',
      ),
    ];
  });
  return { ...report, findings: sortFindings([...report.findings, ...unrecorded]) };
}
