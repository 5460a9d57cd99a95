import path from 'node:path';
import type { Config } from '../../../config/config.js';
import { EXIT, InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files/files.js';
import { oneLine } from '../../../support/text/text.js';
import { locateProjectOfFile, workspaceHolding } from '../../../workflows/manifest/project.js';
import { reasonOfJsonChange } from '../../../workflows/text/reasons.js';
import type { VerdictLabel } from '../../../workflows/text/verdicts.js';
import type { VerifyReport } from '../../../workflows/verify-manifest/verify.js';
import type { VerifyManifestRequest } from '../../../workflows/verify-manifest/verify-manifest.js';
import {
  isAboutManifests,
  verifyByNewTrials,
  verifyManifestsOrRun,
} from '../../../workflows/verify-manifest/verify-manifest.js';
import { type SharedFlags, settingsFromFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, runWorkflow } from '../../invocation.js';
import { verdictLabel } from '../../render/verdict.js';
import type { Line } from '../../terminal/terminal.js';

interface Flags extends SharedFlags {
  manifest?: string[];
  results?: string;
  baseline?: string;
  measure?: boolean;
  apply?: boolean;
  dryRun?: boolean;
}

export async function verifyManifestCommand(files: string[], flags: Flags, invocation: Invocation): Promise<void> {
  const { run: runName, results, baseline, apply, dryRun } = flags;
  const manifests = [...files, ...(flags.manifest ?? [])];
  const request = { manifests, runName, results, baseline, apply, dryRun, agent: settingsFromFlags(flags).agent };
  await (flags.measure ? judgeByNewTrials : judgeByResults)(request, flags, invocation);
}

async function judgeByResults(request: VerifyManifestRequest, flags: Flags, invocation: Invocation): Promise<void> {
  if (flags.run !== undefined && isAboutManifests(request)) {
    throw new InputError(
      '--run shows the verdicts of an evolve run, and takes no manifest, --results or --apply. To judge by a run, pass its folder to --results.',
    );
  }
  if (flags.baseline !== undefined && flags.results === undefined)
    throw new InputError('--baseline needs --results to compare with.');
  const { terminal } = invocation;
  const config = await locateProjectOfFile(flags, request.manifests[0]);
  terminal.hideSecrets(config.secrets);
  const report = await verifyManifestsOrRun(config, request, ({ message }) => terminal.note(message));
  printResult(flags, invocation, report, () =>
    'run' in report
      ? [
          `Run ${report.run}, worked out again from its stored trials.`,
          '',
          ...renderReport(report, flags, 'The run made no change.'),
        ]
      : renderReport(report, flags, nonePending(config)),
  );
  if (report.refuted || ('agrees' in report && !report.agrees)) process.exitCode = EXIT.checkFailed;
}

async function judgeByNewTrials(request: VerifyManifestRequest, flags: Flags, invocation: Invocation): Promise<void> {
  if (flags.results !== undefined || flags.baseline !== undefined)
    throw new InputError('--measure runs its own trials, and takes no --results or --baseline.');
  const workspace = flags.workspace ?? workspaceHolding(request.manifests[0]);
  const config = await configFor({ ...flags, workspace }, invocation);
  // Otherwise it would find no manifest where the other manifest commands do, and pass.
  if (!workspace && (await locateProjectOfFile(flags)).workspace !== config.workspace) {
    throw new InputError(
      '--measure runs trials, so it needs an ahe.yaml that names the workspace and the tasks. Run `ahe init` first.',
    );
  }
  // Judging by results does without these, and is quicker to start for it.
  const { renderSpendingRows } = await import('../../render/experiments/comparison.js');
  const { withMonitoring } = await import('../../monitoring/monitoring.js');
  await withMonitoring(config, invocation, async (invocation) => {
    const { report, cost } = await runWorkflow(config, invocation, (command) => verifyByNewTrials(command, request));
    const whenEmpty = `${nonePending(config)} To measure one again, name it: ahe verify-manifest --measure FILE`;
    printResult(flags, invocation, { ...report, ...cost }, () => [
      ...renderReport(report, flags, whenEmpty),
      ...(cost ? renderSpendingRows([cost]) : []),
    ]);
    if (report.refuted) process.exitCode = EXIT.checkFailed;
  });
}

function nonePending({ workspace }: Config): string {
  return `${displayPath(path.join(workspace, 'manifests'))}/ holds no pending manifest.`;
}

function manifestLabel(verdict: VerdictLabel['verdict'], changes: readonly VerdictLabel[]): VerdictLabel {
  return { verdict, outcome: changes.some(({ outcome }) => outcome === 'open') ? 'open' : undefined };
}

function renderReport({ manifests, notes }: VerifyReport, { dryRun }: Flags, whenEmpty: string): Line[] {
  const isWaiting = manifests.some(({ changes }) =>
    changes.some(({ verdict, reverted }) => verdict === 'revert' && !reverted),
  );
  const lines = manifests.flatMap(({ file, verdict, changes }): Line[] => [
    [{ text: displayPath(file), tone: 'bold' }, ': ', verdictLabel(manifestLabel(verdict, changes))],
    ...changes.flatMap(({ change_id, summary, component, discarded_patch, ...change }): Line[] => [
      [
        `  ${oneLine(change_id)}  `,
        verdictLabel(change),
        `  ${summary ? `${oneLine(summary, 100)} ` : ''}(${component})`,
      ],
      `    ${oneLine(reasonOfJsonChange(change))}`,
      ...(discarded_patch ? [`    Reverted. What was discarded is in ${discarded_patch}.`] : []),
    ]),
    '',
  ]);
  return [
    ...(manifests.length > 0 ? lines : [whenEmpty]),
    ...notes.map((note): Line => [{ text: 'note: ', tone: 'yellow' }, note]),
    ...(dryRun ? ['Nothing was written.'] : isWaiting ? ['To revert what was refuted, add --apply.'] : []),
  ];
}
