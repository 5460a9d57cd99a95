import { evolve } from '../../evolution/evolve.js';
import { configure, type Invocation, present, withProgress } from '../invocation.js';
import type { SharedFlags } from '../options.js';
import { renderRun } from '../render/summary.js';

interface Flags extends SharedFlags {
  iterations?: number;
  adopt: boolean;
  skipCheck?: boolean;
}

export async function evolveCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const config = await configure(flags, invocation);
  const request = {
    runName: flags.run,
    iterations: flags.iterations,
    shouldAdopt: flags.adopt,
    shouldCheck: !flags.skipCheck,
  };
  const summary = await withProgress(invocation, (emit) =>
    evolve({ config, emit, signal: invocation.signal }, request),
  );
  present(flags, invocation, summary, renderRun);
}
