import { EFFORTS, type ReasoningEffort } from '../model.js';

/** What a server says when it does not take the effort that it was sent. */
export const EFFORT_REFUSAL =
  /reasoning[._ ]?effort|output_config|effort (parameter|level)|thinking\.type|budget_tokens|thinking[_ ]?(level|budget).{0,30}(not supported|invalid|out of range)|thinking is not (supported|enabled)|support (thinking|reasoning)|parameter\W+reasoning\b|unsupported value\W+(none|minimal|low|medium|high|xhigh)\b/i;

/** The effort that a request asks for, if it is below the configured one. An unknown word has nothing below it. */
export function loweredEffort(
  wanted: ReasoningEffort | undefined,
  configured: string | undefined,
): ReasoningEffort | undefined {
  const ceiling = (EFFORTS as readonly unknown[]).indexOf(configured);
  return EFFORTS.find((effort, rank) => effort === wanted && rank < ceiling);
}
