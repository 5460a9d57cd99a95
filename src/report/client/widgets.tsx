import { type ComponentChildren, toChildArray } from 'preact';
import { TERMINAL_CODES } from '../../analysis/comparison/normalize.js';
import type { TrialsScore } from '../../evaluation/store/results.js';
import type { TraceLink } from '../../trace/link.js';
import { formatReward, hasPartialRewards } from '../../workflows/text/scores.js';
import type { TrialCell } from '../data.js';
import { type BadgeTone, count, describePasses, percent, STATUSES } from './format.js';
import { LinkedText, UnlinkedText, useTaskName } from './prose.js';
import { hrefTo } from './routes.js';
import { Section, useOpen } from './view-state/opened.js';
import { useRemembered } from './view-state/view-state.js';

const PAGE_ROWS = 100;
const FOLD = { chars: 1500, lines: 16 };

export function Badge({ word, tone }: { word: string; tone: BadgeTone }) {
  return <span class={`badge ${tone}`}>{word}</span>;
}

export function Notice({ tone = 'plain', children }: { tone?: BadgeTone; children: ComponentChildren }) {
  return (
    <p class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      {toChildArray(children).map((child) => (typeof child === 'string' ? <UnlinkedText text={child} /> : child))}
    </p>
  );
}

/** The reader's place is restored once none of these is left. */
export function Loading() {
  return (
    <p class="muted" aria-busy="true">
      Loading…
    </p>
  );
}

/** A trial, as a square that opens its trace. Its sign tells the status apart without colour. */
export function TrialSquare(props: TraceLink & TrialCell & { mixture?: string; isCurrent?: boolean }) {
  const { harness, task, n, status, mixture, isCurrent } = props;
  const { word, sign, tone } = STATUSES[status];
  const label = `${useTaskName(task)} #${n}: ${word}${mixture ? ` ${mixture}` : ''}`;
  return (
    <a
      class={`square ${tone}`}
      href={hrefTo.trace({ harness, task, n })}
      title={label}
      aria-label={label}
      aria-current={isCurrent}
    >
      {sign}
    </a>
  );
}

/** Long text shows both its ends: the start says what ran, and the end says how it went. */
export function FoldedText({ text: raw, kind }: { text: string; kind: string }) {
  const text = raw.replace(TERMINAL_CODES, '');
  const [isOpen, setOpen] = useOpen(`${kind} ${text.length}`);
  const head = text
    .slice(0, FOLD.chars / 2)
    .split('\n')
    .slice(0, FOLD.lines / 2)
    .join('\n');
  const tail = text
    .slice(-FOLD.chars / 2)
    .split('\n')
    .slice(-FOLD.lines / 2)
    .join('\n');
  const hidden = text.length - head.length - tail.length;
  // Commands and their output stay as they are, as a backtick means something there.
  const draw = (piece: string) => (kind.startsWith('message') ? <UnlinkedText text={piece} /> : piece);
  if (hidden < 300) return <pre class={kind}>{draw(text.trimEnd())}</pre>;
  return (
    <pre class={kind}>
      {!isOpen && draw(head)}
      <button type="button" class="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? 'Shorten' : `Show ${count(hidden, 'more character')}`}
      </button>
      {draw((isOpen ? text : tail).trimEnd())}
    </pre>
  );
}

interface DisclosureProps {
  /** Tells it from the others of its section. */
  name: string;
  summary: ComponentChildren;
  kind?: string;
  children: () => ComponentChildren;
}

/** Its content is drawn only while it is open. */
export function Disclosure({ name, summary, kind, children }: DisclosureProps) {
  const [isOpen, setOpen] = useOpen(name);
  return (
    <details class={kind} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <Section name={name}>{children()}</Section>}
    </details>
  );
}

export function UnreadFiles({ name, problems }: { name: string; problems: string[] }) {
  if (problems.length === 0) return null;
  const summary = `${count(problems.length, 'file')} could not be read, so this is incomplete`;
  return (
    <Disclosure name={name} kind="notice bad" summary={summary}>
      {() => <LinkedText text={problems.join('\n\n')} />}
    </Disclosure>
  );
}

/** The first of many items, and a button for the rest. */
export function useFirst<T>(key: string, items: readonly T[], most = PAGE_ROWS): [readonly T[], ComponentChildren] {
  const [isWhole, setWhole] = useRemembered(`all ${key}`, false);
  if (isWhole || items.length <= most) return [items, null];
  return [
    items.slice(0, most),
    <button type="button" class="more" onClick={() => setWhole(true)}>
      Show all {items.length.toLocaleString('en-US')}
    </button>,
  ];
}

export function Filter({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  return (
    <input
      type="search"
      aria-label="Filter by task name"
      placeholder="Filter by task name"
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}

/** It leads with the measure that the finding is of. */
export function ScoresSideBySide({ scores }: { scores: Record<string, TrialsScore> }) {
  const isPartial = hasPartialRewards(...Object.values(scores));
  return (
    <div class="versus">
      {Object.entries(scores).map(([name, score]) => (
        <p key={name}>
          {name}
          <strong>{isPartial ? formatReward(score.mean_reward) : percent(score.pass_rate)}</strong>
          {isPartial && 'mean reward; passed '}
          {describePasses(score)}
        </p>
      ))}
    </div>
  );
}

/** Rows with no value are left out. */
export function Facts({ rows }: { rows: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(rows)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{typeof value === 'string' ? <LinkedText text={value} /> : value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Table({
  heads,
  kind = '',
  children,
}: {
  heads: ComponentChildren[];
  kind?: string;
  children: ComponentChildren;
}) {
  return (
    <div class="scrolls">
      <table class={kind}>
        <thead>
          <tr>
            {heads.map((head, index) => (
              <th key={index} scope="col">
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
