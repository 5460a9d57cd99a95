import { REPORT_FILE } from '../../report/write.js';
import { evaluate } from '../../workflows/eval/eval.js';
import { attend } from '../attend.js';
import { configure, type Invocation, present, withSession } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { renderEval } from '../render/summary.js';

export async function evalCommand(flags: SharedFlags, invocation: Invocation): Promise<void> {
  const config = await configure(flags, invocation);
  await attend(config, invocation, async (invocation) => {
    const summary = await withSession(config, invocation, (session) => evaluate(session, flags.run, REPORT_FILE));
    present(flags, invocation, summary, renderEval);
  });
}
