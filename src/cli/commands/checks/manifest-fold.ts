import path from 'node:path';
import { displayPath } from '../../../support/files/files.js';
import { count, oneLine } from '../../../support/text/text.js';
import { type FoldReport, foldManifests, unfoldManifests } from '../../../workflows/manifest/fold.js';
import { locateProjectOfName } from '../../../workflows/manifest/project.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, printResult } from '../../invocation.js';
import type { Line } from '../../terminal/terminal.js';

type Flags = SharedFlags & { dryRun?: boolean };

export async function manifestFoldCommand(flags: Flags, invocation: Invocation): Promise<void> {
  const { workspace, secrets } = await locateProjectOfName(flags);
  invocation.terminal.hideSecrets(secrets);
  const report = await foldManifests({ workspace, dryRun: flags.dryRun });
  const words = {
    verb: flags.dryRun ? 'Would fold' : 'Folded',
    preposition: 'into',
    none: 'There is no settled manifest to fold.',
  };
  printResult(flags, invocation, report, () => renderMoved(report, workspace, words));
}

export async function manifestUnfoldCommand(names: string[], flags: Flags, invocation: Invocation): Promise<void> {
  const { workspace, secrets } = await locateProjectOfName(flags, names[0]);
  invocation.terminal.hideSecrets(secrets);
  const report = await unfoldManifests({ workspace, names, dryRun: flags.dryRun });
  const words = {
    verb: flags.dryRun ? 'Would unfold' : 'Unfolded',
    preposition: 'from',
    none: 'There is nothing to unfold.',
  };
  printResult(flags, invocation, report, () => renderMoved(report, workspace, words));
}

function renderMoved(
  { record, manifests }: FoldReport,
  workspace: string,
  words: Record<'verb' | 'preposition' | 'none', string>,
): Line[] {
  if (manifests.length === 0) return [words.none];
  return [
    `${words.verb} ${count(manifests.length, 'manifest')} ${words.preposition} ${displayPath(path.join(workspace, record))}:`,
    ...manifests.map((file) => `  ${oneLine(path.basename(file))}`),
  ];
}
