// summary.md: a run in Markdown, for a reviewer who has neither ahe nor the run's folder.

import type { Config } from '../../../config/config.js';
import { resolveInTree, treeOnDisk } from '../../../harness/file-tree.js';
import { isKept } from '../../../harness/manifest/manifest.js';
import { filesOfChange } from '../../../harness/manifest/read.js';
import type { Run } from '../../../run/run.js';
import { type PublicText, publicTextOf } from '../../../run/secrets/public-text.js';
import { changesOf, DEMO_MODEL } from '../../../run/state.js';
import { count } from '../../../support/text/text.js';
import { readBranchRecords } from '../../adopt/branch-record.js';
import { MAX_SUMMARY_BYTES, renderBranch, SUMMARY_FILE } from '../../adopt/summary-file.js';
import { adoptionStatus } from '../../adopt/workspace.js';
import { describeStop } from '../../text/stops.js';
import { renderChanges } from './markdown-changes.js';
import { renderBaselineSection, renderCost, renderResult } from './markdown-result.js';
import { type RunSummary, summarizeRun } from './summary.js';

export async function writeEvolveSummary(run: Run, config: Config): Promise<void> {
  const summary = await summarizeRun(run, adoptionStatus(run), config);
  const text = await publicTextOf(run, config);
  const branch = (await readBranchRecords(run)).at(-1);
  const kept = summary.changes.filter(isKept).map(({ change_id }) => change_id);
  const isFinished = run.state.status === 'finished';
  const opening = [
    `# Harness changes: ${kept.length} kept of ${summary.changes.length} tried`,
    ...renderRun(summary, run, text),
    ...(branch ? renderBranch(branch, kept, text) : []),
    ...renderResult(summary, { isFinished, hasKept: kept.length > 0 }),
    ...renderCost(summary),
  ];
  const closing = renderBaselineSection(summary, text);
  const bytes = MAX_SUMMARY_BYTES - Buffer.byteLength([...opening, ...closing].join('\n\n'));
  const changes = await renderChanges({
    run,
    text,
    bytes,
    realPaths: await realPathsOf(run),
    commits: branch?.commits ?? {},
  });
  await run.write(SUMMARY_FILE, `${[...opening, ...changes, ...closing].join('\n\n')}\n`);
}

function renderRun(
  { model = '', rounds, stop, k, tasks, final }: RunSummary,
  { name, state }: Run,
  text: PublicText,
): string[] {
  const ending =
    state.status === 'finished'
      ? `It stopped after ${count(rounds, 'round')}${stop ? `: ${describeStop(stop, state.cap)}` : ''}.`
      : `**The run is unfinished**, with ${rounds} of ${count(state.iterations, 'round')} done.`;
  const trials = `${final && final.trials < k * tasks ? 'up to ' : ''}${count(k, 'trial')}`;
  const agent = `the ${text.span(state.inputs.agent)} agent`;
  return [
    `The ahe run ${text.span(name)} tried changes to the harness of ${agent}, with the model fixed at ${text.span(model)}. ` +
      `A trial is one attempt at a task, and each score has ${trials} of every task. ${ending}`,
    ...(model === DEMO_MODEL ? ['**The model was scripted**, so these figures say nothing about real models.'] : []),
  ];
}

async function realPathsOf(run: Run): Promise<Map<string, string>> {
  const tree = treeOnDisk(run.userWorkspace);
  const realPaths = new Map<string, string>();
  for (const file of new Set(run.state.rounds.flatMap(changesOf).flatMap(filesOfChange)))
    realPaths.set(file, (await resolveInTree(tree, file).catch(() => undefined))?.real ?? file);
  return realPaths;
}
