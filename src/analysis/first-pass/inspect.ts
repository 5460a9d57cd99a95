import { scrub } from '../../support/secrets.js';
import { oneLine } from '../../support/text.js';
import { type Trajectory, usageOf } from '../../trace/atif.js';
import type { RolloutResult } from '../../trace/source.js';
import type { Finding, RolloutAnalysis } from '../record.js';

export interface Subject {
  result: RolloutResult;
  trajectory: Trajectory;
  verifierLog: string;
}

/** All that can be told of one rollout without a model. */
export function inspect(
  subject: Subject,
  secrets: readonly string[],
): Pick<RolloutAnalysis, 'steps' | 'usage' | 'time' | 'findings' | 'assertions'> {
  const { trajectory } = subject;
  return {
    steps: trajectory.steps.length,
    usage: usageOf(trajectory),
    findings: endings(subject).map((each) => ({ ...each, detail: oneLine(scrub(each.detail, secrets), 300) })),
    assertions: [],
  };
}

function endings({ result, trajectory }: Subject): Finding[] {
  const ending = result.ending ?? trajectory.extra?.ending ?? '';
  const found = { step: trajectory.steps.length, detail: trajectory.extra?.ending_detail ?? ending };
  if (/^(timeout|step_limit|token_limit)$/.test(ending)) return [{ ...found, kind: 'timeout' }];
  return ending === 'harness_crash' ? [{ ...found, kind: 'harness_crash' }] : [];
}
