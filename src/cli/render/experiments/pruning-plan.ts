import { count } from '../../../support/text/text.js';
import {
  describeConfirmingTasks,
  describePartKind,
  describeShortfall,
  formatPartLocation,
} from '../../../workflows/experiments/prune/findings/text.js';
import type { PlannedPart, PrunePlan } from '../../../workflows/experiments/prune/plan/plan.js';
import { fitToWidth, wrappedRow, wrapText } from '../../terminal/columns.js';
import type { Line } from '../../terminal/terminal.js';
import { describeTrials, fewTasksCaveats, planFootnotes } from '../evolve/plan.js';

const COLUMNS = { kind: 10, tokens: 6, protection: 11 };

export function renderPruningPlan(plan: PrunePlan, width: number): Line[] {
  const { kind, tokens, protection } = COLUMNS;
  const room = width - kind - tokens - protection - 4;
  const cells = (indent: string, name: string, ...[type = '', size = '', guard = '']: string[]) =>
    `${indent}${fitToWidth(name, room - indent.length)} ${type.padEnd(kind)} ${size.padStart(tokens)}  ${guard}`.trimEnd();
  const note = (words: string, indent: string) =>
    wrapText(words, width, `${indent}  `).map((text): Line => [{ text, tone: 'dim' }]);
  const rowsOf = (part: PlannedPart, indent = ''): Line[] => [
    cells(indent, part.name, describePartKind(part.kind), String(part.tokens_per_call), part.protection ?? ''),
    ...note(`${formatPartLocation(part)} · ${part.id}`, indent),
    ...(part.pointers ?? []).flatMap((rule) => note(`with the rule at ${formatPartLocation(rule)}`, indent)),
    ...(part.rules ?? []).flatMap((rule) => rowsOf(rule, `${indent}  `)),
  ];
  const basis = plan.based_on && `The price, time and noise of a trial are those of the run ${plan.based_on}.`;
  return [
    [{ text: cells('', 'Part', 'Kind', 'Tokens', 'Protected'), tone: 'bold' }],
    ...plan.parts.flatMap((part) => rowsOf(part)),
    ...plan.fixed.flatMap(({ name, kind, reason, tokens_per_call: size }): Line[] => [
      cells('', name, describePartKind(kind), String(size), 'always'),
      ...note(`It is in every trial, as ${reason}.`, ''),
    ]),
    '',
    ...Object.entries(factsOf(plan)).flatMap(([label, text]) => (text ? wrappedRow(label, text, width) : [])),
    '',
    ...planFootnotes(plan.per_rollout, basis).flatMap((text) => wrapText(text, width)),
  ];
}

function factsOf(plan: PrunePlan): Record<string, string | false | undefined> {
  const { parts, tasks, held_out: heldOut, rollouts, continues, cap, limited_by: unit } = plan;
  const price = (trials: number) => `up to ${describeTrials(trials, plan.per_rollout)}`;
  const place = describeConfirmingTasks({ on: heldOut > 0 ? 'held_out' : 'training', tasks: heldOut || tasks });
  const sections = parts.some(({ rules }) => rules?.length)
    ? ' A section is tested whole first, and by rule if it matters.'
    : '';
  return {
    Parts: `${parts.length} to measure, in a harness whose text adds about ${count(plan.tokens_per_call, 'token')} to each call.${sections}`,
    Tasks: `${tasks} to measure on, and ${heldOut} held out`,
    Continues: continues && `the run ${continues.run}, which has had ${count(continues.trials, 'trial')}`,
    Measuring: continues?.is_measured ? 'is done' : price(rollouts.measuring),
    Confirming:
      rollouts.confirmation > 0
        ? `${price(rollouts.confirmation)}, on ${place}. Only --apply or --branch spends these.`
        : 'does not fit, so --apply or --branch will need a higher budget',
    Budget: !plan.is_affordable
      ? describeShortfall(plan)
      : cap
        ? `none, so the run is capped at ${count(cap.trials, 'trial')}`
        : unit && `--budget-${unit} sets the number of trials. A higher one would show smaller effects.`,
    Detectable: [describeDetectable(plan), ...fewTasksCaveats(tasks)].join(' '),
  };
}

function describeDetectable({ smallest_detectable_effect: effect }: PrunePlan): string {
  return effect === null
    ? 'little beyond which parts fire. Expect wide intervals, and nothing to remove.'
    : `a part worth ${Math.ceil(100 * effect)} points either way is found four times in five. Smaller ones often end as "no detectable effect".`;
}
