import { evaluate } from '../../evolution/evaluate.js';
import { configure, type Invocation, present, withSession } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { renderEval } from '../render/summary.js';
import { withReports } from '../reporting.js';

export async function evalCommand(flags: SharedFlags, invocation: Invocation): Promise<void> {
  const config = await configure(flags, invocation);
  await withReports(config, invocation, async (invocation) => {
    const summary = await withSession(config, invocation, (session) => evaluate(session, flags.run));
    present(flags, invocation, summary, renderEval);
  });
}
