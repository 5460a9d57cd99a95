import { FileFault } from '../support/files/file-fault.js';

export interface Finding {
  /** Stable, for filtering. docs/guides/audit.md lists them. */
  rule: string;
  /** An error fails `validate`. */
  severity: 'error' | 'warning';
  /** From the workspace's root. */
  file: string;
  line?: number;
  column?: number;
  message: string;
  fix: string;
}

export type FindingLocation = Pick<Finding, 'file' | 'line' | 'column'>;

export function error(rule: string, place: FindingLocation, message: string, fix: string): Finding {
  return { rule, severity: 'error', ...place, message, fix };
}

export function warning(rule: string, place: FindingLocation, message: string, fix: string): Finding {
  return { ...error(rule, place, message, fix), severity: 'warning' };
}

/** Anything but a `FileFault` is thrown on. */
export function fromFault(rule: string, file: string, fault: unknown): Finding {
  if (!(fault instanceof FileFault)) throw fault;
  return error(rule, { file, ...fault.place }, fault.problem, fault.fix);
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, Math.max(0, offset)).split('\n').length;
}

export function sortFindings(findings: readonly Finding[]): Finding[] {
  return findings.toSorted(
    (a, b) =>
      a.severity.localeCompare(b.severity) ||
      Number(a.file > b.file) - Number(a.file < b.file) ||
      (a.line ?? 0) - (b.line ?? 0),
  );
}
