// What the reader of a report should do now. The most pressing step comes first.

import path from 'node:path';
import { isKept } from '../harness/manifest/manifest.js';
import { filesOfChange } from '../harness/manifest/read.js';
import type { Run } from '../run/run.js';
import { changesOf, cutShortChanges, DEMO_MODEL } from '../run/state.js';
import { displayPath } from '../support/files/files.js';
import { count, listSome, shellWord } from '../support/text/text.js';
import { readBranchRecords } from '../workflows/adopt/branch-record.js';
import { SUMMARY_FILE } from '../workflows/adopt/summary-file.js';
import { adoptionStatus } from '../workflows/adopt/workspace.js';
import { pendingRemoval } from '../workflows/experiments/prune/removal/confirmation.js';
import { pullRequestCommands } from '../workflows/text/pull-request-commands.js';
import type { NextStep, RunFacts } from './data.js';
import { commandToContinue } from './status/continue-command.js';

type Facts = Omit<RunFacts, 'next'>;

const AFTER_COMPARING = {
  better: 'Use the second harness.',
  worse: 'Keep the first harness. The tasks below lead to what went wrong.',
  mixed: 'Read the tasks below that got worse, before you use the second harness.',
  no_detectable_difference: 'Choose on other grounds, or compare on more tasks to find a smaller difference.',
};

export async function nextSteps(run: Run, facts: Facts, hasFailures: boolean): Promise<NextStep[]> {
  const { kind, status, progress, comparisons } = facts;
  if (status === 'running') return [{ text: 'Wait for the run to end.' }];
  if (status === 'unfinished') {
    const first = { budget: 'Set MORE to a higher limit, and continue', error: 'Fix the error, and continue' };
    const start = progress?.stopped ? first[progress.stopped.cause] : 'Continue';
    return [continueStep(run, facts, `${start} the run, which keeps the trials that it has.`)];
  }
  if (kind === 'evolve') return afterEvolving(run, facts);
  if (kind === 'prune') return [await afterPruning(run, facts)];
  const conclusion = comparisons?.[0]?.comparison?.conclusion;
  if (kind === 'compare' && conclusion) return [{ text: AFTER_COMPARING[conclusion] }];
  if (kind !== 'eval' || !hasFailures) return [];
  return [{ text: 'See why trials failed.', commands: [`ahe analyze ${shellWord(displayPath(run.dir))}`] }];
}

async function afterEvolving(run: Run, facts: Facts): Promise<NextStep[]> {
  const { rounds, stop, inputs } = run.state;
  const { conclusion, cost } = facts.comparison ?? {};
  const more = extensionSteps(run, facts);
  if (facts.kept.length === 0) {
    if (stop === 'nothing_to_fix') return [{ text: 'Add tasks that the agent fails, as these leave nothing to fix.' }];
    return more.length > 0 ? more : [{ text: 'Read under Changes why no change was kept, before you run again.' }];
  }
  if (conclusion === 'loss' || (facts.goal === 'cost' && cost && cost.low > 0)) {
    const files = [...new Set(rounds.flatMap(changesOf).filter(isKept).flatMap(filesOfChange))].map(
      (file) => `\`${file}\``,
    );
    const undo = isInWorkspace(run)
      ? ` They are in ${workspaceOf(run)} already, so undo their edits to ${listSome(files)}.`
      : '';
    return [{ text: `Do not use the kept changes, as the harness did worse with them.${undo}` }];
  }
  const delivery = await deliveryStep(run, facts, 'the kept changes');
  if (conclusion === 'unfinished') return [...more, delivery];
  if (inputs.held_out || inputs.model?.name === DEMO_MODEL) return [delivery, ...more];
  const commands = [['ahe transfer --dataset TASKS', ...runsDirFlags(run).map(shellWord)].join(' ')];
  return [delivery, ...more, { text: 'With them in the workspace, test them on new tasks.', commands }];
}

function extensionSteps(run: Run, facts: Facts): NextStep[] {
  if (run.state.stop === 'budget')
    return [continueStep(run, facts, 'The budget stopped the run. To go on, set MORE to a higher limit.')];
  if (cutShortChanges(run.state.rounds).length === 0) return [];
  const step = continueStep(
    run,
    facts,
    'Another round may settle the changes that ran out of trials, if the budget has room.',
  );
  return step.commands ? [step] : [];
}

async function afterPruning(run: Run, facts: Facts): Promise<NextStep> {
  const { findings, comparisons } = facts;
  const outcome = findings?.outcome;
  if (outcome === 'removed' || outcome === 'undelivered') return deliveryStep(run, facts, 'the removals');
  if (outcome === 'unconfirmed')
    return continueStep(run, { ...facts, status: 'unfinished' }, 'To confirm the removal, set MORE to a higher limit.');
  const due = findings && pendingRemoval(findings, comparisons?.at(-1)?.comparison);
  if (!due) return { text: 'Keep the harness as it is.' };
  return { text: `Confirm and remove ${count(due.parts, 'part')}.`, commands: [commandOn(run, 'prune', ...due.flags)] };
}

/** How what was kept gets from where it is to the reader's repository. */
async function deliveryStep(run: Run, { kind, kept }: Facts, what: string): Promise<NextStep> {
  if (isInWorkspace(run)) return { text: `Review ${what}. They are in ${workspaceOf(run)} already.` };
  const branch = (await readBranchRecords(run)).at(-1);
  if (!branch)
    return { text: `Review ${what}, and bring them into your workspace.`, commands: [commandOn(run, 'adopt')] };
  // The run may have been extended since the branch was written.
  const isWhole = kept.every((id) => branch.commits[id]);
  const commands = [
    ...(isWhole ? [] : [commandOn(run, 'adopt', '--branch', branch.name)]),
    ...pullRequestCommands(branch.name, path.join(run.dir, SUMMARY_FILE), kind === 'prune'),
  ];
  return { text: `Review ${what}, and open a pull request from the branch \`${branch.name}\`.`, commands };
}

function continueStep(run: Run, { status, progress, findings }: Facts, text: string): NextStep {
  const { kind, stop, iterations, budget, cap, branch, pruning, inputs } = run.state;
  const command = commandToContinue(
    {
      ...{ run: run.name, kind, stop, stopped: progress?.stopped, iterations, budget, cap },
      ...{ agent: inputs.agent, model: inputs.model?.name, policy: inputs.policy },
      state: status === 'finished' ? 'finished' : 'interrupted',
      pruning: pruning && { apply: pruning.apply, remove: pruning.remove, branch, outcome: findings?.outcome },
    },
    runsDirFlags(run),
  );
  if (!command) return { text };
  const harnesses = kind === 'compare' ? ' A and B are the two harnesses.' : '';
  return { text: `${text}${harnesses} Add any other arguments that it was started with.`, commands: [command] };
}

const isInWorkspace = (run: Run) => adoptionStatus(run).status !== 'waiting';
const workspaceOf = (run: Run) => `\`${displayPath(run.userWorkspace)}\``;

/** Without it, a command would not find a run that lies outside the default folder, and might start a new one. */
function runsDirFlags({ dir }: Run): string[] {
  const runsDir = displayPath(path.dirname(dir));
  return runsDir === 'runs' ? [] : ['--runs-dir', runsDir];
}

function commandOn(run: Run, command: string, ...flags: string[]): string {
  return ['ahe', command, ...['--run', run.name, ...runsDirFlags(run), ...flags].map(shellWord)].join(' ');
}
