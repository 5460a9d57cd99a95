import type { ComparableCall } from '../../../analysis/comparison/comparable.js';
import type { Divergence, TraceComparison } from '../../../analysis/comparison/comparison.js';
import type { TrialCellStatus } from '../../data.js';

const LABEL_CHARS = 60;
const NOTE_CHARS = 120;

type Names = [string, string];

export function trialNames(statuses: (TrialCellStatus | undefined)[]): Names {
  if (statuses.join() === 'fail,pass') return ['failing trial', 'passing trial'];
  return statuses.join() === 'pass,fail' ? ['passing trial', 'failing trial'] : ['first trial', 'second trial'];
}

/** One sentence on where and how two trials first differ. */
export function describeDivergence({ rows, divergence }: TraceComparison, names: Names): string {
  if (!divergence) return 'The two trials make the same calls and get the same results.';
  const [ours, theirs] = rows[divergence.row]?.aligned ?? [];
  const where =
    ours && theirs && ours.step !== theirs.step
      ? `step ${ours.step} of the ${names[0]} and step ${theirs.step} of the ${names[1]}`
      : `step ${(ours ?? theirs)?.step}${ours && theirs ? '' : ` of the ${names[ours ? 0 : 1]}`}`;
  return `They first differ at ${where}: ${describeDifference(divergence, ours && theirs ? names : undefined)}.`;
}

/** With no names, only one trial has a step here, and the sentence has named it. */
function describeDifference({ difference }: Divergence, names?: Names): string {
  const clauses = <T>(
    items: (T | undefined)[],
    say: (item: T, trial: string, only: string) => string,
    joint: string,
  ) => {
    const only = items.every(Boolean) ? '' : 'only ';
    const said = items.map((item, side) => item && say(item, names ? `the ${names[side]}` : 'that trial', only));
    return said.filter(Boolean).join(joint);
  };
  switch (difference.kind) {
    case 'middleware': {
      const [ours, theirs] = difference.acts;
      if (ours?.description === theirs?.description) return `${ours?.description} in each trial, but not the same one`;
      return clauses(
        difference.acts,
        ({ description }, trial, only) => `${cut(description, NOTE_CHARS)} ${only}in ${trial}`,
        ', and ',
      );
    }
    case 'result': {
      const [ours, theirs] = difference.calls.map(({ action }) => Boolean(action.isError));
      const call = quoted(difference.calls[0]);
      if (ours === theirs || !names) return `${call} gives a different result in each trial`;
      return `${call} gives an error only in the ${names[ours ? 0 : 1]}`;
    }
    case 'call':
    case 'look': {
      const [ours, theirs] = difference.calls.map((call) => call && quoted(call));
      if (ours === theirs) return `both call ${ours}, with different input`;
      return clauses(difference.calls, (call, trial, only) => `${only}${trial} calls ${quoted(call)}`, ', and ');
    }
    default:
      return names ? 'they are sent different messages' : 'only that trial is sent a message';
  }
}

/** What differs before the divergence, and does not count as one. */
export function describeEarlierDifferences({ rows, divergence }: TraceComparison): string[] {
  const earlier = rows.slice(0, divergence?.row);
  const hasPrompt = (role: string) =>
    earlier.some(
      ({ aligned, difference }) => difference?.kind === 'prompt' && aligned.some((step) => step?.role === role),
    );
  return [
    hasPrompt('system prompt') && 'Their system prompts differ.',
    hasPrompt('prompt') && 'Their opening messages differ.',
    earlier.some(({ difference }) => difference?.kind === 'look') && 'They look at different things before that step.',
  ].filter((words) => words !== false);
}

const quoted = ({ action }: ComparableCall) => `“${cut(action.label, LABEL_CHARS)}”`;

function cut(text: string, limit: number): string {
  const [first = ''] = text.split('\n', 1);
  return first === text && text.length <= limit ? text : `${[...first].slice(0, limit).join('')}…`;
}
