// How the evidence on a change stood after each round that weighed it.

import type { Change } from '../../harness/manifest/manifest.js';
import { changesOf, type RoundEvidence, type RoundState } from '../state.js';

export type EvidenceInRound = RoundEvidence & { round: number };
type VerdictFields = Pick<Change, 'verdict' | 'outcome' | 'confidence' | 'effect' | 'fired'>;

/** A round that is verified again keeps one entry for each change, the latest. */
export function withLatestEvidence({ evidence = [] }: RoundState, latest: readonly RoundEvidence[]): RoundEvidence[] {
  return [...evidence.filter(({ change_id }) => !latest.some((each) => each.change_id === change_id)), ...latest];
}

/** For each change that a round made, by its id, oldest round first. */
export function evidenceByChange(made: RoundState, rounds: readonly RoundState[]): Record<string, EvidenceInRound[]> {
  return Object.fromEntries(changesOf(made).map((each) => [each.change_id, evidenceOn(each, made.iteration, rounds)]));
}

export function verdictFieldsOf({ verdict, outcome, confidence, effect, fired }: VerdictFields): VerdictFields {
  return { verdict, outcome, confidence, effect, fired };
}

function evidenceOn(change: Change, madeIn: number, rounds: readonly RoundState[]): EvidenceInRound[] {
  const inferred = inferredFromVerdicts(change, madeIn, rounds);
  return rounds.flatMap(({ iteration, evidence }) => {
    const stored = evidence?.find(({ change_id }) => change_id === change.change_id);
    return stored ? { ...stored, round: iteration } : inferred.filter(({ round }) => round === iteration);
  });
}

/**
 * Earlier releases stored no `evidence`. Their verdicts give each round's label, and each verdict has the figures of
 * the last time that it was given, which may be rounds after its `judged_in`.
 */
function inferredFromVerdicts(change: Change, madeIn: number, rounds: readonly RoundState[]): EvidenceInRound[] {
  if (!change.verdict) return [];
  const verdicts = [...(change.earlier_verdicts ?? []), change].map((each) => ({
    change_id: change.change_id,
    ...verdictFieldsOf(each),
    round: each.judged_in ?? madeIn,
  }));
  const givenIn = ({ iteration }: RoundState) => verdicts.filter(({ round }) => round === iteration).length;
  const timesWeighed = (round: RoundState) =>
    round.judgings?.filter(({ changes }) => changes.includes(change.change_id)).length || givenIn(round);
  const weighing = rounds.filter((round) => timesWeighed(round) > 0);
  return weighing.flatMap(({ iteration }, index) => {
    const given = verdicts.findLast(({ round }) => round <= iteration);
    if (!given) return [];
    const next = weighing[index + 1];
    // A round that weighed the change twice may have repeated this verdict before it gave another.
    const wasRepeated = next && givenIn(next) < timesWeighed(next);
    return { ...given, round: iteration, ...(wasRepeated && { effect: undefined, fired: undefined }) };
  });
}
