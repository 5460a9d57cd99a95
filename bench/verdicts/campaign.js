// Runs a policy through a whole campaign in a simulated world. The policy sees only what a run would show it.
import { measuredPolicy } from '../../dist/verdict/measured/measured.js';
import { nearestTrials } from '../../dist/verdict/nearest-trials.js';

export const K = 2;

/**
 * The default policy, baseline included, with nothing held out.
 * `world` is {tasks, budget, rounds, propose(failingTasks) -> [{id, expectedFixes, atRisk}], roll(changeIds, task)}.
 * A roll gives a pass, a failure or a reward; or nothing, for a trial that ended in an error.
 */
export async function runCampaign(world) {
  const { judgements } = await playCampaign(world);
  return judgements.map(({ id, verdict, outcome, confidence }) => ({
    id,
    isKept: verdict !== 'revert',
    outcome,
    confidence,
  }));
}

/** The same, with each change's last verdict whole, and the size of each batch. */
export async function playCampaign(world, { policy = measuredPolicy, keep = 'likely' } = {}) {
  const { tasks, rounds } = world;
  const lab = labIn(world);
  const changes = [];
  const verdicts = new Map();
  const judge = async (roundsLeft) => {
    const round = { changes, tasks, criticalTasks: [], k: K, rounds, roundsLeft, keep, costPercentPerPoint: 10 };
    const { judgements, isFinal } = await policy.judge(round, lab);
    for (const judgement of judgements) {
      verdicts.set(judgement.id, judgement);
      const change = changes.find(({ id }) => id === judgement.id);
      change.closed = judgement.verdict === 'revert' ? 'dropped' : isFinal ? 'kept' : undefined;
    }
  };

  const baseline = await lab.roll(Array.from({ length: K }, () => tasks.map((task) => ({ changes: [], task }))).flat());
  for (
    let round = 1;
    baseline && round <= rounds && lab.room >= policy.leastTrials({ tasks: tasks.length, k: K }, round);
    round += 1
  ) {
    const working = changes
      .filter(({ closed }) => closed !== 'dropped')
      .map(({ id }) => ({ id, chance: verdicts.get(id).effect?.chance_of_helping }));
    const failing = new Set(
      nearestTrials(lab.trials, working, K).flatMap(({ task, status }) => (status === 'fail' ? task : [])),
    );
    const proposed = await world.propose(tasks.filter((task) => failing.has(task)));
    changes.push(...proposed.map(({ id, expectedFixes = [], atRisk = [] }) => ({ id, expectedFixes, atRisk })));
    lab.spent = 0;
    await judge(rounds - round);
  }
  if (changes.some(({ closed }) => !closed)) await judge(0);
  return { judgements: changes.map(({ id }) => verdicts.get(id)), trials: lab.trials, batches: lab.batches };
}

export function labIn(world) {
  return {
    trials: [],
    batches: [],
    spent: 0,
    get room() {
      return world.budget - this.trials.length;
    },
    compatibleAmong: async (changes) => [...changes],
    async roll(batch) {
      if (batch.length > this.room) return undefined;
      const trials = [];
      for (const { changes, task } of batch) {
        const result = await world.roll([...changes], task);
        const reward = result === undefined ? undefined : Number(result);
        const status = reward === undefined ? 'error' : reward >= 1 ? 'pass' : 'fail';
        trials.push({ changes, task, status, reward, tokens: 0, usd: null });
      }
      this.trials.push(...trials);
      this.batches.push(trials.length);
      this.spent += trials.length;
      return trials;
    },
  };
}
