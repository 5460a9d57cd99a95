import type { AssistantOptions } from '../../agent/assistant.js';
import type { HarnessOutline } from '../../harness/harness.js';
import type { TraceSource } from '../../trace/source.js';

/** The largest opening message and a few pages fit in this window. */
const FULL_SIZE_WINDOW = 64_000;
/** Each call pays for the whole history again, so a budget has to cover several windows. */
const WINDOWS_IN_A_BUDGET = 4;

export interface DebuggerContext extends AssistantOptions {
  source: TraceSource;
  /** Absent for traces from elsewhere. */
  harness?: HarnessOutline;
  /** That of a trial which had another, by its id. */
  harnessOf?(id: string): Promise<HarnessOutline>;
  /** What a trial may use, in words. Known only within a run. */
  trialLimits?: string;
  /** Where answers are kept, so that none is paid for twice. */
  answersDir: string;
  secrets: readonly string[];
}

/** The share of the usual amount of text that this model may be shown. */
export function textScaleFor({ model, maxTokens = Number.POSITIVE_INFINITY }: AssistantOptions): number {
  const room = Math.min(model.contextTokens ?? FULL_SIZE_WINDOW, maxTokens / WINDOWS_IN_A_BUDGET);
  return Math.min(1, Math.max(room / FULL_SIZE_WINDOW, 1 / 16));
}
