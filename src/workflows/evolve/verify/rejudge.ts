import path from 'node:path';
import { withVerdict } from '../../../evaluation/judged-change.js';
import { concludeManifest } from '../../../harness/manifest/manifest.js';
import { judgeRound } from '../../../run/judging/judging.js';
import { sizingPolicyOf } from '../../../run/policy.js';
import type { Run } from '../../../run/run.js';
import { type RoundState, roundName, unverifiedRound, verifiedRounds } from '../../../run/state.js';
import { storedTrials } from '../../../run/trials/trials.js';
import { InputError } from '../../../support/errors.js';
import type { Judgement, Policy } from '../../../verdict/policy.js';
import { getPolicy } from '../../../verdict/registry.js';
import { describeVerdict } from '../../text/verdicts.js';
import type { RunVerification } from '../../verify-manifest/run-verification.js';
import { manifestVerdict } from '../../verify-manifest/verify.js';
import { mixtureLabOf, policyRoundOf, roundLabOf } from './policy-input.js';

/**
 * Works a run's verdicts out again from its stored trials. It runs no trial and writes nothing. A run that a caller's own
 * policy judged needs that policy.
 */
export async function rejudgeEvolveRun(run: Run, given?: Policy): Promise<RunVerification> {
  if (run.state.kind !== 'evolve') {
    throw new InputError(
      `${run.name} is not an evolve run, and has no verdicts. To judge a manifest by an evaluation, pass it to --results.`,
    );
  }
  const report: RunVerification = { run: run.name, manifests: [], refuted: false, agrees: true, notes: [] };
  const policy = policyFor(run, given);
  const latest = new Map<string, Judgement>();
  for (const round of verifiedRounds(run.state))
    for (const judgement of await judgeAgain(run, round, policy)) latest.set(judgement.id, judgement);
  for (const { iteration, manifest, judgings } of verifiedRounds(run.state)) {
    if (!manifest) continue;
    if (policy.isPooled && !judgings)
      report.notes.push(`An earlier release judged round ${iteration}. Its verdicts stand, and are shown as recorded.`);
    const changes = manifest.changes.map((recorded) => {
      const judgement = latest.get(recorded.change_id);
      const change = judgement ? withVerdict(recorded, [judgement]) : recorded;
      report.refuted ||= change.verdict === 'revert';
      const [was, is] = [recorded, change].map((each) => (judgings ? describeVerdict(each) : each.verdict));
      if (is === was) return change;
      report.agrees = false;
      report.notes.push(`The run recorded ${was} for ${change.change_id}, but its stored trials give ${is}.`);
      return change;
    });
    const file = path.join(run.dir, roundName(iteration), 'manifest.json');
    report.manifests.push(manifestVerdict(file, concludeManifest(manifest, changes, policy.name)));
  }
  const open = unverifiedRound(run.state);
  if (open) report.notes.push(`Round ${open.iteration} has no verdicts yet. \`ahe evolve\` resumes it.`);
  return report;
}

function policyFor({ name, state: { inputs } }: Run, given: Policy | undefined): Policy {
  if (!given && inputs.policy_like === undefined) return getPolicy(inputs.policy);
  if (!given) {
    throw new InputError(
      `The run ${name} was judged by the policy "${inputs.policy}", which a program passed to the library. ` +
        'To work its verdicts out again, call verifyRun(dir, { policy }) with the same policy.',
    );
  }
  const wasPooled = getPolicy(sizingPolicyOf(inputs)).isPooled;
  if (given.name === inputs.policy && given.isPooled === wasPooled) return given;
  throw new InputError(
    `The run ${name} was judged by the policy "${inputs.policy}", with isPooled ${wasPooled}. Pass that one.`,
  );
}

async function judgeAgain(run: Run, round: RoundState, policy: Policy): Promise<Judgement[]> {
  const source = storedTrials(run.trials);
  const judgements: Judgement[] = [];
  for (const judging of round.judgings ?? []) {
    const lab = await mixtureLabOf(run, round, judging, { source });
    judgements.push(...(await policy.judge(policyRoundOf(run, round, judging), lab)).judgements);
  }
  if (policy.isPooled || !round.manifest) return judgements;
  const lab = Object.assign(await roundLabOf(run, round, source), { fundedBatches: round.funded_batches });
  return (await judgeRound(policyRoundOf(run, round), { policy, lab, idle: storedTrials(run.idleTrials) })).judgements;
}
