import type { Config } from '../../config/config.js';

export type TryLimits = Record<'max_tries' | 'max_commands', number>;

/** For a round, however many variants it has. */
export function tryLimitsOf({ evolver }: Pick<Config, 'evolver'>): TryLimits {
  return { max_tries: evolver?.max_tries ?? 4, max_commands: evolver?.max_commands ?? 12 };
}

/**
 * One variant's part of a round's limits. It is fixed beforehand, as a shared count would depend on which variant is
 * quicker. What does not divide evenly goes to each in turn over the rounds.
 */
export function variantTryLimits(
  limits: TryLimits,
  place: { index: number; variants: number; round: number },
): TryLimits {
  const { index, variants, round } = place;
  const share = (total: number) =>
    Math.floor(total / variants) + Number((index + round - 1) % variants < total % variants);
  return { max_tries: share(limits.max_tries), max_commands: share(limits.max_commands) };
}
