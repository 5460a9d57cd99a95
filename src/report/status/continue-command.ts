import { BUDGET_UNITS } from '../../run/budget/budget.js';
import { isOwnPolicy } from '../../run/policy.js';
import { DEMO_MODEL } from '../../run/state.js';
import { shellWord } from '../../support/text/text.js';
import type { RunStatus } from './status.js';

/** A run does not record its command line, so what `compare` was given stands as A and B. */
const COMMANDS = {
  evolve: 'evolve',
  eval: 'eval',
  compare: 'compare A B',
  ablate: 'ablate',
  transfer: 'transfer',
  measure: 'verify-manifest --measure',
  prune: 'prune',
} as const;

type ResumableRun = Pick<
  RunStatus,
  'run' | 'kind' | 'state' | 'stop' | 'stopped' | 'agent' | 'model' | 'policy' | 'iterations' | 'budget' | 'cap'
> & {
  pruning?: Partial<RunStatus['pruning']>;
};

/** The command that resumes an interrupted run or extends a finished one. `place` holds the flags that find it. */
export function commandToContinue(status: ResumableRun, place: readonly string[]): string | undefined {
  const { kind, state, stop, agent, iterations } = status;
  const isDemo = status.model === DEMO_MODEL;
  const command = (...more: string[]) =>
    [`ahe ${isDemo ? 'demo' : COMMANDS[kind]}`, ...[...runNameFlags(status), ...place, ...more].map(shellWord)].join(
      ' ',
    );
  // Only the program that has the policy can continue such a run.
  if (isOwnPolicy(status.policy)) return undefined;
  if (state === 'running' || (isDemo && state === 'finished')) return undefined;
  if (state === 'interrupted')
    return command(...(agent === 'ahe' ? [] : ['--agent', agent]), ...removalFlags(status), ...budgetFlags(status));
  if (stop === 'budget') return command(...budgetFlags(status));
  return stop === 'iterations' || stop === 'no_changes' ? command('--iterations', String(iterations + 1)) : undefined;
}

/** `transfer --run x` makes the runs x.1, x.2 and so on. With no name, it finds its runs by itself. */
function runNameFlags({ kind, run }: ResumableRun): string[] {
  const name = kind === 'transfer' ? /^(.+)\.\d+$/.exec(run)?.[1] : run;
  return name === undefined ? [] : ['--run', name];
}

/** `prune` removes nothing unless each command asks it to. */
function removalFlags({ pruning }: ResumableRun): string[] {
  const { apply, branch, remove = [] } = pruning ?? {};
  return [
    ...(apply ? ['--apply'] : []),
    ...(branch ? ['--branch', branch] : []),
    ...remove.flatMap((id) => ['--remove', id]),
  ];
}

/** Only `evolve` and `prune` remember their limits, so the others are given theirs again. One that stopped a run is the user's to choose. */
function budgetFlags({ kind, state, stopped, budget = {}, cap, pruning }: ResumableRun): string[] {
  const remembers = kind === 'evolve' || kind === 'prune';
  const isSpent = state === 'finished' || stopped?.cause === 'budget' || pruning?.outcome === 'unconfirmed';
  if (remembers && !isSpent) return [];
  if (cap) return ['--budget-trials', 'MORE'];
  const limited = BUDGET_UNITS.filter((unit) => budget[unit] !== undefined);
  return limited.flatMap((unit) => [`--budget-${unit}`, isSpent ? 'MORE' : String(budget[unit])]);
}
