import { requireRun } from '../run/run.js';
import { changesOf } from '../run/state.js';
import { oneLine } from '../support/text/text.js';
import { describeUsage, type Usage } from '../support/usage.js';
import { labelledRow, verdictWithConfidence } from '../workflows/text/labels.js';
import { reasonOfJsonChange } from '../workflows/text/reasons.js';
import { describeRate } from '../workflows/text/scores.js';
import { describeEarlierVerdicts, verdictFiguresOf } from '../workflows/text/verdicts.js';
import type { RunNotification } from './formats.js';

export async function roundMessage(
  runs: string,
  run: string,
  iteration: number,
  spent: Usage,
): Promise<RunNotification> {
  const { rounds, iterations } = (await requireRun(runs, run)).state;
  const round = rounds[iteration - 1];
  if (!round) throw new Error(`run.json has no round ${iteration}`);
  const rejudged = rounds
    .slice(0, iteration - 1)
    .flatMap(changesOf)
    .filter(({ judged_in }) => judged_in === iteration);
  const changes = [...changesOf(round), ...rejudged].map((change) => {
    const { change_id, component, summary, verdict, outcome, verdict_reason: reason, result, counts } = change;
    return { change_id, component, summary, verdict, outcome, reason, result, counts, ...verdictFiguresOf(change) };
  });
  // A chat shortens a long message, so what was settled comes first.
  const ordered = changes.toSorted((a, b) => Number(a.outcome === 'open') - Number(b.outcome === 'open'));
  const lines = [
    ...(changesOf(round).length === 0 ? ['No change was recorded.'] : []),
    ...ordered.flatMap((change) => {
      const { change_id, summary = '', component } = change;
      const earlier = describeEarlierVerdicts(change);
      return [
        `${change_id}  ${verdictWithConfidence(change)}  ${oneLine(summary)} (${component})`,
        `    ${oneLine(reasonOfJsonChange(change))}`,
        ...(earlier ? [`    Earlier: ${earlier}.`] : []),
      ];
    }),
    labelledRow('Began at', describeRate(round.score)),
    labelledRow('Spent so far', describeUsage(spent)),
  ];
  const title = `ahe: run ${run} finished round ${iteration} of ${iterations}`;
  const data = { iteration, iterations, base_score: round.score, changes, usage: spent };
  return { event: 'round_finished', run, title, lines, data };
}

/** `text` is what the command prints, and `result` what it prints with `--json`. */
export function finishMessage(run: string, result: unknown, text: string): RunNotification {
  const title = `ahe: run ${run} is finished`;
  return { event: 'run_finished', run, title, lines: text.trim().split('\n'), data: { result } };
}

export function stopMessage(
  run: string,
  { message, exitCode }: { message: string; exitCode: number },
  spent: Usage,
): RunNotification {
  return {
    event: 'run_stopped',
    run,
    title: `ahe: run ${run} has stopped, unfinished (exit ${exitCode})`,
    lines: [...message.split('\n'), labelledRow('Spent so far', describeUsage(spent))],
    data: { exit_code: exitCode, error: message, usage: spent },
  };
}
