import { EFFORTS, type ReasoningEffort } from '../model.js';

/** The effort that a request asks for, if it is below the configured one. An unknown word has nothing below it. */
export function loweredEffort(
  wanted: ReasoningEffort | undefined,
  configured: string | undefined,
): ReasoningEffort | undefined {
  const ceiling = (EFFORTS as readonly unknown[]).indexOf(configured);
  return EFFORTS.find((effort, rank) => effort === wanted && rank < ceiling);
}
