import { type Score, scoreOf } from '../evaluation/results.js';
import type { Verdict } from '../support/events.js';
import { sumUsage, type Usage } from '../support/usage.js';
import type { Adoption } from './adoption.js';
import { readSpend, type Spend } from './event-log.js';
import type { Run } from './run.js';
import { changesOf, currentHarness, type Stop, verifiedRounds } from './state.js';

export type HarnessScore = Score & { harness: string };

export interface RunSummary {
  run: string;
  dir: string;
  model?: string;
  sandbox: string;
  policy?: string;
  tasks: number;
  k: number;
  rounds: number;
  stop?: Stop;
  changes: {
    iteration: number;
    change_id: string;
    component: string;
    summary?: string;
    verdict?: Verdict;
    reason?: string;
  }[];
  seed?: HarnessScore;
  final?: HarnessScore;
  usage: Spend & { total: Usage };
  adoption: Omit<Adoption, 'diff'>;
}

export async function summarize(run: Run, { diff: _diff, ...adoption }: Adoption): Promise<RunSummary> {
  const { inputs, seed, stop, rounds } = run.state;
  const spend = await readSpend(run.dir);
  const changes = rounds.flatMap((round) =>
    changesOf(round).map(({ change_id, component, summary, verdict, verdict_reason: reason }) => {
      return { iteration: round.iteration, change_id, component, summary, verdict, reason };
    }),
  );
  return {
    run: run.name,
    dir: run.dir,
    model: inputs.model?.name,
    sandbox: inputs.sandbox,
    policy: inputs.policy,
    tasks: Object.keys(inputs.tasks).length,
    k: inputs.k,
    rounds: verifiedRounds(run.state).length,
    stop,
    changes,
    seed: await scoreFor(run, seed),
    final: await scoreFor(run, currentHarness(run.state)),
    usage: { ...spend, total: sumUsage(Object.values(spend)) },
    adoption,
  };
}

async function scoreFor(run: Run, harness: string): Promise<HarnessScore | undefined> {
  const trials = await run.evaluationOf(harness);
  return trials && { harness, ...scoreOf(trials) };
}
