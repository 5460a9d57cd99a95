import { createInterface } from 'node:readline/promises';
import type { HarnessEdit } from '../../../manifests/edits.js';
import { Interrupted } from '../../../support/errors.js';
import { displayPath } from '../../../support/files/files.js';
import { listSome, shellWord } from '../../../support/text/text.js';
import type { Claims, DraftReport } from '../../../workflows/manifest/draft.js';
import type { NewManifestRequest } from '../../../workflows/manifest/new.js';
import { draftInProject } from '../../../workflows/manifest/new.js';
import type { SharedFlags } from '../../flags/settings.js';
import { type Invocation, printResult } from '../../invocation.js';
import type { Line } from '../../terminal/terminal.js';

type Flags = SharedFlags & Omit<NewManifestRequest, 'files' | 'ask'>;

export async function manifestNewCommand(files: string[], flags: Flags, invocation: Invocation): Promise<void> {
  const report = await draftInProject({
    ...flags,
    files,
    expectedFixes: flags.expectedFixes?.flatMap(splitTaskNames),
    atRiskRegressions: flags.atRiskRegressions?.flatMap(splitTaskNames),
    ask:
      process.stdin.isTTY && invocation.terminal.isLive
        ? (edit, known) => askForClaims(edit, known, invocation)
        : undefined,
  });
  printResult(flags, invocation, report, render);
}

function splitTaskNames(text: string): string[] {
  return text.split(/[,，\n]/).flatMap((name) => name.trim() || []);
}

async function askForClaims(edit: HarnessEdit, known: Claims, { terminal }: Invocation): Promise<Claims> {
  if (known.failureEvidence && known.rootCause && known.targetedFix && known.expectedFixes) return {};
  terminal.note([{ text: `${edit.subtype} ${edit.component}`, tone: 'bold' }, `: ${listSome(edit.files)}`]);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<never>((_, reject) =>
    lines.once('close', () => reject(new Interrupted('No manifest was written.'))),
  );
  // The later lines of a paste arrive while no question is open, and belong to the same answer.
  const pasted: string[] = [];
  lines.on('line', (line) => pasted.push(line));
  const ask = async (question: string) =>
    [await Promise.race([lines.question(`  ${question} `), closed]), ...pasted.splice(0)].join('\n');
  try {
    return {
      failureEvidence: known.failureEvidence ?? (await ask('What failed, and where is its trace?')),
      rootCause: known.rootCause ?? (await ask('Why did it fail?')),
      targetedFix: known.targetedFix ?? (await ask('How does this edit remove that cause?')),
      expectedFixes: known.expectedFixes ?? splitTaskNames(await ask('Which tasks will now pass?')),
      atRiskRegressions: known.atRiskRegressions ?? splitTaskNames(await ask('Which might break, if any?')),
    };
  } finally {
    lines.close();
  }
}

function render({ file, manifest, blanks }: DraftReport): Line[] {
  const shown = displayPath(file);
  return [
    `Wrote ${shown}`,
    ...manifest.changes.map(
      ({ change_id, subtype, component, files = [] }) => `  ${change_id}  ${subtype} ${component}: ${listSome(files)}`,
    ),
    blanks.length > 0
      ? `It is a draft. Fill in ${blanks.join(', ')}, set its status to "pending", then run: ahe validate ${shellWord(shown)}`
      : 'To judge it by new trials, run: ahe verify-manifest --measure',
    ...(blanks.length > 0
      ? []
      : ['Or, with results of your own: ahe verify-manifest --results RESULTS --baseline BASELINE']),
  ];
}
