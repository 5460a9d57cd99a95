import path from 'node:path';
import { withVerdict } from '../evaluation/judged-change.js';
import { concluded } from '../harness/manifest.js';
import { manifestVerdict, type VerifyReport } from '../manifests/verify.js';
import { layoutOfRun } from '../run/inputs.js';
import type { Run } from '../run/run.js';
import { changesOf, openRound, roundName, verifiedRounds } from '../run/state.js';
import { InputError } from '../support/errors.js';
import { policyNamed } from '../verdict/policies.js';
import { judgeRound } from './judging.js';
import { RoundLab } from './lab.js';
import { storedTrials } from './trial-source.js';
import { questionOf, seriesOf } from './verification.js';

export interface RunVerification extends VerifyReport {
  run: string;
  /** Whether every verdict came out as the run recorded it. */
  agrees: boolean;
}

/** Works a run's verdicts out again from its stored trials. It runs no trial and writes nothing. */
export async function rejudge(run: Run): Promise<RunVerification> {
  if (run.state.kind !== 'evolve') {
    throw new InputError(
      `${run.name} is not an evolve run, and has no verdicts. To judge a manifest by an evaluation, pass it to --results.`,
    );
  }
  const report: RunVerification = { run: run.name, manifests: [], refuted: false, agrees: true, notes: [] };
  const policy = policyNamed(run.state.inputs.policy);
  for (const round of verifiedRounds(run.state)) {
    if (!round.manifest) continue;
    const lab = new RoundLab(
      layoutOfRun(run),
      await seriesOf(run, round),
      storedTrials(run.trials),
      round.funded_batches,
    );
    const judgements = await judgeRound(questionOf(run, round), { policy, lab, idle: storedTrials(run.idleTrials) });
    const changes = changesOf(round).map((recorded) => {
      const change = withVerdict(recorded, judgements);
      report.refuted ||= change.verdict === 'revert';
      if (change.verdict === recorded.verdict) return change;
      report.agrees = false;
      report.notes.push(
        `The run recorded ${recorded.verdict} for ${change.change_id}, but its stored trials give ${change.verdict}.`,
      );
      return change;
    });
    const file = path.join(run.dir, roundName(round.iteration), 'manifest.json');
    report.manifests.push(manifestVerdict(file, concluded(round.manifest, changes, policy.name)));
  }
  const open = openRound(run.state);
  if (open) report.notes.push(`Round ${open.iteration} has no verdicts yet. \`ahe evolve\` resumes it.`);
  return report;
}
