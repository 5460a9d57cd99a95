import path from 'node:path';
import { displayPath } from '../../../support/files/files.js';
import { count, listSome, shellWord } from '../../../support/text/text.js';
import type { Adoption } from '../../../workflows/adopt/workspace.js';
import { pullRequestCommands } from '../../../workflows/text/pull-request-commands.js';
import type { Line, Tone } from '../../terminal/terminal.js';

const DIFF_TONES: [RegExp, Tone][] = [
  [/^(\+\+\+|---) /, 'bold'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
  [/^@@/, 'dim'],
];

export function renderAdoption(
  adoption: Omit<Adoption, 'diff'>,
  run: string,
  summaryFile: string,
  isPruning = false,
): Line[] {
  const { branch, open } = adoption;
  const fix = `Wait for the run to end, or resume it if it has stopped: ahe evolve --run ${shellWord(run)}`;
  return [
    ...(branch === undefined
      ? renderWorkspace(adoption, run)
      : renderBranch(branch, adoption, run, pullRequestCommands(branch, summaryFile, isPruning))),
    ...(open ? [`Still being measured, and so left out: ${listSome(open)}. ${fix}`] : []),
  ];
}

function renderWorkspace(adoption: Omit<Adoption, 'diff'>, run: string): Line[] {
  const { status, changes, manifests, edited, conflicts, commits, obstacle, ignored } = adoption;
  const place = displayPath(adoption.workspace);
  const workspace = place === '.' ? path.basename(path.resolve(adoption.workspace)) : place;
  const received = `${count(changes.length, 'kept change')} and ${count(manifests.length, 'manifest')}`;
  if (status === 'nothing_new') return [`There is nothing new for ${workspace} to adopt.`];
  if (status === 'waiting') {
    const why = edited.length > 0 ? `, and you have edited it (${listSome(edited)})` : '';
    return [
      `${workspace} was left alone${why}. To bring in ${received}: ahe adopt --run ${shellWord(run)}`,
      ...(conflicts.length > 0 ? [`First merge ${listSome(conflicts)} by hand, and add --keep-mine.`] : []),
    ];
  }
  const form = commits === 0 ? 'uncommitted' : `${obstacle ? 'partly ' : ''}as ${count(commits, 'commit')}`;
  return [
    `${workspace} received ${received}, ${form}.`,
    ...(obstacle ? [`Commit the rest yourself: ${obstacle}`] : []),
    ...(ignored.length > 0
      ? [`git ignores ${listSome(ignored)}, so that change is on disk only, and no diff shows it.`]
      : []),
    ...(edited.length > 0
      ? [`Your edits are kept (${listSome(edited)}). \`ahe eval\` scores them together with the run's.`]
      : []),
  ];
}

function renderBranch(
  branch: string,
  adoption: Omit<Adoption, 'diff'>,
  run: string,
  pullRequest: readonly string[],
): Line[] {
  const { status, changes, commits, base, edited, ignored, conflicts, carried = [] } = adoption;
  const name = shellWord(branch);
  if (status === 'nothing_new') {
    return [
      base
        ? `The branch ${branch} has every kept change already.`
        : `There is no new kept change, so the branch ${branch} was not made.`,
    ];
  }
  const kept = count(changes.length, 'kept change');
  const notes: [string[], string][] = [
    [
      carried,
      'The kept changes need the harness as the run found it, so the first commit has your uncommitted edits to',
    ],
    [edited, 'On the branch, these files are not as the run measured them'],
    [ignored, 'git ignores these files, so they and any change to them are left off the branch'],
    [conflicts, 'These files conflict with the kept changes, which --keep-mine leaves out of them'],
  ];
  return [
    status === 'waiting'
      ? `No branch was written. To put ${kept} on one: ahe adopt --run ${shellWord(run)} --branch ${name}`
      : `The branch ${branch} received ${kept}, in ${count(commits, 'commit')} with the manifests. It starts from ${base?.slice(0, 7)}, and your work tree is as it was.`,
    ...notes.flatMap(([files, note]) => (files.length > 0 ? `${note}: ${listSome(files)}.` : [])),
    ...(status === 'adopted' ? ['To open the pull request:', ...pullRequest.map((command) => `  ${command}`)] : []),
  ];
}

export function renderDiff(diff: string): Line[] {
  return diff.split('\n').map((text) => {
    const tone = DIFF_TONES.find(([pattern]) => pattern.test(text))?.[1];
    return tone ? [{ text, tone }] : text;
  });
}
