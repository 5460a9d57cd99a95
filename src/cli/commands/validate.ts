import { type ValidateOptions, type ValidationReport, validate } from '../../audit/validate.js';
import { EXIT } from '../../support/errors.js';
import { type Invocation, present } from '../invocation.js';
import { describeProfile, renderAnnotations, renderFindings, tally } from '../render/findings.js';
import type { Line } from '../terminal.js';

interface Flags extends ValidateOptions {
  format?: 'text' | 'json' | 'github';
  json?: boolean;
}

export async function validateCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const report = await validate(flags);
  const list = flags.format === 'github' ? renderAnnotations : renderFindings;
  present({ json: flags.json || flags.format === 'json' }, invocation, report, () => [
    ...list(report),
    conclusion(report),
  ]);
  if (!report.ok) process.exitCode = EXIT.checkFailed;
}

function conclusion(report: ValidationReport): Line {
  const score = report.score === undefined ? '' : ` Score ${report.score.toFixed(1)}/10 (${describeProfile(report)}).`;
  return [
    report.ok ? { text: 'Valid', tone: 'green' } : { text: 'Not valid', tone: 'red' },
    `: ${tally(report)}.${score}`,
  ];
}
