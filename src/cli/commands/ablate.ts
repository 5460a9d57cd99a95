import { type AblationReport, ablate, comparisonsIn } from '../../workflows/experiments/ablate/ablate.js';
import { COMPARISON_NOTE } from '../../workflows/experiments/comparison/text.js';
import { attend } from '../attend.js';
import { configure, type Invocation, present, withSession } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { comparisonBlock, receiptRows } from '../render/comparison.js';
import type { Line } from '../terminal.js';

interface Flags extends SharedFlags {
  harness?: string;
  seed?: string;
}

export async function ablateCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const config = await configure(flags, invocation);
  await attend(config, invocation, async (invocation) => {
    const report = await withSession(config, invocation, (session) =>
      ablate(session, { ...flags, runName: flags.run }),
    );
    present(flags, invocation, report, render);
  });
}

function render(report: AblationReport): Line[] {
  return [
    '',
    ...comparisonsIn(report).flatMap(({ title, comparison }) => comparisonBlock(title, comparison)),
    COMPARISON_NOTE,
    '',
    ...receiptRows([report]),
  ];
}
