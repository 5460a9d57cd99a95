// Compares two trials of a task step by step, and finds where they first differ, for the digest and the report alike.

import { type AlignedRow, alignSteps } from './alignment.js';
import {
  type ComparableCall,
  type ComparableStep,
  type ComparableTrace,
  callsOfStep,
  type MiddlewareAct,
} from './comparable.js';
import { normalizeLines } from './normalize.js';

/** They print in the order that the file system happens to give. */
const LISTING = /^(find|grep|rg|fd|glob|list|search)/i;
const INSTALLING = /\b(install|update)\b/;

/** What each trial has in a row that the other does not. */
type Both<T> = [T | undefined, T | undefined];

export type StepDifference =
  | { kind: 'middleware'; acts: Both<MiddlewareAct> }
  | { kind: 'result'; calls: [ComparableCall, ComparableCall] }
  | { kind: 'call' | 'look'; calls: Both<ComparableCall> }
  | { kind: 'message' | 'prompt' };

export interface Divergence {
  row: number;
  difference: StepDifference;
  /** In each trial. One that has no step in the row gives its next, or else its last. */
  steps: [number, number];
}

export interface TraceComparison {
  rows: { aligned: AlignedRow; difference?: StepDifference }[];
  divergence?: Divergence;
}

export function compareTraces(a: ComparableTrace, b: ComparableTrace): TraceComparison {
  const differenceIn = differenceFinder(a, b);
  const rows = alignSteps(a, b).map((aligned) => ({ aligned, difference: differenceIn(aligned) }));
  const aligned = rows.map((row) => row.aligned);
  return { rows, divergence: firstDivergence([a, b], aligned, (_, row) => rows[row]?.difference) };
}

/**
 * Where two trials first differ. It compares no row after that one. Two scripts that do the same thing in other words
 * count as different edits, so the difference that decides the outcome may come later than the one found here.
 */
export function findDivergence(a: ComparableTrace, b: ComparableTrace): Divergence | undefined {
  return firstDivergence([a, b], alignSteps(a, b), differenceFinder(a, b));
}

/** Two trials seldom look around in the same order, so different looks count only if nothing else differs. */
function firstDivergence(
  [a, b]: [ComparableTrace, ComparableTrace],
  rows: readonly AlignedRow[],
  differenceIn: (steps: AlignedRow, row: number) => StepDifference | undefined,
): Divergence | undefined {
  // An external agent's hook speaks as the user. Where both trials have messages, they are a conversation's wording.
  const isConversation = [a, b].every((trace) => trace.some(({ role }) => role === 'message'));
  let minor: Divergence | undefined;
  for (const [row, steps] of rows.entries()) {
    const difference = differenceIn(steps, row);
    if (!difference || difference.kind === 'prompt') continue;
    const stepIn = (side: 0 | 1, { length }: ComparableTrace) =>
      rows.slice(row).find((later) => later[side])?.[side]?.step ?? length;
    const divergence = (): Divergence => ({ row, difference, steps: [stepIn(0, a), stepIn(1, b)] });
    if (difference.kind !== 'look' && !(difference.kind === 'message' && isConversation)) return divergence();
    minor ??= divergence();
  }
  return minor;
}

function differenceFinder(a: ComparableTrace, b: ComparableTrace): (steps: AlignedRow) => StepDifference | undefined {
  const shared = new Map(commonLeadingActs(a, b).flatMap((pair) => pair.map((call) => [call, pair] as const)));
  const middlewareKeys = [a, b].map(
    (trace) => new Set(trace.flatMap(({ middlewareActs }) => middlewareActs.map(({ key }) => key))),
  );
  return (steps) =>
    middlewareIn(steps, middlewareKeys) ??
    resultIn(steps, shared) ??
    callIn(steps, 'call', (call) => call.kind === 'act' && !shared.has(call)) ??
    callIn(steps, 'look', (call) => call.kind === 'look') ??
    messageIn(steps);
}

/** The edits and runs with which both trials begin, however each groups them into steps. */
export function commonLeadingActs(a: ComparableTrace, b: ComparableTrace): [ComparableCall, ComparableCall][] {
  const actsOf = (trace: ComparableTrace) => trace.flatMap((step) => callsOfStep(step, 'act'));
  const theirs = actsOf(b);
  const pairs: [ComparableCall, ComparableCall][] = [];
  for (const ours of actsOf(a)) {
    const other = theirs[pairs.length];
    if (other?.key !== ours.key) break;
    pairs.push([ours, other]);
  }
  return pairs;
}

/** The calls that both steps make. */
export function sameCalls([one, other]: AlignedRow): [ComparableCall, ComparableCall][] {
  const unpaired = [...callsOfStep(other)];
  return callsOfStep(one).flatMap((ours) => {
    const at = unpaired.findIndex(({ key }) => key === ours.key);
    return at < 0 ? [] : unpaired.splice(at, 1).map((theirs): [ComparableCall, ComparableCall] => [ours, theirs]);
  });
}

function middlewareIn(steps: AlignedRow, middlewareKeys: Set<string>[]): StepDifference | undefined {
  const isComparable = sameCalls(steps).length > 0 || steps.some((step) => step?.role === 'middleware');
  // Some middleware acts on every step. That it did so on an extra one is no news.
  const actOf = (side: 0 | 1) =>
    steps[side]?.middlewareActs.find(({ key }) =>
      isComparable
        ? !steps[1 - side]?.middlewareActs.some((act) => act.key === key)
        : !middlewareKeys[1 - side]?.has(key),
    );
  const acts: Both<MiddlewareAct> = [actOf(0), actOf(1)];
  return acts.some(Boolean) ? { kind: 'middleware', acts } : undefined;
}

function resultIn(
  steps: AlignedRow,
  shared: Map<ComparableCall, [ComparableCall, ComparableCall]>,
): StepDifference | undefined {
  // A shared act is in two rows if only one trial makes it together with other calls.
  const acts = steps.flatMap((step) => callsOfStep(step)).map((call) => shared.get(call));
  const calls = [...new Set([...sameCalls(steps), ...acts])].find(
    (pair) => pair && pair[0].kind !== 'aside' && !isSameResult(...pair),
  );
  return calls && { kind: 'result', calls };
}

export function isSameResult({ action: ours }: ComparableCall, { action: theirs }: ComparableCall): boolean {
  if (Boolean(ours.isError) !== Boolean(theirs.isError)) return false;
  if (ours.output === theirs.output) return true;
  // What an installer prints varies with the network.
  if (ours.effect === 'other_change' && ours.isError === false && INSTALLING.test(ours.label)) return true;
  const plain = (output: string) => (LISTING.test(ours.label) ? normalizeLines(output).sort() : normalizeLines(output));
  return plain(ours.output).join('\n') === plain(theirs.output).join('\n');
}

function callIn(
  steps: AlignedRow,
  kind: 'call' | 'look',
  counts: (call: ComparableCall) => boolean,
): StepDifference | undefined {
  const paired = new Set(sameCalls(steps).flat());
  const callOf = (step?: ComparableStep) => callsOfStep(step).find((call) => counts(call) && !paired.has(call));
  const calls: Both<ComparableCall> = [callOf(steps[0]), callOf(steps[1])];
  return calls.some(Boolean) ? { kind, calls } : undefined;
}

function messageIn([one, other]: AlignedRow): StepDifference | undefined {
  const [ours, theirs] = [one, other].map((step) => normalizeLines(step?.text ?? '').join('\n'));
  if (ours === theirs) return undefined;
  return { kind: (one ?? other)?.role === 'message' ? 'message' : 'prompt' };
}
