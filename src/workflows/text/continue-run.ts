import { isOwnPolicy } from '../../run/policy.js';
import { listSome, shellWord } from '../../support/text/text.js';
import { getPolicy } from '../../verdict/registry.js';
import type { RunSummary } from '../evolve/summary/summary.js';

/** What to run next to get more from an `evolve` run that has stopped, if anything would help. */
export function describeHowToContinue({ run, stop, changes, policy, budget, cap }: RunSummary): string[] {
  if (isOwnPolicy(policy)) return [];
  const repeat = `repeat the command with --run ${shellWord(run)}`;
  const higher = cap ? `--budget-trials above ${cap.trials}` : 'a higher budget';
  const unsettled = changes.filter(({ is_cut_short }) => is_cut_short).map(({ change_id }) => change_id);
  // They are measured again after another round, and a run that has reached its goal makes no more rounds.
  const canSettle = getPolicy(policy).isPooled && stop !== 'target_pass_rate' && stop !== 'nothing_to_fix';
  if (unsettled.length > 0 && canSettle) {
    const raised =
      stop === 'budget' ? ` and ${higher}` : `${budget ? ', a higher budget' : ''} and a higher --iterations`;
    return [`More trials may settle ${listSome(unsettled)}: ${repeat}${raised}.`];
  }
  if (stop !== 'budget') return [];
  return [`To go on, ${repeat} and ${higher}. Without --run, a new run starts.`];
}
