import { diffArrays, diffWordsWithSpace } from 'diff';
import { useMemo } from 'preact/hooks';
import { normalizeLine, normalizeSignature, outputLines } from '../../../analysis/comparison/normalize.js';
import { capitalized, count } from '../format.js';
import { useOpen } from '../view-state/opened.js';

const MAX_LINE_EDITS = 400;
const MAX_WORD_EDITS = 12;
/** Common lines that stay on show next to a difference. */
const CONTEXT = 2;
/** More than these scroll in a box, so that the next row stays within reach. */
const MAX_UNBOXED_LINES = 80;

interface Run {
  lines: string[];
  isOwn: boolean;
  /** The other text's lines in the same place. */
  replaces?: string[];
}

interface Props {
  /** Tells it from the other texts of its step. */
  name: string;
  kind: string;
  /** The text of each trial. With only one, it is shown whole and unmarked. */
  texts: (string | undefined)[];
  side: number;
}

/** Marks the lines that the other trial's text lacks, and folds only those that it has too. */
export function ComparedText({ name, kind, texts: [first, second], side }: Props) {
  const plain = kind === 'input' ? normalizeSignature : normalizeLine;
  const runs = useMemo(
    () =>
      first === undefined || second === undefined
        ? undefined
        : runsOf(outputLines(first), outputLines(second), side, plain),
    [first, second, side, plain],
  );
  const whole = runs ? [] : outputLines(first ?? second ?? '');
  const marked = runs?.flatMap(({ lines, isOwn }) => (isOwn ? lines : [])).length ?? 0;
  const isLong = marked + whole.length > MAX_UNBOXED_LINES;
  const notes = [marked > 0 && `${count(marked, 'marked line')} only in this trial`, isLong && 'scroll for the rest'];
  return (
    <>
      <pre class={`${kind} compared ${isLong ? 'long' : ''}`}>
        {runs?.map((run, index) =>
          run.isOwn ? (
            <OwnLines key={index} {...run} />
          ) : (
            <CommonLines key={index} name={`${name} lines ${index}`} lines={run.lines} />
          ),
        ) ?? whole.join('\n')}
      </pre>
      {notes.some(Boolean) && <p class="label">{capitalized(notes.filter(Boolean).join('; '))}</p>}
    </>
  );
}

/** Both sides read the same diff, so that they agree on what is common. */
function runsOf(first: string[], second: string[], side: number, plain: (line: string) => string): Run[] {
  const [own, other] = side === 0 ? [[...first], [...second]] : [[...second], [...first]];
  const [a, b] = [first.map(plain), second.map(plain)];
  const changes = diffArrays(a, b, { maxEditLength: MAX_LINE_EDITS });
  if (!changes) {
    const theirs = new Set(other.map(plain));
    return unorderedRuns(own, (line) => !theirs.has(plain(line)));
  }
  const pieces = changes.map(({ count: length, added, removed }) => {
    const [isOwn, isOther] = side === 0 ? [removed, added] : [added, removed];
    return {
      isOwn,
      isOther,
      lines: isOther ? [] : own.splice(0, length),
      theirs: isOwn ? [] : other.splice(0, length),
    };
  });
  return pieces.flatMap(({ isOwn, isOther, lines }, index) => {
    const replaces = [pieces[index - 1], pieces[index + 1]].find((piece) => piece?.isOther)?.theirs;
    return isOther ? [] : { lines, isOwn, replaces };
  });
}

/** For texts too far apart to diff quickly: a line is common if the other has it anywhere. */
function unorderedRuns(lines: string[], isOwnLine: (line: string) => boolean): Run[] {
  const runs: Run[] = [];
  for (const line of lines) {
    const isOwn = isOwnLine(line);
    if (runs.at(-1)?.isOwn !== isOwn) runs.push({ lines: [], isOwn });
    runs.at(-1)?.lines.push(line);
  }
  return runs;
}

function OwnLines({ lines, replaces }: Run) {
  const text = lines.join('\n');
  const words = replaces && diffWordsWithSpace(replaces.join('\n'), text, { maxEditLength: MAX_WORD_EDITS });
  return (
    <mark>
      {words
        ?.filter(({ removed }) => !removed)
        .map(({ value, added }, index) => (added ? <b key={index}>{value}</b> : value)) ?? text}
      {'\n'}
    </mark>
  );
}

function CommonLines({ name, lines }: { name: string; lines: string[] }) {
  const [isOpen, setOpen] = useOpen(name);
  const joined = (from: number, to?: number) => `${lines.slice(from, to).join('\n')}\n`;
  const hidden = lines.length - 2 * CONTEXT;
  if (hidden < 3) return <>{joined(0)}</>;
  return (
    <>
      {joined(0, CONTEXT)}
      <button type="button" class="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? 'Hide' : 'Show'} {count(hidden, 'common line')}
      </button>
      {joined(isOpen ? CONTEXT : -CONTEXT)}
    </>
  );
}
