import { type AuditReport, audit } from '../../audit/audit.js';
import { displayPath } from '../../support/files.js';
import { count, listSome, oneLine } from '../../support/text.js';
import { type Invocation, present } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { describeProfile, renderFindings, tally } from '../render/findings.js';
import type { Line } from '../terminal.js';

export async function auditCommand(flags: SharedFlags & { dir?: string }, invocation: Invocation): Promise<void> {
  present(flags, invocation, await audit(flags), render);
}

function render(report: AuditReport): Line[] {
  const { workspace, score, components, manifests, tokens } = report;
  const rows = components.map(({ component, present, required, files, tokens }): Line => {
    const [text, tone] = present
      ? (['present', 'green'] as const)
      : required
        ? (['missing', 'red'] as const)
        : (['absent', 'dim'] as const);
    const cost = (tokens > 0 ? tokens.toLocaleString('en-US') : '').padStart(7);
    return [
      component.padEnd(22),
      { text: text.padEnd(9), tone },
      `${(required ? 'yes' : '').padEnd(8)}${cost}  ${oneLine(listSome(files, 2))}`.trimEnd(),
    ];
  });
  return [
    [{ text: `${displayPath(workspace)}: ${score.toFixed(1)}/10`, tone: 'bold' }, ` (${describeProfile(report)})`],
    '',
    [{ text: `${'Component'.padEnd(22)}${'Status'.padEnd(9)}Required Tokens  Files`, tone: 'dim' }],
    ...rows,
    '',
    `${count(manifests, 'manifest')}. The harness adds an estimated ${count(tokens, 'token')} to each call.`,
    '',
    ...renderFindings(report),
    `${tally(report)}.`,
  ];
}
