// Apart from trial.ts, so that a command that only reads results does not load the agents and sandboxes.

export const ERROR_CAUSES = ['sandbox', 'provider', 'build', 'setup', 'rejected', 'verifier', 'fallback'] as const;
export type ErrorCause = (typeof ERROR_CAUSES)[number];
