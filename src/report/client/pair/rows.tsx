import type { ComponentChildren } from 'preact';
import type { AlignedRow } from '../../../analysis/comparison/alignment.js';
import { type ComparableCall, callsOfStep } from '../../../analysis/comparison/comparable.js';
import { isSameResult, sameCalls, type TraceComparison } from '../../../analysis/comparison/comparison.js';
import { formatLink, type TraceLink } from '../../../trace/link.js';
import type { Trajectory } from '../../../trace/trace.js';
import { capitalized, count } from '../format.js';
import { hrefTo } from '../routes.js';
import { stepAfterKey, useKey } from '../trace/step-keys.js';
import { drawFolded, inputOf, type StepText, StepView } from '../trace/steps.js';
import { Section } from '../view-state/opened.js';
import { reveal } from '../view-state/scroll-position.js';
import { Disclosure, useFirst } from '../widgets.js';
import { ComparedText } from './compared-text.js';

/** Drawing every row of two long traces with little in common takes seconds. */
const ROWS_AFTER_DIVERGENCE = 60;

export interface Side {
  link: TraceLink;
  trajectory: Trajectory;
  name: string;
}

interface Props {
  sides: Side[];
  comparison: TraceComparison;
  /** Heads the row in which they first differ, where the page opens. */
  explanation: ComponentChildren;
}

type ComparedRow = TraceComparison['rows'][number];

/** Every row. Those in which nothing differs are folded, but for a step that leads to the divergence or ends both. */
export function PairRows({ sides, comparison: { rows, divergence }, explanation }: Props) {
  const groups: { from: number; rows: ComparedRow[]; isCommon: boolean }[] = [];
  for (const [index, row] of rows.entries()) {
    const isContext = !isPrompt(row) && (index + 1 === divergence?.row || index + 1 === rows.length);
    const isCommon = isAlike(row) && !isContext;
    if (!isCommon || !groups.at(-1)?.isCommon) groups.push({ from: index, rows: [], isCommon });
    groups.at(-1)?.rows.push(row);
  }
  const name = sides.map(({ link }) => formatLink(link)).join();
  const before = groups.findIndex(({ from }) => from === divergence?.row) + 1;
  const [shown, more] = useFirst(name, groups, before + ROWS_AFTER_DIVERGENCE);
  useKey((key) => {
    const drawn = [...document.querySelectorAll<HTMLElement>('.pair.row')];
    reveal(drawn[stepAfterKey(key, drawn) ?? -1]);
  });
  return (
    <>
      {shown.map(({ from, rows: members, isCommon }) => {
        const draw = () =>
          members.map((row, index) => (
            <PairRow key={index} sides={sides} row={row} heading={from + index === divergence?.row && explanation} />
          ));
        if (!isCommon) return draw();
        return (
          <Disclosure
            key={from}
            name={`rows ${from}`}
            kind="common"
            summary={`${count(members.length, 'step')} in common`}
          >
            {draw}
          </Disclosure>
        );
      })}
      {more}
    </>
  );
}

const isAlike = ({ aligned, difference }: ComparedRow) => !difference && aligned.every(Boolean);
const isPrompt = ({ aligned: [step] }: ComparedRow) => step?.role === 'prompt' || step?.role === 'system prompt';

function PairRow({ sides, row, heading }: { sides: Side[]; row: ComparedRow; heading: ComponentChildren }) {
  const isDivergence = Boolean(heading);
  const { aligned, difference } = row;
  const steps = sides.map(({ trajectory }, side) => trajectory.steps[(aligned[side]?.step ?? 0) - 1]);
  const pairs = textPairs(sides, row, isDivergence);
  const isCause = isDivergence || difference?.kind === 'middleware';
  const drawOn = (side: number) => (piece: StepText) => {
    const at = pairs.findIndex((pair) => pair[side]?.of === piece.of);
    const isProse = piece.of === steps[side] && steps[side]?.source === 'agent';
    if (at < 0 && (!isCause || isProse)) return drawFolded(piece);
    const texts = pairs[at]?.map(({ text }) => text) ?? [piece.text];
    return <ComparedText name={`text ${at}`} kind={piece.kind} texts={texts} side={side} />;
  };
  return (
    <div class="pair row" aria-current={isDivergence ? 'step' : undefined} tabIndex={-1}>
      {heading}
      {sides.map(({ link, trajectory, name }, side) => {
        const [step, number] = [steps[side], aligned[side]?.step];
        if (!step || !number)
          return (
            <p key={side} class="absent">
              The {name} has no step here.
            </p>
          );
        const href = hrefTo.trace({ ...link, step: number });
        return (
          <div key={side} class="cell">
            <p class="whose">{capitalized(name)}</p>
            <Section name={`side ${side} step ${number}`}>
              <StepView step={step} number={number} within={trajectory} href={href} draw={drawOn(side)} />
            </Section>
          </div>
        );
      })}
    </div>
  );
}

type Text = Omit<StepText, 'kind'>;

/** The texts of a row that are worth comparing line by line. */
function textPairs(sides: Side[], { aligned, difference }: ComparedRow, isDivergence: boolean): Text[][] {
  const steps = sides.flatMap(({ trajectory }, side) => trajectory.steps[(aligned[side]?.step ?? 0) - 1] ?? []);
  if (!difference || steps.length < 2) return [];
  const callOf = (compared: ComparableCall, side: number) =>
    steps[side]?.tool_calls?.[callsOfStep(aligned[side]).indexOf(compared)];
  const inputIn = (compared: ComparableCall, side: number) => {
    const call = callOf(compared, side);
    return call ? { of: call, text: inputOf(call) } : [];
  };
  const resultIn = (compared: ComparableCall, side: number) => {
    const results = steps[side]?.observation?.results ?? [];
    const answer = (id?: string) => results.find(({ source_call_id }) => source_call_id === id);
    // A terminal agent gets one screen for all the calls of a step.
    const result = answer(callOf(compared, side)?.tool_call_id) ?? answer(undefined);
    return result ? { of: result, text: result.content || '(empty)' } : [];
  };
  const variants = variantsIn(aligned, isDivergence);
  return [
    steps.flatMap((step) => (step.source === 'agent' ? [] : { of: step, text: step.message })),
    ...variants.map((calls) => calls.flatMap(inputIn)),
    ...[...sameCalls(aligned), ...variants]
      .filter((calls) => !isSameResult(...calls))
      .map((calls) => calls.flatMap(resultIn)),
  ].filter((pair) => pair.length === 2);
}

/** Calls that differ, but have the same purpose: they write the same file, or stand in each other's place at the divergence. */
function variantsIn(aligned: AlignedRow, isDivergence: boolean): [ComparableCall, ComparableCall][] {
  const same = sameCalls(aligned).flat();
  const [ours = [], theirs = []] = aligned.map((step) =>
    callsOfStep(step).filter((compared) => !same.includes(compared)),
  );
  return ours.flatMap((compared, index): [ComparableCall, ComparableCall][] => {
    const other = theirs[index];
    if (other?.action.tool !== compared.action.tool) return [];
    return isDivergence || compared.action.writes.some((file) => other.action.writes.includes(file))
      ? [[compared, other]]
      : [];
  });
}
