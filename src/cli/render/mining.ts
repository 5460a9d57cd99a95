import { displayPath } from '../../support/files/files.js';
import { count, shellWord } from '../../support/text/text.js';
import { describeUsage, totalTokens } from '../../support/usage.js';
import { listFileIn, stateFile } from '../../workflows/mine/record.js';
import { REJECTION_REASONS, type RejectionReason } from '../../workflows/mine/rejection.js';
import type { MiningResult } from '../../workflows/mine/result.js';
import type { Line } from '../terminal/terminal.js';

const ORIGIN_WORDS: Record<MiningResult['tasks'][number]['origin'], string> = {
  real: 'from real commits',
  undone: 'from commits undone at HEAD',
  injected: 'from injected bugs',
};

export function renderMining(result: MiningResult): Line[] {
  const { out, tasks, rejected, added, wanted, usage, isDataset, stoppedBy, minTasksToHoldOut } = result;
  const shown = displayPath(out);
  const origins = Object.entries(ORIGIN_WORDS).flatMap(([origin, words]) => {
    const amount = tasks.filter((task) => task.origin === origin).length;
    return amount > 0 ? [`${amount} ${words}`] : [];
  });
  const reasons = Object.entries(rejected).map(
    ([reason, amount]) => `${String(amount).padStart(6)}  ${REJECTION_REASONS[reason as RejectionReason]}`,
  );
  const rejections =
    reasons.length > 0
      ? ['How many were rejected, and why:', ...reasons, `Details are in ${displayPath(stateFile(out))}.`, '']
      : [];
  if (tasks.length === 0) return [...rejections, 'No task could be made.'];
  if (wanted === undefined) return [`${count(tasks.length, 'task')} in ${shown}: ${origins.join(', ')}.`];
  return [
    ...rejections,
    [{ text: `${count(tasks.length, 'task')} in ${shown}`, tone: 'bold' }, ` (${added} new): ${origins.join(', ')}.`],
    ...(totalTokens(usage) > 0 ? [`The instructions took ${describeUsage(usage)}.`] : []),
    ...(tasks.length < wanted && !stoppedBy ? [`That is all there is, of the ${wanted} asked for.`] : []),
    ...(tasks.length < minTasksToHoldOut
      ? [
          `With fewer than ${minTasksToHoldOut} tasks, ${result.isHoldoutSet ? '' : 'none is held out by default, and '}only a very large effect can be told from chance.`,
        ]
      : []),
    ...(result.isInProject
      ? [
          `Git ignores the tasks. Commit ${displayPath(listFileIn(out))}, and \`ahe tasks mine --restore\` writes the same ones in CI.`,
        ]
      : []),
    `Next, score today's harness: ${result.hasHarness ? '' : 'ahe init, then '}ahe eval${isDataset ? '' : ` --dataset ${shellWord(shown)}`}`,
    'Add --plan to `ahe prune` or `ahe evolve` to see what a budget buys.',
  ];
}
