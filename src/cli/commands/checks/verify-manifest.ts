import path from 'node:path';
import { agentOf } from '../../../config/agent.js';
import type { Config } from '../../../config/config.js';
import { locateProject } from '../../../config/project.js';
import { EXIT, InputError } from '../../../support/errors.js';
import { displayPath } from '../../../support/files.js';
import { oneLine } from '../../../support/text.js';
import type { ExperimentCost } from '../../../workflows/experiments/experiments.js';
import { outstandingManifests, type VerifyReport, verifyManifests } from '../../../workflows/manifests/verify.js';
import { reasonOfJsonChange } from '../../../workflows/words/reasons.js';
import type { VerdictLabel } from '../../../workflows/words/verdicts.js';
import { type SharedFlags, settingsFromFlags } from '../../flags/settings.js';
import { configFor, type Invocation, printResult, withSession } from '../../invocation.js';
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
  const manifests = [...files, ...(flags.manifest ?? [])];
  if (flags.measure) return measureCommand(manifests, flags, invocation);
  const isAboutManifests = manifests.length > 0 || flags.results !== undefined || flags.apply;
  if (flags.run !== undefined && isAboutManifests) {
    throw new InputError(
      '--run shows the verdicts of an evolve run, and takes no manifest, --results or --apply. To judge by a run, pass its folder to --results.',
    );
  }
  if (flags.baseline !== undefined && flags.results === undefined)
    throw new InputError('--baseline needs --results to compare with.');
  const config = await locateProject({ ...flags, dir: flags.workspace ?? workspaceHolding(manifests[0]) });
  invocation.terminal.hideSecrets(config.secrets);

  const isIdle =
    !isAboutManifests && (flags.run !== undefined || (await outstandingManifests(config.workspace)).length === 0);
  const ofRun = isIdle ? await rejudgeRun(config, flags.run, invocation) : undefined;
  const report =
    ofRun ??
    (await verifyManifests({
      ...flags,
      measure: undefined,
      manifests,
      workspace: config.workspace,
      agent: flags.agent || flags.agentCommand ? agentOf(settingsFromFlags(flags).agent) : config.agent,
      profile: config.profile,
      criticalTasks: config.critical_tasks,
    }));
  const heading = ofRun ? [`Run ${ofRun.run}, worked out again from its stored trials.`, ''] : [];
  printResult(flags, invocation, report, () => [
    ...heading,
    ...renderReport(report, flags, ofRun ? 'The run made no change.' : nonePending(config)),
  ]);
  if (report.refuted || ofRun?.agrees === false) process.exitCode = EXIT.checkFailed;
}

async function measureCommand(manifests: string[], flags: Flags, invocation: Invocation): Promise<void> {
  if (flags.results !== undefined || flags.baseline !== undefined)
    throw new InputError('--measure runs its own trials, and takes no --results or --baseline.');
  const config = await configFor(
    { ...flags, workspace: flags.workspace ?? workspaceHolding(manifests[0]) },
    invocation,
  );
  const { measureChanges } = await import('../../../workflows/experiments/measure/measure.js');
  const { renderSpendingRows } = await import('../../render/experiments/comparison.js');
  const { withMonitoring } = await import('../../monitoring/monitoring.js');
  const receipts: ExperimentCost[] = [];
  await withMonitoring(config, invocation, async (invocation) => {
    const report = await withSession(config, invocation, (session) =>
      verifyManifests({
        ...{
          manifests,
          workspace: config.workspace,
          agent: config.agent,
          profile: config.profile,
          apply: flags.apply,
          dryRun: flags.dryRun,
        },
        async measure(entries, bystanders) {
          const { changes, receipt } = await measureChanges(session, { entries, otherEntries: bystanders }, flags.run);
          receipts.push(receipt);
          return changes;
        },
      }),
    );
    printResult(flags, invocation, { ...report, ...receipts[0] }, () => [
      ...renderReport(
        report,
        flags,
        `${nonePending(config)} To measure one again, name it: ahe verify-manifest --measure FILE`,
      ),
      ...(receipts.length > 0 ? renderSpendingRows(receipts) : []),
    ]);
    if (report.refuted) process.exitCode = EXIT.checkFailed;
  });
}

function nonePending({ workspace }: Config): string {
  return `${displayPath(path.join(workspace, 'manifests'))}/ holds no pending manifest.`;
}

function workspaceHolding(manifest: string | undefined): string | undefined {
  const folder = manifest && path.dirname(path.resolve(manifest));
  return folder && path.basename(folder) === 'manifests' ? path.dirname(folder) : undefined;
}

async function rejudgeRun(config: Config, name: string | undefined, { terminal }: Invocation) {
  const { listRuns, requireRun } = await import('../../../run/run.js');
  const newest = async () => {
    const runs = await listRuns(config.runs, { onDamaged: ({ message }) => terminal.note(message) });
    const run = runs.find(
      ({ state }) => state.kind === 'evolve' || (state.kind === 'prune' && state.rounds.length > 0),
    );
    // Only the program that passed a policy of its own can work out that run's verdicts.
    return run?.state.inputs.policy_like === undefined ? run : undefined;
  };
  const run = name === undefined ? await newest() : await requireRun(config.runs, name);
  if (run?.state.kind === 'prune')
    return (await import('../../../workflows/experiments/prune/rejudge.js')).rejudgePruneRun(run, config);
  return run && (await import('../../../workflows/evolve/verify/rejudge.js')).rejudgeEvolveRun(run);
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
    ...changes.flatMap(({ change_id, summary, component, discarded_patch, ...standing }): Line[] => [
      [
        `  ${oneLine(change_id)}  `,
        verdictLabel(standing),
        `  ${summary ? `${oneLine(summary, 100)} ` : ''}(${component})`,
      ],
      `    ${oneLine(reasonOfJsonChange(standing))}`,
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
