import type { Config } from '../../config/config.js';
import type { RunNotification } from '../../notify/formats.js';
import { Webhook } from '../../notify/webhook.js';
import { requireRun } from '../../run/run.js';
import { changesOf } from '../../run/state.js';
import type { Emit } from '../../support/events.js';
import { oneLine } from '../../support/text.js';
import { addUsage, describeUsage, NO_USAGE, type Usage } from '../../support/usage.js';
import { reasonOfJsonChange } from '../../workflows/words/reasons.js';
import { describeRate } from '../../workflows/words/scores.js';
import { describeEarlier, gradesOf } from '../../workflows/words/verdicts.js';
import { describeFailure } from '../failure.js';
import { type CommandWork, type Invocation, withObserver } from '../invocation.js';
import { labelledRow } from '../render/score.js';
import { verdictLabel } from '../render/verdict.js';
import { type Line, plainText } from '../terminal/terminal.js';

/** Tells `notify.webhook` of each round that `work` finishes and, once it has opened a run, of how it ends. */
export async function withNotifications(
  { runs, secrets, notify }: Pick<Config, 'runs' | 'secrets' | 'notify'>,
  invocation: Invocation,
  work: CommandWork,
): Promise<void> {
  if (!notify?.webhook?.trim()) return work(invocation);
  const { warn } = invocation.terminal;
  const webhook = new Webhook({ ...notify, webhook: notify.webhook }, { secrets, warn });
  let run: string | undefined;
  let spent = NO_USAGE;
  const observe: Emit = (event) => {
    if (event.type === 'run_opened') ({ name: run, spent } = event);
    if (event.type === 'usage') spent = addUsage(spent, event.usage);
    if (event.type === 'round_finished' && run) webhook.post(roundMessage(runs, run, event.iteration, spent));
  };
  const conclude = (result: unknown, lines: readonly Line[]) => {
    if (!run) return;
    const text = lines.map(plainText).join('\n').trim();
    const title = `ahe: run ${run} is finished`;
    webhook.post({ event: 'run_finished', run, title, lines: text.split('\n'), data: { result } });
  };
  try {
    await work({ ...withObserver(invocation, observe), onResult: conclude });
  } catch (error) {
    if (run) webhook.post(stopMessage(run, describeFailure(error, invocation.signal), spent));
    throw error;
  } finally {
    await webhook.settled();
  }
}

async function roundMessage(runs: string, run: string, iteration: number, spent: Usage): Promise<RunNotification> {
  const { rounds, iterations } = (await requireRun(runs, run)).state;
  const round = rounds[iteration - 1];
  if (!round) throw new Error(`run.json has no round ${iteration}`);
  const rejudged = rounds
    .slice(0, iteration - 1)
    .flatMap(changesOf)
    .filter(({ judged_in }) => judged_in === iteration);
  const changes = [...changesOf(round), ...rejudged].map((change) => {
    const { change_id, component, summary, verdict, outcome, verdict_reason: reason, result, counts } = change;
    return { change_id, component, summary, verdict, outcome, reason, result, counts, ...gradesOf(change) };
  });
  // A chat shortens a long message, so what was settled comes first.
  const ordered = changes.toSorted((a, b) => Number(a.outcome === 'open') - Number(b.outcome === 'open'));
  const lines = [
    ...(changesOf(round).length === 0 ? ['No change was recorded.'] : []),
    ...ordered.flatMap((change) => {
      const { change_id, summary = '', component } = change;
      const earlier = describeEarlier(change);
      return [
        `${change_id}  ${verdictLabel(change).text.trim()}  ${oneLine(summary)} (${component})`,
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

function stopMessage(
  run: string,
  { message, exitCode }: ReturnType<typeof describeFailure>,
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
