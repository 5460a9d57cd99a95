import { EXIT } from '../../../support/errors.js';
import { type ValidateOptions, type ValidationReport, validate } from '../../../workflows/audit/validate.js';
import { agentCliTitle } from '../../../workflows/text/setup.js';
import { type Invocation, printResult } from '../../invocation.js';
import {
  countFindings,
  describeProfile,
  NO_HARNESS,
  renderAnnotations,
  renderFindings,
} from '../../render/findings.js';
import type { Line } from '../../terminal/terminal.js';

interface Flags extends ValidateOptions {
  format?: 'text' | 'json' | 'github';
  json?: boolean;
}

export async function validateCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const report = await validate(flags);
  const list = flags.format === 'github' ? renderAnnotations : renderFindings;
  printResult({ json: flags.json || flags.format === 'json' }, invocation, report, () => [
    ...list(report),
    renderConclusion(report),
  ]);
  if (!report.ok) process.exitCode = EXIT.checkFailed;
}

function renderConclusion(report: ValidationReport): Line {
  return [
    report.ok ? { text: 'Valid', tone: 'green' } : { text: 'Not valid', tone: 'red' },
    `: ${countFindings(report)}.${describeBasis(report)}`,
  ];
}

/** The score measures the built-in agent's layout, and says little of a CLI's project. */
function describeBasis({ score, profiles = [], ...report }: ValidationReport): string {
  if (score === undefined) return '';
  if (!report.has_harness) return ` ${NO_HARNESS}`;
  const titles = profiles.flatMap((name) => agentCliTitle(name) ?? []);
  // Loading the locale takes 8 ms, and most projects have one agent.
  const listed = titles.length > 1 ? new Intl.ListFormat('en-GB').format(titles) : titles[0];
  const checked = listed ? ` Checked for ${listed}.` : '';
  return agentCliTitle(report.profile)
    ? checked
    : ` Score ${score.toFixed(1)}/10 (${describeProfile(report)}).${checked}`;
}
