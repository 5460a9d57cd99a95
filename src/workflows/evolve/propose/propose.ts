// Runs the Evolve Agent for one round. The other files give it its tries and the folders that it may read.

import path from 'node:path';
import pLimit from 'p-limit';
import { checkoutShareOf } from '../../../agent/checkout/placement.js';
import { describeLimits } from '../../../evaluation/trial/limits.js';
import { type EvolveAgentRequest, runEvolveAgent } from '../../../evolver/evolver.js';
import { shippedSeed } from '../../../evolver/guards/corrections.js';
import { LeakCheck } from '../../../evolver/leaks/leaks.js';
import { fixLinesIn } from '../../../evolver/project/held-out.js';
import { RefutedChanges } from '../../../evolver/refuted-changes.js';
import { ignoredThroughLinks } from '../../../harness/git/ignored.js';
import type { RunRepository } from '../../../harness/git/run-repository.js';
import { type Change, commitMessage } from '../../../harness/manifest/manifest.js';
import { withoutSecrets } from '../../../harness/secrets/secrets.js';
import type { Snapshot } from '../../../harness/snapshot.js';
import { layoutOfRun } from '../../../run/inputs.js';
import { changesOf, roundName } from '../../../run/state.js';
import { renderPrompt } from '../../../support/assets.js';
import { mapInParallel } from '../../../support/async/parallel.js';
import { toJson } from '../../../support/files/files.js';
import type { EvolveContext } from '../context.js';
import { describeJudging } from '../own-policy/prompt.js';
import { renderBriefHistory } from '../round/history.js';
import type { RoundStart } from '../round/start.js';
import { isProjectScript } from './project-scripts.js';
import { type LeakCheckBuilder, triesFor } from './tries.js';

const STRATEGIES = ['code', 'prose', 'tools', 'overlooked'];

/** Runs the round's Evolve Agent, or its rival variants side by side, each committing in a worktree of its own. */
export async function proposeChanges(context: EvolveContext, start: RoundStart, overview: string) {
  const { run, config } = context;
  const request = await requestFor(context, start, overview);
  const folder = request.roundFolder;
  const oneAtATime = pLimit(1);
  const runEvolver = async (repository: RunRepository, more: Partial<EvolveAgentRequest> = {}) => {
    const { trajectory, ...improvement } = await runEvolveAgent({
      ...request,
      ...more,
      ...(await triesFor(context, start, request.leaksOf, more.variant)),
      commit: (change, files) => oneAtATime(() => commitChange(context, repository, change, files)),
    });
    await run.write(`${folder}/evolver/trajectory${more.variant ? `-${more.variant}` : ''}.json`, toJson(trajectory));
    return improvement;
  };
  const variants = [...'abcdefgh'].slice(0, run.state.variants ?? 1);
  if (variants.length === 1) return runEvolver(run.repository);

  const places = variants.map((variant) => ({
    dir: path.join(run.dir, folder, `variant_${variant}`),
    branch: `variants/${folder}_${variant}`,
  }));
  const improvements = await run.repository.inWorktrees(places, (worktrees) =>
    mapInParallel(
      [...worktrees.entries()],
      { ...config, signal: context.signal },
      async ([index, worktree], signal) => {
        const variant = variants[index] ?? '';
        const strategy = renderPrompt(`evolver/strategy-${STRATEGIES[index % STRATEGIES.length]}`);
        const variantBrief = renderPrompt('evolver/variant', { variant, variants: variants.length, strategy });
        const { changes, note } = await runEvolver(worktree, {
          variant,
          signal,
          brief: `${request.brief}\n\n${variantBrief}`,
        });
        return { changes, note: `(${variant}) ${note}` };
      },
    ),
  );
  return {
    changes: improvements.flatMap(({ changes }) => changes),
    note: improvements.map(({ note }) => note).join(' '),
  };
}

async function requestFor(
  context: EvolveContext,
  { iteration, harness, trials, untried }: RoundStart,
  overview: string,
) {
  const { run, policy, config, tasks } = context;
  const seed = await run.harnesses.get(run.state.seed);
  const layout = layoutOfRun(run);
  const rounds = run.state.rounds.map(changesOf);
  const refuted = new RefutedChanges(rounds);
  const isForCost = config.goal === 'cost';
  const judging = describeJudging(policy, config);
  return {
    ...context.evolver,
    ...{ layout, harness, trials, overview, refuted, isForCost },
    checkouts: checkoutShareOf(tasks),
    roundFolder: roundName(iteration),
    runDir: run.dir,
    history: renderBriefHistory(run.state, refuted, untried),
    brief: `${judging}\n\n${describeLimits(config.limits)}`,
    folders: await context.readOnlyFoldersOf(iteration),
    leaksOf: ((trials, store) =>
      LeakCheck.of({ tasks, heldOut: context.heldOut, seed, trials, store })) satisfies LeakCheckBuilder,
    unseenLines: await fixLinesIn(seed, layout, context.heldOut),
    // A workspace that has been moved is no reason to stop the run.
    ignored: await ignoredThroughLinks(run.userWorkspace, [...harness.files.keys()]).catch(() => []),
    seed: {
      harness: await layout.load(withoutSecrets(seed)),
      shipped: await shippedSeed(),
      protect: config.protect ?? [],
    },
    projectHas: (script: string) => isProjectScript(script, { workspace: run.userWorkspace, root: config.root, tasks }),
    earlierChanges: Math.max(0, ...rounds.flat().map(({ change_id }) => Number.parseInt(change_id.slice(3), 10))),
  };
}

async function commitChange({ run, emit }: EvolveContext, repository: RunRepository, change: Change, files: Snapshot) {
  await run.harnesses.put(files);
  const hash = await repository.commit(files, commitMessage(change));
  const { change_id, component, summary = '' } = change;
  emit({ type: 'change_recorded', change: change_id, component, summary });
  return hash;
}
