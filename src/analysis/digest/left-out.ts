import { count } from '../../support/text/text.js';
import { type Analysis, analysisTotals } from '../record.js';

/** What an analysis did not read or count, a line for each kind. Damaged files are listed apart. */
export function leftOutLines({ tasks, left_out }: Analysis): string[] {
  const { untraced, unpriced, usage, copied_steps } = analysisTotals(tasks);
  const { not_traces = 0, duplicates = 0, missing_trials = 0, unsupported = [] } = left_out ?? {};
  const line = (amount: number, one: string, many: string) => (amount > 0 ? [`${count(amount, one, many)}.`] : []);
  return [
    ...line(untraced, 'trial has no trace that can be read', 'trials have no trace that can be read'),
    ...line(missing_trials, 'trial of the job is not in its folder', 'trials of the job are not in its folder'),
    ...line(
      usage.cost_usd === null ? 0 : unpriced,
      'trial states no cost, and is not in the total cost',
      'trials state no cost, and are not in the total cost',
    ),
    ...line(duplicates, 'log or trial is a duplicate of another', 'logs or trials are duplicates of others'),
    ...line(copied_steps, 'step is a copy, and is counted once', 'steps are copies, and are counted once'),
    ...line(not_traces, 'JSON file is not a trace', 'JSON files are not traces'),
    ...unsupported.map(({ message }) => message),
  ];
}

/** The first few lines, and how many follow. */
export function firstFewLines(lines: readonly string[], most = 5): string[] {
  return lines.length > most ? [...lines.slice(0, most), `And ${lines.length - most} more.`] : [...lines];
}
