// Puts a policy through the simulated benchmark: one change at a time, or a whole campaign.
import { K, World } from './world.js';

const ROUNDS = 10;
const CHANGES_A_ROUND = 3;

/** What a baseline and one evaluation for each round take. */
export const fullBudget = (shape) => (ROUNDS + 1) * K * (shape.tasks ?? 89);

function poolOf(trials) {
  const having = (statuses, wanted) => statuses.filter((status) => status === wanted).length;
  const tally = (statuses) => ({
    passes: having(statuses, 'pass'),
    failures: having(statuses, 'fail'),
    errors: having(statuses, 'error'),
  });
  return new Map([...trials].map(([task, statuses]) => [task, tally(statuses)]));
}

function playRound(policy, world, kinds) {
  const round = {
    changes: world.propose(kinds),
    tasks: world.tasks,
    criticalTasks: [],
    k: K,
    lineage: world.incumbents.map(poolOf),
    allowance: world.budget - world.rollouts,
  };
  return policy.judge(round, { standing: async (changes) => [...changes], roll: async (batch) => world.roll(batch) });
}

const isKept = ({ verdict }) => verdict !== 'revert';

export async function judgeAlone(policy, shape, kind, seed) {
  const world = new World(shape, seed);
  const baseline = world.rollouts;
  const [judgement] = await playRound(policy, world, [kind]);
  const { counts = [], interval } = judgement;
  const truth = counts.reduce((sum, { task }) => sum + world.rateWith(['ch_0'], task) - world.rates.get(task), 0);
  const isCovered = interval && interval.low <= truth / counts.length && truth / counts.length <= interval.high;
  return { judgement, isKept: isKept(judgement), isCovered, rollouts: world.rollouts - baseline };
}

/** What `ahe compare` concludes of a change, with no prediction to go by. */
export async function compareAlone(duel, shape, kind, seed) {
  const world = new World(shape, seed);
  const [{ id }] = world.propose([kind]);
  const roll = async (batch) => world.roll(batch.map((order) => ({ ...order, changes: order.changes.map(() => id) })));
  const { conclusion } = await duel({ first: poolOf(world.incumbents[0]), k: K, criticalTasks: [] }, { roll });
  return { conclusion, rollouts: world.rollouts };
}

export async function campaign(policy, shape, seed, budget = fullBudget(shape)) {
  const world = new World(shape, seed, budget);
  const start = world.trueScore;
  const changes = [];
  const { least } = policy.rolloutsPerRound(world.tasks.length, K);
  let rounds = 0;
  for (; rounds < ROUNDS && budget - world.rollouts >= least; rounds += 1) {
    const kinds = Array.from({ length: CHANGES_A_ROUND }, () => world.drawKind());
    const judgements = await playRound(policy, world, kinds);
    changes.push(...judgements.map((judgement, index) => ({ kind: kinds[index], isKept: isKept(judgement) })));
    world.adopt(judgements.filter(isKept).map(({ id }) => id));
  }
  return { gain: 100 * (world.trueScore - start), rollouts: world.rollouts, batches: world.batches, rounds, changes };
}
