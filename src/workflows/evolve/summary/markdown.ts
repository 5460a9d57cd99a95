// summary.md: a run in Markdown, for a reviewer who has neither ahe nor the run's folder.

import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { Config } from '../../../config/config.js';
import { resolveInTree, treeOnDisk } from '../../../harness/file-tree.js';
import { WorkTree } from '../../../harness/git/git.js';
import { isKept } from '../../../harness/manifest/manifest.js';
import { filesOfChange } from '../../../harness/manifest/read.js';
import { masksOf } from '../../../harness/secrets/masks.js';
import { hideSecrets } from '../../../harness/secrets/secrets.js';
import { adoptionStatus } from '../../../run/adoption/adoption.js';
import { type BranchRecord, readBranchRecords } from '../../../run/adoption/branch-record.js';
import type { Run } from '../../../run/run.js';
import { PublicText } from '../../../run/secrets/public-text.js';
import { changesOf, DEMO_MODEL } from '../../../run/state.js';
import { messageOf } from '../../../support/errors.js';
import type { Emit } from '../../../support/events.js';
import { displayPath, ifPresent } from '../../../support/files.js';
import { count, listSome } from '../../../support/text.js';
import { describeStop } from '../../words/stops.js';
import { renderChanges } from './markdown-changes.js';
import { renderBaselineSection, renderCost, renderResult } from './markdown-result.js';
import { type RunSummary, SUMMARY_FILE, summarizeRun } from './summary.js';

/** GitHub refuses a pull request's text of over 65,536 characters. The rest is room for the author's own words. */
export const MOST_SUMMARY_BYTES = 60_000;

/** A summary that cannot be written must neither stop a run nor hide why it stopped. */
export async function refreshSummaryFile(
  run: Run,
  config: Config,
  emit: Emit,
  write = writeEvolveSummary,
): Promise<void> {
  await write(run, config).catch((error) => {
    const file = displayPath(path.join(run.dir, SUMMARY_FILE));
    emit({
      type: 'warning',
      code: 'file_not_written',
      subject: file,
      message: `${file} was not written; \`ahe report\` tries again. ${messageOf(error)}`,
    });
  });
}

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
  const bytes = MOST_SUMMARY_BYTES - Buffer.byteLength([...opening, ...closing].join('\n\n'));
  const changes = await renderChanges({
    run,
    text,
    bytes,
    realPaths: await realPathsOf(run),
    commits: branch?.commits ?? {},
  });
  await run.write(SUMMARY_FILE, `${[...opening, ...changes, ...closing].join('\n\n')}\n`);
}

export async function publicTextOf(run: Run, config: Config): Promise<PublicText> {
  // An earlier release stored the seed with its secrets, and its traces may quote them.
  const seed = await run.harnesses.get(run.state.seed).catch(() => new Map());
  const stored = hideSecrets(seed).secrets;
  const masks = [...config.secrets, ...stored.flatMap((secret) => masksOf(secret, false))];
  return new PublicText(masks, await foldersToHide(run, config));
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

export function renderBranch(
  { name, base, commits, ...files }: BranchRecord,
  kept: readonly string[],
  text: PublicText,
) {
  const list = (names: readonly string[]) => listSome(names.map((each) => text.span(each, 100)));
  const absent = kept.filter((id) => !commits[id]);
  const notes = [
    [files.carried, 'Its first commit holds edits that the run started from, and that had not been committed:'],
    [files.edited, '**The branch is not quite the harness that was measured.** These files differ:'],
    [files.ignored, 'The harness that was measured also has files that git ignores, and the branch does not:'],
    [absent, 'These kept changes have no commit of their own on it:'],
  ] as const;
  return [
    `The branch ${text.span(name)} starts from commit ${base}.`,
    ...notes.flatMap(([names, note]) => (names.length > 0 ? `${note} ${list(names)}.` : [])),
  ];
}

async function realPathsOf(run: Run): Promise<Map<string, string>> {
  const tree = treeOnDisk(run.userWorkspace);
  const realPaths = new Map<string, string>();
  for (const file of new Set(run.state.rounds.flatMap(changesOf).flatMap(filesOfChange)))
    realPaths.set(file, (await resolveInTree(tree, file).catch(() => undefined))?.real ?? file);
  return realPaths;
}

async function foldersToHide(run: Run, { dataset, holdout }: Config): Promise<[string, string][]> {
  const project = path.dirname(path.dirname(run.dir));
  const repository = await WorkTree.find(run.userWorkspace).catch(() => undefined);
  const named: [unknown, string][] = [
    [run.dir, '<run>'],
    [repository?.root, '<repository>'],
    [run.userWorkspace, '<workspace>'],
    [project, '<project>'],
    [dataset, '<tasks>'],
    [holdout, '<tasks>'],
  ];
  const folders: [string, string][] = [];
  for (const [folder, shown] of named) {
    if (typeof folder !== 'string' || !path.isAbsolute(folder)) continue;
    folders.push([folder, shown], [(await ifPresent(realpath(folder))) ?? folder, shown]);
  }
  return folders;
}
