import { ModelError } from '../../model/model.js';

export const ENDINGS = [
  'finished',
  'timeout',
  'step_limit',
  'token_limit',
  'context_length',
  'harness_crash',
  'blocked',
  'refused',
  'no_reply',
] as const;

/** How an agent's work ended. Trouble with the sandbox or the provider is not an ending: it is thrown. */
export interface AgentEnding {
  kind: (typeof ENDINGS)[number];
  detail?: string;
}

/** Carries an ending out through whatever tools and middleware are running. None of them can catch it. */
export class AgentStop extends Error {
  constructor(
    readonly kind: AgentEnding['kind'],
    detail: string,
  ) {
    super(detail);
  }
}

/** A failure that a tool or middleware may catch and work around, such as a missing file. */
export class RecoverableError extends Error {}

/** The ending for a model's failure that is the trial's own outcome. Any other failure is never scored. */
export function endingForModelError(error: unknown): AgentEnding | undefined {
  if (!(error instanceof ModelError) || error.kind === 'unavailable' || error.kind === 'rejected') return undefined;
  return { kind: error.kind, detail: error.message };
}
