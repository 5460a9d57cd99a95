import path from 'node:path';
import { displayPath } from '../../../support/files/files.js';
import { decodeText } from '../../../support/text/encoding.js';
import { oneLine } from '../../../support/text/text.js';
import { locateProjectOfName } from '../../../workflows/manifest/project.js';
import { type ListedManifest, listVerdicts, savedContent } from '../../../workflows/manifest/show.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, printResult } from '../../invocation.js';
import { verdictLabel } from '../../render/verdict.js';
import type { Line } from '../../terminal/terminal.js';

export async function manifestShowCommand(
  name: string | undefined,
  flags: SharedFlags,
  invocation: Invocation,
): Promise<void> {
  const { workspace, secrets } = await locateProjectOfName(flags, name);
  invocation.terminal.hideSecrets(secrets);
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
