import path from 'node:path';
import { locateProject } from '../../../config/project.js';
import { decodeText, displayPath } from '../../../support/files.js';
import { count, oneLine } from '../../../support/text.js';
import { type FoldReport, foldManifests, unfoldManifests } from '../../../workflows/manifests/fold.js';
import { type ListedManifest, listVerdicts, savedContent } from '../../../workflows/manifests/show.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, printResult } from '../../invocation.js';
import { verdictLabel } from '../../render/verdict.js';
import type { Line } from '../../terminal/terminal.js';

type Flags = SharedFlags & { dryRun?: boolean };

export async function manifestShowCommand(
  name: string | undefined,
  flags: Flags,
  invocation: Invocation,
): Promise<void> {
  const workspace = await workspaceOf(flags, invocation, name);
  if (name === undefined) {
    const manifests = await listVerdicts(workspace);
    const none = `${displayPath(path.join(workspace, 'manifests'))}/ holds no manifest.`;
    return printResult(flags, invocation, { manifests }, () =>
      manifests.length > 0 ? manifests.flatMap(renderListedManifest) : [none],
    );
  }
  const content = await savedContent(workspace, name);
  if (flags.json && name.endsWith('.patch')) invocation.terminal.json({ patch: content.toString() });
  else if (process.stdout.isTTY) invocation.terminal.result([decodeText(content).trimEnd()]);
  else if (flags.json) process.stdout.write(decodeText(content));
  // A file or a program gets the very bytes, as it would from `cat`.
  else process.stdout.write(content);
}

export async function manifestFoldCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const workspace = await workspaceOf(flags, invocation);
  const report = await foldManifests({ workspace, dryRun: flags.dryRun });
  const words = {
    verb: flags.dryRun ? 'Would fold' : 'Folded',
    way: 'into',
    none: 'There is no settled manifest to fold.',
  };
  printResult(flags, invocation, report, () => renderMoved(report, workspace, words));
}

export async function manifestUnfoldCommand(names: string[], flags: Flags, invocation: Invocation): Promise<void> {
  const workspace = await workspaceOf(flags, invocation, names[0]);
  const report = await unfoldManifests({ workspace, names, dryRun: flags.dryRun });
  const words = { verb: flags.dryRun ? 'Would unfold' : 'Unfolded', way: 'from', none: 'There is nothing to unfold.' };
  printResult(flags, invocation, report, () => renderMoved(report, workspace, words));
}

/** A path through `manifests/` says which workspace is meant. */
async function workspaceOf(flags: Flags, { terminal }: Invocation, name?: string): Promise<string> {
  const named = /^(.+)\/manifests\//.exec(name ?? '')?.[1];
  const { workspace, secrets } = await locateProject({ dir: flags.workspace ?? named, config: flags.config });
  terminal.hideSecrets(secrets);
  return workspace;
}

function renderListedManifest({ file, folded, changes }: ListedManifest): Line[] {
  return [
    [
      { text: oneLine(path.basename(file)), tone: 'bold' },
      { text: folded ? ' (folded)' : '', tone: 'dim' },
    ],
    ...changes.map(
      (change): Line => [
        `  ${oneLine(change.change_id)}  `,
        verdictLabel(change),
        `  ${oneLine(change.summary ?? '', 100)}`,
      ],
    ),
  ];
}

function renderMoved(
  { record, manifests }: FoldReport,
  workspace: string,
  words: Record<'verb' | 'way' | 'none', string>,
): Line[] {
  if (manifests.length === 0) return [words.none];
  return [
    `${words.verb} ${count(manifests.length, 'manifest')} ${words.way} ${displayPath(path.join(workspace, record))}:`,
    ...manifests.map((file) => `  ${oneLine(path.basename(file))}`),
  ];
}
