import path from 'node:path';
import { withVerdict } from '../evaluation/judged-change.js';
import { linkTo, type TrialResult } from '../evaluation/store.js';
import { concluded } from '../harness/manifest.js';
import { harnessId } from '../harness/snapshot.js';
import { manifestVerdict, type VerifyReport } from '../manifests/verify.js';
import { InputError } from '../support/errors.js';
import { displayPath } from '../support/files.js';
import { policyNamed } from '../verdict/policies.js';
import { RoundLab, type TrialSource } from './lab.js';
import type { Run } from './run.js';
import { changesOf, openRound, roundName, verifiedRounds } from './state.js';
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
      `${run.name} is an evaluation, with no verdicts. To judge a manifest by it, pass it to --results.`,
    );
  }
  const report: RunVerification = { run: run.name, manifests: [], refuted: false, agrees: true, notes: [] };
  const policy = policyNamed(run.state.inputs.policy);
  for (const round of verifiedRounds(run.state)) {
    if (!round.manifest) continue;
    const lab = new RoundLab(await seriesOf(run, round), storedTrials(run));
    const judgements = await policy.judge(questionOf(run, round), lab);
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

function storedTrials(run: Run): TrialSource {
  return async (_label, wanted) => {
    const ids = new Map([...new Set(wanted.map(({ files }) => files))].map((files) => [files, harnessId(files)]));
    const trials: TrialResult[] = [];
    for (const { files, task, n } of wanted) {
      const link = linkTo({ harness: ids.get(files) ?? '', task, n });
      const trial = await run.trials.result(link);
      if (!trial) {
        const folder = displayPath(run.trials.folderOf(link));
        throw new InputError(
          `The verdicts need the trial ${folder}, which is not stored. Trials have been removed or edited: restore them.`,
        );
      }
      trials.push(trial);
    }
    return trials;
  };
}
